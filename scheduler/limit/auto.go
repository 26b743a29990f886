package limit

import (
	"time"

	"crawld/fetcher"
)

// contest shares one pool between its own calls and auto's.
type contest struct {
	// cost is the calls that an auto call is expected to make here, and pending
	// their sum over the auto calls in flight. They are booked when it ends, as
	// they may be made at any time until then.
	cost, pending int
	// How far the pool's own calls are ahead of auto's while both wait: in calls,
	// and in time on a lone slot. Whoever is behind goes next.
	callLead int
	timeLead time.Duration
}

func (c *contest) lead(calls int) { c.callLead = min(max(c.callLead+calls, -50), 4) }

// ladder lists the pools that the next auto call is likely to need.
func (g *Governor) ladder() []*pool { return g.foura[:g.evidence.likely()] }

// autoHasShare reports whether auto holds its half of p's slots, or has had its
// turn on p's only one.
func (p *pool) autoHasShare() bool {
	if p.slots.width == 1 {
		return p.slots.reserved > 0 || p.contest.timeLead < 0
	}
	return p.slots.reserved >= p.slots.width/2
}

// autoIsOwed reports whether p's own calls must leave room for an auto call.
// Auto needs room in several pools at once, which would never come by chance.
func (g *Governor) autoIsOwed(p *pool) bool {
	a := g.auto
	if !a.waiting || a.slots.inFlight >= a.slots.width || g.hold(a).reason != "" || !g.affords(a) {
		return false
	}
	needed := false
	for _, rung := range g.ladder() {
		if rung.bound == BoundSlots && rung.autoHasShare() || rung.dayIsReserved() {
			return false
		}
		needed = needed || rung == p
	}
	return needed
}

// dayIsReserved reports whether auto calls in flight may use up the day's quota.
func (p *pool) dayIsReserved() bool {
	return p.quota.perDay > 0 && p.quota.used+p.contest.pending >= p.quota.perDay
}

// roomForOwn says what keeps a call of p's own from fitting.
func (g *Governor) roomForOwn(p *pool) obstacle {
	slots, calls := 1, 1
	if g.autoIsOwed(p) {
		if !p.autoHasShare() {
			slots += g.evidence.slots(p)
		}
		if p.contest.callLead > 0 {
			calls += p.contest.cost
		}
	}
	return p.room(slots, calls, g.now)
}

// roomForAuto says what keeps an auto call from fitting in every pool it needs.
func (g *Governor) roomForAuto() obstacle {
	if o := g.auto.room(1, 1, g.now); o.blocks() {
		return o
	}
	for _, p := range g.ladder() {
		slots, calls := g.evidence.slots(p), p.contest.cost
		if p.bound == BoundSlots && p.autoHasShare() {
			slots++
		}
		if p.bound == BoundMinute && p.contest.callLead <= 0 {
			calls++
		}
		if o := p.room(slots, calls, g.now); o.blocks() {
			return o
		}
	}
	return obstacle{}
}

// reserveLadder takes a slot in every pool that an auto call may reach.
func (g *Governor) reserveLadder(c *Call, host string) {
	c.host, c.depth = host, g.evidence.reserve(host)
	for i, p := range g.foura[:c.depth] {
		c.pending[i], c.slots[i] = p.contest.cost, g.evidence.slots(p)
		p.contest.pending += c.pending[i]
		p.slots.reserved += c.slots[i]
		if p.waiting {
			p.contest.lead(-c.pending[i])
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
	for i, p := range g.foura[:toBrowser] {
		if i < int(c.depth) {
			p.slots.reserved -= c.slots[i]
			p.contest.pending -= c.pending[i]
			g.restSlot(p, c, end)
			if p.waiting && p.slots.width == 1 {
				p.contest.timeLead -= g.now - c.started
			}
		}
		if p.waiting {
			p.contest.lead(c.pending[i] - calls[i])
		}
		p.contest.cost = max(min(calls[i], p.rate.ceiling()/4), p.contest.cost-1, 1)
		if calls[i] > 0 {
			p.rate.charge(g.now, calls[i])
			p.quota.used += calls[i]
			p.quota.byAuto += calls[i]
			g.dirty = g.dirty || p.quota.perDay > 0
		}
	}
	if r.Rung != "" || r.Refusal != nil && r.Refusal.Source == fetcher.SourcePlan {
		g.dirty = g.evidence.note(c.host, reached, r.SubCalls) || g.dirty
	}
}
