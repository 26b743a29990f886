package limit

import (
	"slices"
	"time"
)

// lostCall is a call that may have been in flight at a crash, and so may still
// have its slot at the gateway.
type lostCall struct {
	// It is overdue from usualEnd, and has surely ended at timeout.
	usualEnd, timeout tick
}

type lostCalls []lostCall

// taken is how many slots the calls count for. Overdue ones make way for one probe.
func (l lostCalls) taken(forProbe bool, now tick) (slots int) {
	for _, call := range l {
		if !forProbe || now < call.usualEnd {
			slots++
		}
	}
	return slots
}

// nextChange is when a call next becomes overdue or times out; 0 if none is left.
func (l lostCalls) nextChange(now tick) (at tick) {
	for _, call := range l {
		if call.usualEnd > now {
			at = sooner(at, call.usualEnd)
		}
		at = sooner(at, call.timeout)
	}
	return at
}

func (l *lostCalls) expire(now tick) {
	*l = slices.DeleteFunc(*l, func(call lostCall) bool { return call.timeout <= now })
}

// admitted forgets the calls that were overdue when an admitted one started.
func (l *lostCalls) admitted(started tick) {
	*l = slices.DeleteFunc(*l, func(call lostCall) bool { return call.usualEnd <= started })
}

// callTime is how long an endpoint's calls take. The zero value knows nothing.
type callTime struct {
	mean time.Duration
	// saved trails mean by up to a quarter, so that Memory seldom changes.
	saved time.Duration
}

// note counts a call, and reports whether saved has changed.
func (t *callTime) note(took time.Duration) (changed bool) {
	if t.mean == 0 {
		t.mean = took
	}
	t.mean += (took - t.mean) / 8
	if (t.mean - t.saved).Abs() <= t.saved/4 {
		return false
	}
	before := t.saved
	t.saved = max(t.mean, time.Second/3) // shorter calls all come to the same usualEnd
	return t.saved != before
}

// usualEnd is how long after its start a call has nearly always ended.
func (t *callTime) usualEnd() time.Duration { return max(3*t.mean, time.Second) }
