// Package watch stores the runs of schedules, what each schedule last saw, and the
// changes. It works inside the daemon's transaction, and decides nothing.
package watch

import (
	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Runs reads and writes the runs of schedules in one transaction.
type Runs struct {
	conn *sqlconn.Conn
	now  store.Time
}

// In returns the runs as the transaction on conn has them.
func In(conn *sqlconn.Conn, now store.Time) Runs { return Runs{conn, now} }

// State is where a run stands.
type State string

// The states of a run that has ended. An open one is "running".
const (
	Complete   State = "complete"
	Incomplete State = "incomplete"
	Skipped    State = "skipped"
)

// Counts says how many changes of each kind a run has found.
type Counts struct {
	New     int `json:"new"`
	Changed int `json:"changed"`
	Moved   int `json:"moved"`
	Gone    int `json:"gone"`
}

// Run is a run whose jobs have all ended.
type Run struct {
	Runs
	ID, ScheduleID  int64
	Schedule, Batch string
	Counts
	// AfterJob is below the id of each of its jobs, and of no earlier one.
	AfterJob int64
	// Progress is what the last step of comparing saved; empty before the first.
	Progress string
	// HasHook is whether its schedule has a notify of its own.
	HasHook bool
}

// Start opens a run. Call it before its first job is inserted.
func (rs Runs) Start(scheduleID int64, schedule, batch string, dueAt store.Time) {
	var id int64
	rs.conn.Row(`INSERT INTO schedule_runs (schedule_id, schedule, batch, started_at, due_at, state, after_job)
		VALUES (?, ?, ?, ?, ?, 'running', ifnull((SELECT seq FROM sqlite_sequence WHERE name = 'jobs'), 0)) RETURNING id`,
		[]any{scheduleID, schedule, batch, rs.now, dueAt}, &id)
	rs.enterScope(scheduleID, id, Listed)
}

// Skip records a tick that started no run.
func (rs Runs) Skip(scheduleID int64, schedule, reason string) {
	rs.conn.Exec(`INSERT INTO schedule_runs (schedule_id, schedule, started_at, ended_at, state, reason) VALUES (?1, ?2, ?3, ?3, ?4, ?5)`,
		scheduleID, schedule, rs.now, string(Skipped), reason)
}

// IsOpen reports whether a schedule has a run that is not yet compared to its end.
func (rs Runs) IsOpen(scheduleID int64) bool {
	return rs.conn.Exists(`SELECT 1 FROM schedule_runs WHERE schedule_id = ? AND ended_at IS NULL`, scheduleID)
}

// ReadyToCompare is SQL for whether the row r of schedule_runs waits for nothing but the daemon.
const ReadyToCompare = `r.ended_at IS NULL AND (r.progress IS NOT NULL
	OR NOT EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_scheduled WHERE schedule_id = r.schedule_id AND state IN ('queued', 'leased'))
		AND NOT EXISTS (SELECT 1 FROM schedules WHERE id = r.schedule_id AND copy_after IS NOT NULL))`

// Next returns a run to compare, or nil. Runs take turns: it gives the first after the id last.
func (rs Runs) Next(last int64) *Run {
	r := Run{Runs: rs}
	found := rs.conn.Row(`SELECT id, schedule_id, schedule, batch, new, changed, moved, gone, after_job, progress,
			EXISTS (SELECT 1 FROM schedules WHERE id = r.schedule_id AND notify <> '')
		FROM schedule_runs r INDEXED BY schedule_runs_open WHERE `+ReadyToCompare+` ORDER BY id <= ?, id`, []any{last},
		&r.ID, &r.ScheduleID, (*sqlconn.Text)(&r.Schedule), (*sqlconn.Text)(&r.Batch), sqlconn.Integer(&r.New), sqlconn.Integer(&r.Changed),
		sqlconn.Integer(&r.Moved), sqlconn.Integer(&r.Gone), sqlconn.Integer(&r.AfterJob), (*sqlconn.Text)(&r.Progress), &r.HasHook)
	if !found {
		return nil
	}
	return &r
}

// Hook returns a schedule's notify, or "".
func (rs Runs) Hook(scheduleID int64) string {
	var hook sqlconn.Text
	rs.conn.Row(`SELECT notify FROM schedules WHERE id = ?`, []any{scheduleID}, &hook)
	return string(hook)
}

// Save stores the run's counts and Progress.
func (r *Run) Save() {
	r.conn.Exec(`UPDATE schedule_runs SET (new, changed, moved, gone, progress) = (?, ?, ?, ?, ?) WHERE id = ?`,
		r.New, r.Changed, r.Moved, r.Gone, r.Progress, r.ID)
}

// End closes the run.
func (r *Run) End(state State, reason string) {
	r.Save()
	r.conn.Exec(`UPDATE schedule_runs SET (ended_at, state, reason, progress) = (?, ?, ?, NULL) WHERE id = ?`,
		r.now, string(state), sqlconn.OrNull(reason), r.ID)
}

// CutCrawl says why one of the run's crawls did not reach all that it was asked to, or returns "".
func (r *Run) CutCrawl() string {
	var why sqlconn.Text
	r.conn.Row(`SELECT incomplete FROM crawls c WHERE id > ? AND incomplete IS NOT NULL
		AND (SELECT schedule_id FROM jobs WHERE id = c.id) = ?`, []any{r.AfterJob, r.ScheduleID}, &why)
	return string(why)
}

// Scope is a hash of a crawl's start page and of the columns that say how far it goes.
type Scope int64

// Listed is the scope of a page that is in no crawl.
const Listed Scope = 0

func (rs Runs) enterScope(scheduleID, runID int64, scope Scope) {
	rs.conn.Exec(`INSERT INTO watched_scopes (schedule_id, scope, first_run, last_run) VALUES (?1, ?2, ?3, ?3)
		ON CONFLICT DO UPDATE SET last_run = ?3`, scheduleID, int64(scope), runID)
}

// Covers reports whether this run went through a scope, and whether it is the first that did.
func (r *Run) Covers(scope Scope) (covers, first bool) {
	r.conn.Row(`SELECT last_run = ?1, first_run = ?1 FROM watched_scopes WHERE schedule_id = ?2 AND scope = ?3`,
		[]any{r.ID, r.ScheduleID, int64(scope)}, &covers, &first)
	return covers, first
}

// ForgetScopes drops the scopes that this run did not go through.
func (r *Run) ForgetScopes() {
	r.conn.Exec(`DELETE FROM watched_scopes WHERE schedule_id = ? AND last_run < ?`, r.ScheduleID, r.ID)
}

// NoteAlert records a stop that someone is about to be told of, and reports whether that
// is news. until is when it ends by itself, or zero.
func (rs Runs) NoteAlert(reason string, until store.Time) bool {
	return rs.conn.Exec(`INSERT INTO alerts (reason, until) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET until = ?2 WHERE until <= ?3`,
		reason, until, rs.now) > 0
}

// EndAlert records that a stop is over.
func (rs Runs) EndAlert(reason string) { rs.conn.Exec(`DELETE FROM alerts WHERE reason = ?`, reason) }
