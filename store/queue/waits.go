package queue

import "crawld/store/internal/sqlconn"

// Wait is what the nearest of a pool's jobs in the database waits for.
type Wait int

// The waits, from the nearest to the farthest.
const (
	NoWait Wait = iota
	WaitsForPool
	WaitsForHost
	WaitsForRetry
	WaitsForHold
	WaitsForDate
)

// Resting lanes and held and dated jobs have no index by pool, so only the first of each are
// read. A pool whose jobs are in no sample is taken to have them among those not read.
const selectWait = `SELECT CASE
	WHEN NOT EXISTS (SELECT 1 FROM job_counts WHERE endpoint = ?1 AND state = 'queued' AND jobs > 0) THEN 0
	WHEN EXISTS (SELECT 1 FROM lanes INDEXED BY lanes_ready WHERE endpoint = ?1 AND first_job IS NOT NULL AND ready_at IS NULL) THEN 1
	WHEN EXISTS (SELECT 1 FROM (` + firstResting + `) l WHERE endpoint = ?1 AND first_job IS NOT NULL
		AND EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_due
			WHERE lane = l.id AND state = 'queued' AND lane IS NOT NULL AND wake_at IS NULL AND hold IS NULL)) THEN 2
	ELSE coalesce(
		(SELECT 3 FROM (` + firstDated + `) WHERE pool = ?1 AND wake_at IS NOT run_at AND hold IS NULL),
		(SELECT 4 FROM (` + firstHeld + `) WHERE pool = ?1),
		(SELECT 5 FROM (` + firstDated + `) WHERE pool = ?1),
		(SELECT 4 FROM jobs INDEXED BY jobs_held WHERE hold IS NOT NULL LIMIT 1 OFFSET 500),
		(SELECT 5 FROM jobs INDEXED BY jobs_later WHERE wake_at IS NOT NULL LIMIT 1 OFFSET 500),
		(SELECT 2 FROM lanes INDEXED BY lanes_resting WHERE ready_at IS NOT NULL LIMIT 1 OFFSET 5000),
		0) END`

const (
	firstDated   = `SELECT pool, wake_at, run_at, hold FROM jobs INDEXED BY jobs_later WHERE wake_at IS NOT NULL LIMIT 500`
	firstResting = `SELECT id, endpoint, first_job FROM lanes INDEXED BY lanes_resting WHERE ready_at IS NOT NULL LIMIT 5000`
	firstHeld    = `SELECT pool FROM jobs INDEXED BY jobs_held WHERE hold IS NOT NULL LIMIT 500`
)

// Wait says what an endpoint's jobs wait for, apart from those that are leased.
func (tx *Tx) Wait(endpoint string) (wait Wait) {
	tx.lanes.saveHeads()
	tx.counts.save()
	tx.conn.Row(selectWait, []any{endpoint}, &wait)
	return wait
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
