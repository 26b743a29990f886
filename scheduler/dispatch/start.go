package dispatch

import (
	"math"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/internal/times"
	"crawld/scheduler/limit"
	"crawld/scheduler/rules"
	"crawld/store/queue"
)

// Ready is what the dispatcher has decided since it was last asked.
type Ready struct {
	// Calls are to be made now. The slice is good until the next event.
	Calls []*Call
	// WakeAt is when to ask again even if nothing happens; zero for never.
	WakeAt time.Time
	Commit Urgency
}

// Ready starts every call that may start now, one for each pool in turn.
func (d *Dispatcher) Ready(now time.Time) Ready {
	d.pools.offer(d.timers.due(now))
	wakeAt := d.advanceAll(now)
	o := &d.outbox
	if o.written && !d.Busy() {
		o.ask(CommitNow) // nothing could join it
	}
	ready := Ready{Calls: o.calls, WakeAt: times.Earliest(wakeAt, d.timers.next()), Commit: o.urgency}
	o.calls, o.urgency = o.calls[:0], NoCommit
	return ready
}

// advanceAll advances the pools until none can move, and says when to ask again. Those whose best
// call has failed least go first, so that no pool's broken URLs keep a host's probe to themselves.
func (d *Dispatcher) advanceAll(now time.Time) time.Time {
	for admitted := 0; ; {
		changed, wakeAt, leastLeft := false, time.Time{}, math.MaxInt
		for _, p := range d.pools {
			if c := p.next(); c != nil && c.Lease.Progress.Failures() > admitted {
				leastLeft = min(leastLeft, c.Lease.Progress.Failures())
				continue
			}
			moved, retryAt := d.advance(p, now)
			changed, wakeAt = changed || moved, times.Earliest(wakeAt, retryAt)
		}
		switch {
		case changed:
		case leastLeft == math.MaxInt:
			return wakeAt
		default:
			admitted = leastLeft
		}
	}
}

// advance starts, settles or parks the pool's best call, or says when to ask again.
func (d *Dispatcher) advance(p *pool, now time.Time) (moved bool, retryAt time.Time) {
	c := p.next()
	if c != nil && (d.divert(p, c, now) || d.detain(p, c, now)) {
		return true, time.Time{}
	}
	if c == nil && p.mayHaveMore {
		p.mayHaveMore = false
		d.outbox.ask(CommitSoon)
	}
	bound := d.obstacle(p, c)
	d.governor.Demand(p.endpoint, c != nil && bound == limit.BoundNone, now)
	if c == nil || bound != limit.BoundNone {
		p.noteBound(bound, now, &d.outbox)
		return false, time.Time{}
	}
	verdict := d.governor.Check(p.endpoint, now)
	if !verdict.OK {
		p.noteBound(verdict.Bound, now, &d.outbox)
		return false, verdict.RetryAt
	}
	d.start(p, now)
	return true, time.Time{}
}

// divert settles the pool's best call without making it, where that is its due.
func (d *Dispatcher) divert(p *pool, c *Call, now time.Time) bool {
	l := p.ready[0]
	if c.needsRobots() {
		c.permit = d.robots.fresh(c.URL, now).Permit(c.URL)
	}
	if c.permit.Known {
		l.host.crawlDelay = c.permit.CrawlDelay
	}
	var report *queue.Report
	switch {
	case c.outlived(now):
		report = c.postponed(rules.Facts{Now: now})
	case c.Problem != nil:
		report = c.Failed(fetcher.ClientError, c.Problem.Error())
	case d.holds.keepBack(p, c):
		report = c.postponed(rules.Facts{Now: now, Hold: d.holds.onCall(c)})
	case c.permit.Forbidden != "" && c.hop != nil:
		why := "redirected to " + c.URL.Redacted() + ": " + c.permit.Forbidden
		report = c.endAtHop(rules.Blocked(c.hop.redirect, why), rules.Facts{Now: now})
	case c.permit.Forbidden != "":
		report = c.Failed(fetcher.Blocked, c.permit.Forbidden)
	case l.host.givenUpUntil.After(now) && c.beginsJob():
		report = c.Failed(fetcher.ApplicationFail, "not sent: for an hour "+l.host.answers.reason+", while other hosts answered")
	default:
		return false
	}
	d.buffers.settle(p, report, now)
	return true
}

// detain keeps the pool's best call from going now if its host or a trial says so, if
// robots.txt must be fetched first, or if its endpoint is ruled out for the host.
func (d *Dispatcher) detain(p *pool, c *Call, now time.Time) bool {
	l := p.ready[0]
	if at := l.readyAt(); at.After(now) {
		if at.Sub(now) > restAfter {
			d.buffers.rest(p, l, at, now)
		}
		p.park(l)
		p.detained = BoundHosts
		d.timers.add(l, at)
		return true
	}
	if c.needsRobots() {
		p.detained = BoundHosts
		d.seekRobots(p, c, now)
		return true
	}
	var buffer [maxTrials]sizedTrial
	for _, t := range p.appendTrials(buffer[:0], l, c) {
		if t.full() {
			p.park(l)
			p.detained = l.boundOf(t.trial)
			t.await(l)
			return true
		}
	}
	// While every endpoint is blocked, each needs its own probes.
	if c.rank() == rankJob && !l.host.blocks.troubled() && c.skipsEndpoint() {
		report := c.Unchanged()
		report.MoveTo = string(c.NextEndpoint())
		d.buffers.settle(p, report, now)
		return true
	}
	return false
}

// obstacle names what keeps the pool from starting c, its best call, before its limits
// are asked. c is nil if no lane is ready.
func (d *Dispatcher) obstacle(p *pool, c *Call) limit.Bound {
	switch {
	case c == nil && p.buffered > 0:
		return p.detained
	case c == nil && d.robots.askers[p.endpoint] > 0:
		return BoundHosts
	case c == nil && p.starved:
		return BoundStorage
	case c == nil:
		return p.idle
	case c.beginsJob() && (d.storage != Storage{} || d.outbox.backlog.full()):
		return BoundStorage
	case !d.underWay.admits(c, d.pools):
		return limit.BoundSlots
	}
	return limit.BoundNone
}

// start takes the pool's best call, which every limit has just allowed.
func (d *Dispatcher) start(p *pool, now time.Time) {
	l := p.ready[0]
	c := p.takeNext(now, &d.outbox)
	var buffer [maxTrials]sizedTrial
	for i, t := range p.appendTrials(buffer[:0], l, c) {
		t.calls++
		if i > 0 {
			c.trials = append(c.trials, t.trial)
		}
	}
	c.lane, c.host, c.startedAt, l.host.lastStart = l, l.host, now, now
	c.slot = d.governor.Start(p.endpoint, l.name, now)
	p.count(l, +1)
	p.started.tick(now)
	p.load.count(+1, now, &d.outbox)
	if c.hop == nil {
		p.load.starts[now.Unix()]++
	}
	d.underWay.begin(c)

	if c.rank() == rankJob {
		d.sessions.begin(c.Job, now)
	}
	if c.rank() != rankJob || !c.Lease.Since.IsZero() {
		d.outbox.send(c, now)
		return
	}
	changes := d.outbox.write()
	changes.Marks, changes.marked = append(changes.Marks, c.Lease), append(changes.marked, c)
	d.outbox.ask(CommitNow)
}

// sendMarked lets a call go whose lease now says that it may have been sent, unless
// something has come against it meanwhile: the commit may have waited long for its lock.
func (d *Dispatcher) sendMarked(c *Call, now time.Time) {
	p := d.pools.of(c.Endpoint)
	readyAt := times.Latest(c.lane.pausedUntil(), c.host.lastSent.Add(c.lane.delay()))
	if !c.outlived(now) && !d.holds.keepBack(p, c) && !readyAt.After(now) {
		d.outbox.send(c, now)
		return
	}
	d.vacate(c, &fetcher.Result{Outcome: fetcher.Interrupted, Cause: fetcher.Cancelled, Unsent: true}, now)
	d.finish(c)
	d.buffers.release(c, c.Unchanged(), now)
}
