package dispatch

import (
	"cmp"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/rules"
	"crawld/store/queue"
)

// After robotsPatience failures in a row, a robots.txt that is down starts to use up
// the attempts of the jobs that wait for it, so that they end some day.
const robotsPatience = 10

// largeBody is the size from which a body keeps its share of the fetcher's memory
// budget until it is stored.
const largeBody = 256 << 10

// Answered frees a call's slots, so that the next can start while its page is read. It
// charges a failure to the party at fault, and returns what that means for the job.
func (d *Dispatcher) Answered(c *Call, r *fetcher.Result, now time.Time) rules.Facts {
	p, host := d.pools.of(c.Request.Endpoint), c.host
	wasTroubled := host.answers.troubled()
	facts := rules.Facts{Now: now, Endpoint: p.endpoint, StartedAt: c.startedAt, Jitter: c.jitter}
	if page := c.forPage(); page.hop != nil {
		facts.StartedAt, r.Unsent = page.hop.began, false
	}
	facts.RetryAt = d.vacate(c, r, now)
	c.bytes = len(r.Body)
	d.outbox.backlog.calls++
	d.outbox.backlog.bytes += c.bytes

	switch {
	case r.Cause.Party() == fetcher.PartyService:
		facts.Excused, facts.ServedAt = true, p.servedAt
		facts.Hold, facts.NewHold = d.holds.placeForRefusal(c.Task, p.endpoint, r, now)
	case r.Cause.Party() == fetcher.PartyRoute:
		facts.Excused, facts.ServedAt = true, p.routeOf(c).servedAt
		facts.Hold = d.blameRoute(p, c, r, now)
	case c.ForRobots() && rules.RobotsDown(r):
		facts.HostWaits = host.answers.pauses < robotsPatience
	case r.Cause == fetcher.NoAnswer:
		// While no other host answers either, the fault may be ours.
		facts.Excused = p.offline() || wasTroubled && !p.answeredAt.After(host.downSince)
	}
	return facts
}

// vacate frees a call's slots and tells its host, pool and route how it went. It
// returns when the job may go again if FourA refused it.
func (d *Dispatcher) vacate(c *Call, r *fetcher.Result, now time.Time) (retryAt time.Time) {
	p, l, host := d.pools.of(c.Request.Endpoint), c.lane, c.host
	if r.Credits == 0 && r.CreditsBilled > 0 {
		r.CreditsBilled = d.governor.Price(p.endpoint) // FourA named no price for this call
	}
	retryAt = d.governor.Finish(c.slot, r, now)
	p.count(l, -1)
	p.load.count(-1, now, &d.outbox)
	d.pools.offer(host.slots.end())
	if r.Cause == fetcher.Refused {
		p.load.starts[c.startedAt.Unix()]--
	}
	e := evidence{
		Result: r, url: c.forPage().URL.Text, failedBefore: c.Lease.Progress.Tries > 0,
		robotsDown: c.ForRobots() && rules.RobotsDown(r), byExit: p.endpoint != fetcher.Direct, start: c.startedAt,
	}
	p.observe(e, l.name, now)
	if r.Status != 0 {
		p.routeOf(c).serve(c.startedAt)
	}
	paused := host.observe(e, now)
	if paused && e.down() {
		paused = !host.giveUp(p.answeredAt, now)
	}
	if paused {
		d.buffers.restForPause(p, l, &host.answers, now)
	}
	return retryAt
}

// routeOf returns the record of the way by which a call left: its session's exit, one
// that its options choose, or its lane's.
func (p *pool) routeOf(c *Call) *health {
	switch {
	case c.Session != nil && c.Session.Filled && (p.endpoint == fetcher.Single || p.endpoint == fetcher.Browser) && !c.ForRobots():
		return &c.Session.exit
	case c.Features != "":
		return entry(p.ownRoutes, c.Lease.Options)
	}
	return c.lane.route
}

// blameRoute takes in a route's failure. It pauses a lane's route and holds a session;
// a job's own route is shared with no lane, so only such jobs wait.
func (d *Dispatcher) blameRoute(p *pool, c *Call, r *fetcher.Result, now time.Time) queue.HoldKey {
	route := p.routeOf(c)
	inTrouble := route.fail(c.URL.Text, troubleAfter)
	switch session := c.Session; {
	case r.Cause == fetcher.ExitGone && session != nil:
		return d.sessions.holdAsStale(session, "FourA no longer accepts its exit", p.endpoint, now)
	case session != nil && route == &session.exit:
		progress := c.Lease.Progress
		if inTrouble || progress.Setbacks >= troubleAfter && route.servedAt.UnixMilli() <= progress.SetbackAt {
			return d.sessions.holdAsStale(session, "its exit does not answer", p.endpoint, now)
		}
	case route == c.lane.route && inTrouble:
		reason := "no exit reaches the host"
		if p.endpoint == fetcher.Direct {
			reason = "the outbound proxy does not answer"
		}
		if route.pause(reason, 0, c.startedAt, now) {
			d.buffers.restForPause(p, c.lane, route, now)
		}
	}
	return queue.HoldKey{}
}

// finish ends the trials of a call whose result is known in full.
func (d *Dispatcher) finish(c *Call) {
	for _, trial := range c.trials {
		d.pools.offer(trial.end())
	}
	d.underWay.end()
}

// Concluded takes in what has become of an answered call's job. It takes over the
// result, whose cause reading the page may have changed.
func (d *Dispatcher) Concluded(c *Call, r *fetcher.Result, end rules.Conclusion, now time.Time) {
	if !c.ForRobots() {
		d.pools.of(c.Endpoint).features.observe(c.Features, r)
		c.track.observe(c.Task.URL.Text, r)
		d.judgeBlock(c, r, now)
		d.sessions.observe(c.Job, r, end.Report, now)
		d.holds.countVain(c.Task, end, now)
	}
	d.finish(c)
	d.buffers.release(c, end.Report, now)
	if end.Note != "" {
		d.outbox.log(queue.Event{At: now, Endpoint: string(c.Endpoint), Kind: queue.EventCrawl, Reason: end.Note})
	}

	if ending := end.Report.Ending; ending != nil && ending.Found != nil && len(c.lane.calls) == 0 {
		d.outbox.ask(CommitSoon) // its links are all that the lane has to do
	}
	changes := d.outbox.write()
	changes.frees.calls++
	changes.frees.bytes += end.Bytes
	d.outbox.backlog.bytes += end.Bytes - c.bytes
	if KeepsBody(r) {
		changes.Large = append(changes.Large, r)
	}
	if KeepsBody(r) || d.outbox.backlog.full() {
		d.outbox.ask(CommitNow)
	}
}

// KeepsBody reports whether Concluded keeps a result's memory until it is stored.
func KeepsBody(r *fetcher.Result) bool { return len(r.Body) >= largeBody }

// judgeBlock pauses a host that turns away every endpoint that its jobs pay for.
func (d *Dispatcher) judgeBlock(c *Call, r *fetcher.Result, now time.Time) {
	if c.Endpoint == fetcher.Direct {
		return
	}
	p, l := d.buffers.lane(c.Endpoint, c.URL.Host)
	blocks := &l.host.blocks
	switch {
	case !rules.TurnedAway(r):
		if r.Status != 0 && !r.Cause.Transient() {
			blocks.serve(c.startedAt)
		}
	case c.NextEndpoint() == "":
		if blocks.fail(c.URL.Text, blockedAfter) && blocks.pause("the host turns every endpoint away", 0, c.startedAt, now) {
			d.buffers.restForPause(p, l, blocks, now)
		}
	case blocks.troubled():
		// This endpoint has had its probe. The next gets one with the same job.
		d.buffers.rest(p, l, now.Add(cmp.Or(blocks.pausedUntil.Sub(blocks.pausedAt), firstPause)), now)
	}
}
