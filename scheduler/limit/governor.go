// Package limit decides when a call may start, so that a FourA plan is used to
// its ceiling without refusals.
//
// The caller tells a Governor which pools have work (Demand), asks whether a
// call may start (Check), and reports each call (Start, Finish). After any
// Finish or change of demand, and at each Verdict.RetryAt, it asks again for
// every pool that has work, one start per pool in turn, until none may start.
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

	foura        [4]*pool // single, proxy and browser in auto's order, then auto
	auto, direct *pool
	account      gate // concerns all of foura

	noKey       bool
	calls       uint64 // started so far
	keySetAfter uint64
	failures    failures
	day         int64
	credits     credits
	evidence    evidence

	events []Event
	memory []byte
	dirty  bool // memory may be out of date
}

// Call is a call in flight.
type Call struct {
	pool    *pool
	number  uint64
	started tick
	day     int64

	young bool
	next  *Call

	// An auto call's reservations.
	host           string
	depth          depth
	slots, pending [toBrowser]int
}

// New returns a Governor for a valid Config. It assumes a key until told otherwise.
func New(cfg Config, seed uint64) *Governor {
	g := &Governor{random: rand.New(rand.NewPCG(seed, seed)), evidence: newEvidence()}
	for i, e := range [...]fetcher.Endpoint{fetcher.Single, fetcher.Proxy, fetcher.Browser, fetcher.Auto} {
		g.foura[i] = &pool{endpoint: e, price: e.UsualPrice(), contest: contest{cost: 1}}
	}
	g.auto, g.direct = g.pool(fetcher.Auto), &pool{endpoint: fetcher.Direct}
	g.apply(cfg)
	return g
}

func (g *Governor) pool(e fetcher.Endpoint) *pool {
	for _, p := range g.foura {
		if p.endpoint == e {
			return p
		}
	}
	return g.direct
}

func (g *Governor) advance(now time.Time) {
	g.set(now)
	g.turnDay()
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
	g.cfg = cfg
	for _, e := range fetcher.Endpoints {
		p, plan := g.pool(e), cfg.own(e)
		if shareChanged {
			p.slots.width, p.rate.learned, p.rate.probing = 0, 0, false
		}
		p.slots.configure(plan.Concurrency)
		p.rate.configure(plan.PerMinute)
		p.quota.perDay = plan.PerDay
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

// Demand says whether e has a call that could start.
func (g *Governor) Demand(e fetcher.Endpoint, waiting bool, _ time.Time) {
	p := g.pool(e)
	if p.waiting = waiting; !waiting {
		p.bound = BoundNone
	}
}

// Check says whether a call on e may start now.
func (g *Governor) Check(e fetcher.Endpoint, now time.Time) Verdict {
	g.advance(now)
	p := g.pool(e)
	o := g.obstacle(p)
	if !o.blocks() {
		return Verdict{OK: true}
	}
	if o.bound != BoundRamp {
		p.boundAt = g.now
	} else if (p.bound == BoundSlots || p.bound == BoundMinute) && g.now-p.boundAt < time.Second {
		o.bound = p.bound // the ramp only spaces the calls that the ceiling lets through
	}
	if p.waiting {
		p.bound = o.bound
	}
	return Verdict{Bound: o.bound, RetryAt: g.timeOf(o.at)}
}

func (g *Governor) obstacle(p *pool) obstacle {
	if p == g.direct {
		return p.slots.obstacle(1, g.now)
	}
	h := g.hold(p)
	g.announce(p, h)
	if h.reason != "" {
		return h.obstacle(g.now)
	}
	if o := g.probeObstacle(p); o.blocks() {
		return o
	}
	if !g.affords(p) {
		return obstacle{bound: BoundCredits}
	}
	var o obstacle
	if p == g.auto {
		o = g.roomForAuto()
	} else {
		o = g.roomForOwn(p)
	}
	if o.blocks() {
		return o
	}
	return p.ramp.obstacle(p.slots.configured == 0 && p.slots.learned == 0, p.rate.gap(g.now), g.now)
}

func (g *Governor) probeObstacle(p *pool) obstacle {
	if !g.account.closed && !p.gate.closed {
		return obstacle{}
	}
	othersWait := false
	for _, other := range g.foura {
		othersWait = othersWait || other != p && other.waiting
	}
	if o := g.account.obstacle(p, othersWait, g.now); o.blocks() {
		return o
	}
	return p.gate.obstacle(p, false, g.now)
}

// Start charges the limits for a call to host that Check has just allowed.
func (g *Governor) Start(e fetcher.Endpoint, host string, now time.Time) *Call {
	g.advance(now)
	p := g.pool(e)
	g.calls++
	c := &Call{pool: p, number: g.calls, started: g.now}
	p.slots.inFlight++
	if p == g.direct {
		return c
	}
	p.rate.charge(g.now, 1)
	p.ramp.start(c)
	g.chargeDay(c)
	g.account.start(c)
	p.gate.start(c)
	if p == g.auto {
		g.reserveLadder(c, host)
	} else if g.auto.waiting {
		p.contest.lead(1)
	}
	return c
}

// Resume ends e's pause or stop, and any that it shares with other pools, so
// that one call is tried now. The counts of the minute and the day stand.
func (g *Governor) Resume(e fetcher.Endpoint, now time.Time) {
	g.advance(now)
	if p := g.pool(e); p != g.direct {
		g.account.lift(g.now)
		p.gate.lift(g.now)
		p.slots.probeAt, p.slots.widenAt, p.slots.debt = g.now, g.now, 0
		p.rate.probeAt = g.now
		g.dirty = true
	}
}
