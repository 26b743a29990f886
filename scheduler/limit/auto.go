package limit

import (
	"time"

	"crawld/fetcher"
)

// contest shares one endpoint between its own calls and auto's.
type contest struct {
	// cost is the calls that an auto call is expected to make here, and pending
	// their sum over the auto calls in flight. They are booked when it ends, as
	// they may be made at any time until then.
	cost, pending int
	// How far the endpoint's own calls are ahead of auto's while both wait: in calls,
	// and in time on a lone slot. Whoever is behind goes next.
	callLead int
	timeLead time.Duration
}

func (c *contest) lead(calls int) { c.callLead = min(max(c.callLead+calls, -50), 4) }

// ladder lists the endpoints that the next auto call is likely to need.
func (g *Governor) ladder() []*meter { return g.foura[:g.evidence.likely()] }

// autoHasShare reports whether auto has its half of m's slots, or has had its
// turn on m's only one.
func (m *meter) autoHasShare() bool {
	if m.slots.width == 1 {
		return m.slots.reserved > 0 || m.contest.timeLead < 0
	}
	return m.slots.reserved >= m.slots.width/2
}

// autoIsOwed reports whether m's own calls must leave room for an auto call.
// Auto needs room in several endpoints at once, which would never come by chance.
func (g *Governor) autoIsOwed(m *meter) bool {
	a := g.auto
	if !a.waiting || a.paused || a.slots.inFlight >= a.slots.width || g.standstill(a).reason != "" || !g.budget.affords(a) {
		return false
	}
	needed := false
	for _, step := range g.ladder() {
		if step.bound == BoundSlots && step.autoHasShare() || step.dayIsReserved() {
			return false
		}
		needed = needed || step == m
	}
	return needed
}

// dayIsReserved reports whether auto calls in flight may use up the day's quota.
func (m *meter) dayIsReserved() bool {
	return m.quota.perDay > 0 && m.quota.used+m.contest.pending >= m.quota.perDay
}

// roomForOwn says what keeps a call of m's own from fitting.
func (g *Governor) roomForOwn(m *meter) obstacle {
	slots, calls := 1, 1
	if g.autoIsOwed(m) {
		if !m.autoHasShare() {
			slots += g.evidence.slots(m)
		}
		if m.contest.callLead > 0 {
			calls += m.contest.cost
		}
	}
	return m.room(slots, calls, g.now)
}

// roomForAuto says what keeps an auto call from fitting in every endpoint it needs.
func (g *Governor) roomForAuto() obstacle {
	if o := g.auto.room(1, 1, g.now); o.blocks() {
		return o
	}
	for _, m := range g.ladder() {
		slots, calls := g.evidence.slots(m), m.contest.cost
		if m.bound == BoundSlots && m.autoHasShare() {
			slots++
		}
		if m.bound == BoundMinute && m.contest.callLead <= 0 {
			calls++
		}
		if o := m.room(slots, calls, g.now); o.blocks() {
			return o
		}
	}
	return obstacle{}
}

// reserveLadder takes a slot in every endpoint that an auto call may reach.
func (g *Governor) reserveLadder(c *Call) {
	c.depth = g.evidence.reserve(c.host)
	for i, m := range g.foura[:c.depth] {
		c.pending[i], c.slots[i] = m.contest.cost, g.evidence.slots(m)
		m.contest.pending += c.pending[i]
		m.slots.reserved += c.slots[i]
		if m.waiting {
			m.contest.lead(-c.pending[i])
		}
	}
}

// releaseLadder frees an auto call's slots, and books the calls that it made.
func (g *Governor) releaseLadder(c *Call, r *fetcher.Result, end ending) {
	calls, reached := ladderUse(r.Rung, r.SubCalls)
	if r.Rung == "" && (end == turnedAway || end == unsent) {
		// Refused part of the way down, it may have used the steps above.
		calls = [...]int{min(r.SubCalls, 1), max(r.SubCalls-1, 0), 0}
	}
	for i, m := range g.foura[:toBrowser] {
		if i < int(c.depth) {
			m.slots.reserved -= c.slots[i]
			m.contest.pending -= c.pending[i]
			g.restSlot(m, c, end)
			if m.waiting && m.slots.width == 1 {
				m.contest.timeLead -= g.now - c.started
			}
		}
		if m.waiting {
			m.contest.lead(c.pending[i] - calls[i])
		}
		m.contest.cost = max(min(calls[i], m.rate.ceiling()/4), m.contest.cost-1, 1)
		if calls[i] > 0 {
			m.rate.charge(g.now, calls[i])
			m.quota.used += calls[i]
			m.quota.byAuto += calls[i]
			g.dirty = g.dirty || m.quota.perDay > 0
		}
	}
	if r.Rung != "" || r.Refusal != nil && r.Refusal.Source == fetcher.SourcePlan {
		g.dirty = g.evidence.note(c.host, reached, r.SubCalls) || g.dirty
	}
}
