// Package dispatch decides what may start now. Events and the time go in, and
// decisions come out: it has no lock, clock, channel, log or transaction.
//
// After any event the caller asks Ready which calls to make. For each call it later
// reports Redirected or RobotsRead, or else Answered and then Concluded. It stores
// what TakeChangeset gives and says so with Stored, and leases what Demand asks for.
package dispatch

import (
	"math/rand/v2"
	"time"

	"crawld/scheduler/limit"
	"crawld/scheduler/rules"
	"crawld/store/poolstate"
	"crawld/store/queue"
)

// Dispatcher is a deterministic state machine. It is not safe for concurrent use.
type Dispatcher struct {
	governor *limit.Governor
	random   *rand.Rand
	pools    pools
	buffers  buffers
	holds    holds
	sessions sessions
	robots   robotsFiles
	timers   timers
	outbox   outbox
	underWay underWay
	storage  Storage
}

// Storage says what is wrong with the disk. No job starts while anything is.
type Storage struct{ Failing, NearlyFull bool }

// New returns a Dispatcher for a valid Config.
func New(cfg Config, seed uint64) *Dispatcher {
	d := &Dispatcher{
		governor: limit.New(cfg.Limits, seed), random: rand.New(rand.NewPCG(seed, 1)), pools: newPools(), robots: newRobotsFiles(),
	}
	d.holds = newHolds(&d.outbox)
	d.sessions = sessions{first: map[string]*firstJob{}, holds: &d.holds, out: &d.outbox}
	d.buffers = buffers{pools: d.pools, hosts: newHosts(cfg), robots: &d.robots, sessions: &d.sessions, out: &d.outbox}
	return d
}

// Restore takes in what an earlier run had used of the plan.
func (d *Dispatcher) Restore(past limit.Past, now time.Time) { d.governor.Restore(past, now) }

// Configure applies settings, at the start and at each reload. Calls in flight,
// counts and pauses carry over.
func (d *Dispatcher) Configure(cfg Config, now time.Time) {
	d.governor.Configure(cfg.Limits, now)
	d.governor.SetKey(cfg.HasKey, now)
	d.holds.edit(queue.HoldEdit{Hold: rules.NoEndpoint, Lift: true}) // admission places it
	d.outbox.write().SpendingCap = &cfg.Limits.CreditsPerDay
	d.outbox.write().HostLimits = cfg.hostLimitsJSON()
	d.robots.forget()
	for p, l := range d.pools.lanes() {
		d.buffers.shortenDelay(p, l, cfg.HostLimit(p.endpoint, l.name).Delay, now)
	}
	d.buffers.hosts.configure(cfg, d.pools.lanes())
	for p, l := range d.pools.lanes() {
		d.buffers.giveBack(p, l, now, (*Call).beginsJob)
	}
}

// Orders is what the operator has written to the database.
type Orders struct {
	Holds []queue.Hold
	Pools map[string]poolstate.Order
}

// Obey applies the operator's orders, and returns the pools' states after them.
func (d *Dispatcher) Obey(orders Orders, now time.Time) (states []poolstate.State) {
	d.holds.replace(orders.Holds)
	for _, p := range d.pools {
		order := orders.Pools[string(p.endpoint)]
		if order.TryNow {
			d.governor.Resume(p.endpoint, now)
			p.route.resume(now)
		}
		if order.WakeHosts {
			p.wakeHosts(now, &d.outbox)
		}
		d.governor.SetPaused(p.endpoint, order.Paused, now)
		p.setPaused(order.Paused, now, &d.outbox)
	}
	d.review(now)
	for _, p := range d.pools {
		states = append(states, p.saved)
	}
	return states
}

// SetStorage says whether results can be stored.
func (d *Dispatcher) SetStorage(storage Storage) { d.storage = storage }

// Log adds an event to the next changeset.
func (d *Dispatcher) Log(event queue.Event) { d.outbox.log(event) }

// Stop gives back every unused lease and starts no more jobs. It returns how many
// calls are under way.
func (d *Dispatcher) Stop(now time.Time) int {
	d.buffers.stopping = true
	d.sessions.giveUp(now.Add(forever))
	for p, l := range d.pools.lanes() {
		d.buffers.giveBack(p, l, now, (*Call).beginsJob)
		d.buffers.deferHops(p, l, now)
	}
	for _, p := range d.pools {
		p.load.changed = true // its last minute is written
	}
	return d.underWay.calls
}

// Busy reports whether a call is under way or waiting.
func (d *Dispatcher) Busy() bool { return d.underWay.calls+d.outbox.claims+d.pools.buffered() > 0 }

// Sweep gives back the leases that may no longer be used, and forgets the hosts
// that hold nothing back. Call it about once a second.
func (d *Dispatcher) Sweep(now time.Time) {
	d.sessions.giveUp(now)
	for p, l := range d.pools.lanes() {
		surplus := p.hasSurplus(now)
		d.buffers.giveBack(p, l, now, func(c *Call) bool {
			return c.outlived(now) || c.midway() && d.holds.keepBack(p, c) || surplus && c != p.next()
		})
		if l.idle(now) {
			delete(p.lanes, l.name)
			d.buffers.hosts.release(l.host)
		}
	}
}

// forever is longer than any wait.
const forever = 100 * 365 * 24 * time.Hour
