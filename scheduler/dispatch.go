package scheduler

import (
	"container/heap"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
	"crawld/store/queue"
)

// What holds a pool back, beside the governor's bounds.
const (
	BoundHosts   limit.Bound = "hosts"
	BoundStorage limit.Bound = "storage"
)

// solo lets a job that keeps killing the daemon run with nothing beside it.
type solo struct {
	// waiting is the pool whose next job waits for all calls to end.
	waiting *pool
	running bool
}

// dispatch starts every call that may start now, one for each pool in turn, and
// sets the timer for the next that only time holds back.
func (s *Scheduler) dispatch(now time.Time) {
	s.timers.offerDue(now)
	if p := s.solo.waiting; p != nil && s.working == 0 {
		s.solo.waiting = nil
		s.startNext(p, now)
	}
	var retryAt time.Time
	for started := true; started; {
		started, retryAt = false, s.lendSlot(now)
		for _, p := range s.pools {
			ok, at := s.startNext(p, now)
			started, retryAt = started || ok, earliest(retryAt, at)
		}
	}
	s.wakeAt(earliest(retryAt, s.timers.next()), now)
}

// startNext starts the pool's best ticket if it can, or says when to ask again.
func (s *Scheduler) startNext(p *pool, now time.Time) (started bool, retryAt time.Time) {
	l := s.nextLane(p, now)
	bound := s.obstacle(p, l)
	s.governor.Demand(p.endpoint, l != nil && bound == limit.BoundNone, now)
	if l == nil || bound != limit.BoundNone {
		s.noteBound(p, bound, now)
		return false, time.Time{}
	}
	verdict := s.governor.Check(p.endpoint, now)
	if !verdict.OK {
		s.noteBound(p, verdict.Bound, now)
		return false, verdict.RetryAt
	}
	s.start(l, now)
	return true, time.Time{}
}

// obstacle names what keeps the pool from starting a ticket of lane l, before its
// limits are asked. l is nil if no lane is ready.
func (s *Scheduler) obstacle(p *pool, l *lane) limit.Bound {
	switch {
	case l == nil && p.buffered > 0:
		return BoundHosts
	case l == nil && p.starved:
		return BoundStorage
	case l == nil, l.tickets[0].hop != nil:
		return limit.BoundNone
	case p.pausedByUser:
		return limit.BoundPaused
	case s.storageFailing || s.lowDisk || s.backlog.full():
		return BoundStorage
	case s.solo.running || s.solo.waiting != nil:
		return limit.BoundSlots
	case l.tickets[0].runsAlone() && s.working > 0:
		s.solo.waiting = p
		return limit.BoundSlots
	}
	return limit.BoundNone
}

func (t *ticket) runsAlone() bool { return t.lease.Progress.Interruptions >= soloAfter }

// nextLane returns the lane with the best ticket that its host would take now.
func (s *Scheduler) nextLane(p *pool, now time.Time) *lane {
	for len(p.ready) > 0 {
		l := p.ready[0]
		t := l.tickets[0]
		if t.hop == nil && s.divert(l, t, now) {
			continue
		}
		switch at := l.readyAt(); {
		case at.After(now):
			if at.Sub(now) > restAfter && t.hop == nil {
				s.rest(l, at, now)
			}
			l.park()
			s.timers.add(l, at)
		case !l.hasSlot(t) || t.rung.onTrial():
			l.park()
		case p.features.mustWait(t.features):
			l.park()
			p.features.stall(l)
		case t.borrows() && !s.governor.Check(fetcher.Single, now).OK:
			l.park()
			s.borrow(l, now)
		default:
			return l
		}
	}
	return nil
}

// divert settles a lane's first job without a call, where that is its due.
func (s *Scheduler) divert(l *lane, t *ticket, now time.Time) bool {
	var report *queue.Report
	switch hold := s.holdOn(t); {
	case t.outlived(now) || t.session != nil && t.session.dropped:
		report = t.unchanged()
	case t.problem != nil:
		report = t.failed(fetcher.ClientError, t.problem.Error())
	case hold != "":
		report = t.unchanged()
		report.Hold = hold
	default:
		if why := s.forbidden(l, t, now); why != "" {
			report = t.failed(fetcher.Blocked, why)
		} else if s.rungs.skips(t) {
			report = t.unchanged()
			report.MoveTo = string(t.nextRung())
		} else {
			return false
		}
	}
	s.settleFirst(t, report, now)
	s.report(report)
	s.urgeRefill(l, l.take(now))
	return true
}

// laneTimers holds the lanes that wait for a time, and the one timer that serves
// them and the pools.
type laneTimers struct {
	waiting timedLanes
	timer   *time.Timer
	firesAt time.Time
	stopped bool
}

type timedLane struct {
	at   time.Time
	lane *lane
}

type timedLanes []timedLane

func (h timedLanes) Len() int           { return len(h) }
func (h timedLanes) Less(i, j int) bool { return h[i].at.Before(h[j].at) }
func (h timedLanes) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *timedLanes) Push(item any)     { *h = append(*h, item.(timedLane)) }
func (h *timedLanes) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (t *laneTimers) add(l *lane, at time.Time) {
	if len(l.tickets) > 0 && (l.timedAt.IsZero() || at.Before(l.timedAt)) {
		l.timedAt = at
		heap.Push(&t.waiting, timedLane{at, l})
	}
}

func (t *laneTimers) offerDue(now time.Time) {
	for len(t.waiting) > 0 && !t.waiting[0].at.After(now) {
		l := heap.Pop(&t.waiting).(timedLane).lane
		l.timedAt = time.Time{}
		l.offer()
	}
}

func (t *laneTimers) next() time.Time {
	if len(t.waiting) == 0 {
		return time.Time{}
	}
	return t.waiting[0].at
}

// wakeAt has dispatch run again by a time; zero for no time.
func (s *Scheduler) wakeAt(at, now time.Time) {
	t := &s.timers
	if at.IsZero() || t.stopped || !t.firesAt.IsZero() && !at.Before(t.firesAt) {
		return
	}
	t.firesAt = at
	if t.timer != nil {
		t.timer.Reset(at.Sub(now))
		return
	}
	t.timer = time.AfterFunc(at.Sub(now), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		t.firesAt = time.Time{}
		s.dispatch(time.Now())
	})
}

func (s *Scheduler) stopTimers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timers.stopped = true; s.timers.timer != nil {
		s.timers.timer.Stop()
	}
}
