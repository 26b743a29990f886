package snapshot

import (
	"slices"

	"crawld/scheduler/dispatch"
	"crawld/scheduler/limit"
	"crawld/store/report"
)

// Activity says in a word what a pool, a batch or the daemon is doing.
type Activity string

// The activities. Only a batch ends or is cancelled, and only the daemon is partly stopped or not running.
const (
	Running       Activity = "running"
	Idle          Activity = "idle"
	Waiting       Activity = "waiting" // it has jobs, but none can go now
	Paused        Activity = "paused"
	Stopped       Activity = "stopped"
	PartlyStopped Activity = "partly stopped"
	NotRunning    Activity = "not running"
	Ended         Activity = "ended"
	Cancelled     Activity = "cancelled" // it has ended, and most of its jobs were cancelled
)

func (p *Pool) activity(daemonRunning bool) Activity {
	waits := []limit.Bound{limit.BoundLostCalls, limit.BoundDay, limit.BoundCredits, limit.BoundPaused, limit.BoundStopped, dispatch.BoundRetry}
	switch {
	case p.Reason == limit.ReasonNoKey && p.Queued == 0: // direct needs no key
		return Idle
	case p.State != limit.Running:
		return Activity(p.State)
	case p.Backlog == 0 || !daemonRunning:
		return Idle
	case p.InFlight == 0 && (slices.Contains(waits, p.BoundBy) || p.BoundBy == dispatch.BoundHosts && p.onlyTroubledHosts()):
		return Waiting
	}
	return Running
}

func (p *Pool) onlyTroubledHosts() bool {
	hosts := p.pace.Hosts
	return len(hosts) > 0 && !slices.ContainsFunc(hosts, func(host report.HostBacklog) bool { return !host.Trouble })
}

// sumUp sets the daemon's activity, and the alerts that say why work stands still.
func (s *Snapshot) sumUp() {
	pools := map[Activity]int{}
	var standing []Pool
	for _, p := range s.Pools {
		if p.Backlog == 0 && !s.allPaused() {
			continue
		}
		pools[p.Activity]++
		if p.Activity != Running && p.Activity != Idle && (p.Activity != Waiting || p.BoundBy != dispatch.BoundRetry) {
			standing = append(standing, p)
		}
	}
	s.Alerts = Whys(standing)
	switch {
	case !s.DaemonRunning:
		s.Activity = NotRunning
	case pools[Running] > 0 && pools[Stopped]+pools[Paused] > 0:
		s.Activity = PartlyStopped
	case pools[Running] > 0 || len(pools) == 0 && (s.Jobs.Backlog > 0 || s.Inbox > 0):
		s.Activity = Running
	case pools[Stopped] > 0:
		s.Activity = Stopped
	case pools[Paused] > 0:
		s.Activity = Paused
	case s.Jobs.Queued > 0:
		s.Activity = Waiting
	default:
		s.Activity = Idle
	}
}

// Why is one reason, and the endpoints that it holds for.
type Why struct {
	Endpoints string `json:"endpoints"`
	Text      string `json:"text"`
}

// Whys gives each of the pools' reasons once.
func Whys(pools []Pool) []Why {
	whys := []Why{}
	for _, p := range pools {
		if i := slices.IndexFunc(whys, func(why Why) bool { return why.Text == p.Why }); i >= 0 {
			whys[i].Endpoints += ", " + string(p.Endpoint)
		} else {
			whys = append(whys, Why{string(p.Endpoint), p.Why})
		}
	}
	return whys
}

// Describe gives a batch its state. Only one that the snapshot lists has its work.
func (s *Snapshot) Describe(reading report.BatchReading) Batch {
	if i := slices.IndexFunc(s.Batches, func(b Batch) bool { return b.Batch == reading.Batch }); i >= 0 {
		return s.Batches[i]
	}
	b := Batch{BatchReading: reading, State: Waiting}
	switch {
	case reading.Paused:
		b.State = Paused
	case reading.Queued == 0 && reading.Cancelled > reading.Done+reading.Failed:
		b.State = Cancelled
	case reading.Queued == 0:
		b.State = Ended
	case s.DaemonRunning && slices.ContainsFunc(s.Pools, func(p Pool) bool {
		return p.Activity == Running && (backlogOn(p.Endpoint, reading.Pools) > 0 || len(p.calls.byBatch()[reading.Batch]) > 0 && reading.Pools == nil)
	}):
		b.State = Running
	}
	return b
}
