package queue

import (
	"sync/atomic"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Lease is the right to run a job once. It ends with a Report.
type Lease struct {
	*Job
	// Since is when the lease was marked as "may have been sent". It is zero for
	// one that was taken without the mark, which Start must then set.
	Since time.Time
	// Previous is the last successful answer to the same request, or nil.
	Previous *Version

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

// Demand says which jobs a pool can use now.
type Demand interface {
	// Want is how many more jobs of this priority or higher the pool takes, and
	// Room how many more it takes for one host.
	Want(priority int64) int
	Room(host string, priority int64) int
	// Hold returns the key of a hold that job must wait for, or "".
	Hold(job *Job) string
	// Cautious is whether job must not be marked until its call is about to start,
	// because being taken for interrupted would harm it.
	Cautious(job *Job) bool
}

// Lease takes due jobs of an endpoint by priority, then age. They may be used
// once the transaction has committed.
func (tx *Tx) Lease(endpoint string, demand Demand) (leases []*Lease) {
	tx.saveHeads()
	p := &picker{tx: tx, endpoint: endpoint, demand: demand, pickedAt: map[string]int{}}
	for rounds, setAside := 0, 0; ; rounds++ {
		ids, corrected := p.pick()
		taken := tx.leaseJobs(ids, p)
		leases = append(leases, taken...)
		setAside += len(ids) - len(taken)
		if len(taken) == len(ids) && !corrected || tx.conn.Err() != nil {
			break
		}
		if setAside >= chunkJobs || rounds >= 256 {
			tx.More = true
			break
		}
	}
	tx.findPrevious(leases)
	tx.intake.leased += len(leases)
	return leases
}

// leaseJobs leases those of the picked jobs that are neither held nor expired.
func (tx *Tx) leaseJobs(ids []int64, p *picker) (leases []*Lease) {
	if len(ids) == 0 {
		return nil
	}
	tx.mark()
	var (
		row              Job
		marked, unmarked []*Lease
		shown            []int64
		held             = map[string][]int64{}
		expired          []ended
	)
	tx.conn.Each(`SELECT `+selectJob+` FROM (SELECT value FROM json_each(?)) CROSS JOIN jobs ON id = value`,
		[]any{sqlconn.IDList(ids)}, row.targets(), func() bool {
			job := new(row)
			if job.Expired(tx.now.Time) {
				expired = append(expired, job.ends(job.expiry()))
			} else if key := p.demand.Hold(job); key != "" {
				held[key] = append(held[key], job.ID)
			} else {
				lease := &Lease{Job: job, batch: job.Batch}
				if p.demand.Cautious(job) {
					unmarked = append(unmarked, lease)
				} else {
					lease.Since, marked = tx.now.Time, append(marked, lease)
				}
				if job.showsLeaseAtOnce() {
					shown = append(shown, job.ID)
				}
				leases = append(leases, lease)
				return true
			}
			p.count(job.Host, -1)
			return true
		})
	tx.listLeases(marked, tx.now)
	tx.listLeases(unmarked, store.Time{})
	tx.setState(shown, store.Leased)
	for key, ids := range held {
		tx.conn.Exec(`UPDATE jobs SET hold = ? WHERE id IN (SELECT value FROM json_each(?))`, key, sqlconn.IDList(ids))
		tx.suspectHold(key)
	}
	tx.endJobs(expired)
	return leases
}

// showsLeaseAtOnce is whether the job must not look queued once its call has started:
// an edit of queued jobs would waste a paid call, and expiry would cancel it.
func (j *Job) showsLeaseAtOnce() bool { return j.Pool != "direct" || !j.ExpiresAt.IsZero() }

func (tx *Tx) setState(ids []int64, state store.State) {
	if len(ids) > 0 {
		tx.mark()
		tx.conn.Exec(`UPDATE jobs SET state = ? WHERE id IN (SELECT value FROM json_each(?))`, string(state), sqlconn.IDList(ids))
	}
}

// Start shows jobs as leased whose calls have started and are not reported yet. It
// marks cautious ones as "may have been sent": their calls must wait for the commit.
func (tx *Tx) Start(leases []*Lease) {
	var (
		ids      []int64
		cautious []*Lease
	)
	for _, lease := range leases {
		if lease.group == nil || lease.Void() {
			continue
		}
		if !lease.showsLeaseAtOnce() {
			ids = append(ids, lease.ID)
		}
		if lease.group.since.IsZero() {
			cautious = append(cautious, lease)
		}
	}
	tx.listLeases(cautious, tx.now)
	tx.setState(ids, store.Leased)
}
