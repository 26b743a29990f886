package scheduler

import (
	"context"
	"errors"
	"slices"
	"time"

	"crawld/scheduler/dispatch"
	"crawld/scheduler/internal/times"
	"crawld/store"
	"crawld/store/queue"
)

// After someone has written, the files are looked at again and again, since a commit
// shows only once it is synced; the looks thin out from firstPoll to idlePoll.
const firstPoll = time.Millisecond

// run is the committer's loop. It decides when to commit.
func (c *committer) run(ctx context.Context, ready func()) error {
	var (
		fatal error
		pace  pacer
		stop  = ctx.Done()
		// Each is nil once it has planned a commit.
		later, soon = c.dispatcher.commitLater, c.dispatcher.commitSoon
		due         = true
		poll        = c.idlePoll
		timer       = time.NewTimer(0)
	)
	defer timer.Stop()
	for {
		now := time.Now()
		if err := c.monitor.check(c.config.Load().MinFreeDisk, now); err != nil && fatal == nil {
			fatal = err
			c.log.Error("stopping", "cause", err)
			c.stop(err.Error())
		}
		if due || c.commitNeeded(now) {
			later, soon = c.dispatcher.commitLater, c.dispatcher.commitSoon
			reports, err := c.step(now)
			if errors.Is(err, store.ErrDamaged) {
				return err
			}
			c.monitor.noteCommit(err, now)
			if err == nil && ready != nil {
				ready()
				ready = nil
			}
			if c.finished(err) {
				return errors.Join(fatal, c.closingCheck(fatal))
			}
			pace.wait(now, reports, err, c.dispatcher.commitNow)
		}

		timer.Reset(time.Until(times.Earliest(c.dueAt(), time.Now().Add(poll))))
		due, poll = false, min(poll+poll/2, c.idlePoll)
		select {
		case <-stop:
			stop, due = nil, true
			c.stop("asked to stop")
		case <-later:
			later, c.nextAt = nil, times.Earliest(c.nextAt, time.Now().Add(longestWait))
		case <-soon:
			soon, c.nextAt = nil, times.Earliest(c.nextAt, times.Latest(pace.patientUntil, time.Now()))
		case <-c.dispatcher.commitNow:
			due = true
		case <-c.written:
			poll = firstPoll
		case <-timer.C:
		}
	}
}

// step commits, after putting right what an earlier run left if that is still to do.
func (c *committer) step(now time.Time) (reports int, err error) {
	if !c.recovered {
		if err := c.recover(now); err != nil {
			c.nextAt = now
			return 0, err
		}
	}
	return c.commit(now)
}

// dueAt is when time alone calls for a commit; zero for never.
func (c *committer) dueAt() (at time.Time) {
	c.dispatcher.ask(func(d *dispatch.Dispatcher, now time.Time) { at = d.ReviewAt(now) })
	return times.Earliest(at, c.nextAt)
}

func (c *committer) commitNeeded(now time.Time) bool {
	if at := c.dueAt(); !at.IsZero() && !at.After(times.Latest(now, time.Now())) {
		return true
	}
	changed, err := c.db.Changed()
	return changed || err != nil
}

// stop gives back every unused lease and starts no more jobs.
func (c *committer) stop(reason string) {
	if c.stopping {
		return
	}
	c.stopping = true
	var calls int
	c.dispatcher.tell(func(d *dispatch.Dispatcher, now time.Time) {
		d.Log(queue.Event{At: now, Kind: queue.EventStop, Reason: reason})
		calls = d.Stop(now)
	})
	if calls > 0 {
		c.log.Info("finishing the calls in flight; a second signal ends them at once", "calls", calls)
	}
}

// finished reports whether a stop is complete, given the last commit's error.
func (c *committer) finished(commitErr error) bool {
	if !c.stopping {
		return false
	}
	var busy, anything, reports bool
	c.dispatcher.ask(func(d *dispatch.Dispatcher, _ time.Time) {
		busy = d.Busy()
		anything, reports = d.Unsaved()
	})
	if commitErr != nil {
		// Only results and leases are worth waiting for a lock or a disk.
		return !busy && !reports && !slices.ContainsFunc(c.unsaved, func(b *dispatch.Changeset) bool { return len(b.Reports) > 0 })
	}
	return !busy && !anything && !c.messenger.busy()
}

// closingCheck leaves no log behind a file that was replaced.
func (c *committer) closingCheck(known error) error {
	if _, err := c.db.Check(); known == nil && errors.Is(err, queue.ErrReplaced) {
		return err
	}
	return nil
}
