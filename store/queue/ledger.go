package queue

import (
	"slices"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// The table leases lists every open lease, many to a row. Unlike a job's state, it
// outlasts the job's deletion and says whether a call may have been sent.

// maxGroup bounds the rewriting that the end of one lease causes.
const maxGroup = 512

// leaseGroup is a row of leases.
type leaseGroup struct {
	id              int64
	endpoint, batch string
	since           store.Time
	// leases also holds those that have left the group in this transaction.
	leases []*Lease
}

// ledger is the Writer's account of its leases. It outlasts a failed transaction.
type ledger struct {
	conn *sqlconn.Conn
	// current holds the open leases that are not void, by job.
	current map[int64]*Lease
	// unsaved holds the groups whose rows are out of date.
	unsaved map[*leaseGroup]bool
	// moves and newGroups are what the failure of this transaction must undo.
	moves     []leaseMove
	newGroups []*leaseGroup
}

func newLedger(conn *sqlconn.Conn) *ledger {
	return &ledger{conn: conn, current: map[int64]*Lease{}, unsaved: map[*leaseGroup]bool{}}
}

func (l *ledger) setGroup(lease *Lease, to *leaseGroup) {
	lease.group = to
	if lease.Void() {
		return // its job may have a newer lease
	}
	if to == nil {
		delete(l.current, lease.ID)
	} else {
		l.current[lease.ID] = lease
	}
}

// leaseMove is what undoes a move.
type leaseMove struct {
	lease *Lease
	from  *leaseGroup
}

// move puts a lease into a group, or ends it if that is nil.
func (l *ledger) move(lease *Lease, to *leaseGroup) {
	if lease.group != nil {
		l.unsaved[lease.group] = true
	}
	l.moves = append(l.moves, leaseMove{lease, lease.group})
	l.setGroup(lease, to)
}

// enter lists leases, as "may have been sent" unless since is zero.
func (l *ledger) enter(leases []*Lease, since store.Time, ids *rowIDs) {
	filling := map[[2]string]*leaseGroup{}
	for _, lease := range leases {
		key := [2]string{lease.Pool, lease.batch}
		group := filling[key]
		if group == nil || len(group.leases) == maxGroup {
			group = &leaseGroup{id: ids.next("leases"), endpoint: lease.Pool, batch: lease.batch, since: since}
			filling[key], l.unsaved[group] = group, true
			l.newGroups = append(l.newGroups, group)
		}
		group.leases = append(group.leases, lease)
		l.move(lease, group)
	}
}

func (l *ledger) save() {
	for group := range l.unsaved {
		var jobs, void []int64
		for _, lease := range group.leases {
			switch {
			case lease.group != group:
			case lease.Void():
				void = append(void, lease.ID)
			default:
				jobs = append(jobs, lease.ID)
			}
		}
		if len(jobs)+len(void) == 0 {
			l.conn.Exec(`DELETE FROM leases WHERE id = ?`, group.id)
			continue
		}
		l.conn.Exec(`INSERT OR REPLACE INTO leases (id, endpoint, batch, since, jobs, void_jobs) VALUES (?, ?, ?, ?, ?, ?)`,
			group.id, group.endpoint, group.batch, group.since, sqlconn.IDList(jobs), sqlconn.IDList(void))
	}
}

func (l *ledger) commit() {
	for group := range l.unsaved {
		group.leases = slices.DeleteFunc(group.leases, func(lease *Lease) bool { return lease.group != group })
	}
	clear(l.unsaved)
	l.moves, l.newGroups = nil, nil
}

func (l *ledger) rollBack() {
	for _, undo := range slices.Backward(l.moves) {
		l.setGroup(undo.lease, undo.from)
	}
	for _, group := range l.newGroups {
		delete(l.unsaved, group)
	}
	l.moves, l.newGroups = nil, nil
}

// check applies what someone has done to leased jobs. Any edit clears a job's lane.
func (l *ledger) check() {
	var (
		id    int64
		holds bool
		batch sqlconn.Text
	)
	l.conn.Each(`SELECT k.value, `+tables.LeaseHolds+`, j.batch FROM leases l, json_each(l.jobs) k LEFT JOIN jobs j ON j.id = k.value
		WHERE lane IS NULL OR NOT `+tables.LeaseHolds, nil, []any{&id, &holds, &batch}, func() bool {
		switch lease := l.current[id]; {
		case lease == nil:
		case holds:
			lease.edited.Store(true)
			lease.batch = string(batch)
		default:
			lease.void.Store(true)
			delete(l.current, id)
			l.unsaved[lease.group] = true
		}
		return true
	})
}

// Abandoned returns the leases that an earlier run left open. Call it before any
// Take, and report each of them in this transaction.
func (l *Leases) Abandoned() (leases []*Lease) {
	var (
		row    leaseGroup
		groups []*leaseGroup
	)
	l.conn.Each(`SELECT id, endpoint, batch, since FROM leases`, nil,
		[]any{&row.id, &row.endpoint, &row.batch, (*sqlconn.LooseTime)(&row.since)}, func() bool {
			groups = append(groups, new(row))
			return true
		})
	for _, group := range groups {
		var (
			job   Job
			id    int64
			holds bool
		)
		l.conn.Each(`SELECT job, listed AND `+tables.LeaseHolds+`, `+selectJob+` FROM (
				SELECT value AS job, 1 AS listed FROM json_each((SELECT jobs FROM leases WHERE id = ?1))
				UNION ALL SELECT value, 0 FROM json_each((SELECT void_jobs FROM leases WHERE id = ?1))
			) LEFT JOIN jobs ON id = job`, []any{group.id}, append([]any{&id, &holds}, job.targets()...), func() bool {
			if job.ID == 0 { // deleted
				job.ID, job.Batch = id, group.batch
			}
			job.Pool = group.endpoint
			lease := &Lease{Job: new(job), Since: group.since.Time, batch: job.Batch}
			lease.void.Store(!holds)
			group.leases = append(group.leases, lease)
			l.ledger.move(lease, group)
			return true
		})
		l.ledger.newGroups = append(l.ledger.newGroups, group)
		leases = append(leases, group.leases...)
	}
	return leases
}
