package dispatch

import (
	"time"

	"crawld/fetcher"
	"crawld/store/queue"
	"crawld/store/sitestate"
)

// Urgency says how soon a commit is wanted.
type Urgency int

// The urgencies.
const (
	NoCommit    Urgency = iota
	CommitLater         // there is something to store, but no work waits for it
	CommitSoon          // it will bring more work
	CommitNow           // a call is waiting for it
)

// manyResults are worth a commit of their own.
const manyResults = 256

// Changeset is what one commit must store. It is not changed once it has been taken.
type Changeset struct {
	queue.Changeset
	// Sessions holds the sessions to save.
	Sessions map[*Session]sitestate.SessionState
	// Large holds the results whose memory is to be released once they are stored.
	Large []*fetcher.Result

	// marked holds the calls that go out once their leases are marked.
	marked []*Call
	// claiming holds the hop that waits for each of Claims.
	claiming []*Call
	frees    backlog
}

// backlog measures answers that are not stored yet.
type backlog struct{ calls, bytes int }

// full is whether new jobs must wait for the disk.
func (b backlog) full() bool { return b.calls >= 8192 || b.bytes >= 32<<20 }

// outbox gathers the dispatcher's decisions until they are taken.
type outbox struct {
	calls   []*Call
	changes Changeset
	written bool
	urgency Urgency
	backlog backlog
	// claims counts the hops that wait for a commit.
	claims int
}

func (o *outbox) ask(urgency Urgency) { o.urgency = max(o.urgency, urgency) }

// write returns the next changeset, to add to.
func (o *outbox) write() *Changeset {
	o.written = true
	o.ask(CommitLater)
	return &o.changes
}

func (o *outbox) send(c *Call, now time.Time) {
	c.host.lastStart, c.host.lastSent = now, now
	o.calls = append(o.calls, c)
}

func (o *outbox) report(report *queue.Report) {
	changes := o.write()
	changes.Reports = append(changes.Reports, report)
	if len(changes.Reports) >= manyResults {
		o.ask(CommitSoon)
	}
}

func (o *outbox) saveSession(s *Session) {
	changes := o.write()
	if changes.Sessions == nil {
		changes.Sessions = map[*Session]sitestate.SessionState{}
	}
	changes.Sessions[s] = s.SessionState
}

func (o *outbox) log(event queue.Event) {
	changes := o.write()
	changes.Events = append(changes.Events, event)
}

// TakeChangeset returns what there is to store, or nil.
func (d *Dispatcher) TakeChangeset(now time.Time) *Changeset {
	d.review(now)
	o := &d.outbox
	o.urgency = NoCommit
	if !o.written {
		return nil
	}
	changes := o.changes
	o.changes, o.written = Changeset{}, false
	return &changes
}

// Stored says that a changeset has been committed.
func (d *Dispatcher) Stored(changes *Changeset, now time.Time) {
	d.outbox.backlog.calls -= changes.frees.calls
	d.outbox.backlog.bytes -= changes.frees.bytes
	for _, c := range changes.marked {
		d.sendMarked(c, now)
	}
	for i, c := range changes.claiming {
		d.claimAnswered(c, changes.Claims[i], now)
	}
}

// Unsaved reports whether there is anything that TakeChangeset has yet to give, and
// whether that includes a report.
func (d *Dispatcher) Unsaved() (anything, reports bool) {
	return d.outbox.written, len(d.outbox.changes.Reports) > 0
}
