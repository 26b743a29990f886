package report

import (
	"context"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
	"crawld/store/watch"
)

// ChangeRow is a row of the view changes, with its old and new as JSON.
type ChangeRow struct {
	watch.Change
	Schedule, Batch, StartedAt string
	RunID                      int64
}

// ChangeRange is the changes that had been found when it was made.
type ChangeRange struct {
	db             *store.DB
	batch          *string
	after, through int64
}

// NewChangeRange picks the changes after a seq, of one batch unless batch is nil.
func NewChangeRange(db *store.DB, batch *string, after int64) (*ChangeRange, error) {
	if batch != nil {
		if err := tables.RequireBatch(db, *batch); err != nil {
			return nil, err
		}
	}
	r := &ChangeRange{db: db, batch: batch, after: after}
	err := db.Main.Get(&r.through, `SELECT max(ifnull(max(seq), 0), ?) FROM run_changes`, after)
	return r, store.Explain(db.Path(), err)
}

// Through is the seq after which the next export goes on.
func (r *ChangeRange) Through() int64 { return r.through }

// Each calls visit for the changes in order of seq. It holds no snapshot meanwhile.
func (r *ChangeRange) Each(ctx context.Context, visit func(*ChangeRow) error) error {
	for after := r.after; ctx.Err() == nil; {
		page, err := r.page(after)
		if err != nil || len(page) == 0 {
			return store.Explain(r.db.Path(), err)
		}
		for i := range page {
			if err := visit(&page[i]); err != nil {
				return err
			}
		}
		after = page[len(page)-1].Seq
	}
	return context.Cause(ctx)
}

func (r *ChangeRange) page(after int64) (page []ChangeRow, err error) {
	rows, err := r.db.Main.Query(`SELECT seq, schedule, batch, url, key, kind, field, c.old, c.new, run_id, started_at
		FROM run_changes c CROSS JOIN schedule_runs r ON r.id = c.run_id
		WHERE seq > ? AND seq <= ? AND batch = ifnull(?, batch) ORDER BY seq`, after, r.through, r.batch)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for held := 0; len(page) < exportPageRows && held < exportPageBytes && rows.Next(); {
		var c ChangeRow
		err := rows.Scan(&c.Seq, &c.Schedule, &c.Batch, &c.URL, (*sqlconn.Text)(&c.Key), &c.Kind, (*sqlconn.Text)(&c.Field),
			(*sqlconn.Text)(&c.Old), (*sqlconn.Text)(&c.New), &c.RunID, &c.StartedAt)
		if err != nil {
			return nil, err
		}
		page, held = append(page, c), held+len(c.URL)+len(c.Old)+len(c.New)
	}
	return page, rows.Err()
}
