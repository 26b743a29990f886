package scheduler

import (
	"time"

	"crawld/store"
	"crawld/store/queue"
)

// firstPatience is how long a session waits for a first job that is due but does
// not start: it may have been cancelled, or its pool stopped.
const firstPatience = 2 * time.Minute

// firstJob is the job that is to fill a session. The session's other jobs are held
// until it ends, through its retries and fallbacks.
type firstJob struct {
	priority, id int64
	// called is whether it has made a call; no other job then takes its place.
	called bool
	// giveUpAt is zero while its call runs.
	giveUpAt time.Time
}

// offerFirst makes a new ticket its empty session's first job, unless a better one
// is. Pools start in their own order, so the first to start may not be the first in line.
func (s *Scheduler) offerFirst(t *ticket, now time.Time) {
	if t.session == nil || t.session.ready || s.stopping {
		return
	}
	name := t.session.name
	first := s.holds.firsts[name]
	if first == nil || !first.called && t.before(&ticket{priority: first.priority, id: first.id}) {
		first = &firstJob{priority: t.priority, id: t.id}
		s.holds.firsts[name] = first
	}
	if first.id == t.id {
		first.giveUpAt = now.Add(firstPatience)
	}
	if key := sessionHold + name; s.holds.reasons[key] == "" {
		s.editHold(holdEdit{key, store.FillingReason})
	}
}

// firstOf returns the record of t's job if that is its session's first, or nil.
func (s *Scheduler) firstOf(t *ticket) *firstJob {
	if t.session != nil {
		if first := s.holds.firsts[t.session.name]; first != nil && first.id == t.id {
			return first
		}
	}
	return nil
}

// beginFirst takes note of a call that is starting.
func (s *Scheduler) beginFirst(t *ticket) {
	if t.session == nil {
		return
	}
	s.offerFirst(t, time.Time{}) // the job that was first when t was leased may have failed since
	if first := s.firstOf(t); first != nil {
		first.called, first.giveUpAt = true, time.Time{}
	}
}

// settleFirst lets a session's jobs go if its first job has ended, or will not be back soon.
func (s *Scheduler) settleFirst(t *ticket, report *queue.Report, now time.Time) {
	first := s.firstOf(t)
	if first == nil {
		return
	}
	over := report.Ending != nil || report.Hold != "" || t.lease.Void() || t.lease.Expired(now)
	if over || s.stopping || report.WakeAt.Sub(now) > longestPause {
		s.dropFirst(t.session.name)
		return
	}
	first.giveUpAt = latest(report.WakeAt, now).Add(firstPatience)
}

func (s *Scheduler) giveUpOnFirsts(now time.Time) {
	for name, first := range s.holds.firsts {
		if !first.giveUpAt.IsZero() && (s.stopping || now.After(first.giveUpAt)) {
			s.dropFirst(name)
		}
	}
}

func (s *Scheduler) dropFirst(name string) {
	delete(s.holds.firsts, name)
	if key := sessionHold + name; s.holds.reasons[key] == store.FillingReason {
		s.liftHold(key)
	}
}
