package scheduler

import (
	"cmp"
	"time"

	"github.com/google/uuid"

	"crawld/scheduler/compare"
	"crawld/scheduler/notify"
	"crawld/store"
	"crawld/store/queue"
)

// mostMessages is how many messages may be under way, each to a different hook.
const mostMessages = 8

// messenger queues messages as jobs, and leases them. They go to the workers past the
// dispatcher, so no pause, hold or host limit keeps them back. The committer owns it.
type messenger struct {
	send func(message)
	// answers comes from the workers. unsaved holds those that the commit under way stores.
	answers chan answer
	unsaved []answer
	// underWay holds the lanes whose message is not yet stored as tried.
	underWay map[string]queue.Room
	// lowDisk is what the last commit knew of the disk; nil before the first.
	lowDisk *bool
}

// message is a leased message with the URL that it goes to.
type message struct {
	lease *queue.Lease
	hook  string
}

// answer is how a try went.
type answer struct {
	lease *queue.Lease
	fault error
}

func newMessenger(send func(message, chan<- answer)) *messenger {
	m := &messenger{answers: make(chan answer, mostMessages), underWay: map[string]queue.Room{}}
	m.send = func(msg message) { send(msg, m.answers) }
	return m
}

func (m *messenger) busy() bool { return len(m.underWay) > 0 }

// tellRun queues the message about a run, if it needs one. usual is the config's hook.
func tellRun(tx *queue.Tx, run compare.Ended, usual string) {
	if notify.Worth(run) && (run.HasHook || usual != "") {
		tx.QueueMessage(run.ScheduleID, notify.ForRun(uuid.NewString(), run, run.FirstChanges(notify.MostChanges)))
	}
}

// tellStops queues a message for each stop that this transaction has logged, and for the disk.
func (m *messenger) tellStops(tx *queue.Tx, disk error, usual string) {
	var alerts []notify.Alert
	if m.lowDisk == nil || *m.lowDisk != (disk != nil) {
		alerts = append(alerts, notify.ForDisk(disk))
	}
	for _, event := range tx.Events {
		if alert, isAlert := notify.AlertFor(event); isAlert {
			alerts = append(alerts, alert)
		}
	}
	for _, alert := range alerts {
		if alert.Over {
			tx.Runs().EndAlert(alert.Reason)
			continue
		}
		isNews := usual != "" && (!alert.Repeats || tx.Runs().NoteAlert(alert.Reason, store.At(alert.Until)))
		if isNews {
			tx.QueueMessage(0, alert.Message(uuid.NewString()))
		}
	}
}

// save stores how the tries that have ended went.
func (m *messenger) save(tx *queue.Tx, now time.Time) {
	for len(m.answers) > 0 {
		m.unsaved = append(m.unsaved, <-m.answers)
	}
	if len(m.unsaved) == 0 {
		return
	}
	var changes queue.Changeset
	for _, a := range m.unsaved {
		report, note := notify.Conclude(a.lease, a.fault, now)
		changes.Reports = append(changes.Reports, report)
		if note != "" {
			changes.Events = append(changes.Events, queue.Event{At: now, Kind: queue.EventNotify, Reason: note})
		}
	}
	tx.Apply(&changes)
	tx.ClearMessages()
	tx.More = true // their hooks may have others waiting
}

// lease takes the next message of each hook that has none under way.
func (m *messenger) lease(tx *queue.Tx, usual string) (messages []message) {
	room := mostMessages - len(m.underWay)
	demand := &queue.Demand{Jobs: room, Most: room, Marked: room, Rooms: m.underWay, NewHost: queue.Room{Jobs: 1}}
	unscreened := func(*queue.Job) (queue.HoldKey, bool) { return queue.HoldKey{}, false }
	for _, lease := range tx.Leases.Take(queue.MessagePool, demand, unscreened) {
		schedule, _ := lease.MessageFor()
		messages = append(messages, message{lease, cmp.Or(tx.Runs().Hook(schedule), usual)})
	}
	return messages
}

// committed sends the messages that a commit has leased.
func (m *messenger) committed(messages []message, disk error) {
	for _, a := range m.unsaved {
		delete(m.underWay, a.lease.Host)
	}
	m.unsaved, m.lowDisk = nil, new(disk != nil)
	for _, msg := range messages {
		m.underWay[msg.lease.Host] = queue.Room{}
		m.send(msg)
	}
}
