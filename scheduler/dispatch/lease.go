package dispatch

import (
	"time"

	"crawld/fetcher"
	"crawld/scheduler/internal/times"
	"crawld/scheduler/rules"
	"crawld/store/queue"
)

// A pool that runs dry after a lease of this many was waiting for the disk, not for work.
const starvedFrom = 64

// A lane that must wait longer than restAfter waits in the database, not in memory.
const restAfter = time.Second

// Demand says which jobs an endpoint's pool can use now, or returns nil. The holds are
// those that a job must not be leased against. Neither changes afterwards.
func (d *Dispatcher) Demand(endpoint fetcher.Endpoint, now time.Time) (*queue.Demand, rules.Holds) {
	p := d.pools.of(endpoint)
	status := d.status(p, now)
	if !d.mayLease(p, status, now) {
		return nil, rules.Holds{}
	}
	return p.demand(status.Concurrency, status.InFlight, now), d.holds.snapshot()
}

// Leased puts the first calls of newly leased jobs in line.
func (d *Dispatcher) Leased(calls []*Call, now time.Time) {
	leased := map[fetcher.Endpoint]int{}
	for _, c := range calls {
		leased[c.Request.Endpoint]++
		if !d.stopping {
			d.sessions.offer(c.Job, now, &d.holds, &d.outbox)
		}
		d.enqueue(c, now)
	}
	for _, p := range d.pools {
		p.starved, p.mayHaveMore = leased[p.endpoint] >= starvedFrom, p.leasable && leased[p.endpoint] >= p.wanted
	}
}

func (d *Dispatcher) enqueue(c *Call, now time.Time) {
	p, l := d.lane(c.Request.Endpoint, c.URL.Host)
	p.add(l, c)
	if c.midway() {
		d.deferHops(p, l, now)
	} else if d.stopping {
		d.giveBack(p, l, now, (*Call).beginsJob)
	}
}

// giveBack returns to the queue the jobs of those calls in a lane that which accepts.
func (d *Dispatcher) giveBack(p *pool, l *lane, now time.Time, which func(*Call) bool) {
	for _, c := range p.remove(l, which) {
		d.release(c, d.postponed(c, rules.Facts{Now: now}), now)
	}
}

// postponed is the report for a call that is not made now: its job waits for the hold
// or the time in facts, if any. Only the requests before a redirect leave a trace.
func (d *Dispatcher) postponed(c *Call, facts rules.Facts) *queue.Report {
	page := c.forPage()
	if page.hop == nil {
		report := c.Unchanged()
		report.Hold, report.WakeAt = facts.Hold, facts.RetryAt
		return report
	}
	return d.endAtHop(page, rules.Deferred(page.hop.redirect, page.URL.Host), facts)
}

// release ends a job's lease with a report. c is its last call, which has left its lane.
func (d *Dispatcher) release(c *Call, report *queue.Report, now time.Time) {
	if c.asker != nil {
		d.pools.offer(d.robots.end(c.asker.URL))
	}
	if c.probe != nil {
		d.pools.offer(c.probe.end())
	}
	d.sessions.release(c.Job, report, now, &d.holds, &d.outbox)
	d.outbox.report(report)
	goesAgain := report.Ending == nil && !report.WakeAt.After(now)
	if goesAgain || !c.MayResend() { // an answer that a crash would lose for good does not wait either
		d.outbox.ask(CommitSoon)
	}
}

// Troubled returns a rest for each lane in trouble. It ends now if the lane is being probed.
func (d *Dispatcher) Troubled(now time.Time) (rests []queue.Rest) {
	for _, l := range d.pools.lanes() {
		if h := l.trouble(); h != nil {
			rests = append(rests, l.rest(times.Latest(h.pausedUntil, now), now))
		}
	}
	return rests
}

// rest moves a lane's wait into the database.
func (d *Dispatcher) rest(p *pool, l *lane, until, now time.Time) {
	for _, c := range p.remove(l, (*Call).beginsJob) {
		facts := rules.Facts{Now: now}
		if c.Endpoint != p.endpoint {
			facts.RetryAt = until // its own lane does not rest
		}
		d.release(c, d.postponed(c, facts), now)
	}
	d.deferHops(p, l, now)
	batch := d.outbox.write()
	batch.Rests = append(batch.Rests, l.rest(until, now))
}
