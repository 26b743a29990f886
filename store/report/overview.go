// Package report reads the database for people and programs. It never writes.
package report

import (
	"context"
	"database/sql"
	"time"

	"crawld/store"
	"crawld/store/internal/tables"

	"github.com/jmoiron/sqlx"
)

// Overview is one consistent reading of the daemon's work. It comes from counters
// and bounded index reads, so its cost does not grow with jobs or attempts.
type Overview struct {
	Pools []PoolReading
	// Today totals the calls since 00:00 UTC.
	Today []OutcomeTotal
	// Minutes holds the last hour's minutes that had calls, oldest first.
	Minutes []MinuteTotal
	// Paces describes the latest calls.
	Paces         []CallPace
	CreditsPerDay int
	Ended         EndedJobs
	Queue         QueueReading
	// Inbox estimates the rows that have yet to become jobs.
	Inbox int
	// Batches holds a few open batches, then a few ended ones, each by their last call.
	Batches []BatchReading
	Notes   OverviewNotes
}

// PoolReading is what the daemon last said of a pool. A ceiling of 0 is not known.
type PoolReading struct {
	Endpoint    string
	State       string
	Reason      string
	ResumesAt   store.Time `db:"resumes_at"`
	InFlight    int        `db:"in_flight"`
	Concurrency int
	PerMinute   int `db:"per_minute"`
	PerDay      int `db:"per_day"`
	Learned     string
	BoundBy     string `db:"bound_by"`
	// UsedThisMinute counts the calls of the last 60 seconds, the first at UsedSince.
	UsedThisMinute int        `db:"used_this_minute"`
	UsedSince      store.Time `db:"used_since"`
}

// OutcomeTotal totals an endpoint's calls with one outcome.
type OutcomeTotal struct {
	Endpoint      string `json:"endpoint"`
	Outcome       string `json:"outcome"`
	Calls         int    `json:"calls"`
	CreditsBilled int    `json:"credits_billed" db:"credits_billed"`
	Bytes         int64  `json:"bytes"`
}

// MinuteTotal is a row of the view usage.
type MinuteTotal struct {
	Minute   store.Time `json:"minute"`
	Endpoint string     `json:"endpoint"`
	Calls    int        `json:"calls"`
	Success  int        `json:"success"`
	Refusals int        `json:"refusals"`
	BoundBy  string     `json:"bound_by" db:"bound_by"`
}

// CallPace totals a batch's part of an endpoint's latest calls that were not refused.
type CallPace struct {
	Endpoint, Batch string
	Calls           int
	DurationMS      int64 `db:"duration_ms"`
	CreditsBilled   int   `db:"credits_billed"`
}

// EndedJobs counts the jobs that have ended and are still in the database.
type EndedJobs struct {
	Done      int `json:"done"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
}

// BatchReading is a batch's progress. Batch is empty for the jobs without one.
type BatchReading struct {
	Batch  string `json:"batch"`
	Queued int    `json:"queued"`
	EndedJobs
	Skipped       int        `json:"skipped"`
	Paused        bool       `json:"-"`
	Calls         int        `json:"calls"`
	Refusals      int        `json:"refusals"`
	CreditsBilled int        `json:"credits_billed" db:"credits_billed"`
	LastCallAt    store.Time `json:"last_call_at" db:"last_call_at"`
	// Pools splits Queued by endpoint.
	Pools []QueuedJobs `json:"-" db:"-"`
}

const overviewPools = `
	SELECT endpoint, state, ifnull(reason, '') AS reason, resumes_at, in_flight,
		ifnull(concurrency, 0) AS concurrency, ifnull(per_minute, 0) AS per_minute, ifnull(per_day, 0) AS per_day,
		ifnull(learned, '') AS learned, ifnull(bound_by, '') AS bound_by, used_this_minute,
		(SELECT min(second) FROM second_calls s
			WHERE s.endpoint = pools.endpoint AND second > datetime('now', '-60 seconds')) AS used_since
	FROM pools`

const overviewToday = `
	SELECT endpoint, outcome, sum(calls) AS calls, sum(credits_billed) AS credits_billed, sum(bytes) AS bytes
	FROM minute_calls WHERE minute >= date(?) GROUP BY endpoint, outcome`

const overviewMinutes = `
	SELECT minute, endpoint, calls, success, refusals, ifnull(bound_by, '') AS bound_by
	FROM usage WHERE minute > ? ORDER BY minute, endpoint`

// FourA's calls are sampled apart, since a fast direct pool would crowd them out.
const overviewPaces = `
	SELECT a.endpoint, ifnull(j.batch, '') AS batch, count(*) AS calls,
		sum(duration_ms) AS duration_ms, sum(credits_billed) AS credits_billed
	FROM (
		SELECT * FROM (SELECT endpoint, job_id, outcome, duration_ms, credits_billed
			FROM attempts ORDER BY id DESC LIMIT 200) WHERE endpoint = 'direct'
		UNION ALL
		SELECT * FROM (SELECT endpoint, job_id, outcome, duration_ms, credits_billed
			FROM attempts WHERE endpoint <> 'direct' ORDER BY started_at DESC LIMIT 400)
	) a LEFT JOIN jobs j ON j.id = a.job_id
	WHERE duration_ms IS NOT NULL AND outcome NOT IN ('rate_limit', 'blocked') GROUP BY 1, 2`

const overviewEndedColumns = `
	ifnull(sum(jobs) FILTER (WHERE state = 'done'), 0) AS done,
	ifnull(sum(jobs) FILTER (WHERE state = 'failed'), 0) AS failed,
	ifnull(sum(jobs) FILTER (WHERE state = 'cancelled'), 0) AS cancelled`

// The view batches totals every batch before it can be cut to a few.
const overviewBatches = `
	WITH shown AS (
		SELECT * FROM (
			SELECT DISTINCT batch, last_call_at
			FROM (SELECT batch FROM job_counts WHERE state = 'queued' AND jobs > 0 LIMIT 200)
			LEFT JOIN batch_calls USING (batch) ORDER BY last_call_at DESC, batch LIMIT 12)
		UNION
		SELECT * FROM (SELECT batch, last_call_at FROM batch_calls ORDER BY last_call_at DESC LIMIT 6)
	)
	SELECT s.batch, s.last_call_at, ifnull(sum(jobs) FILTER (WHERE state = 'queued'), 0) AS queued,
		` + overviewEndedColumns + `, ifnull(sum(jobs) FILTER (WHERE state = 'skipped'), 0) AS skipped,
		EXISTS (SELECT 1 FROM holds WHERE key = 'batch:' || s.batch) AS paused,
		ifnull(calls, 0) AS calls, ifnull(refusals, 0) AS refusals, ifnull(credits_billed, 0) AS credits_billed
	FROM shown s CROSS JOIN job_counts n ON n.batch = s.batch LEFT JOIN batch_calls c ON c.batch = s.batch
	GROUP BY s.batch HAVING sum(jobs) > 0 ORDER BY queued = 0, s.last_call_at DESC, s.batch`

// ReadOverview reads the state of the work at now.
func ReadOverview(ctx context.Context, db *store.DB, now time.Time) (Overview, error) {
	var o Overview
	err := readTogether(ctx, db, func(r *readBatch) {
		r.all(&o.Pools, overviewPools)
		r.all(&o.Today, overviewToday, store.At(now))
		r.all(&o.Minutes, overviewMinutes, store.At(now.Add(-time.Hour)))
		r.all(&o.Paces, overviewPaces)
		r.one(&o.CreditsPerDay, `SELECT ifnull(max(credits_per_day), 0) FROM daemon_state`)
		r.one(&o.Ended, `SELECT `+overviewEndedColumns+` FROM job_counts`)
		r.all(&o.Batches, overviewBatches)
		o.Queue.read(r, o.Batches)
		o.Notes.read(r, now)
	})
	if err != nil {
		return o, err
	}
	taken, err := tables.TakenThrough(db.Main, db.Inbox)
	if err == nil {
		err = db.Inbox.Get(&o.Inbox, `SELECT ifnull(
			(SELECT max(id) FROM jobs) - (SELECT min(id) FROM jobs WHERE id > ?) + 1, 0)`, taken)
	}
	return o, store.Explain(store.InboxPath(db.Path()), err)
}

// readBatch runs queries on one state of the database, until one of them fails.
type readBatch struct {
	ctx context.Context
	tx  *sqlx.Tx
	err error
}

func readTogether(ctx context.Context, db *store.DB, read func(*readBatch)) error {
	tx, err := db.Main.BeginTxx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return store.Explain(db.Path(), err)
	}
	defer tx.Rollback() //nolint:errcheck // nothing was written
	r := readBatch{ctx: ctx, tx: tx}
	read(&r)
	return store.Explain(db.Path(), r.err)
}

func (r *readBatch) all(into any, query string, args ...any) {
	if r.err == nil {
		r.err = r.tx.SelectContext(r.ctx, into, query, args...)
	}
}

func (r *readBatch) one(into any, query string, args ...any) {
	if r.err == nil {
		r.err = r.tx.GetContext(r.ctx, into, query, args...)
	}
}
