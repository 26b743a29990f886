package limit

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// travel is how long after its start a call may reach the gateway. Each
	// call is booked that late, which costs half a percent of the ceiling.
	travel = 300 * time.Millisecond
	// grain bounds the work: calls are booked in batches this far apart, and
	// the batches are summed at most this often.
	grain = 100 * time.Millisecond
)

// window counts calls in FourA's "sliding minute". That may be an exact log, or
// previous*(1-elapsed/60s)+current over fixed minutes that begin at an unknown
// phase. The window's load is the highest count that any of these could show.
// The exact log needs no code of its own: it is the phase that begins now.
type window struct {
	batches []batch // the last two minutes, oldest first
	// load never understates: it rises with each call and falls when measured.
	load       float64
	measuredAt tick
	lowest     float64 // of the counts, when last measured
	// The load is known to stay above opensFor until opens.
	opens    tick
	opensFor float64
}

type batch struct {
	at    tick
	calls int
}

// add books calls that started at the given time; a negative number takes them back.
func (w *window) add(started tick, calls int) {
	at := (started + travel + grain - 1) / grain * grain
	i, found := len(w.batches)-1, true
	if i < 0 || w.batches[i].at != at {
		i, found = slices.BinarySearchFunc(w.batches, at, func(b batch, at tick) int { return cmp.Compare(b.at, at) })
	}
	switch {
	case found:
		w.batches[i].calls += calls
	case calls > 0:
		w.batches = slices.Insert(w.batches, i, batch{at, calls})
		for w.batches[0].at < started-2*time.Minute {
			w.batches = w.batches[1:]
		}
	}
	if calls > 0 {
		w.load += float64(calls)
	} else {
		w.measuredAt, w.opens = 0, 0
	}
}

// phases visits each start of a fixed minute at which the count has a peak,
// with the calls in the minute before it and the calls since. Between two such
// starts the count changes smoothly, so no other phase can show more.
func (w *window) phases(now tick, visit func(start tick, previous, current float64)) {
	b := w.batches
	oldest, newer := 0, 0 // the first batch of the previous minute, and of the current
	previous, current := 0, 0
	for i, batch := range b {
		switch {
		case batch.at < now-2*time.Minute:
			oldest, newer = i+1, i+1
		case batch.at < now-time.Minute:
			previous, newer = previous+batch.calls, i+1
		default:
			current += batch.calls
		}
	}
	for {
		start := now
		if newer < len(b) {
			start = min(start, b[newer].at)
		}
		if oldest < newer {
			start = min(start, b[oldest].at+time.Minute)
		}
		visit(start, float64(previous), float64(current))
		switch {
		case start == now:
			return
		case oldest < newer && start == b[oldest].at+time.Minute:
			previous -= b[oldest].calls
			oldest++
		default:
			previous, current = previous+b[newer].calls, current-b[newer].calls
			newer++
		}
	}
}

// span returns about the lowest, and the highest, count that the gateway may have.
func (w *window) span(now tick) (low, high float64) {
	low = math.Inf(1)
	w.phases(now, func(start tick, previous, current float64) {
		count := current + previous*(1-float64(now-start)/float64(time.Minute))
		low, high = min(low, count), max(high, count)
	})
	return low, high
}

// exceeds reports whether the load may be above most.
func (w *window) exceeds(most float64, now tick) bool {
	if w.load > most && now-w.measuredAt >= grain {
		w.lowest, w.load = w.span(now)
		w.measuredAt = now
	}
	return w.load > most
}

// surelyExceeds reports whether the count is above most however it is kept.
func (w *window) surelyExceeds(most float64, now tick) bool {
	return w.exceeds(most, now) && w.lowest > most
}

// fallsTo returns a time before which a load that exceeds most stays above it.
func (w *window) fallsTo(most float64, now tick) tick {
	if w.opens > now && most <= w.opensFor {
		return w.opens
	}
	w.opens, w.opensFor = w.measuredAt+grain, most
	w.phases(now, func(start tick, previous, current float64) {
		switch {
		case current > most:
			w.opens = max(w.opens, start+time.Minute)
		case previous > most-current:
			w.opens = max(w.opens, start+tick((1-(most-current)/previous)*float64(time.Minute))+1)
		}
	})
	return w.opens
}
