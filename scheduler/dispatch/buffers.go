package dispatch

import (
	"slices"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/internal/times"
	"crawld/scheduler/rules"
	"crawld/store/queue"
)

// buffers puts calls in line in their pools, and ends leases. Every lease ends through
// release, which frees all that its job holds.
type buffers struct {
	pools    pools
	hosts    hosts
	robots   *robotsFiles
	sessions *sessions
	out      *outbox
	// stopping means that no new job waits.
	stopping bool
}

// lane finds or makes a pool's lane for a host.
func (b *buffers) lane(endpoint fetcher.Endpoint, name string) (*pool, *lane) {
	p := b.pools.of(endpoint)
	l := p.lanes[name]
	if l == nil {
		l = p.newLane(name)
		b.hosts.attach(endpoint, l)
	}
	return p, l
}

func (b *buffers) enqueue(c *Call, now time.Time) {
	p, l := b.lane(c.Request.Endpoint, c.URL.Host)
	p.add(l, c)
	if c.midway() {
		b.deferHops(p, l, now)
	} else if b.stopping {
		b.giveBack(p, l, now, (*Call).beginsJob)
	}
}

// giveBack returns to the queue the jobs of those calls in a lane that which accepts.
func (b *buffers) giveBack(p *pool, l *lane, now time.Time, which func(*Call) bool) {
	for _, c := range p.remove(l, which) {
		b.release(c, c.postponed(rules.Facts{Now: now}), now)
	}
}

// settle ends the lease of the pool's best call.
func (b *buffers) settle(p *pool, report *queue.Report, now time.Time) {
	b.release(p.takeNext(now, b.out), report, now)
}

// release ends a job's lease with a report. c is its last call, which has left its lane.
func (b *buffers) release(c *Call, report *queue.Report, now time.Time) {
	if c.asker != nil {
		b.pools.offer(b.robots.end(c))
	}
	if c.probe != nil {
		b.pools.offer(c.probe.end())
	}
	b.sessions.release(c.Job, report, now)
	b.out.report(report)
	goesAgain := report.Ending == nil && !report.WakeAt.After(now)
	if goesAgain || !c.MayResend() { // an answer that a crash would lose for good does not wait either
		b.out.ask(CommitSoon)
	}
}

// rest moves a lane's wait into the database.
func (b *buffers) rest(p *pool, l *lane, until, now time.Time) {
	for _, c := range p.remove(l, (*Call).beginsJob) {
		facts := rules.Facts{Now: now}
		if c.Endpoint != p.endpoint {
			facts.RetryAt = until // its own lane does not rest
		}
		b.release(c, c.postponed(facts), now)
	}
	b.deferHops(p, l, now)
	changes := b.out.write()
	changes.Rests = append(changes.Rests, l.rest(until, now))
}

// shortenDelay brings forward the end of a lane's wait for a longer delay than this one.
func (b *buffers) shortenDelay(p *pool, l *lane, delay time.Duration, now time.Time) {
	if delay < l.limit.Delay && l.readyAt().After(now) {
		l.limit.Delay = delay
		b.rest(p, l, l.readyAt(), now)
		p.offer(l)
	}
}

// restForPause rests a lane for the pause that h has just begun.
func (b *buffers) restForPause(p *pool, l *lane, h *health, now time.Time) {
	b.rest(p, l, h.pausedUntil, now)
	if h.pauses == 1 || h.pausedUntil.Sub(now) >= time.Minute {
		b.out.log(queue.Event{
			At: now, Endpoint: string(p.endpoint), Kind: queue.EventHostPaused, Reason: l.name + ": " + h.reason, Until: h.pausedUntil,
		})
	}
}

// deferHops sends back to the queue the jobs whose hops cannot go soon. Each is told
// to come back at a time of its own, or they would all meet here again.
func (b *buffers) deferHops(p *pool, l *lane, now time.Time) {
	var deferred []*Call
	waiting := 0
	for _, c := range l.calls {
		if c.rank() == rankJob {
			break // only new jobs follow
		}
		if c.midway() && !hopMayWait(l, c, waiting, b.stopping, now) {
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
		b.release(c, c.postponed(rules.Facts{Now: now, RetryAt: l.host.promised}), now)
	}
}
