package report

import (
	"context"
	"math"
	"strings"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// LoggedCall is a row of the view activity. A nil number is not known.
type LoggedCall struct {
	ID                int64      `json:"id"`
	StartedAt         store.Time `json:"started_at" db:"started_at"`
	Endpoint          string     `json:"endpoint"`
	Outcome           string     `json:"outcome"`
	Status            *int       `json:"status"`
	URL               string     `json:"url"`
	DurationMS        *int64     `json:"duration_ms" db:"duration_ms"`
	Bytes             int64      `json:"bytes"`
	Credits           int        `json:"credits"`
	CreditsBilled     int        `json:"credits_billed" db:"credits_billed"`
	Error             string     `json:"error"`
	Reason            string     `json:"reason"`
	RetryAfterSeconds *float64   `json:"retry_after_seconds" db:"retry_after_seconds"`
	JobID             *int64     `json:"job_id" db:"job_id"`
	Batch             string     `json:"batch"`
	RequestID         string     `json:"request_id" db:"request_id"`
}

// ActivityFilter selects calls. Zero values select all.
type ActivityFilter struct {
	Outcome, Endpoint, Batch string
	JobID                    int64
	// Since is the earliest start, and Until the first that is left out.
	Since, Until time.Time
	// After and Before are ids, themselves left out.
	After, Before int64
	OldestFirst   bool
	// Limit must be above 0.
	Limit int
}

const (
	// Scanning this many rows costs too little to avoid.
	activityShortScan = 20000
	// Calls are logged as they end, so one may come after others that started this much later.
	activityDisorder = 15 * time.Minute
)

const activityColumns = `
	a.id, a.started_at, a.endpoint, a.outcome, a.status, coalesce(j.url, a.robots_url, '') AS url, a.duration_ms,
	a.bytes, a.credits, a.credits_billed, ifnull(a.error, '') AS error, ifnull(r.reason, '') AS reason,
	r.retry_after_seconds, a.job_id, ifnull(j.batch, '') AS batch, ifnull(a.request_id, '') AS request_id`

// Activity returns the calls that match, newest first unless the filter says
// otherwise, and the id of the newest call in the whole log.
func Activity(ctx context.Context, db *store.DB, filter ActivityFilter) (calls []LoggedCall, newest int64, err error) {
	err = readTogether(ctx, db, func(r *readBatch) {
		r.one(&newest, `SELECT ifnull(max(id), 0) FROM attempts`)
		query, args := filter.query(r, newest)
		r.all(&calls, query, args...)
	})
	return calls, newest, err
}

func (f ActivityFilter) query(r *readBatch, newest int64) (string, []any) {
	if f.Before == 0 {
		f.Before = math.MaxInt64
	}
	f.Before = min(f.Before, newest+1)
	since, until := f.Since, f.Until
	from := `attempts a LEFT JOIN jobs j ON j.id = a.job_id`
	if f.Batch != "" && f.Before-f.After > activityShortScan {
		var batch struct {
			Jobs        int
			First, Last store.Time
		}
		r.one(&batch, `SELECT (SELECT ifnull(sum(jobs), 0) FROM job_counts WHERE batch = ?1) AS jobs,
			min(first_call_at) AS first, max(last_call_at) AS last FROM batch_calls WHERE batch = ?1`, f.Batch)
		if batch.Jobs <= activityShortScan {
			from = `jobs j CROSS JOIN attempts a ON a.job_id = j.id`
		} else if since.IsZero() && until.IsZero() {
			since, until = batch.First.Time, batch.Last.Time
		}
	}
	if f.Endpoint != "" && f.Before-f.After > activityShortScan && since.IsZero() && until.IsZero() {
		var used struct{ First, Last store.Time }
		r.one(&used, `SELECT (SELECT min(minute) FROM minute_calls WHERE endpoint = ?1) AS first,
			(SELECT max(minute) FROM minute_calls WHERE endpoint = ?1) AS last`, f.Endpoint)
		if since, until = used.First.Time, used.Last.Add(time.Minute); since.IsZero() {
			f.Before = f.After
		}
	}
	if !since.IsZero() {
		f.After, _ = f.idsAround(r, since.Add(-activityDisorder))
	}
	if !until.IsZero() {
		_, f.Before = f.idsAround(r, until.Add(activityDisorder))
	}

	terms, args := given([]condition{
		{"a.id > ?", f.After}, {"a.id < ?", f.Before},
		{"a.outcome = ?", sqlconn.OrNull(f.Outcome)}, {"a.endpoint = ?", sqlconn.OrNull(f.Endpoint)},
		{"j.batch = ?", sqlconn.OrNull(f.Batch)}, {"a.job_id = ?", sqlconn.OrNull(f.JobID)},
		// The plus keeps SQLite from sorting a whole period that it found by an index.
		{"+a.started_at >= ?", sqlconn.OrNull(store.At(f.Since).String())}, {"+a.started_at < ?", sqlconn.OrNull(store.At(f.Until).String())},
	})
	order := "a.id DESC"
	if f.OldestFirst {
		order = "a.id"
	}
	if f.Batch != "" {
		from = strings.Replace(from, "LEFT", "CROSS", 1) // or SQLite would sort all of a large batch
	}
	return `SELECT ` + activityColumns + ` FROM ` + from + ` LEFT JOIN refusals r ON r.attempt_id = a.id
		WHERE ` + strings.Join(terms, " AND ") + ` ORDER BY ` + order + ` LIMIT ?`, append(args, f.Limit)
}

// idsAround narrows After and Before to either side of where the log reaches
// at. Bisecting stands in for an index that every call would have to write.
func (f ActivityFilter) idsAround(r *readBatch, at time.Time) (low, high int64) {
	low, high = f.After, f.Before
	for high-low > activityShortScan && r.err == nil {
		middle := low + (high-low)/2
		var earlier bool
		r.one(&earlier, `SELECT ifnull((SELECT started_at < ? FROM attempts WHERE id >= ? ORDER BY id LIMIT 1), 0)`,
			store.At(at), middle)
		if earlier {
			low = middle
		} else {
			high = middle
		}
	}
	return low, high
}
