package scheduler

import (
	"time"

	"crawld/store"
)

// pacer spaces commits: for larger groups, and so that others get the lock.
type pacer struct {
	since time.Time
	busy  time.Duration
}

const (
	// A client that waits for the lock tries at least every 100 ms, so a busy
	// writer leaves it a longer gap than that within each second.
	gapEvery = 700 * time.Millisecond
	lockGap  = 105 * time.Millisecond
	// restPerReport makes the groups grow with the rate.
	restPerReport = 60 * time.Microsecond
	maxGroupRest  = 25 * time.Millisecond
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
	p.busy += end.Sub(start)
	if span := end.Sub(p.since); span >= gapEvery {
		crowded := p.busy > span/2
		p.since, p.busy = end, 0
		if crowded {
			return lockGap, 0
		}
	}
	return time.Millisecond, min(time.Duration(reports)*restPerReport, maxGroupRest)
}

func (s *Scheduler) restAfterCommit(least, gather time.Duration) {
	time.Sleep(least)
	if gather > 0 {
		select {
		case <-time.After(gather):
		case <-s.quiet:
		}
	}
}
