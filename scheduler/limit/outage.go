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
	count  int
	first  *meter
	spread bool // over more than one endpoint
}

func (f *failures) add(m *meter) {
	if f.count++; f.first == nil {
		f.first = m
	}
	f.spread = f.spread || m != f.first
}

// failed acts on a service_error or service_fail. One endpoint's failures pause
// that endpoint, since one backend can be down alone. Failures of several endpoints, or
// to connect at all, pause them all.
func (g *Governor) failed(c *Call, r *fetcher.Result) {
	b := g.troubledBreaker(c.meter, r.Outcome == fetcher.ServiceFail && r.Unsent)
	if b == &g.account || c.meter.failures >= outageStreak {
		g.backOff(b, c, trip{reason: ReasonOutage}, r.Outcome == fetcher.ServiceError)
	}
}

// unavailable acts on a 503 that names no limit: an outage that FourA admits to.
func (g *Governor) unavailable(c *Call, f *fetcher.Refusal) tick {
	b := g.troubledBreaker(c.meter, false)
	g.backOff(b, c, trip{reason: string(f.Reason), wait: min(f.Wait, longestPlatformWait)}, true)
	return max(b.until, g.now+shortestWait)
}

// troubledBreaker counts a failure and returns the breaker that it concerns.
func (g *Governor) troubledBreaker(m *meter, unreachable bool) *breaker {
	m.failures++
	g.failures.add(m)
	if g.account.tripped && g.account.needsAnswer || g.failures.count >= outageStreak && (g.failures.spread || unreachable) {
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
	g.failures, c.meter.failures = failures{}, 0
	for _, b := range [...]*breaker{&g.account, &c.meter.breaker} {
		// A probe may be a slow page. While the first has not failed, an older
		// call's success is reason enough to go on.
		if b.reason != "" && (b.isFresh(c) || b.reason == ReasonOutage && b.strikes == 1 && b.probe != nil) {
			b.reset()
			g.dirty = true
		}
	}
}
