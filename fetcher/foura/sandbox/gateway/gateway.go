// Package gateway keeps the books of a FourA plan: which call is admitted,
// which is refused, and what the refusal says.
//
// It is a deterministic state machine with no clock of its own, and each call
// takes amortised constant time. It shares no code with crawld's scheduler,
// whose mistakes it exists to catch.
package gateway

import (
	"math"
	"time"
)

const (
	cooldown = 30 * time.Second
	day      = int64(24 * time.Hour)
)

// Gateway is one account's state. It is not safe for concurrent use. Its time
// never runs backwards: a now earlier than one already seen means that one.
type Gateway struct {
	plan     Plan
	now      int64 // Unix nanoseconds
	services [NumServices]meter
	all      minuteLog

	day          int64
	browserToday int

	periodEnd      time.Time // zero until the first call
	credits, bytes int64
}

// meter is the state of one service.
type meter struct {
	log       minuteLog
	buckets   buckets
	refused   minuteLog
	coolUntil int64
	neighbour int
	busySince int64
	stats     ServiceStats
}

// Slot is an admitted call's place. Release it exactly once.
type Slot struct{ Service Service }

// New returns an idle gateway that enforces plan.
func New(plan Plan) *Gateway {
	g := &Gateway{plan: plan, now: math.MinInt64}
	for s := range g.services {
		g.services[s].stats.Refusals = map[Reason]int64{}
	}
	return g
}

// SetPlan changes the limits from now on. Calls in flight and all counts stay.
func (g *Gateway) SetPlan(plan Plan, now time.Time) {
	g.advance(now)
	g.plan = plan
	g.periodEnd = plan.periodEnd(time.Unix(0, g.now))
}

// SetNeighbour has another client of the account hold this many of the plan's
// slots, taking them as they come free. It shows in no count and no statistic.
func (g *Gateway) SetNeighbour(s Service, slots int) { g.services[s].neighbour = slots }

// Admit decides on a call that arrives now. A nil Refusal means that the call
// has a slot. Refused calls count towards nothing but a cooldown.
func (g *Gateway) Admit(s Service, now time.Time) (Slot, *Refusal) {
	g.advance(now)
	m := &g.services[s]
	m.buckets.roll(g.plan.Phase, g.now)
	if refusal := g.check(s); refusal != nil {
		m.stats.Refusals[refusal.Reason]++
		return Slot{}, refusal
	}
	g.all.add(g.now)
	m.log.add(g.now)
	m.buckets.current++
	if s == Browser {
		g.browserToday++
	}
	m.accrue(g.now)
	m.stats.Admitted++
	m.stats.InFlight++
	m.stats.PeakInFlight = max(m.stats.PeakInFlight, m.stats.InFlight)
	return Slot{s}, nil
}

// Release frees the slot of an admitted call.
func (g *Gateway) Release(slot Slot, now time.Time) {
	g.advance(now)
	m := &g.services[slot.Service]
	m.accrue(g.now)
	m.stats.InFlight--
}

// Charge bills a call. Calls already admitted may take the account past its
// credits or bandwidth; only later ones are refused.
func (g *Gateway) Charge(s Service, credits, bytes int64, now time.Time) {
	g.advance(now)
	g.credits += credits
	g.bytes += bytes
	g.services[s].stats.Credits += credits
	g.services[s].stats.Bytes += bytes
}

func (g *Gateway) advance(now time.Time) {
	g.now = max(g.now, now.UnixNano())
	if today := g.now / day; today != g.day {
		g.day, g.browserToday = today, 0
	}
	if !now.Before(g.periodEnd) {
		g.periodEnd, g.credits, g.bytes = g.plan.periodEnd(now), 0, 0
	}
}

func (g *Gateway) check(s Service) *Refusal {
	inFlight := 0
	for i := range g.services {
		inFlight += g.services[i].stats.InFlight
	}
	if refusal := g.checkPlatform("api", g.plan.API, inFlight, &g.all); refusal != nil {
		return refusal
	}
	m := &g.services[s]
	if refusal := g.checkPlatform(s.String(), g.plan.Platform[s], m.stats.InFlight, &m.log); refusal != nil {
		return refusal
	}
	if refusal := g.checkQuotas(s); refusal != nil {
		return refusal
	}
	return g.checkPace(m, g.plan.ceilings(s))
}

func (g *Gateway) checkPlatform(scope string, limits Ceilings, inFlight int, log *minuteLog) *Refusal {
	reason, wait := PlatformRate, 5*time.Second
	switch {
	case limits.Slots > 0 && inFlight >= limits.Slots:
		reason, wait = PlatformCapacity, 2*time.Second
	case log.wait(limits.PerMinute, g.now) == 0:
		return nil
	}
	return &Refusal{
		Reason: reason, RetryAfter: wait, Scope: scope,
		Current: Ceilings{Slots: inFlight, PerMinute: log.count(g.now)}, Limits: limits,
	}
}

func (g *Gateway) checkQuotas(s Service) *Refusal {
	var reason Reason
	switch {
	case g.plan.Credits > 0 && g.credits >= g.plan.Credits:
		reason = Credits
	case g.plan.Bandwidth > 0 && g.bytes >= g.plan.Bandwidth:
		reason = Bandwidth
	case s == Browser && g.plan.BrowserPerDay > 0 && g.browserToday >= g.plan.BrowserPerDay:
		return &Refusal{Reason: BrowserDaily}
	default:
		return nil
	}
	return &Refusal{Reason: reason, ResetsAt: g.periodEnd, RetryAfter: wholeSeconds(g.periodEnd.UnixNano() - g.now)}
}

// checkPace applies slots and the minute. More refusals by these two within
// 60 s than twice the per-minute ceiling start a cooldown, which the calls
// that it refuses do not prolong.
func (g *Gateway) checkPace(m *meter, limits Ceilings) *Refusal {
	if g.now >= m.coolUntil {
		refusal := g.checkCeilings(m, limits)
		if refusal == nil || limits.PerMinute <= 0 {
			return refusal
		}
		m.refused.add(g.now)
		if m.refused.count(g.now) <= 2*limits.PerMinute {
			return refusal
		}
		m.refused = minuteLog{}
		m.coolUntil = g.now + int64(cooldown)
		m.stats.Cooldowns++
	}
	return &Refusal{Reason: Rate, Cooldown: true, RetryAfter: cooldown}
}

func (g *Gateway) checkCeilings(m *meter, limits Ceilings) *Refusal {
	if own := m.stats.InFlight; limits.Slots > 0 && own+m.neighbour >= limits.Slots {
		return &Refusal{Reason: Concurrency, RetryAfter: time.Second, Limit: limits.Slots, InFlight: max(own, limits.Slots) + 1}
	}
	var wait int64
	if g.plan.Counting == Weighted {
		wait = m.buckets.wait(limits.PerMinute, g.now)
	} else {
		wait = m.log.wait(limits.PerMinute, g.now)
	}
	if wait == 0 {
		return nil
	}
	return &Refusal{Reason: Rate, RetryAfter: wholeSeconds(wait)}
}
