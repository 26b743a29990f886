package dispatch

import (
	"time"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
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
	if why := c.Crawl.ForbidsHop(url); why != "" && !c.ForRobots() {
		d.buffers.release(next, next.endAtHop(rules.Blocked(*r, why), rules.Facts{Now: now}), now)
		return
	}
	if claim := c.Crawl.ClaimFor(url); claim != nil && !c.ForRobots() {
		changes := d.outbox.write()
		changes.Claims, changes.claiming = append(changes.Claims, claim), append(changes.claiming, next)
		d.outbox.claims++
		d.outbox.ask(CommitSoon)
		return
	}
	d.buffers.enqueue(next, now)
}

// claimAnswered lets a hop go on, unless its crawl has that page already.
func (d *Dispatcher) claimAnswered(c *Call, claim *queue.Claim, now time.Time) {
	d.outbox.claims--
	if claim.Owner == 0 {
		d.buffers.enqueue(c, now)
		return
	}
	report := c.endAtHop(rules.Merged(c.hop.redirect), rules.Facts{Now: now})
	report.Ending.SameAs = claim.Owner
	d.buffers.release(c, report, now)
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
