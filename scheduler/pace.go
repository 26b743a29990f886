package scheduler

import (
	"time"

	"crawld/store"
)

// pacer spaces commits: for larger groups, and so that others get the lock.
type pacer struct {
	since time.Time
	busy  time.Duration
	// patientUntil is how long a commit may be put off while nothing waits for it.
	patientUntil time.Time
}

const (
	// A client that waits for the lock tries at least every 100 ms, so a busy
	// writer leaves it a longer gap than that within each second.
	gapEvery = 700 * time.Millisecond
	lockGap  = 105 * time.Millisecond
	// restPerReport makes the groups grow with the rate.
	restPerReport = 60 * time.Microsecond
	maxGroupRest  = 25 * time.Millisecond
	// maxGroupSpan bounds a commit and its rest together: after a slow one, enough has gathered.
	maxGroupSpan = 60 * time.Millisecond
	// A commit writes some 300 KB however little it holds, so small ones keep this far apart.
	smallGroup      = 256
	smallGroupEvery = 100 * time.Millisecond
)

// rest returns how long to wait after a commit of some reports that ran from start
// to end, and how much longer while calls are running that could join the next.
func (p *pacer) rest(start, end time.Time, reports int, err error) (least, gather time.Duration) {
	switch {
	case store.IsBusy(err):
		return 10 * time.Millisecond, 0
	case err != nil:
		return time.Second, 0
	}
	if reports < smallGroup {
		p.patientUntil = end.Add(smallGroupEvery)
	}
	p.busy += end.Sub(start)
	if span := end.Sub(p.since); span >= gapEvery {
		crowded := p.busy > span/2
		p.since, p.busy = end, 0
		if crowded {
			return lockGap, 0
		}
	}
	return time.Millisecond, min(time.Duration(reports)*restPerReport, maxGroupRest, maxGroupSpan-end.Sub(start))
}

func (s *Scheduler) restAfterCommit(least, gather time.Duration) {
	time.Sleep(least)
	if gather > 0 {
		select {
		case <-time.After(gather):
		case <-s.urged:
			signal(s.urged) // for Run
		}
	}
}

// kickedAt returns when to make a commit that was asked for.
func (s *Scheduler) kickedAt(pace *pacer) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.working == 0 {
		return time.Now()
	}
	return latest(pace.patientUntil, time.Now())
}

// urgeRefill is for when t has left lane l. It asks for leases at once if the pool's
// next slot would otherwise stay empty, or go to a less urgent job.
func (s *Scheduler) urgeRefill(l *lane, t *ticket) {
	if ready := l.pool.ready; len(l.tickets) == 0 && (len(ready) == 0 || ready[0].tickets[0].priority < t.priority) {
		signal(s.urged)
	}
}
