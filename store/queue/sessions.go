package queue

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
func (tx *Tx) Session(name string) (Session, bool) {
	session := Session{Name: name}
	found := tx.conn.Row(`SELECT ready, filled_by, saved FROM sessions WHERE name = ?`, []any{name},
		(*sqlconn.Flag)(&session.Filled), (*sqlconn.Text)(&session.FilledBy), &session.Saved)
	return session, found
}

// SaveSession stores a session.
func (tx *Tx) SaveSession(s Session) {
	tx.conn.Exec(`INSERT INTO sessions (name, ready, filled_by, saved) VALUES (?1, ?2, ?3, ?4)
		ON CONFLICT DO UPDATE SET (ready, filled_by, saved) = (?2, ?3, ?4) WHERE (ready, saved) IS NOT (?2, ?4)`,
		s.Name, s.Filled, sqlconn.OrNull(s.FilledBy), s.Saved)
}

// FirstInSession returns the best of a session's open jobs, wherever it waits, and whether its
// priority is above that of every other URL. It returns nil if there is none, or that is dated later.
func (tx *Tx) FirstInSession(name string) (first *Job, outranks bool) {
	const open = ` INDEXED BY jobs_session WHERE session = ?1 AND session <> '' AND state IN ('queued', 'leased')`
	first = new(Job)
	found := tx.conn.Row(`SELECT priority > (SELECT priority FROM jobs`+open+` AND url <> best.url ORDER BY priority DESC LIMIT 1), `+
		selectJob+` FROM jobs best`+open+` ORDER BY priority DESC, schedule_id IS NULL, id LIMIT 1`,
		[]any{name}, append([]any{(*sqlconn.Flag)(&outranks)}, first.targets()...)...)
	if !found || first.RunAt.After(tx.now.Time) {
		return nil, false
	}
	return first, outranks
}
