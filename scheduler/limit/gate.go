package limit

import "time"

const (
	// probeGrace is how long a probe must go unrefused to count as admitted.
	probeGrace = time.Second
	// answerGrace is how long a probe that must be answered holds back the next.
	answerGrace = 15 * time.Second
	// probeTurn lets another pool probe first, in case only one is unwell.
	probeTurn = 100 * time.Millisecond
	// longPause is the longest pause that is not reported as a stop.
	longPause = 10 * time.Minute
)

// closure is an order to close a gate.
type closure struct {
	reason string
	wait   time.Duration
	stop   bool
	// resetsAt is when FourA says that a quota returns. It may lie beyond wait.
	resetsAt time.Time
	// needsAnswer is set where failure can be slow, so silence proves nothing.
	needsAnswer bool
}

// gate pauses or stops a pool, or all of FourA's. When its time is up it lets
// one call through as a probe, and opens if that call is admitted.
type gate struct {
	closure
	closed bool
	until  tick
	// wallUntil is until as the wall clock had it, for the next run.
	wallUntil time.Time
	since     tick // when the trouble began
	// strikes counts closures for one reason with no success between them.
	strikes int
	// lastCall is the newest call that started before the gate last closed.
	lastCall uint64
	closedBy *pool

	probe     *Call
	probeLate bool // nothing was waiting when the time was up
}

// isFresh reports whether c is news to the gate, not part of a wave it has seen.
func (t *gate) isFresh(c *Call) bool { return c.number > t.lastCall }

// nextStrike is the strike that c's failure for this reason amounts to.
func (t *gate) nextStrike(c *Call, reason string) int {
	switch {
	case reason != t.reason:
		return 1
	case t.isFresh(c):
		return t.strikes + 1
	}
	return max(t.strikes, 1)
}

// opensAt is when the next probe is due: by our own clock, or by the wall clock
// if that has been stepped past the reset.
func (t *gate) opensAt(c *clock) tick {
	if t.resetsAt.IsZero() || t.until <= c.now {
		return t.until
	}
	return c.now + c.until(t.resetsAt, t.until-c.now)
}

// hold says how the gate keeps all calls back, if it does.
func (t *gate) hold(c *clock) hold {
	if !t.closed || t.opensAt(c) <= c.now {
		return hold{}
	}
	return hold{
		reason: t.reason, until: t.opensAt(c), resetsAt: t.resetsAt, wallUntil: t.wallUntil,
		stop: t.stop || t.until-t.since > longPause,
	}
}

// obstacle keeps back all calls but the probe, once the hold has ended.
func (t *gate) obstacle(p *pool, othersWait bool, now tick) obstacle {
	switch {
	case !t.closed:
	case t.probe == nil:
		if othersWait && t.closedBy == p && t.needsAnswer && now < t.until+probeTurn {
			return obstacle{BoundPaused, t.until + probeTurn}
		}
	case t.needsAnswer:
		if next := t.probe.started + max(answerGrace, min(t.wait, time.Minute)); now < next {
			return obstacle{BoundPaused, next}
		}
	case now < t.probe.started+probeGrace:
		return obstacle{BoundPaused, t.probe.started + probeGrace}
	default:
		t.closed, t.probe = false, nil
	}
	return obstacle{}
}

func (t *gate) start(c *Call) {
	if t.closed {
		t.probe, t.probeLate = c, c.started-t.until > time.Second
	}
}

// finish makes way for the next probe if c was one.
func (t *gate) finish(c *Call) {
	if t.probe == c {
		t.probe = nil
	}
}

func (t *gate) open() { *t = gate{lastCall: t.lastCall} }

// lift ends the wait, so that the next call goes as a probe.
func (t *gate) lift(now tick) {
	t.until, t.since, t.probe, t.strikes = min(t.until, now), now, nil, 0
	t.wallUntil = time.Time{}
}

// close carries out an order, unless a stronger one is in force, and returns
// when the gate next lets a call through.
func (g *Governor) close(t *gate, c *Call, order closure) tick {
	if t.hold(&g.clock).reason != "" {
		if t.stop && !order.stop || t.stop == order.stop && g.now+order.wait <= t.until {
			return t.until
		}
	}
	strikes := t.nextStrike(c, order.reason)
	if order.reason != t.reason || g.now-t.until > longPause {
		t.since = g.now
	}
	t.closure, t.closed, t.strikes, t.probe = order, true, strikes, nil
	t.until, t.lastCall, t.closedBy = g.now+g.jittered(order.wait), g.calls, c.pool
	t.wallUntil, g.dirty = g.timeOf(t.until).Round(0), true
	return t.until
}

// jittered adds up to a quarter to a wait, and at most half a second.
func (g *Governor) jittered(wait time.Duration) time.Duration {
	return wait + time.Duration(g.random.Float64()*float64(min(wait/4, 500*time.Millisecond)))
}
