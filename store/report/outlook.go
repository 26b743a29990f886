package report

import (
	"context"
	"database/sql"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
	"crawld/store/watch"
)

// How long a wait may be and still count as work under way.
const (
	retryPatience = 11 * time.Minute
	hostPatience  = 2*time.Minute + 5*time.Second
)

// Outlook says how far a batch, or all work, has come.
type Outlook struct {
	Queued, Done, Failed, Cancelled int
	CreditsBilled                   int
	// Moving is whether something will happen soon without anyone's help: a row
	// is in the inbox, or a job is running, due, or waiting out a retry or short pause.
	Moving bool
}

// inBatch narrows jobs j to the batch :batch, or to all but the messages if that is empty.
const inBatch = `(:batch = '' AND j.batch IS NOT '` + tables.MessageBatch + `' OR j.batch = :batch)`

// reportingRuns is whether a run of the scope is being compared, or a message is due for a try.
const reportingRuns = `EXISTS (SELECT 1 FROM schedule_runs r INDEXED BY schedule_runs_open
		WHERE ` + watch.ReadyToCompare + ` AND due_at <= :runs AND :batch IN ('', batch))
	OR :batch = '' AND EXISTS (SELECT 1 FROM jobs WHERE batch = '` + tables.MessageBatch + `'
		AND state IN ('queued', 'leased') AND ifnull(wake_at, '') <= :now)`

// tickPending is whether a schedule was due when the wait began and has yet to start its
// run, as while its last run's leftovers are cancelled. On a full disk none starts.
var tickPending = `:batch = '' AND EXISTS (SELECT 1 FROM schedules WHERE enabled AND error IS NULL
		AND ` + sqlconn.SQLTime("next_run_at") + ` <= :began)
	AND NOT EXISTS (SELECT 1 FROM pool_states WHERE reason = 'low_disk')`

// scope is the jobs of a batch, or all if that is empty, less those of runs that were due after runsBy.
type scope struct {
	batch  string
	runsBy time.Time
}

// inScope narrows jobs j to a scope. A schedule's open jobs are all of its last run.
const inScope = inBatch + ` AND (j.schedule_id IS NULL OR j.schedule_id NOT IN ` + runningLater + `)`

// runningLater is the schedules whose open run is outside a scope.
const runningLater = `(SELECT schedule_id FROM schedule_runs INDEXED BY schedule_runs_open WHERE ended_at IS NULL AND due_at > :runs)`

func (s scope) args() []any {
	return []any{sql.Named("batch", s.batch), sql.Named("runs", store.At(s.runsBy)), sql.Named("began", store.At(s.runsBy.Add(-runGrace)))}
}

// poolGoes is whether a row of pool_states runs, or soon will. The daemon may not have seen yet
// that what auto needs has been resumed.
const poolGoes = `NOT paused_by_you AND (state <> 'stopped' OR try_now OR resumes_at <= :now
	OR pool_states.reason IN (SELECT 'needs_' || other.endpoint FROM pool_states other WHERE NOT other.paused_by_you))`

// laneGoes is whether lane l's due jobs will start before long.
const laneGoes = `l.endpoint IN (SELECT endpoint FROM going) AND (ifnull(l.ready_at, '') <= :hosts OR l.trouble IS NULL
	OR l.endpoint IN (SELECT endpoint FROM pool_states WHERE wake_hosts))`

// selectMoving looks for a batch's due jobs in the batch, since millions of others may be ahead of them.
// A later retry does not count if its pool is stopped, or its job has long been set back.
const selectMoving = `WITH going (endpoint, stopped) AS (
		SELECT endpoint, state = 'stopped' AND NOT try_now FROM pool_states
		WHERE ` + poolGoes + `
			AND EXISTS (SELECT 1 FROM job_counts c WHERE c.endpoint = pool_states.endpoint AND c.state = 'queued' AND c.jobs > 0
				AND (:batch = '' OR c.batch = :batch)))
	SELECT CASE
	WHEN EXISTS (SELECT 1 FROM jobs j INDEXED BY jobs_new WHERE lane IS NULL AND hold IS NULL AND state = 'queued') THEN 1
	WHEN EXISTS (SELECT 1 FROM jobs j INDEXED BY jobs_later JOIN lanes l ON l.id = j.lane
		WHERE j.wake_at <= :retries AND (j.wake_at IS NOT j.run_at OR j.wake_at <= :now) AND j.hold IS NULL
			AND ` + inScope + ` AND ` + laneGoes + `
			AND (j.wake_at <= :now OR l.endpoint IN (SELECT endpoint FROM going WHERE NOT stopped) AND NOT ` + tables.SetBackForLong + `)) THEN 1
	WHEN :batch <> '' AND EXISTS (SELECT 1 FROM jobs j INDEXED BY jobs_batch CROSS JOIN lanes l ON l.id = j.lane
		WHERE j.batch = :batch AND j.state = 'queued' AND j.wake_at IS NULL AND j.hold IS NULL AND ` + inScope + ` AND ` + laneGoes + `) THEN 1
	WHEN :batch = '' AND EXISTS (SELECT 1 FROM (
			SELECT id FROM going g CROSS JOIN lanes l INDEXED BY lanes_ready
				ON l.endpoint = g.endpoint AND first_job IS NOT NULL AND ready_at IS NULL
			UNION ALL SELECT id FROM lanes l INDEXED BY lanes_resting WHERE ready_at IS NOT NULL AND ` + laneGoes + `) l
		CROSS JOIN jobs j INDEXED BY jobs_due ON j.lane = l.id
		WHERE j.state = 'queued' AND j.lane IS NOT NULL AND j.wake_at IS NULL AND j.hold IS NULL AND ` + inScope + `) THEN 1
	WHEN EXISTS (SELECT 1 FROM jobs j INDEXED BY jobs_expiring
		WHERE expires_at <= :now AND state = 'queued' AND host IS NOT NULL) THEN 1
	WHEN EXISTS (SELECT 1 FROM holds h WHERE awaits = 'first_job' OR awaits = 'pool' AND EXISTS (
		SELECT 1 FROM pool_states WHERE h.key = 'robots:' || endpoint AND ` + poolGoes + `)) THEN 1
	ELSE EXISTS (` + tables.SelectLiftedHolds + `) END`

// ReadOutlook reports on a batch, or on all jobs if batch is empty.
func ReadOutlook(db *store.DB, batch string, now time.Time) (Outlook, error) {
	return scope{batch, now.Add(runGrace)}.outlook(db, now)
}

func (s scope) outlook(db *store.DB, now time.Time) (outlook Outlook, err error) {
	defer func() { err = store.Explain(db.Path(), err) }()
	// The inbox comes first, so that a row on its way to the main file is seen in one of them.
	var last, taken tables.Cursor
	err = sqlconn.IgnoreNoRows(db.Inbox.Get(&last, `SELECT id AS last_row, token AS last_token FROM jobs ORDER BY id DESC LIMIT 1`))
	if err != nil {
		return outlook, err
	}
	tx, err := db.Main.BeginTxx(context.Background(), &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return outlook, err
	}
	defer tx.Rollback() //nolint:errcheck // it only reads
	if err := sqlconn.IgnoreNoRows(tx.Get(&taken, tables.SelectCursor)); err != nil {
		return outlook, err
	}
	var underWay bool
	err = tx.QueryRow(`SELECT ifnull(sum(jobs) FILTER (WHERE state = 'queued'), 0), ifnull(sum(jobs) FILTER (WHERE state = 'done'), 0),
			ifnull(sum(jobs) FILTER (WHERE state = 'failed'), 0), ifnull(sum(jobs) FILTER (WHERE state = 'cancelled'), 0),
			(SELECT ifnull(sum(credits_billed), 0) FROM batch_calls j WHERE `+inBatch+`),
			EXISTS (SELECT 1 FROM schedules WHERE copy_after IS NOT NULL AND id NOT IN `+runningLater+`) OR `+reportingRuns+` OR `+tickPending+`
				OR EXISTS (SELECT 1 FROM (`+tables.SelectResumable+`) c CROSS JOIN jobs j ON j.id = c.id WHERE `+inScope+`)
				OR EXISTS (SELECT 1 FROM leases l, json_each(l.jobs) k CROSS JOIN jobs j ON j.id = k.value
					WHERE `+tables.LeaseHolds+` AND `+inScope+`)
		FROM job_counts j WHERE `+inBatch, append(s.args(), sql.Named("now", store.At(now)))...).
		Scan(&outlook.Queued, &outlook.Done, &outlook.Failed, &outlook.Cancelled, &outlook.CreditsBilled, &underWay)
	outlook.Moving = underWay || last.Row != 0 && (last.Row != taken.Row || last.Token != taken.Token)
	if err != nil || outlook.Moving || outlook.Queued == 0 {
		return outlook, err
	}
	err = tx.Get(&outlook.Moving, selectMoving, append(s.args(), sql.Named("now", store.At(now)),
		sql.Named("retries", store.At(now.Add(retryPatience))), sql.Named("hosts", store.At(now.Add(hostPatience))))...)
	return outlook, err
}
