package control

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"

	"github.com/jmoiron/sqlx"
)

// A change to many jobs takes the write lock in turns. The rest between them
// outlasts the longest sleep of SQLite's busy handler, so the daemon gets in.
const (
	controlStep = 1000
	controlTurn = 250 * time.Millisecond
	controlRest = 110 * time.Millisecond
	// controlTurnJobs is the most jobs that are picked for one turn.
	controlTurnJobs = 30 * controlStep
	// intakePatience is how long Cancel waits for a daemon that takes no rows.
	intakePatience = 30 * time.Second
)

// JobSelection picks the jobs that meet all of its conditions. Zero values pick all.
type JobSelection struct {
	// Batch points to "" for the jobs without one.
	Batch *string
	IDs   []int64
	// Outcome is that of the job's result or, while it has none, of its last attempt.
	Outcome string
	// Statuses are GLOB patterns, such as 503 or 5??, for the status of that same result or attempt.
	Statuses []string
	Host     string
	// HostOf gives the host of a job that the daemon has yet to admit. Host needs it.
	HostOf func(url string) string

	// also is a further condition, with one argument.
	also    string
	alsoArg any
}

func jsonList[T store.State | int64 | string](items []T) string {
	encoded, _ := json.Marshal(items) // cannot fail for these types
	return string(encoded)
}

// where is SQL over jobs for the selection, and its arguments.
func (s JobSelection) where(states []store.State) (string, []any) {
	where, args := "state IN (SELECT value FROM json_each(?))", []any{jsonList(states)}
	and := func(condition string, arg any) { where, args = where+" AND "+condition, append(args, arg) }
	switch {
	case s.Batch == nil:
	case *s.Batch == "":
		and("ifnull(batch, '') = ?", "")
	default:
		and("batch = ?", *s.Batch)
	}
	if s.also != "" {
		and(s.also, s.alsoArg)
	}
	if s.Host != "" {
		and("(host = ? OR host IS NULL)", s.Host)
	}
	if s.Outcome != "" {
		and(latest("outcome")+" = ?", s.Outcome)
	}
	if len(s.Statuses) > 0 {
		and("EXISTS (SELECT 1 FROM json_each(?) WHERE "+latest("status")+" GLOB value)", jsonList(s.Statuses))
	}
	return where, args
}

// latest is SQL for a column of a job's result or, failing that, of its last attempt.
func latest(column string) string {
	return `coalesce((SELECT ` + column + ` FROM endings WHERE job_id = jobs.id),
		(SELECT ` + column + ` FROM attempts WHERE job_id = jobs.id ORDER BY id DESC LIMIT 1))`
}

// checkSelection refuses a batch or an id that does not exist.
func checkSelection(db *store.DB, s JobSelection) error {
	if s.Batch != nil {
		if err := tables.RequireBatch(db, *s.Batch); err != nil {
			return err
		}
	}
	if len(s.IDs) == 0 {
		return nil
	}
	var missing int64
	err := db.Main.Get(&missing, `SELECT value FROM json_each(?) AS given
		WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id = given.value)`, jsonList(s.IDs))
	switch {
	case err == nil:
		return fmt.Errorf("there is no job %d in %s", missing, db.Path())
	case errors.Is(err, sql.ErrNoRows):
		return nil
	}
	return store.Explain(db.Path(), err)
}

// Retry queues the selected jobs that are in one of states again, on endpoint
// unless that is empty. It returns how many, also beside an error.
func Retry(ctx context.Context, db *store.DB, s JobSelection, states []store.State, endpoint string) (int64, error) {
	if err := checkSelection(db, s); err != nil {
		return 0, err
	}
	edits := []jobEdit{{set: "expires_at = NULL", only: sqlconn.SQLTime("expires_at") + " <= strftime('%Y-%m-%d %H:%M:%f', 'now')"}}
	requeue := jobEdit{set: "state = 'queued'"}
	if endpoint != "" { // in the same statement, which the triggers take for a retry and not for an edit
		requeue = jobEdit{set: "state = 'queued', endpoint = ?", args: []any{endpoint}}
	}
	changed, err := editJobs(ctx, db, s, states, append(edits, requeue))
	return changed, store.Explain(db.Path(), err)
}

// Cancel cancels the selected jobs that have not ended. Selected rows of the
// inbox are cancelled as the daemon takes them; without a daemon they are
// deleted. It returns how many of each, also beside an error.
func Cancel(ctx context.Context, db *store.DB, s JobSelection) (cancelled, deleted int64, err error) {
	if err := checkSelection(db, s); err != nil {
		return 0, 0, err
	}
	var lastRow int64
	if len(s.IDs) == 0 && s.Outcome == "" && len(s.Statuses) == 0 { // a row of the inbox has none of these
		if err := db.Inbox.Get(&lastRow, "SELECT ifnull(max(id), 0) FROM jobs"); err != nil {
			return 0, 0, store.Explain(store.InboxPath(db.Path()), err)
		}
	}
	for takenBefore, movedAt := int64(-1), time.Now(); ; time.Sleep(controlRest) {
		taken, err := tables.TakenThrough(db.Main, db.Inbox)
		if err == nil && taken < lastRow && !store.DaemonRunning(db.Path()) {
			deleted, err = deleteUntaken(db, s, taken)
			taken = lastRow
		}
		if err != nil {
			return cancelled, deleted, store.Explain(store.InboxPath(db.Path()), err)
		}
		changed, err := editJobs(ctx, db, s, []store.State{store.Queued, store.Leased}, []jobEdit{{set: "state = 'cancelled'"}})
		cancelled += changed
		switch {
		case err != nil || taken >= lastRow:
			return cancelled, deleted, store.Explain(db.Path(), err)
		case taken != takenBefore:
			takenBefore, movedAt = taken, time.Now()
		case time.Since(movedAt) > intakePatience:
			return cancelled, deleted, errors.New("the daemon is not taking rows from the inbox, " +
				"so those are not cancelled: see its log, or stop it and cancel again")
		}
	}
}

func deleteUntaken(db *store.DB, s JobSelection, after int64) (deleted int64, err error) {
	for {
		ids, last, err := s.pick(db.Inbox, `SELECT id, url, NULL FROM jobs
			WHERE id > ? AND ifnull(batch, '') = coalesce(?, batch, '') ORDER BY id`, after, s.Batch)
		if err != nil || len(ids) == 0 {
			return deleted, err
		}
		result, err := db.Inbox.Exec("DELETE FROM jobs WHERE id IN (SELECT value FROM json_each(?))", jsonList(ids))
		if err != nil {
			return deleted, err
		}
		gone, _ := result.RowsAffected()
		deleted, after = deleted+gone, last
	}
}

// pick runs a query for id, url and host, and returns one turn's ids on the selected host.
func (s JobSelection) pick(from sqlx.Queryer, query string, args ...any) (ids []int64, last int64, err error) {
	rows, err := from.Query(query, args...)
	if err != nil {
		return nil, 0, err
	}
	defer rows.Close()
	for len(ids) < controlTurnJobs && rows.Next() {
		var url, host sqlconn.Text
		if err := rows.Scan(&last, &url, &host); err != nil {
			return nil, 0, err
		}
		if s.Host == "" || host != "" || s.HostOf(string(url)) == s.Host {
			ids = append(ids, last)
		}
	}
	return ids, last, rows.Err()
}

// jobEdit is one UPDATE: its SET clause, the arguments of that, and a further condition.
type jobEdit struct {
	set, only string
	args      []any
}

// editJobs applies edits to each selected job once, and returns how many jobs the
// last edit changed. The search holds no lock, so each edit checks its jobs again.
func editJobs(ctx context.Context, db *store.DB, s JobSelection, states []store.State, edits []jobEdit) (changed int64, err error) {
	where, args := s.where(states)
	search, searchArgs := "SELECT id, url, host FROM jobs WHERE id > ? AND "+where, args
	if len(s.IDs) > 0 {
		search, searchArgs = search+" AND id IN (SELECT value FROM json_each(?))", append(args, jsonList(s.IDs))
	}
	var restUntil time.Time
	for after := int64(0); ctx.Err() == nil; restUntil = time.Now().Add(controlRest) {
		ids, _, err := s.pick(db.Main, search+" ORDER BY id", append([]any{after}, searchArgs...)...)
		if err != nil || len(ids) == 0 {
			return changed, err
		}
		time.Sleep(time.Until(restUntil))
		edited, through, err := editForATurn(db, ids, where, args, edits)
		if err != nil {
			return changed, err
		}
		changed, after = changed+edited, through
	}
	return changed, context.Cause(ctx)
}

func editForATurn(db *store.DB, ids []int64, where string, whereArgs []any, edits []jobEdit) (changed, through int64, err error) {
	tx, err := db.Main.Begin()
	if err != nil {
		return 0, 0, err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	for start := time.Now(); len(ids) > 0 && time.Since(start) < controlTurn; {
		step := ids[:min(len(ids), controlStep)]
		ids, through = ids[len(step):], step[len(step)-1]
		var edited int64
		for _, edit := range edits {
			result, err := tx.Exec("UPDATE jobs NOT INDEXED SET "+edit.set+
				" WHERE id IN (SELECT value FROM json_each(?)) AND "+where+" AND "+cmp.Or(edit.only, "true"),
				append(append(edit.args, jsonList(step)), whereArgs...)...)
			if err != nil {
				return 0, 0, err
			}
			edited, _ = result.RowsAffected()
		}
		changed += edited
	}
	return changed, through, tx.Commit()
}
