package report

import (
	"database/sql"
	"slices"
	"time"

	"crawld/store"
)

// runGrace is how long after a wait has begun a schedule's run still belongs to it: the
// daemon may only just have been told to start it.
const runGrace = time.Second

// Wait follows the work that a command waits for: all jobs or a batch, less the runs
// that schedules start later.
type Wait struct {
	db    *store.DB
	scope scope
	// before is how things stood at the start, and now at the last look.
	before, now Outlook
	lastSeq     int64
}

// NewWait begins a wait for all jobs.
func NewWait(db *store.DB, now time.Time) (w *Wait, err error) {
	w = &Wait{db: db, scope: scope{runsBy: now.Add(runGrace)}}
	if w.before, err = w.scope.outlook(db, now); err != nil {
		return nil, err
	}
	w.lastSeq, err = LastSeq(db)
	return w, err
}

// ForBatch makes it a wait for the whole of a batch, with the jobs that had ended before.
func (w *Wait) ForBatch(batch string) { w.scope.batch, w.before, w.lastSeq = batch, Outlook{}, 0 }

// Look returns how far the work has come since the wait began.
func (w *Wait) Look(now time.Time) (Outlook, error) {
	var err error
	w.now, err = w.scope.outlook(w.db, now)
	since := w.now
	since.Done, since.Failed = max(since.Done-w.before.Done, 0), max(since.Failed-w.before.Failed, 0)
	since.Cancelled = max(since.Cancelled-w.before.Cancelled, 0)
	since.CreditsBilled -= w.before.CreditsBilled
	return since, err
}

// Fields returns the results of the wait, for a look at their fields.
func (w *Wait) Fields() FieldResults {
	return FieldResults{DB: w.db, Batch: w.scope.batch, After: w.lastSeq}
}

// Verdict says whether everything that was asked for has been fetched.
type Verdict int

// The verdicts.
const (
	AllFetched Verdict = iota
	WorkLeft           // some job waits for more than its run_at
	NotFetched         // nothing is left, but a job failed, expired or was cancelled, or a crawl fell short
)

// Summary is how a wait has ended.
type Summary struct {
	Outlook
	// Failures holds the last few jobs that failed or were cancelled.
	Failures []Failure
	Left     []Standstill
	Crawls   []Crawl
}

// Verdict judges the work.
func (s *Summary) Verdict() Verdict {
	switch {
	case s.Queued == 0 && s.Moving, slices.ContainsFunc(s.Left, func(g Standstill) bool { return g.Reason != FutureDated }):
		return WorkLeft
	case len(s.Failures) > 0, slices.ContainsFunc(s.Crawls, func(c Crawl) bool { return c.FellShort() }):
		return NotFetched
	}
	return AllFetched
}

// Summarize says how the work went and what is left of it.
func (w *Wait) Summarize(now time.Time) (s Summary, err error) {
	if s.Outlook, err = w.Look(now); err != nil {
		return s, err
	}
	// The results say it, not the counters, which a retry or a deletion lowers meanwhile.
	if w.now.Failed+w.now.Cancelled > 0 {
		err = w.db.Main.Select(&s.Failures, `SELECT j.url, j.state, ifnull(e.error, '') AS error FROM endings e CROSS JOIN jobs j ON j.id = e.job_id
			WHERE e.seq > :after AND e.error IS NOT NULL AND j.state <> 'done' AND `+inBatch+` ORDER BY e.seq DESC LIMIT 3`,
			sql.Named("batch", w.scope.batch), sql.Named("after", w.lastSeq))
	}
	if err == nil {
		s.Crawls, err = w.crawls()
	}
	if err == nil && s.Queued > 0 {
		err = w.db.Main.Select(&s.Left, `SELECT ifnull(w.endpoint, '') AS endpoint, ifnull(reason, 'queued') AS reason,
				count(*) AS jobs, min(until) AS until
			FROM waiting w CROSS JOIN jobs j ON j.id = w.job_id WHERE `+inScope+` GROUP BY 1, 2 ORDER BY 3 DESC`, w.scope.args()...)
	}
	return s, store.Explain(w.db.Path(), err)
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

// Failure is a job that ended without its page, and why.
type Failure struct {
	URL   string
	State store.State
	Error string
}
