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
	// Minutes holds the last hour's minutes that had calls or waits, oldest first.
	Minutes []MinuteTotal
	// Paces is by endpoint.
	Paces map[string]Pace
	// HostLimits is the daemon's JSON; empty before its first run.
	HostLimits    []byte
	CreditsPerDay int
	Ended         EndedJobs
	Queue         QueueReading
	// Inbox estimates the rows that have yet to become jobs.
	Inbox int
	// Batches holds a few open batches by name, then those that ended last.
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

// EndedJobs counts the jobs that have ended and are still in the database.
type EndedJobs struct {
	Done      int `json:"done"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
}

// The view pools goes by SQLite's clock, and this by the caller's.
const overviewPools = `
	SELECT endpoint, iif(paused_by_you, 'paused', iif(over, 'running', state)) AS state,
		iif(paused_by_you, 'paused by you', iif(over, '', ifnull(reason, ''))) AS reason,
		iif(paused_by_you OR over, NULL, resumes_at) AS resumes_at, in_flight,
		ifnull(concurrency, 0) AS concurrency, ifnull(per_minute, 0) AS per_minute, ifnull(per_day, 0) AS per_day,
		ifnull(learned, '') AS learned, ifnull(bound_by, '') AS bound_by
	FROM (SELECT *, ifnull(resumes_at <= ?, 0) AS over FROM pool_states)`

const overviewToday = `
	SELECT endpoint, outcome, sum(calls) AS calls, sum(credits_billed) AS credits_billed, sum(bytes) AS bytes
	FROM minute_calls WHERE minute >= date(?) GROUP BY endpoint, outcome`

const overviewMinutes = `
	SELECT minute, endpoint, calls, success, refusals, ifnull(bound_by, '') AS bound_by
	FROM usage WHERE minute > ? ORDER BY minute, endpoint`

const overviewEndedColumns = `
	ifnull(sum(jobs) FILTER (WHERE state = 'done'), 0) AS done,
	ifnull(sum(jobs) FILTER (WHERE state = 'failed'), 0) AS failed,
	ifnull(sum(jobs) FILTER (WHERE state = 'cancelled'), 0) AS cancelled`

// ReadOverview reads the state of the work at now.
func ReadOverview(ctx context.Context, db *store.DB, now time.Time) (Overview, error) {
	var o Overview
	err := readTogether(ctx, db, func(r *readBatch) {
		r.all(&o.Pools, overviewPools, store.At(now))
		r.all(&o.Today, overviewToday, store.At(now))
		r.all(&o.Minutes, overviewMinutes, store.At(now.Add(-time.Hour)))
		r.one(&o.HostLimits, `SELECT max(host_limits) FROM daemon_state`)
		r.one(&o.CreditsPerDay, `SELECT ifnull(max(credits_per_day), 0) FROM daemon_state`)
		r.one(&o.Ended, `SELECT `+overviewEndedColumns+` FROM job_counts`)
		r.all(&o.Batches, overviewBatches)
		o.Queue.read(r, o.Batches)
		o.Paces = readPaces(r, o.Queue.Pools, now)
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
