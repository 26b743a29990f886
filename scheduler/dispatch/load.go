package dispatch

import (
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
	"crawld/store/queue"
)

// load is how hard a pool has worked in the current minute.
type load struct {
	endpoint string
	inFlight int
	minute   time.Time
	peak     int
	// bound has held the pool back from the time since; waited sums that by bound.
	bound  limit.Bound
	since  time.Time
	waited map[limit.Bound]time.Duration
	// starts counts jobs' calls by the second of their start, less those refused.
	starts  map[int64]int
	changed bool
}

func newLoad(endpoint fetcher.Endpoint) load {
	return load{endpoint: string(endpoint), waited: map[limit.Bound]time.Duration{}, starts: map[int64]int{}}
}

// advance books the time up to now, and writes a minute that has ended.
func (l *load) advance(now time.Time, out *outbox) {
	if minute := now.Truncate(time.Minute); !minute.Equal(l.minute) {
		if l.peak > 0 {
			l.waited[l.bound] += max(l.minute.Add(time.Minute).Sub(l.since), 0)
			l.write(out)
		}
		clear(l.waited)
		l.minute, l.since, l.peak = minute, minute, l.inFlight
	}
	l.waited[l.bound] += now.Sub(l.since)
	l.since = now
}

func (l *load) setBound(bound limit.Bound, now time.Time, out *outbox) {
	if bound != l.bound {
		l.advance(now, out)
		l.bound = bound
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

func (l *load) save(now time.Time, out *outbox) {
	if !l.changed {
		return
	}
	l.advance(now, out)
	l.write(out)
	batch := out.write()
	for second, calls := range l.starts {
		batch.Starts = append(batch.Starts, queue.Starts{Endpoint: l.endpoint, Second: second, Calls: calls})
	}
	clear(l.starts)
	l.changed = false
}

func (l *load) write(out *outbox) {
	saved := queue.Load{Endpoint: l.endpoint, Minute: l.minute, PeakInFlight: l.peak}
	var longest time.Duration
	for bound, waited := range l.waited {
		if bound != limit.BoundNone && waited > longest {
			saved.BoundBy, longest = string(bound), waited
		}
	}
	batch := out.write()
	batch.Loads = append(batch.Loads, saved)
}
