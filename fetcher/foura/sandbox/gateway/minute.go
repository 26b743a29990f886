package gateway

import "time"

const minute = int64(time.Minute)

// minuteLog holds the times of the last 60 s of events, oldest first.
type minuteLog struct {
	times []int64
	head  int // times before this index have expired
}

func (l *minuteLog) count(now int64) int {
	for l.head < len(l.times) && l.times[l.head] <= now-minute {
		l.head++
	}
	return len(l.times) - l.head
}

func (l *minuteLog) add(now int64) {
	if live := l.count(now); l.head > live {
		l.times = l.times[:copy(l.times, l.times[l.head:])]
		l.head = 0
	}
	l.times = append(l.times, now)
}

// wait returns the time until one more event fits under limit; 0 if it fits now.
func (l *minuteLog) wait(limit int, now int64) int64 {
	if limit <= 0 || l.count(now) < limit {
		return 0
	}
	return l.times[len(l.times)-limit] + minute - now
}

// buckets counts events in the current fixed minute and the one before.
type buckets struct {
	start             int64
	previous, current int64
}

func (b *buckets) roll(phase time.Duration, now int64) {
	start := now - ((now-int64(phase))%minute+minute)%minute
	switch age := start - b.start; {
	case age >= 2*minute:
		b.previous, b.current = 0, 0
	case age >= minute:
		b.previous, b.current = b.current, 0
	}
	b.start = start
}

// wait is as minuteLog.wait, for buckets already rolled to now.
func (b *buckets) wait(limit int, now int64) int64 {
	if limit <= 0 {
		return 0
	}
	left := b.start + minute - now
	room := int64(limit) - 1 - b.current
	switch {
	case room < 0: // the current bucket must become the previous one, then fade
		return left + minute - (int64(limit)-1)*minute/b.current
	case b.previous <= room:
		return 0
	default:
		return max(0, left-room*minute/b.previous)
	}
}
