package limit

import (
	"fmt"
	"time"

	"crawld/fetcher"
)

// hold is a pause or a stop in force. The zero value is none.
type hold struct {
	reason    string
	stop      bool
	until     tick // 0 if only the operator can end it
	resetsAt  time.Time
	wallUntil time.Time // until, as the wall clock had it when the hold began
}

// or returns the hold that matters more: a stop, then the longer one.
func (h hold) or(other hold) hold {
	if other.stop && !h.stop || other.stop == h.stop && other.until > h.until {
		return other
	}
	return h
}

func (h hold) obstacle(now tick) obstacle {
	o := obstacle{BoundPaused, h.until}
	switch {
	case h.reason == ReasonCreditsPerDay:
		o.bound = BoundCredits
	case h.reason == ReasonPerDay || h.reason == string(fetcher.PlanBrowserDaily):
		o.bound = BoundDay
	case h.stop:
		o.bound = BoundStopped
	}
	if !h.resetsAt.IsZero() {
		o.at = min(o.at, now+time.Minute) // the wall clock may be stepped meanwhile
	}
	return o
}

// hold says what pauses or stops p. Auto is also held by any pool that it needs.
func (g *Governor) hold(p *pool) hold {
	h := g.ownHold(p)
	if p == g.auto && !g.noKey {
		for _, rung := range g.ladder() {
			if rung.gate.closed || rung.quota.perDay > 0 {
				h = h.or(rung.gate.hold(&g.clock)).or(g.spent(rung, 0))
			}
		}
	}
	return h
}

func (g *Governor) ownHold(p *pool) hold {
	switch {
	case p == g.direct:
		return hold{}
	case g.noKey:
		return hold{reason: ReasonNoKey, stop: true}
	}
	h := g.spent(p, p.price)
	for _, t := range [...]*gate{&g.account, &p.gate} {
		if t.closed {
			h = h.or(t.hold(&g.clock))
		}
	}
	return h
}

func (g *Governor) resumesAt(h hold) time.Time {
	if !h.resetsAt.IsZero() {
		return h.resetsAt
	}
	// The answer stays the same from one call to the next, unless the clock is stepped.
	at := g.timeOf(h.until).Round(0)
	if at.Sub(h.wallUntil).Abs() < time.Second {
		return h.wallUntil
	}
	return at.Round(time.Second)
}

// Status describes e's pool.
func (g *Governor) Status(e fetcher.Endpoint, now time.Time) Status {
	g.advance(now)
	p := g.pool(e)
	s := Status{
		State: Running, InFlight: p.slots.inFlight, Bound: p.bound,
		Concurrency: p.slots.inForce(g.now), PerMinute: p.rate.ceiling(), PerDay: p.quota.perDay,
		ConcurrencyLearned: p.slots.learned > 0, PerMinuteLearned: p.rate.learned > 0,
	}
	if h := g.hold(p); h.reason != "" {
		s.State, s.Reason, s.ResumesAt, s.Bound = Paused, h.reason, g.resumesAt(h), h.obstacle(g.now).bound
		if h.stop {
			s.State = Stopped
		}
	}
	return s
}

// told is what the events so far have said of a pool.
type told struct {
	reason           string
	stop             bool
	slots, perMinute int
	narrowedAt       tick
}

// TakeEvents returns the events since it was last called.
func (g *Governor) TakeEvents() []Event {
	events := g.events
	g.events = nil
	return events
}

func (g *Governor) emit(p *pool, kind, reason string, until time.Time) {
	g.events = append(g.events, Event{At: g.wall, Endpoint: p.endpoint, Kind: kind, Reason: reason, Until: until})
}

func (g *Governor) announceAll() {
	for _, p := range g.foura {
		if p.waiting || p.told.reason != "" {
			g.announce(p, g.hold(p))
		} else {
			g.announce(p, g.ownHold(p)) // another pool's pause is no news of an idle auto
		}
	}
}

// announce emits what has changed in p. Probes that fail change nothing.
func (g *Governor) announce(p *pool, h hold) {
	switch {
	case h.reason == p.told.reason && h.stop == p.told.stop:
	case h.stop:
		g.emit(p, EventStop, h.reason, g.resumesAt(h))
		p.told.reason, p.told.stop = h.reason, true
	case h.reason != "":
		g.emit(p, EventPause, h.reason, g.resumesAt(h))
		p.told.reason, p.told.stop = h.reason, false
	case !g.awaitsProbe(p):
		g.emit(p, EventResume, p.told.reason, time.Time{})
		p.told.reason, p.told.stop = "", false
	}
	g.announceCeiling(p, "concurrency", &p.told.slots, p.slots.learned)
	// A wave of refusals may revise the minute's ceiling several times.
	if h.reason == "" || p.slots.inFlight == 0 {
		g.announceCeiling(p, "per_minute", &p.told.perMinute, p.rate.learned)
	}
}

// awaitsProbe reports whether the hold last announced for p may yet come back.
func (g *Governor) awaitsProbe(p *pool) bool {
	awaits := func(t *gate) bool { return t.closed && t.reason == p.told.reason }
	if p == g.auto {
		for _, rung := range g.ladder() {
			if rung.waiting && awaits(&rung.gate) {
				return true
			}
		}
	}
	return awaits(&g.account) || awaits(&p.gate)
}

func (g *Governor) announceCeiling(p *pool, name string, told *int, learned int) {
	if learned == *told {
		return
	}
	reason := fmt.Sprintf("%s %d", name, learned)
	if learned == 0 {
		reason = fmt.Sprintf("%s no longer %d", name, *told)
	}
	g.emit(p, EventLearned, reason, time.Time{})
	*told, g.dirty = learned, true
}
