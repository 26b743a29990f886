package store

import (
	"sync/atomic"
	"time"
)

// Lease is the right to run a job once. It ends with a Report.
type Lease struct {
	*Job
	// Since is when the lease was marked as "may have been sent". It is zero for
	// one that was taken without the mark, which Arm must then set.
	Since time.Time
	// Previous is the last successful answer to the same request, or nil.
	Previous *Version

	request requestHash
	// batch is the job's batch in the file, which may change while it runs.
	batch string
	void  atomic.Bool
}

// Void reports whether someone has cancelled, requeued, changed or deleted the
// job. Its call is then only logged. Any goroutine may ask.
func (l *Lease) Void() bool { return l.void.Load() }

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
		if len(taken) == len(ids) && !corrected || tx.err != nil {
			break
		}
		if setAside >= chunkJobs || rounds >= 256 {
			tx.More = true
			break
		}
	}
	tx.findPrevious(leases)
	tx.OnCommit(func() {
		for _, lease := range leases {
			tx.w.leases[lease.ID] = lease
		}
	})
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
		marked, unmarked []int64
		held             = map[string][]int64{}
		expired          []ended
	)
	tx.each(`SELECT `+selectJob+` FROM (SELECT value FROM json_each(?)) CROSS JOIN jobs ON id = value`,
		[]any{idList(ids)}, row.targets(), func() bool {
			job := new(row)
			if job.Expired(tx.now.Time) {
				expired = append(expired, job.ends(job.expiry()))
			} else if key := p.demand.Hold(job); key != "" {
				held[key] = append(held[key], job.ID)
			} else {
				lease := &Lease{Job: job, batch: job.Batch}
				if p.demand.Cautious(job) {
					unmarked = append(unmarked, job.ID)
				} else {
					lease.Since, marked = tx.now.Time, append(marked, job.ID)
				}
				leases = append(leases, lease)
				return true
			}
			p.count(job.Host, -1)
			return true
		})
	tx.markLeased(marked, tx.now)
	tx.markLeased(unmarked, Time{})
	for key, ids := range held {
		tx.exec(`UPDATE jobs SET hold = ? WHERE id IN (SELECT value FROM json_each(?))`, key, idList(ids))
		tx.suspectHold(key)
	}
	tx.endJobs(expired)
	return leases
}

func (tx *Tx) markLeased(ids []int64, since Time) {
	if len(ids) > 0 {
		tx.mark()
		tx.exec(`UPDATE jobs SET state = 'leased', leased_at = ? WHERE id IN (SELECT value FROM json_each(?))`,
			since, idList(ids))
	}
}

// Arm marks cautious leases as "may have been sent". Their calls may start once
// the transaction has committed.
func (tx *Tx) Arm(leases []*Lease) {
	var ids []int64
	for _, lease := range leases {
		if !lease.Void() {
			ids = append(ids, lease.ID)
		}
	}
	tx.markLeased(ids, tx.now)
}

// checkLeases voids the leases whose jobs someone has taken out of that state.
// Only this Writer puts jobs into it, so the state alone tells.
func (tx *Tx) checkLeases() {
	batches := make(map[int64]string, len(tx.w.leases))
	var (
		id    int64
		batch text
	)
	tx.each(`SELECT id, batch FROM jobs INDEXED BY jobs_leased WHERE state = 'leased'`, nil, []any{&id, &batch}, func() bool {
		batches[id] = string(batch)
		return true
	})
	if tx.err != nil {
		return
	}
	for id, lease := range tx.w.leases {
		if batch, leased := batches[id]; leased {
			lease.batch = batch
		} else {
			lease.void.Store(true)
			delete(tx.w.leases, id)
		}
	}
}

// Abandoned returns the leases that an earlier run left open.
// Report each of them in this transaction.
func (tx *Tx) Abandoned() (leases []*Lease) {
	var (
		row   Job
		since looseTime
	)
	tx.each(`SELECT `+selectJob+`, leased_at FROM jobs INDEXED BY jobs_leased WHERE state = 'leased'`,
		nil, append(row.targets(), &since), func() bool {
			if tx.w.leases[row.ID] == nil {
				leases = append(leases, &Lease{Job: new(row), Since: since.Time, batch: row.Batch})
			}
			return true
		})
	return leases
}
