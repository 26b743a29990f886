package dispatch

import (
	"math"
	"time"

	"crawld/scheduler/internal/times"
)

// How something that is in trouble is treated.
const (
	// troubleAfter different URLs that fail in a row are not a fault of each.
	troubleAfter = 3
	firstPause   = time.Second
	longestPause = 10 * time.Minute
)

// health is the record of something that calls share: a host, or a route to it. In
// trouble it is paused for longer and longer, and after each pause one call probes it.
type health struct {
	failed streak
	// pauses counts the pauses in a row.
	pauses                int
	pausedAt, pausedUntil time.Time
	reason                string
	// servedAt is the start of the last call that went well.
	servedAt time.Time
	probe    trial
}

func (h *health) troubled() bool { return h.pauses > 0 }

// serve takes in a call that went well. One that was under way at the last pause does
// not end the trouble.
func (h *health) serve(start time.Time) {
	h.failed, h.servedAt = nil, times.Latest(h.servedAt, start)
	if start.After(h.pausedAt) {
		h.pauses = 0
	}
}

// fail takes in a failure, and reports whether there are enough to mean trouble.
func (h *health) fail(url string, enough int) bool {
	return h.failed.add(url) >= enough || h.troubled()
}

// pause pauses for wait, or if that is 0 for half as long again as the last time, and
// reports whether the pause now ends later. Calls that were under way at the last
// pause belong to it, so many failures at once are one step.
func (h *health) pause(reason string, wait time.Duration, start, now time.Time) (longer bool) {
	h.reason = reason
	if start.After(h.pausedAt) {
		if wait == 0 {
			wait = time.Duration(min(float64(firstPause)*math.Pow(1.5, float64(h.pauses)), float64(longestPause)))
		}
		h.pauses++
		h.pausedAt = now
	}
	if wait == 0 || !now.Add(wait).After(h.pausedUntil) {
		return false
	}
	h.pausedUntil = now.Add(wait)
	return true
}

// resume ends the pause, so that the probe goes now.
func (h *health) resume(now time.Time) { h.pausedUntil = times.Earliest(h.pausedUntil, now) }

// memory is how long after its last use the record is still worth keeping.
func (h *health) memory() time.Duration {
	switch {
	case h.troubled():
		return longestPause
	case len(h.failed) > 0:
		return time.Minute
	}
	return leadTime
}
