package limit

import "time"

const (
	// youngCalls may be so young that their refusal could still be on its way.
	youngCalls = 5
	// The time for which a call counts as young shrinks from firstYouth, halving
	// over the first rampCalls calls, to shortestYouth or the measured round trip.
	firstYouth    = 33 * time.Millisecond
	shortestYouth = 5 * time.Millisecond
	longestYouth  = 100 * time.Millisecond
	rampCalls     = 150
	// mostDoubles bounds how often youngCalls is doubled.
	mostDoubles = 10
	// timerGrain is the shortest wait that a timer keeps to.
	timerGrain = 2 * time.Millisecond
)

// ramp bounds the refusals that an unknown ceiling can cause. Any ceiling may
// be lower than configured, and every call sent during the round trip of the
// first refusal is refused with it. So only a few calls may be unanswered and
// younger than a round trip, and more only once traffic has shown it safe.
type ramp struct {
	oldest, newest *Call // the young calls, linked in order of start
	young          int

	sent    int
	doubles int
	trip    time.Duration // of refusals, smoothed

	minuteBegan tick
	minuteSent  int
}

// obstacle keeps a call back while too many are young. cold slows the climb of
// an endpoint whose size is unknown; a gap other than 0 spaces the calls instead.
func (r *ramp) obstacle(cold bool, gap time.Duration, now tick) obstacle {
	most, youth := r.allowance(cold)
	if gap > 0 {
		most = int(timerGrain/gap) + 1
		youth = min(time.Duration(most)*gap, longestYouth)
	}
	for c := r.oldest; c != nil && (!c.young || c.started+youth <= now); c = r.oldest {
		r.answered(c)
		r.oldest, c.next = c.next, nil
	}
	if r.young < most {
		return obstacle{}
	}
	return obstacle{BoundRamp, r.oldest.started + youth}
}

func (r *ramp) allowance(cold bool) (most int, youth time.Duration) {
	youth = firstYouth
	if cold {
		youth *= 3
	}
	youth = max(youth*rampCalls/time.Duration(rampCalls+r.sent), shortestYouth, r.trip*3/4)
	return min(2+r.sent/4, youngCalls) << r.doubles, youth
}

func (r *ramp) start(c *Call) {
	if r.oldest == nil {
		r.oldest = c
	} else {
		r.newest.next = c
	}
	r.newest, c.young = c, true
	r.young++
	r.sent++
	r.minuteSent++
	if elapsed := c.started - r.minuteBegan; elapsed >= time.Minute {
		// A whole minute near the allowance, and no refusal: it is too small.
		if most, youth := r.allowance(false); r.minuteSent >= most*int(elapsed/youth)/2 {
			r.doubles = min(r.doubles+1, mostDoubles)
		}
		r.minuteBegan, r.minuteSent = c.started, 0
	}
}

func (r *ramp) answered(c *Call) {
	if c.young {
		c.young = false
		r.young--
	}
}

// measure notes how long a refusal took.
func (r *ramp) measure(took time.Duration) {
	if took = min(took, longestYouth); r.trip == 0 {
		r.trip = took
	}
	r.trip += (took - r.trip) / 4
}

// restart makes the endpoint climb again from the bottom.
func (r *ramp) restart() {
	r.sent, r.doubles, r.minuteSent = 0, 0, 0
}
