package sitestate

import "crawld/store/internal/sqlconn"

// Session is a row of sessions.
type Session struct {
	Name string
	SessionState
	Saved []byte
}

// SessionState is what is stored of a session beside its cookies.
type SessionState struct {
	// Filled is whether one of its jobs has succeeded.
	Filled bool
	// First is the job that filled it or is to, if any. It outlasts a reset.
	First FirstJob
}

// FirstJob is what a session remembers of its first job.
type FirstJob struct {
	ID       int64
	URL      string
	Priority int64
	// IsLogin means that the session's other jobs are no use without it.
	IsLogin bool
	// HasHold means that they have been held for this login, so only a person can have lifted the hold.
	HasHold bool
}

const sessionColumns = `ready, saved, first_job, first_url, first_priority, first_is_login, first_has_hold`

// Session returns the named session, and whether it is stored.
func (t Tables) Session(name string) (Session, bool) {
	session := Session{Name: name}
	first := &session.First
	found := t.conn.Row(`SELECT `+sessionColumns+` FROM sessions WHERE name = ?`, []any{name},
		(*sqlconn.Flag)(&session.Filled), &session.Saved, sqlconn.Integer(&first.ID), (*sqlconn.Text)(&first.URL),
		sqlconn.Integer(&first.Priority), (*sqlconn.Flag)(&first.IsLogin), (*sqlconn.Flag)(&first.HasHold))
	return session, found
}

// SaveSession stores a session.
func (t Tables) SaveSession(s Session) {
	const values = `?2, ?3, ?4, ?5, ?6, ?7, ?8`
	t.conn.Exec(`INSERT INTO sessions (name, `+sessionColumns+`) VALUES (?1, `+values+`)
		ON CONFLICT DO UPDATE SET (`+sessionColumns+`) = (`+values+`) WHERE (`+sessionColumns+`) IS NOT (`+values+`)`,
		s.Name, s.Filled, s.Saved, sqlconn.OrNull(s.First.ID), sqlconn.OrNull(s.First.URL), s.First.Priority, s.First.IsLogin, s.First.HasHold)
}
