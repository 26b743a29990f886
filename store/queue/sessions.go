package queue

import "crawld/store/internal/sqlconn"

// Session is a row of sessions.
type Session struct {
	Name  string
	Ready bool
	Saved []byte
}

// Session returns the named session, and whether it is stored.
func (tx *Tx) Session(name string) (Session, bool) {
	session := Session{Name: name}
	found := tx.conn.Row(`SELECT ready, saved FROM sessions WHERE name = ?`, []any{name}, (*sqlconn.Flag)(&session.Ready), &session.Saved)
	return session, found
}

// SaveSession stores a session.
func (tx *Tx) SaveSession(s Session) {
	tx.conn.Exec(`INSERT INTO sessions (name, ready, saved) VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET ready = excluded.ready, saved = excluded.saved`, s.Name, s.Ready, s.Saved)
}
