package dispatch

import (
	"slices"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/scheduler/internal/times"
	"crawld/scheduler/rules"
	"crawld/store/queue"
)

// A hop waits in line for its host, holding no slot, if its turn comes within
// hopPatience: or stopPatience, during a stop.
const (
	hopPatience    = 10 * time.Second
	stopPatience   = 2 * time.Second
	maxWaitingHops = 256
)

// Redirected ends a call on direct whose answer leads on, and puts the next hop in line.
func (d *Dispatcher) Redirected(c *Call, r *fetcher.Result, now time.Time) {
	d.vacate(c, r, now)
	c.keepProbing()
	d.finish(c)
	url, _ := weburl.Settle(r.Next.URL) // the fetcher has settled it
	next := &Call{Job: c.Job, Request: r.Next, URL: url, asker: c.asker, hop: &hop{began: c.startedAt, redirect: *r}}
	if c.hop != nil {
		next.hop.began = c.hop.began
	}
	if why := c.ForbidsHop(url); why != "" && !c.ForRobots() {
		d.release(next, d.endAtHop(next, rules.Blocked(*r, why), rules.Facts{Now: now}), now)
		return
	}
	if claim := c.ClaimFor(url); claim != nil && !c.ForRobots() {
		batch := d.outbox.write()
		batch.Claims, batch.claiming = append(batch.Claims, claim), append(batch.claiming, next)
		d.outbox.claims++
		d.outbox.ask(CommitSoon)
		return
	}
	d.enqueue(next, now)
}

// claimAnswered lets a hop go on, unless its crawl has that page already.
func (d *Dispatcher) claimAnswered(c *Call, claim *queue.Claim, now time.Time) {
	d.outbox.claims--
	if claim.Owner == 0 {
		d.enqueue(c, now)
		return
	}
	report := d.endAtHop(c, rules.Merged(c.hop.redirect), rules.Facts{Now: now})
	report.Ending.SameAs = claim.Owner
	d.release(c, report, now)
}

// endAtHop is the report for a job whose redirect is not followed, with r as its result.
func (d *Dispatcher) endAtHop(c *Call, r fetcher.Result, facts rules.Facts) *queue.Report {
	facts.Endpoint, facts.StartedAt, facts.Jitter = c.Request.Endpoint, c.hop.began, d.random.Float64()
	return c.Conclude(&r, rules.Page{}, facts).Report
}

// deferHops sends back to the queue the jobs whose hops cannot go soon. Each is told
// to come back at a time of its own, or they would all meet here again.
func (d *Dispatcher) deferHops(p *pool, l *lane, now time.Time) {
	var deferred []*Call
	waiting := 0
	for _, c := range l.calls {
		if c.rank() == 0 {
			break // only new jobs follow
		}
		if c.midway() && !hopMayWait(l, c, waiting, d.stopping, now) {
			deferred = append(deferred, c)
		} else {
			waiting++
		}
	}
	if len(deferred) == 0 {
		return
	}
	for _, c := range p.remove(l, func(c *Call) bool { return slices.Contains(deferred, c) }) {
		l.host.promised = times.Latest(l.turnAt(waiting, now), l.host.promised.Add(l.delay()))
		d.release(c, d.postponed(c, rules.Facts{Now: now, RetryAt: l.host.promised}), now)
	}
}

// hopMayWait is whether a hop that has so many before it stays in line. The first sits
// out any delay: its job would only come to the same place again.
func hopMayWait(l *lane, c *Call, ahead int, stopping bool, now time.Time) bool {
	wait := l.turnAt(ahead, now).Sub(now)
	switch {
	case stopping && c.mustFinish():
		return wait <= hopPatience
	case stopping:
		return wait <= stopPatience
	case ahead == 0 || c.mustFinish():
		return l.pausedUntil().Sub(now) <= hopPatience
	}
	return ahead < maxWaitingHops && wait <= hopPatience
}
