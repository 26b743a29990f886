package report

import (
	"context"
	"database/sql"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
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

// inBatch narrows jobs j to the batch :batch, or to nothing narrower if that is empty.
const inBatch = `(:batch = '' OR j.batch = :batch)`

// poolGoes is whether a row of pool_states runs, or soon will.
const poolGoes = `NOT paused_by_you AND (state <> 'stopped' OR try_now OR resumes_at <= :now)`

// setBackForLong is whether job j has met others' faults for a quarter of an hour.
const setBackForLong = `ifnull(iif(json_valid(j.progress), json_extract(j.progress, '$.setbacks'), 0), 0) >= 10`

// laneGoes is whether lane l's due jobs will start before long.
const laneGoes = `l.endpoint IN (SELECT endpoint FROM going) AND (ifnull(l.ready_at, '') <= :hosts OR l.trouble IS NULL)`

// selectMoving looks for a batch's due jobs in the batch, since millions of others may be ahead of them.
// A later retry does not count if its pool is stopped, or its job has long been set back.
const selectMoving = `WITH going (endpoint, stopped) AS (
		SELECT endpoint, state = 'stopped' AND NOT try_now FROM pool_states p
		WHERE ` + poolGoes + `
			AND EXISTS (SELECT 1 FROM job_counts c WHERE c.endpoint = p.endpoint AND c.state = 'queued' AND c.jobs > 0
				AND (:batch = '' OR c.batch = :batch)))
	SELECT CASE
	WHEN EXISTS (SELECT 1 FROM jobs j INDEXED BY jobs_new WHERE lane IS NULL AND hold IS NULL AND state = 'queued') THEN 1
	WHEN EXISTS (SELECT 1 FROM jobs j INDEXED BY jobs_later JOIN lanes l ON l.id = j.lane
		WHERE j.wake_at <= :retries AND (j.wake_at IS NOT j.run_at OR j.wake_at <= :now) AND j.hold IS NULL
			AND ` + inBatch + ` AND ` + laneGoes + `
			AND (j.wake_at <= :now OR l.endpoint IN (SELECT endpoint FROM going WHERE NOT stopped) AND NOT ` + setBackForLong + `)) THEN 1
	WHEN :batch <> '' AND EXISTS (SELECT 1 FROM jobs j INDEXED BY jobs_batch CROSS JOIN lanes l ON l.id = j.lane
		WHERE j.batch = :batch AND j.state = 'queued' AND j.wake_at IS NULL AND j.hold IS NULL AND ` + laneGoes + `) THEN 1
	WHEN :batch = '' AND EXISTS (SELECT 1 FROM (
			SELECT id FROM going g CROSS JOIN lanes l INDEXED BY lanes_ready
				ON l.endpoint = g.endpoint AND first_job IS NOT NULL AND ready_at IS NULL
			UNION ALL SELECT id FROM lanes l INDEXED BY lanes_resting WHERE ready_at IS NOT NULL AND ` + laneGoes + `) l
		CROSS JOIN jobs j INDEXED BY jobs_due ON j.lane = l.id
		WHERE j.state = 'queued' AND j.lane IS NOT NULL AND j.wake_at IS NULL AND j.hold IS NULL) THEN 1
	WHEN EXISTS (SELECT 1 FROM jobs j INDEXED BY jobs_expiring
		WHERE expires_at <= :now AND state = 'queued' AND host IS NOT NULL) THEN 1
	WHEN EXISTS (SELECT 1 FROM holds h WHERE awaits = 'first_job' OR awaits = 'pool' AND EXISTS (
		SELECT 1 FROM pool_states WHERE h.key = 'robots:' || endpoint AND ` + poolGoes + `)) THEN 1
	ELSE EXISTS (` + tables.SelectLiftedHolds + `) END`

// ReadOutlook reports on a batch, or on all jobs if batch is empty.
func ReadOutlook(db *store.DB, batch string, now time.Time) (outlook Outlook, err error) {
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
			EXISTS (SELECT 1 FROM schedules WHERE copy_after IS NOT NULL)
				OR EXISTS (SELECT 1 FROM leases l, json_each(l.jobs) k CROSS JOIN jobs j ON j.id = k.value
					WHERE `+tables.LeaseHolds+` AND `+inBatch+`)
		FROM job_counts j WHERE `+inBatch, sql.Named("batch", batch)).
		Scan(&outlook.Queued, &outlook.Done, &outlook.Failed, &outlook.Cancelled, &outlook.CreditsBilled, &underWay)
	outlook.Moving = underWay || last.Row != 0 && (last.Row != taken.Row || last.Token != taken.Token)
	if err != nil || outlook.Moving || outlook.Queued == 0 {
		return outlook, err
	}
	err = tx.Get(&outlook.Moving, selectMoving, sql.Named("batch", batch), sql.Named("now", store.At(now)),
		sql.Named("retries", store.At(now.Add(retryPatience))), sql.Named("hosts", store.At(now.Add(hostPatience))))
	return outlook, err
}

// Standstill is a group of jobs that wait for the same reason.
type Standstill struct {
	Endpoint, Reason string
	Jobs             int
	// Until is the earliest time at which one of them may go; zero if none is known.
	Until store.Time
}

// FutureDated is the Reason of jobs that wait for their run_at.
const FutureDated = "run_at"

// Standstills says why the jobs of a batch, or all jobs, have not ended. It reads
// each of them.
func Standstills(db *store.DB, batch string) (groups []Standstill, err error) {
	err = db.Main.Select(&groups, `SELECT ifnull(endpoint, '') AS endpoint, ifnull(reason, 'queued') AS reason,
			count(*) AS jobs, min(until) AS until
		FROM waiting j WHERE `+inBatch+` GROUP BY 1, 2 ORDER BY 3 DESC`, sql.Named("batch", batch))
	return groups, store.Explain(db.Path(), err)
}

// Failure is a job that failed, and why.
type Failure struct{ URL, Error string }

// LastFailures returns the newest few failures of a batch, or of all jobs.
func LastFailures(db *store.DB, batch string, limit int) (failures []Failure, err error) {
	err = db.Main.Select(&failures, `SELECT j.url, e.error FROM endings e CROSS JOIN jobs j ON j.id = e.job_id
		WHERE e.error IS NOT NULL AND j.state = 'failed' AND `+inBatch+` ORDER BY e.seq DESC LIMIT :limit`,
		sql.Named("batch", batch), sql.Named("limit", limit))
	return failures, store.Explain(db.Path(), err)
}
