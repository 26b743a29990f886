package simulation

import (
	"testing"
	"time"
	"unsafe"
)

// clock is a daemon's view of time. Like time.Now it gives a wall-clock and a
// monotonic reading, and only the first moves when the clock is stepped.
type clock struct {
	base time.Time
	step time.Duration
}

func newClock(t *testing.T) clock {
	real := time.Now()
	c := clock{base: real.Add(epoch.Sub(real))}
	stepped := clock{c.base, hour}.read(second)
	if stepped.Sub(c.base) != second || !stepped.Round(0).Equal(epoch.Add(hour+second)) {
		t.Fatal("time.Time is no longer laid out as clock.read assumes")
	}
	return c
}

// read sets the monotonic reading by hand, as package time has no way to part the two.
func (c clock) read(elapsed time.Duration) time.Time {
	now := c.base.Add(elapsed + c.step)
	if c.step != 0 {
		(*struct {
			wall      uint64
			monotonic time.Duration
		})(unsafe.Pointer(&now)).monotonic -= c.step
	}
	return now
}
