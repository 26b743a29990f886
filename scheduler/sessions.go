package scheduler

import (
	"cmp"
	"log/slog"
	"maps"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/rules"
	"crawld/store/queue"
	"crawld/store/sitestate"
)

// sessionIdle is how long an unused session stays in memory: longer than any lease,
// its call and its back-off.
const sessionIdle = 15 * time.Minute

// sessions loads and saves sessions. The committer owns it.
type sessions struct {
	dispatcher *lockedDispatcher
	known      map[string]*session
	// deleted holds those that changesets still to be stored may name.
	deleted map[*dispatch.Session]bool
	sweptAt time.Time
	log     *slog.Logger
}

type session struct {
	*dispatch.Session
	stored bool
	usedAt time.Time
}

// load returns a name's session and what its requests share; nil for no name.
func (ss *sessions) load(tx *queue.Tx, name string, now time.Time) (*dispatch.Session, *fetcher.Session) {
	if name == "" {
		return nil, nil
	}
	s := ss.known[name]
	if s == nil {
		row, stored := tx.Sites.Session(name)
		shared, err := fetcher.LoadSession(row.Saved)
		if err != nil {
			ss.log.Warn("a stored session is unreadable and starts afresh", "session", name)
			shared, row.Filled = new(fetcher.Session), false
		}
		s = &session{Session: &dispatch.Session{Name: name, Shared: shared, SessionState: row.SessionState}, stored: stored}
		if !row.Filled {
			s.Expect(rules.Login(tx.FirstInSession(name)))
		}
		if !tx.Failed() {
			ss.known[name] = s
		}
	}
	s.usedAt = now
	return s.Session, s.Shared
}

func (ss *sessions) save(tx *queue.Tx, states map[*dispatch.Session]sitestate.SessionState) {
	for s, state := range states {
		if !ss.deleted[s] {
			saved, _ := s.Shared.Save()
			tx.Sites.SaveSession(sitestate.Session{Name: s.Name, SessionState: state, Saved: saved})
		}
	}
}

// stored notes that what was saved has been committed.
func (ss *sessions) stored(states map[*dispatch.Session]sitestate.SessionState) {
	for saved := range states {
		if s := ss.known[saved.Name]; s != nil && s.Session == saved {
			s.stored = true
		}
	}
}

// dropDeleted forgets the sessions whose rows have been deleted.
func (ss *sessions) dropDeleted(tx *queue.Tx) {
	for name, s := range ss.known {
		if !s.stored {
			continue
		}
		if _, found := tx.Sites.Session(name); !found && !tx.Failed() {
			ss.drop(name)
		}
	}
}

// drop forgets a session and its hold, which may outlast the session's stay in memory.
func (ss *sessions) drop(name string) {
	s := cmp.Or(ss.known[name], &session{Session: &dispatch.Session{Name: name}})
	ss.deleted[s.Session] = true
	delete(ss.known, name)
	ss.dispatcher.tell(func(d *dispatch.Dispatcher, _ time.Time) { d.SessionDeleted(s.Session) })
}

// forgetIdle is for when every changeset has been stored.
func (ss *sessions) forgetIdle(now time.Time) {
	clear(ss.deleted)
	if now.Sub(ss.sweptAt) >= time.Minute {
		ss.sweptAt = now
		maps.DeleteFunc(ss.known, func(_ string, s *session) bool { return now.Sub(s.usedAt) > sessionIdle })
	}
}
