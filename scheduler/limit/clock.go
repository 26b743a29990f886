package limit

import "time"

// tick is an instant on the monotonic clock, which steps of the wall clock do
// not move. The zero tick is long past.
type tick = time.Duration

const (
	firstTick     = 24 * time.Hour
	secondsPerDay = 24 * 60 * 60
)

// clock holds the latest time that the caller gave, on both scales.
type clock struct {
	origin time.Time
	wall   time.Time
	now    tick
}

func (c *clock) set(now time.Time) {
	if c.now == 0 {
		c.origin = now
	}
	c.wall = now
	c.now = max(c.now, firstTick+now.Sub(c.origin))
}

// timeOf is the time at which t falls, if the wall clock takes no step before then.
func (c *clock) timeOf(t tick) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return c.wall.Add(t - c.now)
}

// until is the wait for a wall-clock time, held between -longest and longest.
func (c *clock) until(t time.Time, longest time.Duration) time.Duration {
	return min(max(t.Sub(c.wall.Round(0)), -longest), longest)
}

// midnight is the next 00:00 UTC.
func (c *clock) midnight() time.Time {
	return time.Unix((utcDay(c.wall)+1)*secondsPerDay, 0).UTC()
}

// sooner is the earlier of two ticks, where 0 stands for never.
func sooner(a, b tick) tick {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func utcDay(t time.Time) int64 { return t.Unix() / secondsPerDay }

// backoff is first, doubled for each strike after the first, and at most longest.
func backoff(first, longest time.Duration, strikes int) time.Duration {
	return min(first<<min(max(strikes-1, 0), 16), longest)
}
