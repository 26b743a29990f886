package queue

import (
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Attempt is one call: a row of attempts.
type Attempt struct {
	Endpoint  string
	StartedAt time.Time
	// Duration is negative if it is unknown.
	Duration      time.Duration
	Outcome       string
	Status        int
	Error         string
	Bytes         int
	RequestID     string
	Credits       int
	CreditsBilled int
	Rung          string
	SubCalls      int
	RawAnswer     []byte
	Refusal       *Refusal
	// RobotsURL and Batch describe a call that belongs to no job.
	RobotsURL string
	Batch     string
}

// Refusal is a row of refusals. Zero values are stored as NULL.
type Refusal struct {
	Source, Reason string
	// RetryAfter is nil if no wait was named.
	RetryAfter        *time.Duration
	ResetsAt          time.Time
	Cooldown          bool
	Ceiling, InFlight int
	Service, Detail   string
}

var insertAttempts = sqlconn.NewBulkStatement(`id, job_id, endpoint, started_at, duration_ms, outcome, status, error, bytes,
	request_id, credits, credits_billed, rung, sub_calls, robots_url, raw_answer`, `INSERT INTO attempts ($columns) $rows`)

func (rec *recorder) saveAttempts(reports []*Report) {
	rows := rec.conn.Bulk(insertAttempts)
	totals := newCallTotals()
	for _, report := range reports {
		a := report.Attempt
		if a == nil {
			continue
		}
		var jobID int64
		batch := a.Batch
		if report.Lease != nil {
			jobID, batch = report.Lease.ID, report.Lease.batch
		}
		id := rec.ids.next("attempts")
		rows.Integer(id).Nonzero(jobID).Text(a.Endpoint).Time(store.At(a.StartedAt)).IntegerIf(a.Duration >= 0, a.Duration.Milliseconds()).
			Text(a.Outcome).Nonzero(int64(a.Status)).Text(a.Error).Integer(int64(a.Bytes)).Text(a.RequestID).
			Integer(int64(a.Credits)).Integer(int64(a.CreditsBilled)).Text(a.Rung).Nonzero(int64(a.SubCalls)).
			Text(a.RobotsURL).Blob(a.RawAnswer)
		if a.Refusal != nil {
			rec.saveRefusal(id, a.Refusal)
		}
		totals.add(batch, a)
	}
	rows.Flush()
	totals.save(rec.conn)
}

func (rec *recorder) saveRefusal(attemptID int64, r *Refusal) {
	var retryAfter any
	if r.RetryAfter != nil {
		retryAfter = r.RetryAfter.Seconds()
	}
	rec.conn.Exec(`INSERT OR REPLACE INTO refusals (attempt_id, source, reason, retry_after_seconds, resets_at, cooldown,
		ceiling, in_flight, service, detail) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		attemptID, r.Source, r.Reason, retryAfter, store.At(r.ResetsAt), r.Cooldown,
		sqlconn.OrNull(r.Ceiling), sqlconn.OrNull(r.InFlight), sqlconn.OrNull(r.Service), sqlconn.OrNull(r.Detail))
}

type minuteKey struct {
	minute            int64
	endpoint, outcome string
}

type callTotal struct {
	calls, refusals, credits, billed, bytes int
	first, last                             time.Time
}

// callTotals sums one transaction's attempts for minute_calls and batch_calls.
type callTotals struct {
	minutes map[minuteKey]*callTotal
	batches map[string]*callTotal
}

func newCallTotals() callTotals {
	return callTotals{map[minuteKey]*callTotal{}, map[string]*callTotal{}}
}

func (t callTotals) add(batch string, a *Attempt) {
	addCall(t.minutes, minuteKey{a.StartedAt.Unix() / 60, a.Endpoint, a.Outcome}, a)
	addCall(t.batches, batch, a)
}

func addCall[K comparable](totals map[K]*callTotal, key K, a *Attempt) {
	total := totals[key]
	if total == nil {
		total = &callTotal{first: a.StartedAt, last: a.StartedAt}
		totals[key] = total
	}
	total.calls++
	total.credits += a.Credits
	total.billed += a.CreditsBilled
	total.bytes += a.Bytes
	if a.Refusal != nil {
		total.refusals++
	}
	if a.StartedAt.Before(total.first) {
		total.first = a.StartedAt
	} else if a.StartedAt.After(total.last) {
		total.last = a.StartedAt
	}
}

func (t callTotals) save(conn *sqlconn.Conn) {
	const addUp = `calls = calls + excluded.calls, credits = credits + excluded.credits,
		credits_billed = credits_billed + excluded.credits_billed, bytes = bytes + excluded.bytes`
	for key, n := range t.minutes {
		conn.Exec(`INSERT INTO minute_calls (minute, endpoint, outcome, calls, credits, credits_billed, bytes)
			VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET `+addUp,
			store.At(time.Unix(key.minute*60, 0)), key.endpoint, key.outcome, n.calls, n.credits, n.billed, n.bytes)
	}
	for batch, n := range t.batches {
		conn.Exec(`INSERT INTO batch_calls (batch, calls, refusals, credits, credits_billed, bytes, first_call_at, last_call_at)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET `+addUp+`, refusals = refusals + excluded.refusals,
			first_call_at = min(first_call_at, excluded.first_call_at), last_call_at = max(last_call_at, excluded.last_call_at)`,
			batch, n.calls, n.refusals, n.credits, n.billed, n.bytes, store.At(n.first), store.At(n.last))
	}
}
