package scheduler

import (
	"context"
	"errors"
	"time"

	"crawld/store"
	"crawld/store/queue"
)

// After a nudge the files are looked at again and again, since a commit shows
// only once it is synced; the looks thin out from firstPoll to idlePoll.
const firstPoll = time.Millisecond

// Run works until ctx ends. It then leases no more, lets the calls in flight
// finish, commits them and returns. It calls ready once, when what an earlier run
// left is put right and the first jobs are leased. It outlasts a full disk or a
// held lock, and fails only if a file is damaged, deleted or replaced.
func (s *Scheduler) Run(ctx context.Context, ready func()) error {
	calls, abort := context.WithCancel(context.WithoutCancel(ctx))
	s.calls = calls
	defer func() {
		abort()
		s.workers.Wait()
		s.stopTimers()
	}()

	var (
		fatal  error
		pace   pacer
		stop   = ctx.Done()
		kicked = s.kicked // nil while a commit is planned
		due    = true
		poll   = s.idlePoll
		timer  = time.NewTimer(0)
	)
	defer timer.Stop()
	for {
		now := time.Now()
		if err := s.checkFiles(now); err != nil && fatal == nil {
			fatal = err
			s.log.Error("stopping", "cause", err)
			s.stop(err.Error())
		}
		if due || s.commitNeeded(now) {
			kicked = s.kicked
			wasRecovered := s.recovered
			reports, err := s.commit(now)
			if errors.Is(err, store.ErrDamaged) {
				s.stop(err.Error())
				return err
			}
			s.noteStorage(err, now)
			if err == nil && wasRecovered && ready != nil {
				ready()
				ready = nil
			}
			if s.finished(err) {
				return errors.Join(fatal, s.closingCheck(fatal))
			}
			s.restAfterCommit(pace.rest(now, time.Now(), reports, err))
		}

		wait := poll
		if !s.nextAt.IsZero() {
			wait = min(wait, time.Until(s.nextAt))
		}
		timer.Reset(wait)
		due, poll = false, min(poll+poll/2, s.idlePoll)
		select {
		case <-stop:
			stop, due = nil, true
			s.stop("asked to stop")
		case <-kicked:
			kicked, s.nextAt = nil, earliest(s.nextAt, s.kickedAt(&pace))
		case <-s.urged:
			due = true
		case <-s.nudged:
			poll = firstPoll
		case <-timer.C:
		}
	}
}

func (s *Scheduler) commitNeeded(now time.Time) bool {
	if !s.nextAt.IsZero() && !s.nextAt.After(now) || s.poolReopened(now) {
		return true
	}
	changed, err := s.store.Changed()
	return changed || err != nil
}

// stop gives back every unused lease and starts no more jobs.
func (s *Scheduler) stop(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping {
		return
	}
	now := time.Now()
	s.stopping = true
	s.event(queue.Event{At: now, Kind: eventStop, Reason: reason})
	if s.working > 0 {
		s.log.Info("finishing the calls in flight; a second signal ends them at once", "calls", s.working)
	}
	s.giveUpOnFirsts(now)
	s.eachLane(func(l *lane) {
		s.withdrawAll(l)
		if at := l.readyAt(); at.Sub(now) > hopPatience {
			s.deferHops(l, at)
		}
	})
}

// finished reports whether a stop is complete, given the last commit's error.
func (s *Scheduler) finished(commitErr error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopping || s.working > 0 {
		return false
	}
	if commitErr != nil {
		// Only results and leases are worth waiting for a lock or a disk.
		return len(s.outbox.reports)+len(s.unsaved.reports) == 0
	}
	return s.outbox.empty()
}

// closingCheck leaves no log behind a file that was replaced.
func (s *Scheduler) closingCheck(known error) error {
	if _, err := s.store.Check(); known == nil && errors.Is(err, queue.ErrReplaced) {
		return err
	}
	return nil
}
