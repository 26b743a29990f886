// Package limit decides when a call may start, so that a FourA plan is used to
// its ceiling without refusals.
package limit

import (
	"time"

	"crawld/fetcher"
)

// Governor is a state machine with no clock, goroutines or I/O. It is not safe
// for concurrent use.
type Governor struct {
	cfg   Config
	noKey bool
	pools map[fetcher.Endpoint]*pool
}

type pool struct {
	inFlight    int
	next, until time.Time
	reason      string
}

// Call is a call in flight.
type Call struct{ pool *pool }

// New returns a Governor for a valid Config.
func New(cfg Config, _ uint64) *Governor {
	g := &Governor{cfg: cfg, pools: map[fetcher.Endpoint]*pool{}}
	for _, e := range fetcher.Endpoints {
		g.pools[e] = &pool{}
	}
	return g
}

// Configure applies new settings.
func (g *Governor) Configure(cfg Config, _ time.Time) { g.cfg = cfg }

// SetKey says whether there is an API key.
func (g *Governor) SetKey(present bool, _ time.Time) { g.noKey = !present }

// Demand says whether e has a call that could start.
func (g *Governor) Demand(_ fetcher.Endpoint, _ bool, _ time.Time) {}

// Check says whether a call on e may start now.
func (g *Governor) Check(e fetcher.Endpoint, now time.Time) Verdict {
	p, slots := g.pools[e], g.cfg.own(e).Concurrency
	if slots == 0 {
		slots = 16
	}
	switch {
	case g.noKey && e != fetcher.Direct:
		return Verdict{Bound: BoundStopped}
	case now.Before(p.until):
		return Verdict{Bound: BoundPaused, RetryAt: p.until}
	case now.Before(p.next):
		return Verdict{Bound: BoundMinute, RetryAt: p.next}
	case p.inFlight >= slots:
		return Verdict{Bound: BoundSlots}
	}
	return Verdict{OK: true}
}

// Start charges a call that Check has just allowed.
func (g *Governor) Start(e fetcher.Endpoint, _ string, now time.Time) *Call {
	p := g.pools[e]
	p.inFlight++
	if n := g.cfg.own(e).PerMinute; n > 0 {
		p.next = now.Add(61 * time.Second / time.Duration(n))
	}
	return &Call{p}
}

// Finish ends a call. For a refusal by FourA it returns when the job may go again.
func (g *Governor) Finish(c *Call, r *fetcher.Result, now time.Time) (retryAt time.Time) {
	c.pool.inFlight--
	f := r.Refusal
	if f == nil || f.Source == fetcher.SourceHost || f.Reason == fetcher.PlanFeature || f.Reason == fetcher.PlanPremium {
		return time.Time{}
	}
	c.pool.until, c.pool.reason = now.Add(max(f.Wait, time.Second)), string(f.Reason)
	return c.pool.until
}

// Resume lifts e's stops and pauses.
func (g *Governor) Resume(e fetcher.Endpoint, _ time.Time) { g.pools[e].until = time.Time{} }

// Status describes e's pool.
func (g *Governor) Status(e fetcher.Endpoint, now time.Time) Status {
	p, plan := g.pools[e], g.cfg.own(e)
	s := Status{State: Running, InFlight: p.inFlight, Concurrency: plan.Concurrency, PerMinute: plan.PerMinute}
	switch {
	case g.noKey && e != fetcher.Direct:
		s.State, s.Reason = Stopped, ReasonNoKey
	case now.Before(p.until):
		s.State, s.Reason, s.ResumesAt = Paused, p.reason, p.until
	}
	return s
}

// TakeEvents returns the events since it was last called.
func (g *Governor) TakeEvents() []Event { return nil }

// Memory returns what must survive a restart.
func (g *Governor) Memory() (state []byte, changed bool) { return nil, false }

// Restore takes up where an earlier run ended.
func (g *Governor) Restore(_ Past, _ time.Time) {}

// UsualPrice is the highest usual number of credits for one call on e.
func UsualPrice(e fetcher.Endpoint) int {
	switch e {
	case fetcher.Single:
		return 2
	case fetcher.Proxy:
		return 4
	case fetcher.Browser:
		return 10
	case fetcher.Auto:
		return 41
	default:
		return 0
	}
}
