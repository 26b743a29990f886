// Package status turns the database's counters into what people want to know:
// how far the work is, when it will end, and why it is not faster.
package status

import (
	"context"
	"slices"
	"strings"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/scheduler/limit"
	"crawld/store"
	"crawld/store/report"
)

// Snapshot is the state of the work at one moment. The terminal, JSON, the
// status page and the metrics all show this.
type Snapshot struct {
	At            store.Time `json:"at"`
	DB            string     `json:"db"`
	DaemonRunning bool       `json:"daemon_running"`
	// Inbox estimates the rows that have yet to become jobs.
	Inbox int  `json:"inbox"`
	Jobs  Jobs `json:"jobs"`
	// CreditsToday is an estimate of the bill since 00:00 UTC. A CreditsPerDay of 0 is no cap.
	CreditsToday  int     `json:"credits_today"`
	CreditsPerDay int     `json:"credits_per_day"`
	Pools         []Pool  `json:"pools"`
	Batches       []Batch `json:"batches"`
	// OpenBatches counts those that Batches leaves out too.
	OpenBatches int                   `json:"open_batches"`
	Notices     []Notice              `json:"notices"`
	Events      []report.EventNote    `json:"events"`
	Today       []report.OutcomeTotal `json:"today"`
	Minutes     []report.MinuteTotal  `json:"minutes"`
}

// Work is what is left to do and when it should be done.
type Work struct {
	// Backlog counts the jobs that have not ended, less those held or dated later.
	Backlog int `json:"backlog"`
	// AtMost means that Backlog, and so ETASeconds, may be too high.
	AtMost bool `json:"backlog_at_most"`
	// ETASeconds is nil if there is no backlog, or no telling.
	ETASeconds *int64 `json:"eta_seconds"`
	// ETA is ETASeconds in words.
	ETA string `json:"eta"`
}

// Jobs counts all jobs. Queued includes those in flight.
type Jobs struct {
	Queued int `json:"queued"`
	report.EndedJobs
	Work
}

// Pool is one endpoint against its ceilings. A ceiling of 0 is none, or not known.
type Pool struct {
	Endpoint  fetcher.Endpoint `json:"endpoint"`
	State     limit.State      `json:"state"`
	Reason    string           `json:"reason"`
	ResumesAt store.Time       `json:"resumes_at"`
	BoundBy   limit.Bound      `json:"bound_by"`
	// Why says in words what holds the pool back, and what to do about it.
	Why string `json:"why"`
	// Queued leaves out the jobs in flight, as the view pools does.
	Queued         int      `json:"queued"`
	InFlight       int      `json:"in_flight"`
	Concurrency    int      `json:"concurrency"`
	UsedThisMinute int      `json:"used_this_minute"`
	PerMinute      int      `json:"per_minute"`
	UsedToday      int      `json:"used_today"`
	PerDay         int      `json:"per_day"`
	Learned        []string `json:"learned"`
	RefusalsToday  int      `json:"refusals_today"`
	CreditsToday   int      `json:"credits_today"`
	// CallMS is the mean duration of the latest calls.
	CallMS int64 `json:"call_ms"`
	Work

	usedSince time.Time
	// latest counts the latest calls by batch, and price is their mean bill.
	latest map[string]int
	price  float64
}

// Batch is a batch's progress.
type Batch struct {
	report.BatchReading
	// State is running, waiting (none of its jobs can run now), paused or ended.
	State string `json:"state"`
	Work
}

// Read takes a snapshot.
func Read(ctx context.Context, db *store.DB) (Snapshot, error) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	overview, err := report.ReadOverview(ctx, db, now)
	if err != nil {
		return Snapshot{}, err
	}
	snapshot := build(overview, store.DaemonRunning(db.Path()), now)
	snapshot.DB = db.Path()
	return snapshot, nil
}

func build(o report.Overview, running bool, now time.Time) Snapshot {
	s := Snapshot{
		At: store.At(now), DaemonRunning: running, Inbox: o.Inbox, CreditsPerDay: o.CreditsPerDay,
		Jobs: Jobs{EndedJobs: o.Ended}, OpenBatches: o.Queue.OpenBatches, Notices: notices(o.Notes, now),
		Batches: []Batch{}, Events: listed(o.Notes.Events), Today: listed(o.Today), Minutes: listed(o.Minutes),
	}
	for i := range s.Events {
		s.Events[i].Reason = weburl.RedactText(s.Events[i].Reason)
	}
	for _, endpoint := range fetcher.Endpoints {
		pool := newPool(endpoint, o, running)
		s.CreditsToday += pool.CreditsToday
		s.Pools = append(s.Pools, pool)
	}
	for i := range s.Pools {
		pool := &s.Pools[i]
		pool.Work = s.work([]report.QueuedJobs{queuedOn(pool.Endpoint, o)}, nil)
		pool.Why = s.why(*pool)
	}
	for _, queued := range o.Queue.Pools {
		s.Jobs.Queued += queued.Queued
	}
	s.Jobs.Work = s.work(o.Queue.Pools, nil)
	for _, reading := range o.Batches {
		s.Batches = append(s.Batches, s.newBatch(reading))
	}
	return s
}

// listed makes JSON show no items as [] rather than null.
func listed[T any](items []T) []T { return append([]T{}, items...) }

func queuedOn(endpoint fetcher.Endpoint, o report.Overview) report.QueuedJobs {
	for _, queued := range o.Queue.Pools {
		if queued.Endpoint == string(endpoint) {
			return queued
		}
	}
	return report.QueuedJobs{}
}

func newPool(endpoint fetcher.Endpoint, o report.Overview, running bool) Pool {
	var r report.PoolReading
	if i := slices.IndexFunc(o.Pools, func(r report.PoolReading) bool { return r.Endpoint == string(endpoint) }); i >= 0 {
		r = o.Pools[i]
	}
	if !running { // a daemon that was killed leaves its last figures behind
		r.InFlight, r.BoundBy = 0, ""
	}
	queued := queuedOn(endpoint, o)
	p := Pool{
		Endpoint: endpoint, State: limit.State(r.State), Reason: r.Reason, ResumesAt: r.ResumesAt,
		BoundBy: limit.Bound(r.BoundBy), Queued: max(0, queued.Queued-r.InFlight),
		InFlight: r.InFlight, Concurrency: r.Concurrency, UsedThisMinute: r.UsedThisMinute, PerMinute: r.PerMinute,
		UsedToday: r.InFlight, PerDay: r.PerDay, Learned: listed(strings.Fields(strings.ReplaceAll(r.Learned, ",", " "))),
		Work: Work{Backlog: queued.Backlog}, usedSince: r.UsedSince.Time,
	}
	for _, total := range o.Today {
		if total.Endpoint != string(endpoint) {
			continue
		}
		p.CreditsToday += total.CreditsBilled
		if total.Outcome == string(fetcher.RateLimit) {
			p.RefusalsToday += total.Calls
		} else {
			p.UsedToday += total.Calls
		}
	}
	p.measure(o.Paces)
	return p
}

func (p *Pool) measure(paces []report.CallPace) {
	var sum report.CallPace
	p.latest = map[string]int{}
	for _, pace := range paces {
		if pace.Endpoint == string(p.Endpoint) {
			p.latest[pace.Batch] = pace.Calls
			sum.Calls += pace.Calls
			sum.DurationMS += pace.DurationMS
			sum.CreditsBilled += pace.CreditsBilled
		}
	}
	p.price = float64(p.Endpoint.UsualPrice())
	if sum.Calls > 0 {
		p.CallMS = max(1, sum.DurationMS/int64(sum.Calls))
		p.price = float64(sum.CreditsBilled) / float64(sum.Calls)
	}
}

func (s *Snapshot) newBatch(reading report.BatchReading) Batch {
	b := Batch{BatchReading: reading, State: "waiting", Work: s.work(reading.Pools, &reading.Batch)}
	switch {
	case reading.Paused:
		b.State = "paused"
	case reading.Queued == 0:
		b.State = "ended"
	case s.DaemonRunning && slices.ContainsFunc(reading.Pools, func(part report.QueuedJobs) bool {
		pool := s.pool(part.Endpoint)
		return part.Backlog > 0 && (pool == nil || pool.State == limit.Running)
	}):
		b.State = "running"
	}
	return b
}

// pool returns nil for the jobs that have no endpoint yet.
func (s *Snapshot) pool(endpoint string) *Pool {
	if i := slices.Index(fetcher.Endpoints, fetcher.Endpoint(endpoint)); i >= 0 {
		return &s.Pools[i]
	}
	return nil
}
