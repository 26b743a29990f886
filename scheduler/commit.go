package scheduler

import (
	"context"
	"log/slog"
	"time"

	"crawld/scheduler/limit"
	"crawld/store/queue"
)

// committer is the state that only Run's goroutine touches.
type committer struct {
	// unsaved is what the commit under way stores. It survives a failed one.
	unsaved   outbox
	recovered bool
	sessions  map[string]*session
	// nextAt is when a commit is due even if nothing happens; zero for never.
	nextAt                  time.Time
	schedulesAt, retainAt   time.Time
	checkedAt, failingSince time.Time
	sessionsSweptAt         time.Time
	warned                  map[string]bool
}

// retainEvery is how often retention looks for something to delete.
const retainEvery = 10 * time.Minute

// commit runs one transaction and returns how many reports it stored.
func (s *Scheduler) commit(now time.Time) (reports int, err error) {
	if !s.recovered {
		return 0, s.recover(now)
	}
	s.mu.Lock()
	s.review(now)
	s.unsaved.takeFrom(&s.outbox)
	working := !s.stopping && !s.lowDisk
	unsignal(s.kicked) // this commit answers them
	unsignal(s.urged)
	s.mu.Unlock()

	var (
		tickets []*ticket
		done    *queue.Tx
		nextAt  time.Time
	)
	err = s.store.Write(now, s.admit, func(tx *queue.Tx) {
		done = tx
		s.save(tx, now)
		if tx.Outside {
			s.takeOrders(tx, now)
		}
		if working {
			nextAt = s.runSchedules(tx, now)
			tx.Advance()
			tickets = s.lease(tx)
			nextAt = earliest(nextAt, tx.NextTimer())
		} else {
			s.schedulesAt = now // they may be edited meanwhile
		}
		nextAt = earliest(nextAt, s.retain(tx, now))
	})
	if err != nil {
		s.nextAt, s.schedulesAt, s.retainAt = now, now, now
		return 0, err
	}
	for _, event := range done.Events {
		s.logEvent(event)
	}
	if done.More && working {
		nextAt = now
	} else if len(tickets) > 0 {
		signal(s.kicked)
	}
	reports = len(s.unsaved.reports)
	s.log.LogAttrs(context.Background(), slog.LevelDebug, "commit", slog.Int("reports", reports), slog.Int("leases", len(tickets)))
	s.afterCommit(tickets, nextAt)
	return reports, nil
}

// save stores the outbox.
func (s *Scheduler) save(tx *queue.Tx, now time.Time) {
	if tx.Outside {
		s.dropDeletedSessions(tx)
	}
	out := &s.unsaved
	for _, edit := range out.holds {
		edit.store(tx)
	}
	for _, write := range out.writes {
		write(tx)
	}
	tx.Record(out.reports)
	tx.Start(out.started)
	s.forgetIdleSessions(now)
}

// takeOrders applies what the operator has written: holds, pauses and resumes.
func (s *Scheduler) takeOrders(tx *queue.Tx, now time.Time) {
	stored, orders := tx.Holds(), tx.TakePoolOrders()
	if tx.Failed() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds.replace(stored, s.outbox.holds)
	for _, p := range s.pools {
		order := orders[string(p.endpoint)]
		if order.TryNow {
			s.governor.Resume(p.endpoint, now)
		}
		if order.Paused != p.pausedByUser {
			p.pausedByUser = order.Paused
			s.governor.SetPaused(p.endpoint, order.Paused, now)
			kind := limit.EventResume
			if order.Paused {
				kind = limit.EventPause
			}
			s.event(queue.Event{At: now, Endpoint: string(p.endpoint), Kind: kind, Reason: "by you"})
		}
	}
	s.review(now) // a commit that ends a stop must say so, or a waiting command gives up
	for _, p := range s.pools {
		tx.SavePool(p.saved)
	}
}

func (s *Scheduler) afterCommit(tickets []*ticket, nextAt time.Time) {
	saved := s.unsaved
	s.unsaved = outbox{}
	for _, release := range saved.releases {
		release()
	}
	for _, marked := range saved.awaited {
		close(marked)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backlog.calls -= saved.answered.calls
	s.backlog.bytes -= saved.answered.bytes
	now := time.Now()
	for _, t := range tickets {
		s.enqueue(t)
		s.offerFirst(t, now)
	}
	s.dispatch(now)
	inHand := s.working + s.backlog.calls
	for _, p := range s.pools {
		nextAt, inHand = earliest(nextAt, p.reviewAt), inHand+p.buffered
	}
	s.nextAt = nextAt
	if inHand == 0 {
		signal(s.idle)
	}
}

// retain deletes what has outlived the retention settings, and returns when to
// call it again.
func (s *Scheduler) retain(tx *queue.Tx, now time.Time) time.Time {
	cfg := s.config.Load()
	if cfg.KeepBodies == 0 && cfg.KeepAttempts == 0 {
		return time.Time{}
	}
	cutoff := func(keep time.Duration) time.Time {
		if keep == 0 {
			return time.Time{}
		}
		return now.Add(-keep)
	}
	if !s.retainAt.After(now) && !tx.Retain(cutoff(cfg.KeepBodies), cutoff(cfg.KeepAttempts)) {
		s.retainAt = now.Add(retainEvery)
	}
	return latest(s.retainAt, now)
}

// earliest returns the earlier time, where zero means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
