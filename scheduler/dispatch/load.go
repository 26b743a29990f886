package dispatch

import (
	"maps"
	"slices"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
	"crawld/store/poolstate"
)

// load is how hard a pool has worked in the current minute.
type load struct {
	endpoint string
	inFlight int
	minute   time.Time
	peak     int
	// bound holds the pool back now. waited sums the minute by bound, up to booked.
	bound  limit.Bound
	booked time.Time
	waited map[limit.Bound]time.Duration
	// starts counts jobs' calls by the second of their start, less those refused.
	starts  map[int64]int
	changed bool
}

func newLoad(endpoint fetcher.Endpoint) load {
	return load{endpoint: string(endpoint), waited: map[limit.Bound]time.Duration{}, starts: map[int64]int{}}
}

// heldBack is whether the pool has work that it cannot start. Held jobs and those
// dated later are not its work yet.
func (l *load) heldBack() bool {
	return l.bound != limit.BoundNone && l.bound != BoundHolds && l.bound != BoundRunAt
}

// longestGap bounds the minutes that are filled in after the clock has jumped.
const longestGap = 40 * 24 * time.Hour

// advance books the time up to now, and writes the minutes that have ended.
func (l *load) advance(now time.Time, out *outbox) {
	for minute := now.Truncate(time.Minute); !minute.Equal(l.minute); {
		next := l.minute.Add(time.Minute)
		l.book(next)
		if l.peak > 0 || len(l.waited) > 0 {
			l.write(out)
		}
		if gap := minute.Sub(next); !l.heldBack() || gap < 0 || gap > longestGap {
			next = minute
		}
		clear(l.waited)
		l.minute, l.booked, l.peak = next, next, l.inFlight
	}
	l.book(now)
}

func (l *load) book(until time.Time) {
	if l.heldBack() {
		l.waited[l.bound] += max(until.Sub(l.booked), 0)
	}
	l.booked = until
}

func (l *load) setBound(bound limit.Bound, now time.Time, out *outbox) {
	if bound != l.bound {
		l.advance(now, out)
		l.bound, l.changed = bound, true
		out.ask(CommitLater)
	}
}

// count notes a call's start (+1) or end (-1).
func (l *load) count(change int, now time.Time, out *outbox) {
	if now.Unix()/60 != l.minute.Unix()/60 {
		l.advance(now, out)
	}
	l.inFlight += change
	l.peak, l.changed = max(l.peak, l.inFlight), true
	out.ask(CommitLater)
}

// save writes what has changed. A wait that goes on calls for no commit of its own, so that a
// daemon with nothing to do writes nothing, but its minutes join any commit that is made.
func (l *load) save(now time.Time, out *outbox) {
	waitedOn := l.heldBack() && now.Sub(l.minute) >= time.Minute
	if !l.changed && !waitedOn {
		return
	}
	l.advance(now, out)
	if l.peak > 0 || len(l.waited) > 0 {
		l.write(out)
	}
	for second, calls := range l.starts {
		changes := out.write()
		changes.Starts = append(changes.Starts, poolstate.Starts{Endpoint: l.endpoint, Second: second, Calls: calls})
	}
	clear(l.starts)
	l.changed = false
}

func (l *load) write(out *outbox) {
	saved := poolstate.Load{Endpoint: l.endpoint, Minute: l.minute, PeakInFlight: l.peak, Seconds: map[string]float64{}}
	var longest time.Duration
	for _, bound := range slices.Sorted(maps.Keys(l.waited)) {
		waited := l.waited[bound]
		saved.Seconds[string(bound)] = float64(waited.Milliseconds()) / 1000
		if waited > longest {
			saved.BoundBy, longest = string(bound), waited
		}
	}
	changes := out.write()
	changes.Loads = append(changes.Loads, saved)
}
