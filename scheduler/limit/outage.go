package limit

import (
	"time"

	"crawld/fetcher"
)

const (
	// outageStreak failures with no healthy answer between them are an outage.
	outageStreak      = 3
	firstOutageWait   = 500 * time.Millisecond
	longestOutageWait = time.Minute
)

// failures counts the calls in a row that FourA failed to serve.
type failures struct {
	count int
	first *Call
	// Whether any differs from the first in its endpoint, and in its host.
	manyEndpoints, manyHosts bool
}

func (f *failures) add(c *Call) {
	f.count++
	if f.first == nil {
		f.first = c
	}
	f.manyEndpoints = f.manyEndpoints || c.meter != f.first.meter
	f.manyHosts = f.manyHosts || c.host != f.first.host
}

// areOfOneHostBeside reports whether all are of one host, and that is not this one.
func (f *failures) areOfOneHostBeside(host string) bool {
	return f.count > 0 && !f.manyHosts && f.first.host != host
}

// servedCall is a call that showed FourA at work.
type servedCall struct {
	host  string
	ended tick
}

// failed acts on a service_error or service_fail. One endpoint's failures pause
// that endpoint, since one backend can be down alone. Failures of several
// endpoints, or to connect at all, pause them all.
func (g *Governor) failed(c *Call, r *fetcher.Result) {
	b := g.troubledBreaker(c, r.Outcome == fetcher.ServiceFail && r.Unsent)
	if b == &g.account || b != nil && c.meter.failures.count >= outageStreak {
		g.backOff(b, c, trip{reason: ReasonOutage}, r.Outcome == fetcher.ServiceError)
	}
}

// unavailable acts on a 503 that names no limit: an outage that FourA admits to.
func (g *Governor) unavailable(c *Call, f *fetcher.Refusal) tick {
	wait := min(f.Wait, longestPlatformWait)
	b := g.troubledBreaker(c, false)
	if b == nil {
		return g.now + max(wait, shortestWait)
	}
	g.backOff(b, c, trip{reason: string(f.Reason), wait: wait}, true)
	return max(b.until, g.now+shortestWait)
}

// troubledBreaker counts a failure and returns the breaker that it concerns. That
// is none if only this host's calls fail, while FourA has just served another.
func (g *Governor) troubledBreaker(c *Call, unreachable bool) *breaker {
	m := c.meter
	m.failures.add(c)
	stillServing := g.now-m.lastServed.ended < m.callTime.usualEnd()
	if !unreachable && stillServing && m.failures.areOfOneHostBeside(m.lastServed.host) {
		return nil
	}
	g.failures.add(c)
	if g.account.tripped && g.account.needsAnswer ||
		g.failures.count >= outageStreak && (g.failures.manyEndpoints || unreachable) {
		return &g.account
	}
	return &m.breaker
}

// backOff trips a breaker for longer with each failed probe. Where the gateway
// answered, the fault may be one job's, and that job must not stall the others.
func (g *Governor) backOff(b *breaker, c *Call, order trip, answered bool) {
	if !b.isFresh(c) {
		return
	}
	if b.tripped && b.needsAnswer {
		b.reason = order.reason // one outage, whatever its symptoms
	}
	if b.probeLate {
		b.strikes = 0 // with no work waiting, a long pause would only delay new work
	}
	strike := b.nextStrike(c, order.reason)
	wait := backoff(firstOutageWait, longestOutageWait, strike)
	if answered && strike > 3 && strike%2 == 0 {
		wait = shortestWait // the failed job now waits, so this tries another
	}
	order.wait, order.needsAnswer = max(order.wait, wait), true
	g.trip(b, c, order)
	for _, m := range g.foura {
		if b == &g.account && m.breaker.needsAnswer && m.breaker.reason == order.reason {
			m.breaker.reset()
		}
	}
}

// served acts on an answer that shows FourA at work.
func (g *Governor) served(c *Call) {
	m := c.meter
	anotherHostFailed := m.failures.areOfOneHostBeside(c.host)
	g.failures, m.failures, m.lastServed = failures{}, failures{}, servedCall{c.host, g.now}
	for _, b := range [...]*breaker{&g.account, &m.breaker} {
		// A call from before the outage is reason enough to go on if the fault
		// may be one host's, or while the first probe, perhaps a slow page, has not failed.
		inDoubt := anotherHostFailed && b == &m.breaker || b.strikes == 1 && b.probe != nil
		if b.reason != "" && (b.isFresh(c) || b.reason == ReasonOutage && inDoubt) {
			b.reset()
			g.dirty = true
		}
	}
}
