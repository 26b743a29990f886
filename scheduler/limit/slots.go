package limit

import (
	"slices"
	"time"
)

const (
	// mostSlots bounds an endpoint whose concurrency is neither configured nor learned.
	mostSlots = 512

	// The gateway may free a slot a moment after it answers, so a slot rests
	// between calls: for a fiftieth of the call's length, within these bounds.
	shortestRest = 8 * time.Millisecond
	longestRest  = 64 * time.Millisecond

	widenInterval = 250 * time.Millisecond
	// A narrowed endpoint tries one slot more for each callsPerTry calls that it
	// makes, and at least once in longestNarrow.
	callsPerTry   = 100
	spareTries    = 3
	longestNarrow = 20 * time.Second
)

// slots keeps one endpoint under its concurrency ceiling, learns that ceiling, and
// gives way to other clients of the account.
type slots struct {
	configured int
	learned    int
	probeAt    tick

	// width is the limit in force: below the ceiling after a refusal, above a
	// learned one while that is probed.
	width    int
	inFlight int
	reserved int    // by auto calls
	resting  []tick // when each slot that the gateway may still count comes free, in order
	lost     lostCalls

	step      int
	widenAt   tick
	restoreAt tick // when a narrowing is forgotten; 0 if there is none
	refusedAt tick
	debt      int // calls to make until the spare tries are all earned back

	// rest, once set, replaces shortestRest for a gateway that proved slower.
	rest       time.Duration
	restSetAt  tick
	lastAnswer tick
}

// ceiling is the plan's limit, as far as it is known.
func (s *slots) ceiling() int {
	if s.learned > 0 {
		return s.learned
	}
	return s.bound()
}

func (s *slots) bound() int {
	if s.configured > 0 {
		return s.configured
	}
	return mostSlots
}

func (s *slots) configure(concurrency int) {
	if concurrency != s.configured || s.width == 0 {
		s.configured, s.learned, s.restoreAt = concurrency, 0, 0
		s.width = s.ceiling()
	}
}

// inForce is the limit to report; 0 if none is known.
func (s *slots) inForce(now tick) int {
	s.expire(now)
	if s.configured == 0 && s.learned == 0 && s.width == mostSlots {
		return 0
	}
	return min(s.width, s.ceiling())
}

func (s *slots) expire(now tick) {
	for len(s.resting) > 0 && s.resting[0] <= now {
		s.resting = s.resting[1:]
	}
	s.lost.expire(now)
	if s.restoreAt != 0 && now >= s.restoreAt {
		s.width, s.restoreAt = max(s.width, s.ceiling()), 0
	}
}

func (s *slots) busy(now tick) int {
	own := s.inFlight + s.reserved
	return own + len(s.resting) + s.lost.taken(own == 0, now)
}

// obstacle says what keeps the endpoint from having this many slots free.
func (s *slots) obstacle(wanted int, now tick) obstacle {
	s.expire(now)
	if s.busy(now)+wanted <= s.width {
		return obstacle{}
	}
	at := s.widensAt()
	if at != 0 && at <= now {
		s.widen(now)
		return s.obstacle(wanted, now)
	}
	if len(s.resting) > 0 {
		at = sooner(at, s.resting[0])
	}
	at = sooner(at, s.lost.nextChange(now))
	if len(s.lost) >= max(s.inFlight+s.reserved, 1) {
		return obstacle{BoundLostCalls, at}
	}
	return obstacle{BoundSlots, at}
}

// widensAt is when a full endpoint may try more slots; 0 if never.
func (s *slots) widensAt() tick {
	switch {
	case s.width >= s.ceiling() && s.learned == 0:
		return 0
	case s.width >= s.ceiling():
		return max(s.widenAt, s.probeAt)
	case s.debt > (spareTries-1)*callsPerTry:
		return max(s.widenAt, s.refusedAt+longestNarrow)
	}
	return s.widenAt
}

// widen takes a step that grows for as long as no refusal comes.
func (s *slots) widen(now tick) {
	s.widenAt = now + widenInterval
	top := s.ceiling()
	if s.width >= top {
		// Resting slots count here but not at the gateway, so only a clear
		// excess proves that the plan has grown.
		if top = s.bound(); s.width >= top || s.width > s.learned+s.learned/4+1 {
			s.learned, s.width = 0, top
			return
		}
	}
	s.width = min(s.width+max(s.step, 1), top)
	s.step = min(max(2*s.step, 1), max(4, s.width/8))
}

// answered lets the slot of a call that has just ended rest.
func (s *slots) answered(started, now tick) {
	s.lastAnswer, s.debt = now, max(s.debt-1, 0)
	s.lost.admitted(started)
	if s.rest > 0 && now-s.restSetAt > probeInterval {
		s.rest, s.restSetAt = max(s.rest/2, shortestRest), now
	}
	s.restUntil(now + min(max((now-started)/50, shortestRest, s.rest), longestRest))
}

func (s *slots) restUntil(until tick) {
	i, _ := slices.BinarySearch(s.resting, until)
	s.resting = slices.Insert(s.resting, i, until)
}

// refused narrows the endpoint to the calls still in flight, for at least wait. The
// first refusal of a wave is fresh; stated is the ceiling it names, or 0. It
// reports whether something other than the plan's size is to blame.
func (s *slots) refused(fresh bool, stated int, wait time.Duration, now tick) (crowded bool) {
	s.expire(now)
	wasFull := s.width >= s.ceiling()
	if stated > 0 {
		s.learned, s.probeAt = stated, now+probeInterval
		if s.configured > 0 && stated >= s.configured {
			s.learned = 0
		}
	}
	s.widenAt, s.step = max(s.widenAt, now+wait), 0
	if fresh {
		crowded = s.width <= s.ceiling() || stated == 0
		s.refusedAt, s.restoreAt = now, s.widenAt
	}
	if crowded {
		s.restoreAt += time.Minute
		s.adjustRest(wasFull, now)
		if s.busy(now) > 0 {
			s.debt = min(s.debt+callsPerTry, (spareTries+1)*callsPerTry)
		}
	}
	s.width = max(min(s.width, s.busy(now), s.ceiling()), 1)
	return crowded
}

// adjustRest tries a longer rest when an endpoint that kept to its ceiling is refused
// just after an answer. Refusals that go on regardless come from a neighbour.
func (s *slots) adjustRest(wasFull bool, now tick) {
	switch {
	case !wasFull || s.rest >= longestRest:
		s.rest = shortestRest
	case now-s.lastAnswer < widenInterval:
		s.rest = 2 * max(s.rest, shortestRest)
	}
	s.restSetAt = now
}
