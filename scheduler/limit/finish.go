package limit

import (
	"time"

	"crawld/fetcher"
)

// longestLostRest bounds the rest of a slot whose call's answer was lost.
const longestLostRest = 30 * time.Second

// ending is what became of a call, as far as the gateway's books go.
type ending int

const (
	answered   ending = iota // it ran and is over
	turnedAway               // it was refused, and counts for nothing
	unsent                   // it never reached the gateway
	lost                     // it may still be in flight
)

func endingOf(r *fetcher.Result) ending {
	switch {
	case r.Cause == fetcher.KeyRejected, r.Refusal != nil && r.Refusal.Source != fetcher.SourceHost:
		return turnedAway
	case r.Outcome == fetcher.ServiceFail && r.Unsent:
		return unsent
	case r.Outcome == fetcher.ServiceFail, r.Outcome == fetcher.Interrupted && !r.Unsent:
		return lost
	}
	return answered
}

// Finish ends a call; call it once. For a refusal by FourA it returns when the
// job may go again, and otherwise the zero time.
func (g *Governor) Finish(c *Call, r *fetcher.Result, now time.Time) (retryAt time.Time) {
	g.advance(now)
	c.meter.slots.inFlight--
	if c.meter == g.direct {
		return time.Time{}
	}
	end := endingOf(r)
	g.settle(c, r, end)
	switch {
	case r.Cause == fetcher.KeyRejected:
		g.keyRejected(c)
		retryAt = now
	case end == turnedAway:
		c.meter.ramp.measure(g.now - c.started)
		retryAt = g.timeOf(g.refused(c, r.Refusal))
		g.dirty = true
	case r.Outcome == fetcher.ServiceError, r.Outcome == fetcher.ServiceFail:
		g.failed(c, r)
	case end == answered && !r.Unsent:
		g.served(c)
	}
	g.announceAll()
	return retryAt
}

// settle gives back what a call took, and what it turns out not to have used.
func (g *Governor) settle(c *Call, r *fetcher.Result, end ending) {
	m := c.meter
	m.ramp.answered(c)
	m.breaker.finish(c)
	g.account.finish(c)
	repriced := g.budget.bill(m, r)
	g.dirty = g.dirty || repriced
	if end == turnedAway || end == unsent {
		m.rate.charge(c.started, -1)
		if c.day == g.budget.day {
			m.quota.used--
		}
	}
	if end == answered && !r.Unsent && r.Outcome != fetcher.ServiceError {
		changed := m.callTime.note(g.now - c.started)
		g.dirty = g.dirty || changed
	}
	g.restSlot(m, c, end)
	if m == g.auto {
		g.releaseLadder(c, r, end)
	} else if g.auto.waiting && m.slots.width == 1 {
		// Auto is owed half as much again, as it also waits for the other endpoints.
		m.contest.timeLead = min(m.contest.timeLead, 0) + (g.now-c.started)*3/2
	}
}

func (g *Governor) restSlot(m *meter, c *Call, end ending) {
	switch end {
	case answered:
		m.slots.answered(c.started, g.now)
	case lost:
		m.slots.restUntil(g.now + min(c.meter.callTime.usualEnd(), longestLostRest))
	case turnedAway, unsent:
	}
}
