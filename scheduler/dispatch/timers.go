package dispatch

import (
	"container/heap"
	"time"
)

// timers is a heap of the lanes that wait for a time, the earliest first.
type timers []timer

type timer struct {
	at   time.Time
	lane *lane
}

func (h timers) Len() int           { return len(h) }
func (h timers) Less(i, j int) bool { return h[i].at.Before(h[j].at) }
func (h timers) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *timers) Push(item any)     { *h = append(*h, item.(timer)) }
func (h *timers) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (h *timers) add(l *lane, at time.Time) {
	if len(l.calls) > 0 && (l.timedAt.IsZero() || at.Before(l.timedAt)) {
		l.timedAt = at
		heap.Push(h, timer{at, l})
	}
}

// due takes out the lanes whose time has come.
func (h *timers) due(now time.Time) (lanes []*lane) {
	for len(*h) > 0 && !(*h)[0].at.After(now) {
		l := heap.Pop(h).(timer).lane
		l.timedAt = time.Time{}
		lanes = append(lanes, l)
	}
	return lanes
}

// next is the earliest time, or zero.
func (h timers) next() time.Time {
	if len(h) == 0 {
		return time.Time{}
	}
	return h[0].at
}
