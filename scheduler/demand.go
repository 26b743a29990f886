package scheduler

import (
	"slices"
	"strings"
	"time"

	"crawld/scheduler/limit"
	"crawld/store/queue"
)

// A pool wants at most maxWanted leases that can start, and holds at most
// maxBuffered in all.
const (
	maxWanted   = 8192
	maxBuffered = 4 * maxWanted
)

// A pool that runs dry after a lease of this many was waiting for the disk, not for work.
const starvedFrom = 64

// lease fills the buffers of the pools that are running.
func (s *Scheduler) lease(tx *queue.Tx) (tickets []*ticket) {
	for _, p := range s.pools {
		now := time.Now()
		d := s.demandOf(p, now)
		if d == nil {
			continue
		}
		leases := tx.Lease(string(p.endpoint), d)
		for _, lease := range leases {
			tickets = append(tickets, s.newTicket(tx, lease, p.endpoint, now))
		}
		s.mu.Lock()
		p.starved = len(leases) >= starvedFrom
		s.mu.Unlock()
	}
	return tickets
}

// mayLease is whether the pool can use leases: it runs, or its pause is over.
func (s *Scheduler) mayLease(p *pool, status limit.Status, now time.Time) bool {
	over := !status.ResumesAt.IsZero() && !status.ResumesAt.After(now)
	return (status.State == limit.Running || over) && !p.pausedByUser && !s.lowDisk && !s.stopping
}

// waitsForTime is whether a ceiling, not its slots, sets the pool's pace.
func (p *pool) waitsForTime() bool {
	return p.load.bound == limit.BoundMinute || p.load.bound == limit.BoundDay
}

// trim gives back what a pool leased for a pace that it no longer keeps: after a
// crash each lease counts as a call that may have been billed.
func (s *Scheduler) trim(p *pool, now time.Time) {
	if !p.waitsForTime() || len(p.ready) == 0 || p.buffered <= 4+2*p.taken.ahead(now, false) {
		return
	}
	next := p.ready[0].tickets[0]
	for _, l := range slices.Clone(p.ready) {
		s.withdraw(l, func(t *ticket) bool { return t != next })
	}
}

// demand is what one pool can use at one moment. Tickets of a lower priority do
// not count against a job, so urgent work never waits behind a full buffer. Nor do
// those of the same priority whose host has a call running, since the job's host
// may have none.
type demand struct {
	s      *Scheduler
	pool   *pool
	now    time.Time
	target int
	spare  int
	// startable counts the tickets whose hosts are not holding them back.
	startable map[standing]int
	rooms     map[roomKey]int
	anyHolds  bool
}

type standing struct {
	priority int64
	hostBusy bool
}

type roomKey struct {
	host     string
	priority int64
}

func (s *Scheduler) demandOf(p *pool, now time.Time) *demand {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.governor.Status(p.endpoint, now)
	if !s.mayLease(p, status, now) {
		return nil
	}
	slots := max(status.Concurrency, status.InFlight, 2)
	if p.waitsForTime() {
		slots = 2
	}
	d := &demand{
		s: s, pool: p, now: now,
		target:    min(max(slots, p.taken.ahead(now, len(p.ready) == 0 && status.InFlight < slots)), maxWanted),
		spare:     maxBuffered - p.buffered,
		startable: map[standing]int{},
		rooms:     map[roomKey]int{},
		anyHolds:  len(s.holds.reasons) > 0,
	}
	for _, lanes := range [][]*lane{p.ready, p.features.stalled} {
		for _, l := range lanes {
			for _, t := range l.tickets {
				d.startable[standing{t.priority, l.running > 0}]++
			}
		}
	}
	return d
}

func (d *demand) Want(priority int64) int {
	want := d.target
	for others, tickets := range d.startable {
		if others.priority > priority || others.priority == priority && !others.hostBusy {
			want -= tickets
		}
	}
	return min(want, d.spare)
}

func (d *demand) Room(host string, priority int64) int {
	key := roomKey{host, priority}
	room, known := d.rooms[key]
	if known {
		return room
	}
	d.s.mu.Lock()
	room = d.s.findLane(d.pool, host).room(priority, d.now)
	d.s.mu.Unlock()
	d.rooms[key] = room
	return room
}

// room is how many more tickets of a priority the lane takes: enough to replace
// its running calls, and to keep its pace for leadTime. A host that has no lane yet
// gets a first few, which show how fast it goes.
func (l *lane) room(priority int64, now time.Time) int {
	const firstFew = 2
	if l == nil {
		return firstFew
	}
	room := max(firstFew, l.running)
	if delay := l.delay(); delay > 0 {
		room = min(room, 1+int(leadTime/delay))
	}
	if l.gate.failures > 0 {
		room = 1
	}
	room = max(room, l.taken.ahead(now, len(l.tickets) == 0 && l.delay() == 0))
	for _, t := range l.tickets {
		if t.priority >= priority {
			room--
		}
	}
	return room
}

func (d *demand) Hold(job *queue.Job) string {
	if !d.anyHolds {
		return ""
	}
	var asks string
	if form, err := d.s.forms.read(job); err == nil {
		request := form.requestOn(d.pool.endpoint)
		asks = strings.Join(request.Asks(), ",")
	}
	d.s.mu.Lock()
	defer d.s.mu.Unlock()
	return d.s.holds.on(job, d.pool.endpoint, asks)
}

func (d *demand) Cautious(job *queue.Job) bool {
	return job.Progress.Interruptions >= cautiousAfter || job.Method != "" && !repeatable(job)
}
