// Package limit decides when a call may start, so that a FourA plan is used to
// its ceiling without refusals.
//
// The caller tells a Governor which endpoints have work (Demand), asks whether a
// call may start (Check), and reports each call (Start, Finish). After any
// Finish or change of demand, and at each Verdict.RetryAt, it asks again for
// every endpoint that has work, one start per endpoint in turn, until none may start.
package limit

import (
	"math/rand/v2"
	"time"

	"crawld/fetcher"
)

// Governor is a deterministic state machine with no clock, goroutines or I/O.
// It is not safe for concurrent use.
type Governor struct {
	clock
	cfg    Config
	random *rand.Rand

	foura        [4]*meter // single, proxy and browser in auto's order, then auto
	auto, direct *meter
	account      breaker // concerns all of foura

	noKey       bool
	calls       uint64 // started so far
	keySetAfter uint64
	failures    failures
	budget      budget
	evidence    evidence

	events []Event
	memory []byte
	dirty  bool // memory may be out of date
}

// Call is a call in flight.
type Call struct {
	meter   *meter
	number  uint64
	host    string
	started tick
	day     int64

	young bool
	next  *Call

	// An auto call's reservations.
	depth          depth
	slots, pending [toBrowser]int
}

// New returns a Governor for a valid Config. It assumes a key until told otherwise.
func New(cfg Config, seed uint64) *Governor {
	g := &Governor{random: rand.New(rand.NewPCG(seed, seed)), evidence: newEvidence()}
	for i, e := range [...]fetcher.Endpoint{fetcher.Single, fetcher.Proxy, fetcher.Browser, fetcher.Auto} {
		g.foura[i] = &meter{endpoint: e, contest: contest{cost: 1}}
	}
	g.auto, g.direct = g.meter(fetcher.Auto), &meter{endpoint: fetcher.Direct}
	g.budget = budget{clock: &g.clock, foura: g.foura}
	g.apply(cfg)
	return g
}

func (g *Governor) meter(e fetcher.Endpoint) *meter {
	for _, m := range g.foura {
		if m.endpoint == e {
			return m
		}
	}
	return g.direct
}

func (g *Governor) advance(now time.Time) {
	g.set(now)
	g.budget.turnDay()
}

// Configure applies new settings. Counts and pauses stay; a learned ceiling is
// dropped if its setting has changed.
func (g *Governor) Configure(cfg Config, now time.Time) {
	g.advance(now)
	g.apply(cfg)
	g.dirty = true
	g.announceAll()
}

func (g *Governor) apply(cfg Config) {
	shareChanged := cfg.part(1e6) != g.cfg.part(1e6)
	g.cfg, g.budget.creditsPerDay = cfg, cfg.CreditsPerDay
	for _, e := range fetcher.Endpoints {
		m, plan := g.meter(e), cfg.own(e)
		if shareChanged {
			m.slots.width, m.rate.learned, m.rate.probing = 0, 0, false
		}
		m.slots.configure(plan.Concurrency)
		m.rate.configure(plan.PerMinute)
		m.quota.perDay = plan.PerDay
	}
}

// SetKey says whether there is an API key. Call it at the start and whenever
// the key changes: a new key is tried at once.
func (g *Governor) SetKey(present bool, now time.Time) {
	g.advance(now)
	g.noKey, g.keySetAfter = !present, g.calls
	if present && g.account.reason == ReasonKeyRejected {
		g.account.lift(g.now)
	}
	g.announceAll()
}

// SetPaused says whether the operator has paused e. Check then allows no call on
// e, and auto is stopped while any step of its ladder is paused. The Status of e
// itself is unchanged, since the caller reports its own orders. It has no effect
// on direct, which no other endpoint's calls can reach.
func (g *Governor) SetPaused(e fetcher.Endpoint, paused bool, now time.Time) {
	g.advance(now)
	g.meter(e).paused = paused
	g.announceAll()
}

// Demand says whether e has a call that could start.
func (g *Governor) Demand(e fetcher.Endpoint, waiting bool, _ time.Time) {
	m := g.meter(e)
	if m.waiting = waiting; !waiting {
		m.bound = BoundNone
	}
}

// Check says whether a call on e may start now.
func (g *Governor) Check(e fetcher.Endpoint, now time.Time) Verdict {
	g.advance(now)
	m := g.meter(e)
	o := g.obstacle(m)
	if !o.blocks() {
		return Verdict{OK: true}
	}
	if o.bound != BoundRamp {
		m.boundAt = g.now
	} else if (m.bound == BoundSlots || m.bound == BoundMinute) && g.now-m.boundAt < time.Second {
		o.bound = m.bound // the ramp only spaces the calls that the ceiling lets through
	}
	if m.waiting {
		m.bound = o.bound
	}
	return Verdict{Bound: o.bound, RetryAt: g.timeOf(o.at)}
}

func (g *Governor) obstacle(m *meter) obstacle {
	if m == g.direct {
		return m.slots.obstacle(1, g.now)
	}
	still := g.standstill(m)
	g.announce(m, still)
	if still.reason != "" {
		return still.obstacle(g.now)
	}
	if m.paused {
		return obstacle{bound: BoundPaused}
	}
	if o := g.probeObstacle(m); o.blocks() {
		return o
	}
	if !g.budget.affords(m) {
		return obstacle{bound: BoundCredits}
	}
	var o obstacle
	if m == g.auto {
		o = g.roomForAuto()
	} else {
		o = g.roomForOwn(m)
	}
	if o.blocks() {
		return o
	}
	return m.ramp.obstacle(m.slots.configured == 0 && m.slots.learned == 0, m.rate.gap(g.now), g.now)
}

func (g *Governor) probeObstacle(m *meter) obstacle {
	if !g.account.tripped && !m.breaker.tripped {
		return obstacle{}
	}
	othersWait := false
	for _, other := range g.foura {
		othersWait = othersWait || other != m && other.waiting
	}
	if o := g.account.obstacle(m, othersWait, g.now); o.blocks() {
		return o
	}
	return m.breaker.obstacle(m, false, g.now)
}

// Start charges the limits for a call to host that Check has just allowed.
func (g *Governor) Start(e fetcher.Endpoint, host string, now time.Time) *Call {
	g.advance(now)
	m := g.meter(e)
	g.calls++
	c := &Call{meter: m, number: g.calls, host: host, started: g.now}
	m.slots.inFlight++
	if m == g.direct {
		return c
	}
	m.rate.charge(g.now, 1)
	m.ramp.start(c)
	g.budget.chargeDay(c)
	g.account.start(c)
	m.breaker.start(c)
	if m == g.auto {
		g.reserveLadder(c)
	} else if g.auto.waiting {
		m.contest.lead(1)
	}
	return c
}

// Resume ends e's pause or stop, and any that it shares with other endpoints, so
// that one call is tried now. The counts of the minute and the day stand.
func (g *Governor) Resume(e fetcher.Endpoint, now time.Time) {
	g.advance(now)
	if m := g.meter(e); m != g.direct {
		g.account.lift(g.now)
		m.breaker.lift(g.now)
		m.slots.probeAt, m.slots.widenAt, m.slots.debt = g.now, g.now, 0
		m.rate.probeAt = g.now
		g.dirty = true
	}
}
