package scheduler

import (
	"log/slog"
	"runtime"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
	"crawld/store/queue"
)

// call is a ticket that has started.
type call struct {
	*ticket
	pool      *pool
	startedAt time.Time
	// forRobots means that the call fetches robots.txt in the job's place.
	forRobots bool
	// tries is whether it is the first call with its features.
	tries bool
	// stopped is why a redirect was not followed.
	stopped error
	// marked, if the lease was taken without the mark, is closed once it has that.
	marked chan struct{}

	// lane and slot are what the call occupies since hopAt; a redirect changes
	// them, and slot is nil while it waits.
	lane  *lane
	slot  *limit.Call
	hopAt time.Time
}

// start takes a lane's first ticket, which every limit has just allowed.
func (s *Scheduler) start(l *lane, now time.Time) {
	t := l.take(now)
	if t.hop != nil {
		t.call.lane.gate.away--
		s.occupy(t.call, l, now)
		t.hop <- nil
		return
	}
	s.urgeRefill(l, t)
	c := &call{ticket: t, pool: l.pool, startedAt: now, forRobots: t.needsRobots()}
	if t.borrows() {
		c.pool = s.pool(fetcher.Single)
	}
	s.occupy(c, l, now)
	s.noteCall(c.pool, +1, now)
	c.pool.countStart(now, 1)
	s.working++
	s.solo.running = t.runsAlone()

	if c.forRobots {
		l.gate.fetchingRobots = true
	} else {
		c.tries = c.pool.features.begin(t.features)
		s.beginFirst(t)
		t.rung.begin()
		if t.lease.Since.IsZero() {
			c.marked = make(chan struct{})
			s.outbox.awaited = append(s.outbox.awaited, c.marked)
			signal(s.urged)
		}
		s.outbox.started = append(s.outbox.started, t.lease)
	}
	select {
	case s.idleWorkers <- c:
	default:
		s.workers.Go(func() { s.serve(c) })
	}
}

// serve works on c, then on any call that it is handed: a new goroutine would
// have to grow its stack again.
func (s *Scheduler) serve(c *call) {
	for {
		s.work(c)
		select {
		case c = <-s.idleWorkers:
		case <-s.calls.Done():
			return
		}
	}
}

func (s *Scheduler) occupy(c *call, l *lane, now time.Time) {
	c.lane, c.hopAt = l, now
	c.slot = s.governor.Start(c.pool.endpoint, l.host, now)
	l.count(+1)
	l.gate.lastStart = now
}

// vacate frees the call's slots, and returns when its job may go again if FourA refused it.
func (s *Scheduler) vacate(c *call, r *fetcher.Result, robotsFile bool, now time.Time) (retryAt time.Time) {
	if c.slot == nil {
		return time.Time{}
	}
	if r.Credits == 0 && r.CreditsBilled > 0 {
		r.CreditsBilled = s.governor.Price(c.pool.endpoint) // FourA named no price for this call
	}
	retryAt = s.governor.Finish(c.slot, r, now)
	c.slot = nil
	c.lane.count(-1)
	g := c.lane.gate
	// Retries are the oldest jobs and so run together. Were their silence to start a
	// pause, a few broken URLs would be the only probes and keep a sound host paused.
	silentAgain := silent(r) && c.lease.Progress.Tries > 0 && g.failures == 0 && !robotsFile
	forgiven := c.pool.endpoint != fetcher.Direct && !robotsFile && g.forgives(r)
	if !silentAgain && !forgiven && g.observe(r, robotsFile, c.hopAt, now) {
		s.rest(c.lane, g.pausedUntil, now)
		if g.failures == 1 || g.pausedUntil.Sub(now) >= time.Minute {
			s.event(queue.Event{At: now, Endpoint: string(c.endpoint), Kind: eventHostPaused,
				Reason: c.lane.host + ": " + g.reason, Until: g.pausedUntil})
		}
	}
	g.offerLanes()
	return retryAt
}

// heldBodyBytes is the size from which a body keeps its share of the fetcher's
// memory budget until it is stored.
const heldBodyBytes = 256 << 10

// work makes the call and reports it. The slots are free for the next call before
// the slow work on the page begins.
func (s *Scheduler) work(c *call) {
	// Answers that have come are read first, so that requests go out in bursts,
	// which cost fewer thread switches.
	runtime.Gosched()
	result, sent := s.send(c)
	var rules *robotsRules
	if c.forRobots {
		rules = s.readRobots(c.url, &result)
	} else if c.seeksSitemap() {
		s.reuseAsRobots(c.ticket, result)
	}

	s.mu.Lock()
	now := time.Now()
	report := s.answered(c, &result, sent, rules, now)
	s.backlog.calls++
	s.dispatch(now)
	s.mu.Unlock()

	if sent && s.log.Enabled(s.calls, slog.LevelDebug) {
		s.log.Debug("call", "job", c.id, "endpoint", c.endpoint, "url", c.url.Redacted(), "for_robots", c.forRobots,
			"outcome", result.Outcome, "status", result.Status, "took", now.Sub(c.startedAt), "error", result.Error)
	}
	var yield harvest
	if report != nil && report.Ending != nil {
		yield = s.describe(c.ticket, &result, report)
	}
	large := len(result.Body) >= heldBodyBytes
	if !large {
		result.Release()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if report != nil {
		s.settleFirst(c.ticket, report, now)
		s.settleSession(c, &result, report, now)
		s.countBarren(c, report, yield, now)
		s.report(report)
	}
	if yield.note != "" {
		s.event(queue.Event{At: now, Endpoint: string(c.endpoint), Kind: eventCrawl, Reason: yield.note})
	}
	if large {
		s.outbox.releases = append(s.outbox.releases, result.Release)
	}
	s.backlog.bytes += yield.bytes
	s.outbox.answered.calls++
	s.outbox.answered.bytes += yield.bytes
	if s.working--; s.working == 0 || large || s.backlog.full() {
		signal(s.urged)
	}
	signal(s.kicked)
	if s.solo.running || s.solo.waiting != nil {
		s.solo.running = s.solo.running && !c.runsAlone()
		s.dispatch(time.Now())
	}
}

// send makes the call, unless its job was cancelled while the lease was being marked.
func (s *Scheduler) send(c *call) (result fetcher.Result, sent bool) {
	if c.marked != nil {
		select {
		case <-c.marked:
		case <-s.calls.Done():
		}
		if c.lease.Void() || s.calls.Err() != nil {
			return fetcher.Result{Outcome: fetcher.Blocked, Cause: fetcher.Cancelled, Unsent: true}, false
		}
	}
	if c.forRobots {
		return s.follow(c.request.ForRobots(robotsURL(c.url)), nil), true
	}
	return s.follow(&c.request, c), true
}

// answered frees what the call held and decides what becomes of its job. The report
// is nil if there is nothing to store.
func (s *Scheduler) answered(c *call, r *fetcher.Result, sent bool, rules *robotsRules, now time.Time) *queue.Report {
	retryAt := s.vacate(c, r, c.forRobots, now)
	if c.redirected && c.rung != nil {
		if home := s.findLane(c.pool, c.url.Host); home != nil {
			home.offer() // it may be waiting for this call's verdict on the rung
		}
	}
	s.noteCall(c.pool, -1, now)
	switch {
	case refusedByFourA(r):
		c.pool.countStart(c.startedAt, -1)
	case !serviceFault(r) && sent:
		c.pool.answeredAt = latest(c.pool.answeredAt, c.startedAt)
	}
	if c.forRobots {
		c.lane.gate.fetchingRobots = false
		if rules != nil {
			return s.robotsKnown(c, r, rules, now)
		}
	} else {
		c.rung.end(r)
		if c.tries {
			c.pool.features.end(c.features, r)
		}
	}
	if !sent {
		return c.unchanged()
	}

	facts := circumstances{
		now: now, retryAt: retryAt, answeredAt: c.pool.answeredAt, jitter: s.random.Float64(), stopped: c.stopped,
		robotsOutage: c.forRobots && robotsDown(r) && c.lane.gate.failures < robotsPatience,
	}
	facts.hold, facts.newHold = s.holdAfter(c, r, now)
	report := decide(c.ticket, r, facts)
	report.Attempt = attemptOf(c, r, now)
	return report
}

// maxRawAnswer is how much of an unreadable answer an attempt keeps.
const maxRawAnswer = 64 << 10

func attemptOf(c *call, r *fetcher.Result, now time.Time) *queue.Attempt {
	a := &queue.Attempt{
		Endpoint: string(c.pool.endpoint), StartedAt: c.startedAt, Duration: now.Sub(c.startedAt),
		Outcome: string(r.Outcome), Status: r.Status, Error: r.Error, Bytes: len(r.Body),
		RequestID: r.RequestID, Credits: r.Credits, CreditsBilled: r.CreditsBilled, Rung: r.Rung, SubCalls: r.SubCalls,
	}
	if r.RawAnswer != nil {
		a.RawAnswer = append([]byte{}, r.RawAnswer[:min(len(r.RawAnswer), maxRawAnswer)]...)
	}
	if refusal := r.Refusal; refusal != nil {
		a.Refusal = &queue.Refusal{
			Source: string(refusal.Source), Reason: string(refusal.Reason), ResetsAt: refusal.ResetsAt,
			Cooldown: refusal.Cooldown, Ceiling: refusal.Ceiling, InFlight: refusal.InFlight,
			Service: refusal.Service, Detail: refusal.Detail,
		}
		if refusal.HasWait {
			a.Refusal.RetryAfter = &refusal.Wait
		}
	}
	return a
}
