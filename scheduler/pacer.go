package scheduler

import (
	"time"

	"crawld/store"
)

// pacer spaces commits: for larger groups, and so that others get the lock.
type pacer struct {
	since time.Time
	busy  time.Duration
	// patientUntil is the earliest time for a commit that no call waits for.
	patientUntil time.Time
}

const (
	// A client that waits for the lock tries at least every 100 ms, so a busy
	// writer leaves it a longer gap than that within each second.
	gapEvery = 700 * time.Millisecond
	lockGap  = 105 * time.Millisecond
	// gatherPerReport makes the groups grow with the rate.
	gatherPerReport = 60 * time.Microsecond
	longestGather   = 25 * time.Millisecond
	// maxGroupSpan bounds a commit and the wait after it: after a slow one, enough has gathered.
	maxGroupSpan = 60 * time.Millisecond
	// A commit rewrites some 25 pages however little it holds. So a result waits up to
	// longestWait for others, and small commits that bring work keep smallGroupEvery apart.
	longestWait     = 950 * time.Millisecond
	smallGroup      = 256
	smallGroupEvery = 100 * time.Millisecond
)

// wait waits after a commit of some reports that began at start. A call that is waiting
// for the next commit cuts short the part that only gathers more results.
func (p *pacer) wait(start time.Time, reports int, err error, commitNow signal) {
	least, gather := p.gapAfter(start, time.Now(), reports, err)
	time.Sleep(least)
	if gather > 0 {
		select {
		case <-time.After(gather):
		case <-commitNow:
			commitNow.raise() // for the committer's loop
		}
	}
}

// gapAfter returns how long to wait after a commit, and how much longer to gather results.
func (p *pacer) gapAfter(start, end time.Time, reports int, err error) (least, gather time.Duration) {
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
	return time.Millisecond, min(time.Duration(reports)*gatherPerReport, longestGather, maxGroupSpan-end.Sub(start))
}
