package sitestate

import "crawld/store/internal/sqlconn"

// Session is a row of sessions.
type Session struct {
	Name string
	// Filled is whether one of its jobs has succeeded, and FilledBy that job's URL.
	Filled   bool
	FilledBy string
	Saved    []byte
}

// Session returns the named session, and whether it is stored.
func (t Tables) Session(name string) (Session, bool) {
	session := Session{Name: name}
	found := t.conn.Row(`SELECT ready, filled_by, saved FROM sessions WHERE name = ?`, []any{name},
		(*sqlconn.Flag)(&session.Filled), (*sqlconn.Text)(&session.FilledBy), &session.Saved)
	return session, found
}

// SaveSession stores a session.
func (t Tables) SaveSession(s Session) {
	t.conn.Exec(`INSERT INTO sessions (name, ready, filled_by, saved) VALUES (?1, ?2, ?3, ?4)
		ON CONFLICT DO UPDATE SET (ready, filled_by, saved) = (?2, ?3, ?4) WHERE (ready, saved) IS NOT (?2, ?4)`,
		s.Name, s.Filled, sqlconn.OrNull(s.FilledBy), s.Saved)
}
