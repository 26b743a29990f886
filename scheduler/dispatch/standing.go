package dispatch

import (
	"strings"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
	"crawld/store/poolstate"
	"crawld/store/queue"
)

// What holds a pool back, beside the governor's bounds.
const (
	BoundHosts   limit.Bound = "hosts"
	BoundStorage limit.Bound = "storage"
	BoundTrial   limit.Bound = "trial" // a few calls go first, and the rest wait to see how they fare
	BoundRetry   limit.Bound = "retry"
	BoundHolds   limit.Bound = "holds"
	BoundRunAt   limit.Bound = "run_at"
)

// Why a pool stops, beside the governor's reasons.
const (
	ReasonLowDisk   = "low_disk"
	ReasonProxyDown = "proxy_down"
)

// A pause that has more than stopFrom to go counts as a stop, which is not waited for.
const stopFrom = 2 * time.Minute

// standing is a pool's account of itself, as the database shows it.
type standing struct {
	// leasable is whether the pool took leases at the last review, and starved
	// whether it then took all that it asked for.
	leasable, starved bool
	pausedByUser      bool
	// halt is the bound of a pause or stop, and detained is why the last lane was parked.
	halt, detained limit.Bound
	// idle is the bound while the buffer is empty: the last one since the pool got leases.
	idle limit.Bound
	load load
	// saved is the state that was last sent to the store.
	saved poolstate.State
}

func newStanding(endpoint fetcher.Endpoint) standing {
	return standing{load: newLoad(endpoint), saved: poolstate.State{Endpoint: string(endpoint)}}
}

func (s *standing) setPaused(paused bool, now time.Time, out *outbox) {
	if paused == s.pausedByUser {
		return
	}
	s.pausedByUser = paused
	kind := limit.EventResume
	if paused {
		kind = limit.EventPause
	}
	out.log(queue.Event{At: now, Endpoint: s.saved.Endpoint, Kind: kind, Reason: "by you"})
}

// save writes the pool's state and load, where they have changed.
func (s *standing) save(status limit.Status, now time.Time, out *outbox) {
	var learned []string
	if status.ConcurrencyLearned {
		learned = append(learned, "concurrency")
	}
	if status.PerMinuteLearned {
		learned = append(learned, "per_minute")
	}
	state := poolstate.State{
		Endpoint: s.saved.Endpoint, State: string(status.State), Reason: status.Reason,
		ResumesAt: status.ResumesAt.Round(0).Truncate(time.Millisecond), InFlight: s.load.inFlight,
		Concurrency: status.Concurrency, PerMinute: status.PerMinute, PerDay: status.PerDay,
		Learned: strings.Join(learned, ","), BoundBy: string(s.load.bound),
	}
	if state != s.saved {
		s.saved = state
		changes := out.write()
		changes.Pools = append(changes.Pools, state)
	}
	s.load.save(now, out)
}

func (s *standing) noteBound(bound limit.Bound, now time.Time, out *outbox) {
	s.idle = bound
	s.load.setBound(bound, now, out)
}

// idleBound names what keeps back a pool with an empty buffer, given what its jobs wait for.
func (s *standing) idleBound(wait queue.Wait) limit.Bound {
	switch {
	case wait == queue.NoWait, wait >= queue.WaitsForHold && s.load.inFlight > 0:
		return limit.BoundNone
	case wait == queue.WaitsForHold:
		return BoundHolds
	case wait == queue.WaitsForDate:
		return BoundRunAt
	case s.halt != limit.BoundNone:
		return s.halt
	case wait == queue.WaitsForHost:
		return BoundHosts
	case wait == queue.WaitsForRetry:
		return BoundRetry
	}
	return limit.BoundNone
}

// NoLeases says that the store has no job for a pool, and what those that it holds wait for. It
// returns what now holds the pool back, for the same commit to store.
func (d *Dispatcher) NoLeases(endpoint fetcher.Endpoint, wait queue.Wait, now time.Time) limit.Bound {
	p := d.pools.of(endpoint)
	if p.buffered+d.robots.askers[endpoint] == 0 {
		p.starved = false
		p.noteBound(p.idleBound(wait), now, &d.outbox)
	}
	return p.load.bound
}

// haltBound is the bound of a pool that takes no leases.
func (d *Dispatcher) haltBound(p *pool, status limit.Status) limit.Bound {
	switch {
	case p.leasable:
		return limit.BoundNone
	case p.pausedByUser:
		return limit.BoundPaused
	case status.Reason == ReasonLowDisk:
		return BoundStorage
	case status.Reason == ReasonProxyDown:
		return limit.Bound(status.State)
	case status.State == limit.Running: // the daemon is stopping
		return limit.BoundNone
	}
	return status.Bound
}

// status is the governor's word on a pool, unless the disk or its route stops it first.
func (d *Dispatcher) status(p *pool, now time.Time) limit.Status {
	status := d.governor.Status(p.endpoint, now)
	switch until := p.route.pausedUntil; {
	case d.storage.NearlyFull:
		status.State, status.Reason, status.ResumesAt = limit.Stopped, ReasonLowDisk, time.Time{}
	case until.Sub(p.route.pausedAt) > stopFrom && until.After(now):
		status.State, status.Reason, status.ResumesAt = limit.Stopped, ReasonProxyDown, until
	case until.After(now):
		status.State, status.Reason, status.ResumesAt = limit.Paused, ReasonProxyDown, until
	}
	return status
}

// mayLease is whether a pool can use leases: it runs, or its pause is over.
func (d *Dispatcher) mayLease(p *pool, status limit.Status, now time.Time) bool {
	over := !status.ResumesAt.IsZero() && !status.ResumesAt.After(now)
	return (status.State == limit.Running || over) && !p.pausedByUser && !d.buffers.stopping
}

// review puts what has changed about the pools into the next changeset, and gives back
// the leases of those that have paused.
func (d *Dispatcher) review(now time.Time) {
	for _, p := range d.pools {
		status := d.status(p, now)
		p.leasable = d.mayLease(p, status, now)
		p.halt = d.haltBound(p, status)
		if p.leasable {
			d.holds.lift(robotsHoldKey(p.endpoint))
		} else {
			p.starved = false
			for _, l := range p.lanes {
				d.buffers.giveBack(p, l, now, func(c *Call) bool { return c.beginsJob() || d.holds.keepBack(p, c) })
			}
		}
		p.save(status, now, &d.outbox)
	}
	for _, e := range d.governor.TakeEvents() {
		d.outbox.log(queue.Event{At: e.At, Endpoint: string(e.Endpoint), Kind: e.Kind, Reason: e.Reason, Until: e.Until})
	}
	if state, changed := d.governor.Memory(); changed {
		d.outbox.write().Limits = state
	}
}

// ReviewAt returns when a pool that took no leases at the last commit will take them
// again, which may be now; zero if no time brings that.
func (d *Dispatcher) ReviewAt(now time.Time) (at time.Time) {
	for _, p := range d.pools {
		if p.leasable {
			continue
		}
		status := d.status(p, now)
		if d.mayLease(p, status, now) {
			return now
		}
		if status.ResumesAt.After(now) && (at.IsZero() || status.ResumesAt.Before(at)) {
			at = status.ResumesAt
		}
	}
	return at
}
