package dispatch

import (
	"container/heap"
	"iter"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"crawld/fetcher"
	"crawld/scheduler/limit"
	"crawld/store/queue"
)

// pool is one endpoint's buffer of calls, lane by lane.
type pool struct {
	endpoint fetcher.Endpoint
	lanes    map[string]*lane
	// ready holds the lanes that may be able to start a call. One that cannot is parked
	// until a timer or the end of a trial offers it again.
	ready    readyLanes
	buffered int
	// taken is the pace of the calls that leave the buffer, and started of those that are made.
	taken, started pace

	// wanted is how many jobs it last asked for, and mayHaveMore whether it got them all.
	wanted      int
	mayHaveMore bool

	witness
	features features
	// tracks is by host.
	tracks *simplelru.LRU[string, *track]
	standing
}

type pools []*pool

func newPools() (all pools) {
	for _, endpoint := range fetcher.Endpoints {
		all = append(all, &pool{
			endpoint: endpoint, lanes: map[string]*lane{}, witness: newWitness(),
			features: features{}, tracks: newCache[string, *track](1 << 16), standing: newStanding(endpoint),
		})
	}
	return all
}

func (all pools) of(endpoint fetcher.Endpoint) *pool {
	return all[slices.Index(fetcher.Endpoints, endpoint)]
}

func (all pools) lanes() iter.Seq2[*pool, *lane] {
	return func(yield func(*pool, *lane) bool) {
		for _, p := range all {
			for _, l := range p.lanes {
				if !yield(p, l) {
					return
				}
			}
		}
	}
}

func (all pools) buffered() (calls int) {
	for _, p := range all {
		calls += p.buffered
	}
	return calls
}

func (all pools) offer(lanes []*lane) {
	for _, l := range lanes {
		all.of(l.endpoint).offer(l)
	}
}

func (p *pool) newLane(name string) *lane {
	l := &lane{endpoint: p.endpoint, name: name, route: &p.route, index: -1}
	if p.endpoint != fetcher.Direct {
		l.route = &health{}
	}
	p.lanes[name] = l
	return l
}

// offer puts the lane among the ready ones, if it has a call.
func (p *pool) offer(l *lane) {
	if l.index < 0 && len(l.calls) > 0 {
		heap.Push(&p.ready, l)
	}
}

// park takes the lane out of the ready ones.
func (p *pool) park(l *lane) {
	if l.index >= 0 {
		heap.Remove(&p.ready, l.index)
	}
}

// next returns the best call of the ready lanes, or nil.
func (p *pool) next() *Call {
	if len(p.ready) == 0 {
		return nil
	}
	return p.ready[0].calls[0]
}

func (p *pool) add(l *lane, c *Call) {
	p.park(l)
	l.insert(c)
	p.buffered++
	p.offer(l)
}

// takeNext removes the pool's best call, and asks for the leases that are to replace it.
func (p *pool) takeNext(now time.Time, out *outbox) *Call {
	l := p.ready[0]
	p.park(l)
	c := l.calls[0]
	l.calls[0], l.calls = nil, l.calls[1:]
	p.buffered--
	l.taken.tick(now)
	p.taken.tick(now)
	p.offer(l)
	out.ask(p.refill(l, c))
	return c
}

// remove takes out the lane's calls that which accepts.
func (p *pool) remove(l *lane, which func(*Call) bool) (removed []*Call) {
	if !slices.ContainsFunc(l.calls, which) {
		return nil
	}
	var kept []*Call
	for _, c := range l.calls {
		if which(c) {
			removed = append(removed, c)
		} else {
			kept = append(kept, c)
		}
	}
	p.park(l)
	l.calls = kept
	p.buffered -= len(removed)
	p.offer(l)
	return removed
}

// count notes the start (+1) or the end (-1) of a lane's call.
func (p *pool) count(l *lane, change int) {
	p.park(l)
	l.inFlight += change
	p.offer(l)
}

// refill is for when c has left lane l. It says how soon the pool needs leases: now if its
// next slot would stay empty or go to a less urgent job, and soon if to a busier host.
func (p *pool) refill(l *lane, c *Call) Urgency {
	switch next := p.next(); {
	case len(l.calls) > 0:
		return NoCommit
	case next == nil || next.Lease.Priority < c.Lease.Priority:
		return CommitNow
	case p.ready[0].inFlight > l.inFlight:
		return CommitSoon
	}
	return NoCommit
}

// wakeHosts ends the pauses of the pool's hosts, and takes back those not yet stored.
func (p *pool) wakeHosts(now time.Time, out *outbox) {
	for _, l := range p.lanes {
		l.resume(now)
		p.offer(l)
	}
	out.changes.Rests = slices.DeleteFunc(out.changes.Rests, func(rest queue.Rest) bool {
		return rest.Pauses > 0 && rest.Endpoint == string(p.endpoint)
	})
}

// waitsForTime is whether a ceiling, not its slots, sets the pool's pace.
func (p *pool) waitsForTime() bool {
	return p.load.bound == limit.BoundMinute || p.load.bound == limit.BoundDay
}

// hasSurplus is whether the pool holds leases for a pace that it no longer keeps.
func (p *pool) hasSurplus(now time.Time) bool {
	return p.waitsForTime() && len(p.ready) > 0 && p.buffered > 4+2*p.taken.ahead(now, false)
}

// A pool wants at most maxWanted leases that can start, and holds at most
// maxBuffered in all.
const (
	maxWanted   = 8192
	maxBuffered = 4 * maxWanted
)

// demand says which jobs the pool can use, given its slots and the calls in them.
func (p *pool) demand(slots, inFlight int, now time.Time) *queue.Demand {
	slots = max(slots, inFlight, 2)
	if p.waitsForTime() {
		slots = 2
	}
	ranDry := len(p.ready) == 0 && inFlight < slots
	demand := &queue.Demand{
		Jobs: min(max(slots, p.taken.ahead(now, ranDry)), maxWanted), Most: maxBuffered - p.buffered,
		Marked: maxBuffered, Waiting: map[queue.Precedence]int{}, Rooms: map[string]queue.Room{}, NewHost: queue.Room{Jobs: firstFew},
	}
	if p.endpoint != fetcher.Direct {
		// After a crash each marked lease is booked as a call that may have been billed, so
		// those are only as many as can start before the next commit.
		demand.Marked = max(slots, p.started.ahead(now, false)) - min(inFlight, 1)*firstFew
	}
	p.wanted = demand.Jobs
	for name, l := range p.lanes {
		if room := l.room(now); room != demand.NewHost {
			demand.Rooms[name] = room
		}
		if l.inFlight > 0 {
			demand.Marked += firstFew // each further busy host keeps its own next jobs
		}
		counts := l.index >= 0 || l.awaited != nil && l.awaited.poolWide
		for _, c := range l.calls {
			if counts {
				demand.Waiting[queue.Precedence{Priority: c.Lease.Priority, HostBusy: l.inFlight > 0}]++
				p.wanted--
			}
			if !c.Lease.Since.IsZero() {
				demand.Marked--
			}
		}
	}
	return demand
}
