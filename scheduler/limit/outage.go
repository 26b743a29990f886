package limit

import (
	"time"

	"crawld/fetcher"
)

const (
	// outageRun failures with no healthy answer between them are an outage.
	outageRun         = 3
	firstOutageWait   = 500 * time.Millisecond
	longestOutageWait = time.Minute
)

// failures is a run of calls that FourA failed to serve.
type failures struct {
	count  int
	first  *pool
	spread bool // over more than one pool
}

func (f *failures) add(p *pool) {
	if f.count++; f.first == nil {
		f.first = p
	}
	f.spread = f.spread || p != f.first
}

// failed acts on a service_error or service_fail. One pool's failures pause
// that pool, since one backend can be down alone. Failures of several pools, or
// to connect at all, pause them all.
func (g *Governor) failed(c *Call, r *fetcher.Result) {
	t := g.troubledGate(c.pool, r.Outcome == fetcher.ServiceFail && r.Unsent)
	if t == &g.account || c.pool.failures >= outageRun {
		g.backOff(t, c, closure{reason: ReasonOutage}, r.Outcome == fetcher.ServiceError)
	}
}

// unavailable acts on a 503 that names no limit: an outage that FourA admits to.
func (g *Governor) unavailable(c *Call, f *fetcher.Refusal) tick {
	t := g.troubledGate(c.pool, false)
	g.backOff(t, c, closure{reason: string(f.Reason), wait: min(f.Wait, longestPlatformWait)}, true)
	return max(t.until, g.now+shortestWait)
}

// troubledGate counts a failure and returns the gate that it concerns.
func (g *Governor) troubledGate(p *pool, unreachable bool) *gate {
	p.failures++
	g.failures.add(p)
	if g.account.closed && g.account.needsAnswer || g.failures.count >= outageRun && (g.failures.spread || unreachable) {
		return &g.account
	}
	return &p.gate
}

// backOff closes a gate for longer with each failed probe. Where the gateway
// answered, the fault may be one job's, and that job must not stall the others.
func (g *Governor) backOff(t *gate, c *Call, order closure, answered bool) {
	if !t.isFresh(c) {
		return
	}
	if t.closed && t.needsAnswer {
		t.reason = order.reason // one outage, whatever its symptoms
	}
	if t.probeLate {
		t.strikes = 0 // with no work waiting, a long pause would only delay new work
	}
	strike := t.nextStrike(c, order.reason)
	wait := backoff(firstOutageWait, longestOutageWait, strike)
	if answered && strike > 3 && strike%2 == 0 {
		wait = shortestWait // the failed job now waits, so this tries another
	}
	order.wait, order.needsAnswer = max(order.wait, wait), true
	g.close(t, c, order)
	for _, p := range g.foura {
		if t == &g.account && p.gate.needsAnswer && p.gate.reason == order.reason {
			p.gate.open()
		}
	}
}

// served acts on an answer that shows FourA at work.
func (g *Governor) served(c *Call) {
	g.failures, c.pool.failures = failures{}, 0
	for _, t := range [...]*gate{&g.account, &c.pool.gate} {
		// A probe may be a slow page. While the first has not failed, an older
		// call's success is reason enough to go on.
		if t.reason != "" && (t.isFresh(c) || t.reason == ReasonOutage && t.strikes == 1 && t.probe != nil) {
			t.open()
			g.dirty = true
		}
	}
}
