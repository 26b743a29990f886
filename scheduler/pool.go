package scheduler

import (
	"container/heap"
	"math"
	"slices"
	"time"

	"crawld/fetcher"
	"crawld/store/queue"
)

// pool is one endpoint's buffer of leases and its account of itself.
type pool struct {
	endpoint fetcher.Endpoint
	// ready holds the lanes that may be able to start a ticket, best ticket first.
	// A lane that cannot is taken out until a timer or a finished call puts it back.
	ready    laneHeap
	buffered int
	taken    meter
	// leasable is whether the pool took leases at the last review, and starved
	// whether it then took all that it asked for.
	leasable, starved bool
	pausedByUser      bool
	// reviewAt is the stated end of the pause or stop that keeps it from taking leases.
	reviewAt time.Time
	features featureTrials
	// answeredAt is when the last call started that FourA answered in good order.
	answeredAt time.Time

	load load
	// saved is the state that was last sent to the store.
	saved queue.PoolState
}

func newPool(endpoint fetcher.Endpoint) *pool {
	return &pool{endpoint: endpoint, features: featureTrials{state: map[string]trialState{}}, load: newLoad()}
}

// lane holds one pool's tickets for one host, in the order in which they start.
type lane struct {
	pool    *pool
	gate    *gate
	host    string
	limit   HostLimit
	tickets []*ticket
	running int
	taken   meter
	// index is the lane's place in pool.ready, or -1.
	index int
	// timedAt is when a timer will offer the lane again; zero if none will.
	timedAt time.Time
}

type laneHeap []*lane

func (h laneHeap) Len() int { return len(h) }

// Less goes by priority, then age, but among equals in priority the host with
// fewer calls running comes first: a slow host cannot keep a pool to itself.
func (h laneHeap) Less(i, j int) bool {
	a, b := h[i].tickets[0], h[j].tickets[0]
	if a.priority == b.priority && h[i].running != h[j].running {
		return h[i].running < h[j].running
	}
	return a.before(b)
}

func (h laneHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *laneHeap) Push(item any) {
	l := item.(*lane)
	l.index = len(*h)
	*h = append(*h, l)
}

func (h *laneHeap) Pop() any {
	l := (*h)[len(*h)-1]
	l.index = -1
	*h = (*h)[:len(*h)-1]
	return l
}

// offer puts the lane among the ready ones, if it has a ticket.
func (l *lane) offer() {
	if l.index < 0 && len(l.tickets) > 0 {
		heap.Push(&l.pool.ready, l)
	}
}

// park takes the lane out of the ready ones.
func (l *lane) park() {
	if l.index >= 0 {
		heap.Remove(&l.pool.ready, l.index)
	}
}

// count notes a call's start (+1) or end (-1).
func (l *lane) count(calls int) {
	l.park()
	l.running += calls
	l.gate.running += calls
	l.offer()
}

func (l *lane) add(t *ticket) {
	l.park()
	at := len(l.tickets)
	if at > 0 && t.before(l.tickets[at-1]) {
		at = slices.IndexFunc(l.tickets, t.before)
	}
	l.tickets = slices.Insert(l.tickets, at, t)
	l.pool.buffered++
	l.offer()
}

// take removes the first ticket.
func (l *lane) take(now time.Time) *ticket {
	l.park()
	t := l.tickets[0]
	l.tickets[0], l.tickets = nil, l.tickets[1:]
	l.pool.buffered--
	l.taken.tick(now)
	l.pool.taken.tick(now)
	l.offer()
	return t
}

// remove takes out the tickets that drop accepts.
func (l *lane) remove(drop func(*ticket) bool) {
	l.park()
	before := len(l.tickets)
	l.tickets = slices.DeleteFunc(l.tickets, drop)
	l.pool.buffered -= before - len(l.tickets)
	l.offer()
}

// withdraw gives back, without trace, the leases that which accepts.
func (s *Scheduler) withdraw(l *lane, which func(*ticket) bool) {
	l.remove(func(t *ticket) bool {
		if t.hop != nil || !which(t) {
			return false
		}
		s.report(t.unchanged())
		return true
	})
}

func (s *Scheduler) withdrawAll(l *lane) { s.withdraw(l, func(*ticket) bool { return true }) }

func (s *Scheduler) enqueue(t *ticket) {
	if s.stopping && t.hop == nil {
		s.report(t.unchanged())
		return
	}
	s.lane(s.pool(t.endpoint), t.url.Host).add(t)
}

// leadTime is how much work a buffer holds: enough for a few commits.
const leadTime = 400 * time.Millisecond

// meter estimates how many events came in the last leadTime.
type meter struct {
	count float64
	at    time.Time
}

func (m *meter) read(now time.Time) float64 {
	return m.count * math.Exp(-float64(max(now.Sub(m.at), 0))/float64(leadTime))
}

func (m *meter) tick(now time.Time) { m.count, m.at = m.read(now)+1, now }

// ahead is how many events to prepare for. If the buffer ran dry it was the limit,
// and the count understates the pace.
func (m *meter) ahead(now time.Time, ranDry bool) int {
	count := int(m.read(now))
	if ranDry && count > 2 {
		return 6 * count
	}
	return count
}
