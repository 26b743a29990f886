package scheduler

import (
	"slices"
	"strings"
	"time"

	"crawld/scheduler/limit"
	"crawld/store/queue"
)

// ReasonLowDisk is why the pools stop when the disk is nearly full.
const ReasonLowDisk = "low_disk"

// review puts what has changed about the pools into the outbox, and gives back the
// leases of those that have paused.
func (s *Scheduler) review(now time.Time) {
	for _, p := range s.pools {
		status := s.governor.Status(p.endpoint, now)
		if p.leasable, p.reviewAt = s.mayLease(p, status, now), (time.Time{}); !p.leasable {
			s.empty(p)
			if status.ResumesAt.After(now) {
				p.reviewAt = status.ResumesAt
			}
		}
		if state := s.stateOf(p, status); state != p.saved {
			p.saved = state
			s.write(func(tx *queue.Tx) { tx.SavePool(state) })
		}
		if p.load.changed {
			s.saveLoad(p, now)
		}
	}
	for _, e := range s.governor.TakeEvents() {
		s.event(queue.Event{At: e.At, Endpoint: string(e.Endpoint), Kind: e.Kind, Reason: e.Reason, Until: e.Until})
	}
	if state, changed := s.governor.Memory(); changed {
		s.write(func(tx *queue.Tx) { tx.SaveLimits(state) })
	}
}

// poolReopened is whether a pool that took no leases would take them now. A long
// stop is probed before its stated end.
func (s *Scheduler) poolReopened(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.pools, func(p *pool) bool {
		return !p.leasable && s.mayLease(p, s.governor.Status(p.endpoint, now), now)
	})
}

func (s *Scheduler) empty(p *pool) {
	if p.starved = false; p.buffered == 0 {
		return
	}
	s.eachLane(func(l *lane) {
		if l.pool == p {
			s.withdrawAll(l)
		}
	})
}

func (s *Scheduler) stateOf(p *pool, status limit.Status) queue.PoolState {
	state := queue.PoolState{
		Endpoint: string(p.endpoint), State: string(status.State), Reason: status.Reason,
		ResumesAt: status.ResumesAt.Round(0).Truncate(time.Millisecond), InFlight: p.load.inFlight,
		Concurrency: status.Concurrency, PerMinute: status.PerMinute, PerDay: status.PerDay,
		BoundBy: string(p.load.bound),
	}
	if s.lowDisk {
		state.State, state.Reason, state.ResumesAt = string(limit.Stopped), ReasonLowDisk, time.Time{}
	}
	var learned []string
	if status.ConcurrencyLearned {
		learned = append(learned, "concurrency")
	}
	if status.PerMinuteLearned {
		learned = append(learned, "per_minute")
	}
	state.Learned = strings.Join(learned, ",")
	return state
}

// load is how hard a pool has worked in the current minute.
type load struct {
	inFlight int
	minute   time.Time
	peak     int
	// bound has held the pool back from the time since; waited sums that by bound.
	bound  limit.Bound
	since  time.Time
	waited map[limit.Bound]time.Duration
	// starts counts calls by the second of their start, less those refused.
	starts  map[queue.Second]int
	changed bool
}

func newLoad() load {
	return load{waited: map[limit.Bound]time.Duration{}, starts: map[queue.Second]int{}}
}

// advance books the time up to now, and reports a minute that has ended.
func (s *Scheduler) advance(p *pool, now time.Time) {
	l := &p.load
	if minute := now.Truncate(time.Minute); !minute.Equal(l.minute) {
		if l.peak > 0 {
			l.waited[l.bound] += max(l.minute.Add(time.Minute).Sub(l.since), 0)
			s.writeLoad(p)
		}
		clear(l.waited)
		l.minute, l.since, l.peak = minute, minute, l.inFlight
	}
	l.waited[l.bound] += now.Sub(l.since)
	l.since = now
}

func (s *Scheduler) noteBound(p *pool, bound limit.Bound, now time.Time) {
	if bound == limit.BoundNone && !p.leasable && p.saved.State != string(limit.Running) {
		bound = limit.Bound(p.saved.State) // paused or stopped, with its leases given back
	}
	if bound != p.load.bound {
		s.advance(p, now)
		p.load.bound = bound
		signal(s.kicked)
	}
}

// noteCall counts a call's start (+1) or end (-1).
func (s *Scheduler) noteCall(p *pool, change int, now time.Time) {
	l := &p.load
	if now.Unix()/60 != l.minute.Unix()/60 {
		s.advance(p, now)
	}
	l.inFlight += change
	l.peak, l.changed = max(l.peak, l.inFlight), true
	signal(s.kicked)
}

func (p *pool) countStart(at time.Time, calls int) {
	p.load.starts[queue.Second{Endpoint: string(p.endpoint), Unix: at.Unix()}] += calls
}

func (s *Scheduler) saveLoad(p *pool, now time.Time) {
	s.advance(p, now)
	s.writeLoad(p)
	starts := p.load.starts
	p.load.starts, p.load.changed = map[queue.Second]int{}, false
	s.write(func(tx *queue.Tx) { tx.CountStarts(starts) })
}

func (s *Scheduler) writeLoad(p *pool) {
	saved := queue.Load{Endpoint: string(p.endpoint), Minute: p.load.minute, PeakInFlight: p.load.peak}
	var longest time.Duration
	for bound, waited := range p.load.waited {
		if bound != limit.BoundNone && waited > longest {
			saved.BoundBy, longest = string(bound), waited
		}
	}
	s.write(func(tx *queue.Tx) { tx.SaveLoad(saved) })
}
