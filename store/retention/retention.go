// Package retention deletes what has outlived the settings, and what deleted jobs and
// schedules have left behind. It works in small steps inside the daemon's transactions.
package retention

import (
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// How many rows a step takes. A job counts for more, since much hangs on it.
const rowsPerStep, jobsPerStep = 2000, 500

// Cutoffs say from when things are kept. A zero time keeps all.
type Cutoffs struct{ Jobs, Bodies, Attempts time.Time }

// Writer is what a pass needs from the transaction beside its connection.
type Writer interface {
	// MuteTriggers lets the transaction do what users may not, such as deleting lanes.
	MuteTriggers()
	// FlushLookups has the log of lookups moved into its table soon.
	FlushLookups()
}

// Pass goes once through all that may be deleted.
type Pass struct {
	cutoffs Cutoffs
	stage   int
	// after is the last row that the stage has looked at.
	after int64
	swept bool
}

// NewPass begins a pass.
func NewPass(cutoffs Cutoffs) *Pass { return &Pass{cutoffs: cutoffs} }

// step is a pass within one transaction.
type step struct {
	*Pass
	conn   *sqlconn.Conn
	writer Writer
}

// Each stage does a step's worth of work and returns true, or finds none and returns false.
var stages = [...]func(step) bool{
	step.expireJobs, step.expireBodies, step.expireStrays, step.expireAttempts, step.expireLogs, step.expireLanes,
	step.forgetSchedules, step.sweep, step.shrink,
}

// Step deletes a little, and reports whether more may be left.
func (p *Pass) Step(conn *sqlconn.Conn, writer Writer) (more bool) {
	for ; p.stage < len(stages); p.stage, p.after = p.stage+1, 0 {
		worked := stages[p.stage](step{p, conn, writer})
		if worked {
			return true
		}
	}
	return false
}

// oldRun returns the first few ids that a query gives with their times, up to the first
// that is not before cutoff.
func (s step) oldRun(cutoff time.Time, most int, query string, args ...any) (ids []int64) {
	if cutoff.IsZero() {
		return nil
	}
	var (
		id int64
		at sqlconn.LooseTime
	)
	s.conn.Each(query, args, []any{&id, &at}, func() bool {
		if !at.Before(cutoff) {
			return false
		}
		ids = append(ids, id)
		return len(ids) < most
	})
	return ids
}

// deleteSome deletes a few of a table's rows that meet a condition, and reports whether there
// were any. key names the columns that tell its rows apart.
func (s step) deleteSome(table, key, where string, args ...any) bool {
	return s.conn.Exec(`DELETE FROM `+table+` WHERE (`+key+`) IN (SELECT `+key+` FROM `+table+` WHERE `+where+` LIMIT ? + 0)`,
		append(args, rowsPerStep)...) > 0
}

func (s step) expireAttempts() bool {
	ids := s.oldRun(s.cutoffs.Attempts, rowsPerStep, `SELECT id, started_at FROM attempts ORDER BY id`)
	if len(ids) == 0 {
		return false
	}
	s.conn.Exec(`DELETE FROM refusals WHERE attempt_id <= ?`, ids[len(ids)-1])
	s.conn.Exec(`DELETE FROM attempts WHERE id <= ?`, ids[len(ids)-1])
	return true
}

// expireLogs deletes old events, robots.txt files, and runs that found no change.
func (s step) expireLogs() bool {
	if s.cutoffs.Jobs.IsZero() {
		return false
	}
	if ids := s.oldRun(s.cutoffs.Jobs, rowsPerStep, `SELECT id, at FROM events ORDER BY id`); len(ids) > 0 {
		s.conn.Exec(`DELETE FROM events WHERE id <= ?`, ids[len(ids)-1])
		return true
	}
	if ids := s.oldRun(s.cutoffs.Jobs, rowsPerStep, `SELECT id, started_at FROM schedule_runs WHERE id > ? ORDER BY id`, s.after); len(ids) > 0 {
		s.after = ids[len(ids)-1]
		s.conn.Exec(`DELETE FROM schedule_runs AS r WHERE id BETWEEN ? AND ? AND ended_at IS NOT NULL
			AND NOT EXISTS (SELECT 1 FROM run_changes WHERE run_id = r.id)
			AND EXISTS (SELECT 1 FROM schedule_runs WHERE schedule_id = r.schedule_id AND id > r.id)`, ids[0], s.after)
		return true
	}
	return s.deleteSome("robots", "rowid", "fetched_at < ?", store.At(s.cutoffs.Jobs))
}

// shrink gives free pages back to the disk.
func (s step) shrink() bool {
	if !s.swept && s.cutoffs == (Cutoffs{}) {
		return false
	}
	var free, left int
	s.conn.Row(`PRAGMA freelist_count`, nil, &free)
	if free == 0 {
		return false
	}
	// The pragma frees one page for each row that is read.
	s.conn.Each(`PRAGMA incremental_vacuum(1000)`, nil, nil, func() bool { return true })
	s.conn.Row(`PRAGMA freelist_count`, nil, &left)
	return left > 0 && left < free
}
