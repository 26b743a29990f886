package queue

import (
	"slices"
	"sync/atomic"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/watch"
)

// Lease is the right to run a job once. It ends with a Report.
type Lease struct {
	*Job
	// Since is when the lease was marked as "may have been sent". It is zero for
	// one that was taken without the mark, which a Changeset must then set.
	Since time.Time
	// Previous is the last successful answer to the same request, or nil.
	Previous *Version
	// Start is the first job of the crawl that found the job, or else the job itself. Leases share it.
	Start *store.Input
	// Last is what the job's schedule last saw of its page. It is set before the lease is used.
	Last watch.Last

	request requestHash
	// batch is the job's batch in the file, which may change while it runs.
	batch        string
	void, edited atomic.Bool
	// recharged is whether the job's totals in the file may have grown since it was leased.
	recharged bool
	// group is nil once the lease has ended.
	group *leaseGroup
}

// Void reports whether someone has cancelled, requeued, changed or deleted the
// job. Its call is then only logged. Any goroutine may ask.
func (l *Lease) Void() bool { return l.void.Load() }

// Edited reports whether someone has changed the job in a way that leaves its
// request as it was. A call under way still counts, but none should start.
func (l *Lease) Edited() bool { return l.edited.Load() }

// ScreenFunc says of a due job which hold it must wait for, if any, and whether its lease
// must stay unmarked until its call is about to start. It depends on nothing that changes.
type ScreenFunc func(*Job) (hold HoldKey, cautious bool)

// Leases hands out due jobs.
type Leases struct {
	*base
	ledger  *ledger
	lookups *lookups
	intake  *intake
	lanes   *lanes
	holds   *Holds
	starts  *crawlStarts
	endings *endings
}

// Take takes due jobs of an endpoint by priority, then age. They may be used
// once the transaction has committed.
func (l *Leases) Take(endpoint string, demand *Demand, screen ScreenFunc) (leases []*Lease) {
	l.lanes.saveHeads()
	p := &picker{conn: l.conn, endpoint: endpoint, demand: demand, screen: screen, marks: demand.Marked, pickedAt: map[string]int{}}
	for rounds, setAside := 0, 0; ; rounds++ {
		ids, corrected := p.pick()
		taken := l.leaseJobs(ids, p)
		leases = append(leases, taken...)
		setAside += len(ids) - len(taken)
		if len(taken) == len(ids) && !corrected || l.conn.Err() != nil {
			break
		}
		if setAside >= chunkJobs || rounds >= 256 {
			l.More = true
			break
		}
	}
	l.findPrevious(leases)
	for _, lease := range leases {
		lease.Start = l.starts.of(lease.Job)
	}
	l.intake.leased += len(leases)
	return leases
}

// leaseJobs leases those of the picked jobs that are neither held nor expired.
func (l *Leases) leaseJobs(ids []int64, p *picker) (leases []*Lease) {
	if len(ids) == 0 {
		return nil
	}
	l.muteTriggers()
	var (
		row              Job
		marked, unmarked []*Lease
		leased           []int64
		held             = map[string][]int64{}
		expired          []ended
	)
	l.conn.Each(`SELECT `+selectJob+` FROM (SELECT value FROM json_each(?)) CROSS JOIN jobs ON id = value`,
		[]any{sqlconn.IDList(ids)}, row.targets(), func() bool {
			job := new(row)
			switch hold, cautious := p.screen(job); {
			case job.Expired(l.now.Time):
				expired = append(expired, job.ends(job.expiry()))
			case hold != HoldKey{}:
				held[hold.String()] = append(held[hold.String()], job.ID)
			default:
				lease := &Lease{Job: job, batch: job.Batch}
				if cautious || len(marked) >= p.marks {
					unmarked = append(unmarked, lease)
				} else {
					lease.Since, marked = l.now.Time, append(marked, lease)
				}
				leases, leased = append(leases, lease), append(leased, job.ID)
				return true
			}
			p.count(job.Host, -1)
			return true
		})
	p.marks -= len(marked)
	l.ledger.enter(marked, l.now, &l.ids)
	l.ledger.enter(unmarked, store.Time{}, &l.ids)
	l.setState(leased, store.Leased)
	for key, ids := range held {
		l.conn.Exec(`UPDATE jobs SET hold = ? WHERE id IN (SELECT value FROM json_each(?))`, key, sqlconn.IDList(ids))
		l.holds.suspect(key)
	}
	l.endings.save(expired)
	return leases
}

// mark marks leases as "may have been sent", unless they are void.
func (l *Leases) mark(leases []*Lease) {
	l.ledger.enter(slices.DeleteFunc(slices.Clone(leases), func(l *Lease) bool { return l.group == nil || l.Void() }), l.now, &l.ids)
}
