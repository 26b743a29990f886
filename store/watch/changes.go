package watch

import "crawld/store/internal/sqlconn"

// Kind is a kind of change.
type Kind string

// The kinds.
const (
	New     Kind = "new"
	Changed Kind = "changed"
	Moved   Kind = "moved"
	Gone    Kind = "gone"
)

// Change is a row of changes. Old and New are JSON, and anything empty is NULL.
type Change struct {
	Seq      int64
	URL, Key string
	Kind     Kind
	Field    string
	Old, New string
}

// Report adds a change to the run.
func (r *Run) Report(c Change) {
	switch c.Kind {
	case New:
		r.New++
	case Changed:
		r.Changed++
	case Moved:
		r.Moved++
	case Gone:
		r.Gone++
	}
	r.conn.Exec(`INSERT INTO run_changes (run_id, url, key, kind, field, old, new) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		r.ID, c.URL, sqlconn.OrNull(c.Key), string(c.Kind), sqlconn.OrNull(c.Field), sqlconn.OrNull(c.Old), sqlconn.OrNull(c.New))
}

// FirstChanges returns the first few of the run's changes.
func (r *Run) FirstChanges(most int) (changes []Change) {
	var c Change
	r.conn.Each(`SELECT seq, url, key, kind, field, old, new FROM run_changes WHERE run_id = ? ORDER BY seq`, []any{r.ID},
		[]any{&c.Seq, (*sqlconn.Text)(&c.URL), (*sqlconn.Text)(&c.Key), (*sqlconn.Text)(&c.Kind), (*sqlconn.Text)(&c.Field),
			(*sqlconn.Text)(&c.Old), (*sqlconn.Text)(&c.New)},
		func() bool {
			changes = append(changes, c)
			return len(changes) < most
		})
	return changes
}
