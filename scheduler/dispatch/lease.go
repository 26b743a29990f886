package dispatch

import (
	"time"

	"crawld/fetcher"
	"crawld/scheduler/internal/times"
	"crawld/scheduler/limit"
	"crawld/scheduler/rules"
	"crawld/store/queue"
)

// A pool that runs dry after a lease of this many was waiting for the disk, not for work.
const starvedFrom = 64

// A lane that must wait longer than restAfter waits in the database, not in memory.
const restAfter = time.Second

// Demand says which jobs an endpoint's pool can use now, or returns nil. The holds are
// those that a job must not be leased against. Neither changes afterwards.
func (d *Dispatcher) Demand(endpoint fetcher.Endpoint, now time.Time) (*queue.Demand, rules.Holds) {
	p := d.pools.of(endpoint)
	status := d.status(p, now)
	if !d.mayLease(p, status, now) {
		return nil, rules.Holds{}
	}
	return p.demand(status.Concurrency, status.InFlight, now), d.holds.snapshot()
}

// Leased puts the first calls of newly leased jobs in line.
func (d *Dispatcher) Leased(calls []*Call, now time.Time) {
	leased := map[fetcher.Endpoint]int{}
	for _, c := range calls {
		leased[c.Request.Endpoint]++
		d.pools.of(c.Request.Endpoint).idle = limit.BoundNone
		c.jitter = d.random.Float64()
		if !d.buffers.stopping {
			d.sessions.offer(c.Job, now)
		}
		d.buffers.enqueue(c, now)
	}
	for _, p := range d.pools {
		p.starved, p.mayHaveMore = leased[p.endpoint] >= starvedFrom, p.leasable && leased[p.endpoint] >= p.wanted
	}
}

// Troubled returns a rest for each lane in trouble. It ends now if the lane is being probed.
func (d *Dispatcher) Troubled(now time.Time) (rests []queue.Rest) {
	for _, l := range d.pools.lanes() {
		if h := l.trouble(); h != nil {
			rests = append(rests, l.rest(times.Latest(h.pausedUntil, now), now))
		}
	}
	return rests
}
