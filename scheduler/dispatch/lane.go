package dispatch

import (
	"slices"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/internal/times"
	"crawld/scheduler/limit"
	"crawld/store/queue"
)

// lane holds one pool's waiting calls for one host, in the order in which they start.
type lane struct {
	endpoint fetcher.Endpoint
	name     string
	host     *host
	limit    HostLimit
	// route is how calls get to the host: FourA's exits, or what all direct calls share.
	route *health

	calls    []*Call
	inFlight int
	// first is that of its first call, while the lane is ready.
	first precedence
	taken pace
	// index is the lane's place among its pool's ready lanes, or -1. A lane that has
	// calls and is not ready waits for the trial awaited, or for the time timedAt.
	index   int
	awaited *trial
	timedAt time.Time
}

func (l *lane) healths() [3]*health { return [3]*health{&l.host.answers, &l.host.blocks, l.route} }

// trouble returns the record whose pause ends last, or nil if none is in trouble.
func (l *lane) trouble() (worst *health) {
	for _, h := range l.healths() {
		if h.troubled() && (worst == nil || h.pausedUntil.After(worst.pausedUntil)) {
			worst = h
		}
	}
	return worst
}

// boundOf names the wait for a trial.
func (l *lane) boundOf(t *trial) limit.Bound {
	if t == &l.host.slots || t == &l.host.answers.probe || t == &l.host.blocks.probe || t == &l.route.probe {
		return BoundHosts
	}
	return BoundTrial
}

// resume ends the pauses of the lane's host and route, so that a probe goes now.
func (l *lane) resume(now time.Time) {
	for _, h := range l.healths() {
		if h.troubled() {
			h.resume(now)
		}
	}
}

func (l *lane) pausedUntil() (until time.Time) {
	for _, h := range l.healths() {
		until = times.Latest(until, h.pausedUntil)
	}
	return until
}

func (l *lane) delay() time.Duration { return max(l.limit.Delay, l.host.crawlDelay, l.host.slowdown) }

// readyAt is the earliest time for the lane's next start.
func (l *lane) readyAt() time.Time {
	return times.Latest(l.pausedUntil(), l.host.lastStart.Add(l.delay()))
}

// turnAt is when a call can start that has so many before it.
func (l *lane) turnAt(ahead int, now time.Time) time.Time {
	return times.Latest(l.readyAt(), now).Add(time.Duration(ahead) * l.delay())
}

func (l *lane) insert(c *Call) {
	at := len(l.calls)
	if at > 0 && c.before(l.calls[at-1]) {
		at = slices.IndexFunc(l.calls, c.before)
	}
	l.calls = slices.Insert(l.calls, at, c)
}

// idle is whether the lane can be forgotten: nothing uses it, and it holds nothing back.
func (l *lane) idle(now time.Time) bool {
	if len(l.calls)+l.inFlight > 0 || now.Before(l.host.keptUntil) {
		return false
	}
	memory := leadTime
	for _, h := range l.healths() {
		memory = max(memory, h.memory())
	}
	if l.host.slowdown > 0 {
		memory = longestPause
	}
	return now.Sub(times.Latest(l.readyAt(), l.host.promised)) > memory
}

// firstFew is how many jobs a host gets that has no lane yet. They show how fast it goes.
const firstFew = 2

// room is how many jobs the lane takes: enough to replace its calls in flight, and to
// keep its pace until the next commits.
func (l *lane) room(now time.Time) queue.Room {
	room := queue.Room{Jobs: max(firstFew, l.inFlight), Waiting: len(l.calls)}
	delay := l.delay()
	if delay > 0 {
		room.Jobs = min(room.Jobs, 1+int(leadTime/delay))
	}
	room.Jobs = max(room.Jobs, l.taken.ahead(now, len(l.calls) == 0 && delay == 0))
	if l.trouble() != nil && !l.host.givenUpUntil.After(now) {
		room.Jobs, room.Probe = 1, true
	}
	if len(l.calls) > 0 {
		room.Lowest = l.calls[len(l.calls)-1].Lease.Priority
	}
	return room
}

// rest describes the lane's wait for the database, where it outlasts a restart and
// costs no memory.
func (l *lane) rest(until, now time.Time) queue.Rest {
	rest := queue.Rest{Endpoint: string(l.endpoint), Host: l.name, Until: until, Reason: "the host's delay"}
	if h := l.trouble(); h != nil && (h.pausedUntil.After(now) || !until.Equal(l.readyAt())) {
		rest.Reason, rest.Pauses = h.reason, h.pauses
	}
	return rest
}

// readyLanes is a heap of lanes, the one with the best call first.
type readyLanes []*lane

func (h readyLanes) Len() int { return len(h) }

// Less goes by rank, priority and age, but where only age differs the host with fewer
// calls in flight comes first: a slow host cannot keep a pool to itself.
func (h readyLanes) Less(i, j int) bool {
	a, b := h[i].first, h[j].first
	if h[i].inFlight != h[j].inFlight && a.rank == b.rank && a.priority == b.priority {
		return h[i].inFlight < h[j].inFlight
	}
	return a.before(b)
}

func (h readyLanes) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *readyLanes) Push(item any) {
	l := item.(*lane)
	l.index, l.first = len(*h), l.calls[0].precedence()
	*h = append(*h, l)
}

func (h *readyLanes) Pop() any {
	l := (*h)[len(*h)-1]
	l.index = -1
	*h = (*h)[:len(*h)-1]
	return l
}
