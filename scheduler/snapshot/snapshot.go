// Package snapshot turns the database's counters into what people want to know:
// how far the work is, when it will end, and why it is not faster.
package snapshot

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"crawld/fetcher"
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
	Activity      Activity   `json:"activity"`
	// Alerts says why pools that have work stand still.
	Alerts []Why `json:"alerts"`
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
	Events      []Event               `json:"events"`
	Today       []report.OutcomeTotal `json:"today"`
	Minutes     []report.MinuteTotal  `json:"minutes"`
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
	Activity  Activity         `json:"activity"`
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

	pace  report.Pace
	calls sample
}

// Batch is a batch's progress.
type Batch struct {
	report.BatchReading
	State Activity `json:"state"`
	Work
}

// Read takes a snapshot.
func Read(ctx context.Context, db *store.DB) (Snapshot, error) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	overview, err := report.ReadOverview(ctx, db, now)
	if err != nil {
		return Snapshot{}, err
	}
	s := Build(overview, store.DaemonRunning(db.Path()), now)
	s.DB = db.Path()
	return s, nil
}

// Build makes a snapshot of an overview, given whether a daemon is running.
func Build(o report.Overview, running bool, now time.Time) Snapshot {
	s := Snapshot{
		At: store.At(now), DaemonRunning: running, Inbox: o.Inbox, CreditsPerDay: o.CreditsPerDay,
		Jobs: Jobs{EndedJobs: o.Ended}, OpenBatches: o.Queue.OpenBatches, Notices: notices(o.Notes, now),
		Batches: []Batch{}, Events: events(o.Notes.Events), Today: listed(o.Today), Minutes: listed(o.Minutes),
	}
	for _, endpoint := range fetcher.Endpoints {
		pool := newPool(endpoint, o, running, now)
		s.CreditsToday += pool.CreditsToday
		s.Pools = append(s.Pools, pool)
	}
	forecasts := s.forecasts(o)
	for i := range s.Pools {
		pool := &s.Pools[i]
		pool.Work = forecasts.ofPools(queuedOn(pool.Endpoint, o))
		pool.Activity, pool.Why = pool.activity(running), s.why(pool)
	}
	for _, queued := range o.Queue.Pools {
		s.Jobs.Queued += queued.Queued
	}
	s.Jobs.Work = forecasts.ofPools(o.Queue.Pools...)
	for _, reading := range o.Batches {
		batch := s.Describe(reading)
		batch.Work = forecasts.ofBatch(reading, o.Batches)
		s.Batches = append(s.Batches, batch)
	}
	s.sumUp()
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

func newPool(endpoint fetcher.Endpoint, o report.Overview, running bool, now time.Time) Pool {
	var r report.PoolReading
	if i := slices.IndexFunc(o.Pools, func(r report.PoolReading) bool { return r.Endpoint == string(endpoint) }); i >= 0 {
		r = o.Pools[i]
	}
	if !running { // a daemon that was killed leaves its last figures behind
		r.InFlight, r.BoundBy = 0, ""
	}
	queued, pace := queuedOn(endpoint, o), o.Paces[string(endpoint)]
	p := Pool{
		Endpoint: endpoint, State: limit.State(r.State), Reason: r.Reason, ResumesAt: r.ResumesAt,
		BoundBy: limit.Bound(r.BoundBy), Queued: max(0, queued.Queued-r.InFlight),
		InFlight: r.InFlight, Concurrency: r.Concurrency, PerMinute: r.PerMinute,
		UsedThisMinute: starts(pace.Starts).between(now.Add(-time.Minute), now),
		UsedToday:      r.InFlight, PerDay: r.PerDay, Learned: listed(strings.Fields(strings.ReplaceAll(r.Learned, ",", " "))),
		Work: Work{Backlog: queued.Backlog, AtMost: queued.AtMost}, pace: pace, calls: pace.Calls,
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
	if len(p.calls) > 0 {
		p.CallMS = int64(math.Round(1000 * p.calls.seconds(likely)))
	}
	return p
}
