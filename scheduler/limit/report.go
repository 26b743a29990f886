package limit

import (
	"fmt"
	"time"

	"crawld/fetcher"
)

// standstill is a pause or a stop in force. The zero value is none.
type standstill struct {
	reason    string
	stop      bool
	until     tick // 0 if only the operator can end it
	resetsAt  time.Time
	wallUntil time.Time // until, as the wall clock had it when the standstill began
}

// or returns the standstill that matters more: a stop, then the longer one.
func (still standstill) or(other standstill) standstill {
	if other.stop && !still.stop || other.stop == still.stop && other.until > still.until {
		return other
	}
	return still
}

func (still standstill) obstacle(now tick) obstacle {
	o := obstacle{BoundPaused, still.until}
	switch {
	case still.reason == ReasonCreditsPerDay:
		o.bound = BoundCredits
	case still.reason == ReasonPerDay || still.reason == string(fetcher.PlanBrowserDaily):
		o.bound = BoundDay
	case still.stop:
		o.bound = BoundStopped
	}
	if !still.resetsAt.IsZero() {
		o.at = min(o.at, now+time.Minute) // the wall clock may be stepped meanwhile
	}
	return o
}

// standstill says what pauses or stops m. Auto also stands still with any
// endpoint that it needs.
func (g *Governor) standstill(m *meter) standstill {
	still := g.ownStandstill(m)
	if m != g.auto || g.noKey {
		return still
	}
	// Evidence only predicts how far a call goes, which is not enough to keep a pause.
	for _, step := range g.foura[:toBrowser] {
		if step.paused {
			return standstill{reason: ReasonNeeds(step.endpoint), stop: true}
		}
	}
	for _, step := range g.ladder() {
		if step.breaker.tripped || step.quota.perDay > 0 {
			still = still.or(step.breaker.standstill(&g.clock)).or(g.budget.spent(step, 0))
		}
	}
	return still
}

func (g *Governor) ownStandstill(m *meter) standstill {
	switch {
	case m == g.direct:
		return standstill{}
	case g.noKey:
		return standstill{reason: ReasonNoKey, stop: true}
	}
	still := g.budget.spent(m, g.budget.reservation(m))
	for _, b := range [...]*breaker{&g.account, &m.breaker} {
		if b.tripped {
			still = still.or(b.standstill(&g.clock))
		}
	}
	return still
}

func (g *Governor) resumesAt(still standstill) time.Time {
	if !still.resetsAt.IsZero() {
		return still.resetsAt
	}
	// The answer stays the same from one call to the next, unless the clock is stepped.
	at := g.timeOf(still.until).Round(0)
	if at.Sub(still.wallUntil).Abs() < time.Second {
		return still.wallUntil
	}
	return at.Round(time.Second)
}

// Status describes e.
func (g *Governor) Status(e fetcher.Endpoint, now time.Time) Status {
	g.advance(now)
	m := g.meter(e)
	s := Status{
		State: Running, InFlight: m.slots.inFlight, Bound: m.bound,
		Concurrency: m.slots.inForce(g.now), PerMinute: m.rate.ceiling(), PerDay: m.quota.perDay,
		ConcurrencyLearned: m.slots.learned > 0, PerMinuteLearned: m.rate.learned > 0,
	}
	still := g.standstill(m)
	if still.reason == "" && m != g.direct {
		still = g.account.longOutage(g.now).or(m.breaker.longOutage(g.now))
	}
	if still.reason != "" {
		s.State, s.Reason, s.ResumesAt, s.Bound = Paused, still.reason, g.resumesAt(still), still.obstacle(g.now).bound
		if still.stop {
			s.State = Stopped
		}
	}
	return s
}

// told is what the events so far have said of an endpoint.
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

func (g *Governor) emit(m *meter, kind, reason string, until time.Time) {
	g.events = append(g.events, Event{At: g.wall, Endpoint: m.endpoint, Kind: kind, Reason: reason, Until: until})
}

func (g *Governor) announceAll() {
	for _, m := range g.foura {
		if m.waiting || m.told.reason != "" {
			g.announce(m, g.standstill(m))
		} else {
			g.announce(m, g.ownStandstill(m)) // another endpoint's pause is no news of an idle auto
		}
	}
}

// announce emits what has changed in m. Probes that fail change nothing.
func (g *Governor) announce(m *meter, still standstill) {
	switch {
	case still.reason == m.told.reason && still.stop == m.told.stop:
	case still.stop:
		g.emit(m, EventStop, still.reason, g.resumesAt(still))
		m.told.reason, m.told.stop = still.reason, true
	case still.reason != "":
		g.emit(m, EventPause, still.reason, g.resumesAt(still))
		m.told.reason, m.told.stop = still.reason, false
	case !g.awaitsProbe(m):
		g.emit(m, EventResume, m.told.reason, time.Time{})
		m.told.reason, m.told.stop = "", false
	}
	g.announceCeiling(m, "concurrency", &m.told.slots, m.slots.learned)
	// A wave of refusals may revise the minute's ceiling several times.
	if still.reason == "" || m.slots.inFlight == 0 {
		g.announceCeiling(m, "per_minute", &m.told.perMinute, m.rate.learned)
	}
}

// awaitsProbe reports whether the standstill last announced for m may yet come back.
func (g *Governor) awaitsProbe(m *meter) bool {
	awaits := func(b *breaker) bool { return b.tripped && b.reason == m.told.reason }
	if m == g.auto {
		for _, step := range g.ladder() {
			if step.waiting && awaits(&step.breaker) {
				return true
			}
		}
	}
	return awaits(&g.account) || awaits(&m.breaker)
}

func (g *Governor) announceCeiling(m *meter, name string, told *int, learned int) {
	if learned == *told {
		return
	}
	reason := fmt.Sprintf("%s %d", name, learned)
	if learned == 0 {
		reason = fmt.Sprintf("%s no longer %d", name, *told)
	}
	g.emit(m, EventLearned, reason, time.Time{})
	*told, g.dirty = learned, true
}
