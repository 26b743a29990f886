package scheduler

import (
	"fmt"
	"time"

	"crawld/fetcher"
	"crawld/store"
	"crawld/store/queue"
)

const (
	// staleAfter jobs running that fail on a FourA session make it count as stale.
	staleAfter = 5
	// sessionIdle is how long an unused session stays in memory: longer than any
	// lease and its call.
	sessionIdle = 5 * time.Minute
)

// session is the scheduler's view of the jobs that share a name.
type session struct {
	name   string
	shared *fetcher.Session
	// ready is whether a first job has filled it, and dropped whether someone has
	// deleted it since.
	ready, dropped bool
	failures       int

	// Only Run's goroutine touches these.
	stored   bool
	leasedAt time.Time
}

func (s *Scheduler) session(tx *queue.Tx, name string, now time.Time) *session {
	known := s.sessions[name]
	if known == nil {
		row, stored := tx.Session(name)
		shared, err := fetcher.LoadSession(row.Saved)
		if err != nil {
			s.log.Warn("a stored session is unreadable and starts afresh", "session", name)
			shared, _ = fetcher.LoadSession(nil)
		}
		known = &session{name: name, shared: shared, ready: row.Ready && err == nil, stored: stored}
		if !tx.Failed() {
			s.sessions[name] = known
		}
	}
	known.leasedAt = now
	return known
}

func (s *Scheduler) dropDeletedSessions(tx *queue.Tx) {
	for name, known := range s.sessions {
		if !known.stored {
			continue
		}
		if _, found := tx.Session(name); !found && !tx.Failed() {
			delete(s.sessions, name)
			s.mu.Lock()
			known.dropped = true
			s.mu.Unlock()
		}
	}
}

func (s *Scheduler) forgetIdleSessions(now time.Time) {
	if now.Sub(s.sessionsSweptAt) < time.Minute {
		return
	}
	s.sessionsSweptAt = now
	for name, known := range s.sessions {
		if now.Sub(known.leasedAt) > sessionIdle {
			delete(s.sessions, name)
		}
	}
}

// settleSession stores what a call added to its session.
func (s *Scheduler) settleSession(c *call, r *fetcher.Result, report *queue.Report, now time.Time) {
	known := c.session
	if known == nil || c.forRobots || known.dropped {
		return
	}
	filled := false
	switch {
	case report.Ending == nil:
	case report.Ending.State == store.Done:
		filled, known.ready, known.failures = !known.ready, true, 0
	case known.ready && c.endpoint != fetcher.Direct && (rejected(r) || silent(r)):
		if known.failures++; known.failures >= staleAfter {
			s.holdSession(c, fmt.Sprintf("its last %d jobs were turned away", known.failures), now)
		}
	}
	if saved, changed := known.shared.Save(); changed || filled {
		row := queue.Session{Name: known.name, Ready: known.ready, Saved: saved}
		s.write(func(tx *queue.Tx) {
			if !known.dropped { // written only by this goroutine
				tx.SaveSession(row)
				tx.OnCommit(func() { known.stored = true })
			}
		})
	}
}

// holdSession holds a stale session's jobs and returns the hold's key.
func (s *Scheduler) holdSession(c *call, why string, now time.Time) string {
	name := c.session.name
	c.session.failures = 0
	s.placeHold(sessionHold+name, fmt.Sprintf("session %q is stale: %s; crawld resume --session NAME starts it afresh", name, why),
		c.endpoint, now)
	return sessionHold + name
}
