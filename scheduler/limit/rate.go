package limit

import (
	"math"
	"time"
)

const (
	// probeInterval is how often a learned ceiling is tested for an upgrade.
	probeInterval = 10 * time.Minute
	// firstRateProbe comes sooner, as a passing neighbour may have caused the refusals.
	firstRateProbe = 150 * time.Second
	// wariness is how long calls go out evenly after a rate refusal.
	wariness = 5 * time.Minute
	// stepDown is the part of a refused count that is tried next. Wherever the
	// steps end, they are above 90% of the ceiling.
	stepDown = 0.93
	// smallestPlan is the lowest ceiling that two refusals can establish.
	smallestPlan = 10
)

// rate keeps one endpoint under its per-minute ceiling, and learns that ceiling.
//
// A rate refusal names no number, and one alone may be a neighbour's burst. So
// the first only makes a suspect of the count at which it came. A second
// confirms the suspect; a count that climbs well past it clears it.
type rate struct {
	window
	configured int
	learned    int
	stated     int // the ceiling that a refusal last named, if any did

	// probing lifts the learned ceiling until a refusal confirms it.
	probing bool
	probeAt tick
	probes  int

	refusedAt tick
	hits      int // waves of refusals that point to suspect
	suspect   estimate
	admitted  int // calls since the last refusal
	wave      wave
}

// estimate brackets a ceiling.
type estimate struct{ low, high int }

// guess adds two calls, which a small plan loses to rounding anyway.
func (e estimate) guess() int {
	return max(min(max(e.low, int(math.Ceil(stepDown*float64(e.high)))+2), e.high), 1)
}

// wave is how things stood before a set of calls that were refused together.
// Each of those refusals judges afresh from it, so together they are one step.
type wave struct {
	informative bool
	learned     int
	probing     bool
	hits        int
	suspect     estimate
}

// ceiling is the limit to keep to, or 0 if there is none.
func (r *rate) ceiling() int {
	if r.learned > 0 {
		return r.learned
	}
	return r.configured
}

func (r *rate) configure(perMinute int) {
	if perMinute != r.configured {
		*r = rate{window: r.window, configured: perMinute}
	}
}

func (r *rate) charge(started tick, calls int) {
	r.add(started, calls)
	r.admitted += calls
}

// obstacle says what keeps the minute from having room for calls more, beside
// the reserved ones that auto calls in flight have yet to make.
func (r *rate) obstacle(calls, reserved int, now tick) obstacle {
	r.clearSuspicion(now)
	limit := r.ceiling()
	if r.probing {
		limit = r.configured
	}
	if limit == 0 {
		return obstacle{}
	}
	most := float64(limit - min(calls, limit) - reserved)
	switch {
	case most < 0:
		return obstacle{bound: BoundMinute}
	case !r.exceeds(most, now):
		return obstacle{}
	case r.learned > 0 && !r.probing && now >= r.probeAt:
		r.probing = true
		return r.obstacle(calls, reserved, now)
	}
	return obstacle{BoundMinute, r.fallsTo(most, now)}
}

// clearSuspicion drops a ceiling that the count has clearly passed.
func (r *rate) clearSuspicion(now tick) {
	wellPast := func(ceiling int) bool { return r.surelyExceeds(1.2*float64(ceiling)+2, now) }
	if r.hits > 0 && (now-r.refusedAt > wariness || wellPast(r.suspect.high)) {
		r.hits = 0
	}
	if r.probing && (wellPast(r.learned) || r.configured > 0 && r.exceeds(float64(r.configured)-0.5, now)) {
		r.learned, r.probing, r.probes = 0, false, 0
	}
}

// gap is the spacing of calls while a rate refusal may come at any moment, or 0.
// It outruns the ceiling in doubt, but meets it one or two calls at a time.
func (r *rate) gap(now tick) time.Duration {
	switch {
	case r.hits > 0:
		return 40 * time.Second / time.Duration(max(r.suspect.high, 1))
	case r.probing:
		return 35 * time.Second / time.Duration(r.learned)
	case r.learned > 0 && now-r.refusedAt < wariness:
		return 45 * time.Second / time.Duration(r.learned)
	}
	return 0
}

// refused learns from a rate refusal whose call is already taken back. The
// first of a wave is fresh; stated is the ceiling it names, or 0.
func (r *rate) refused(fresh bool, stated int, now tick) {
	if fresh {
		// With no call admitted in between, a refusal only repeats the last.
		r.wave = wave{r.admitted > 0, r.learned, r.probing, r.hits, r.suspect}
	}
	r.admitted, r.refusedAt, r.probing = 0, now, false
	before := r.wave
	low, _ := r.span(now + travel)
	_, high := r.span(now)
	seen := estimate{int(low), int(math.Ceil(high))}
	isNews := stated != r.stated
	r.stated = stated

	switch {
	case stated > 0 && (r.configured == 0 || stated < r.configured) &&
		(isNews || seen.high >= stated && (before.probing || before.learned != stated)):
		r.wave.informative = false
		r.learn(stated, now)
	case !before.informative:
		r.probeAt = max(r.probeAt, now+firstRateProbe)
	case before.probing && seen.high >= before.learned:
		r.learn(max(before.learned, seen.low), now)
	case before.learned > 0 && seen.high >= before.learned*4/5:
		r.learn(max(1, min(before.learned-1, estimate{high: seen.high}.guess())), now)
	default:
		if before.hits > 0 {
			seen = estimate{max(seen.low, before.suspect.low), min(seen.high, before.suspect.high)}
		}
		r.suspect, r.hits = seen, before.hits+1
		if r.hits >= 4 || r.hits >= 2 && seen.high >= smallestPlan {
			r.learn(seen.guess(), now)
		}
	}
}

func (r *rate) learn(ceiling int, now tick) {
	r.learned, r.hits = ceiling, 0
	if r.configured > 0 && ceiling >= r.configured {
		r.learned = 0
	}
	if r.wave.probing {
		r.probes++
	}
	r.probeAt = now + probeInterval
	if r.probes == 0 {
		r.probeAt = now + firstRateProbe
	}
}
