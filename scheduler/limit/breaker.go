package limit

import "time"

const (
	// probeGrace is how long a probe must go unrefused to count as admitted.
	probeGrace = time.Second
	// answerGrace is how long a probe that must be answered keeps back the next.
	answerGrace = 15 * time.Second
	// probeTurn lets another endpoint probe first, in case only one is unwell.
	probeTurn = 100 * time.Millisecond
	// longPause is the longest pause that is not reported as a stop.
	longPause = 10 * time.Minute
)

// trip is an order to pause or stop.
type trip struct {
	reason string
	wait   time.Duration
	stop   bool
	// resetsAt is when FourA says that a quota returns. It may lie beyond wait.
	resetsAt time.Time
	// needsAnswer is set where failure can be slow, so silence proves nothing.
	needsAnswer bool
}

// breaker pauses or stops an endpoint, or all of FourA's. When its time is up it lets
// one call through as a probe, and resets if that call is admitted.
type breaker struct {
	trip
	tripped bool
	until   tick
	// wallUntil is until as the wall clock had it, for the next run.
	wallUntil time.Time
	since     tick // when the trouble began
	// strikes counts trips for one reason with no success between them.
	strikes int
	// lastCall is the newest call that started before the breaker last tripped.
	lastCall  uint64
	trippedBy *meter

	probe     *Call
	probeLate bool // nothing was waiting when the time was up
}

// isFresh reports whether c is news to the breaker, not part of a wave it has seen.
func (b *breaker) isFresh(c *Call) bool { return c.number > b.lastCall }

// nextStrike is the strike that c's failure for this reason amounts to.
func (b *breaker) nextStrike(c *Call, reason string) int {
	switch {
	case reason != b.reason:
		return 1
	case b.isFresh(c):
		return b.strikes + 1
	}
	return max(b.strikes, 1)
}

// probeAt is when the next probe is due: by our own clock, or by the wall clock
// if that has been stepped past the reset.
func (b *breaker) probeAt(c *clock) tick {
	if b.resetsAt.IsZero() || b.until <= c.now {
		return b.until
	}
	return c.now + c.until(b.resetsAt, b.until-c.now)
}

// standstill says how the breaker keeps all calls back, if it does.
func (b *breaker) standstill(c *clock) standstill {
	if !b.tripped || b.probeAt(c) <= c.now {
		return standstill{}
	}
	return standstill{
		reason: b.reason, until: b.probeAt(c), resetsAt: b.resetsAt, wallUntil: b.wallUntil,
		stop: b.stop || b.until-b.since > longPause,
	}
}

// longOutage is the stop to report while a probe is due or in flight, so that
// lasting trouble does not look mended between two probes. It keeps no call back,
// and lapses when nothing has been tried for long.
func (b *breaker) longOutage(now tick) standstill {
	if !b.tripped || !b.needsAnswer || b.until-b.since <= longPause || now-b.until > longPause {
		return standstill{}
	}
	return standstill{reason: b.reason, stop: true, until: b.until, wallUntil: b.wallUntil}
}

// obstacle keeps back all calls but the probe, once the standstill has ended.
func (b *breaker) obstacle(m *meter, othersWait bool, now tick) obstacle {
	switch {
	case !b.tripped:
	case b.probe == nil:
		if othersWait && b.trippedBy == m && b.needsAnswer && now < b.until+probeTurn {
			return obstacle{BoundPaused, b.until + probeTurn}
		}
	case b.needsAnswer:
		if next := b.probe.started + max(answerGrace, min(b.wait, time.Minute)); now < next {
			return obstacle{BoundPaused, next}
		}
	case now < b.probe.started+probeGrace:
		return obstacle{BoundPaused, b.probe.started + probeGrace}
	default:
		b.tripped, b.probe = false, nil
	}
	return obstacle{}
}

func (b *breaker) start(c *Call) {
	if b.tripped {
		b.probe, b.probeLate = c, c.started-b.until > time.Second
	}
}

// finish makes way for the next probe if c was one.
func (b *breaker) finish(c *Call) {
	if b.probe == c {
		b.probe = nil
	}
}

func (b *breaker) reset() { *b = breaker{lastCall: b.lastCall} }

// lift ends the wait, so that the next call goes as a probe.
func (b *breaker) lift(now tick) {
	b.until, b.since, b.probe, b.strikes = min(b.until, now), now, nil, 0
	b.wallUntil = time.Time{}
}

// trip carries out an order, unless a stronger one is in force, and returns
// when the breaker next lets a call through.
func (g *Governor) trip(b *breaker, c *Call, order trip) tick {
	if b.standstill(&g.clock).reason != "" {
		if b.stop && !order.stop || b.stop == order.stop && g.now+order.wait <= b.until {
			return b.until
		}
	}
	strikes := b.nextStrike(c, order.reason)
	sameTrouble := order.reason == b.reason || order.needsAnswer && b.needsAnswer
	if !sameTrouble || g.now-b.until > longPause {
		b.since = g.now
	}
	b.trip, b.tripped, b.strikes, b.probe = order, true, strikes, nil
	b.until, b.lastCall, b.trippedBy = g.now+g.jittered(order.wait), g.calls, c.meter
	b.wallUntil, g.dirty = g.timeOf(b.until).Round(0), true
	return b.until
}

// jittered adds up to a quarter to a wait, and at most half a second.
func (g *Governor) jittered(wait time.Duration) time.Duration {
	return wait + time.Duration(g.random.Float64()*float64(min(wait/4, 500*time.Millisecond)))
}
