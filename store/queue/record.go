package queue

import (
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Report says what became of a lease: the call that was made, if any, and then
// either the job's Ending or how it goes back into the queue.
type Report struct {
	// Lease is nil for a call that belongs to no job.
	Lease    *Lease
	Attempt  *Attempt
	Progress Progress
	Ending   *Ending

	// Without an Ending, the job waits for WakeAt and for the hold with the key
	// Hold, and moves to the pool MoveTo, where those are set.
	WakeAt time.Time
	Hold   HoldKey
	MoveTo string
}

var requeueJobs = sqlconn.NewBulkStatement("id, progress, wake_at, hold, pool, lane",
	`UPDATE jobs SET state = 'queued', progress = v.progress, wake_at = v.wake_at, hold = v.hold,
		pool = v.pool, lane = iif(jobs.lane IS NULL, NULL, v.lane)
	FROM ($rows) v WHERE jobs.id = v.id`)

// recorder stores what became of leases.
type recorder struct {
	*base
	ledger   *ledger
	lookups  *lookups
	counts   *counts
	lanes    *lanes
	holds    *Holds
	crawls   *crawls
	endings  *endings
	follower *follower
}

// record stores reports and ends their leases. A void lease's call is logged
// and charged to its job, and nothing else of its report is kept.
func (rec *recorder) record(reports []*Report) {
	if len(reports) == 0 {
		return
	}
	rec.muteTriggers()
	rec.saveAttempts(reports)
	rec.chargeVoided(reports)
	rec.crawls.recallURLs(reports)
	var (
		ends     = make([]ended, 0, len(reports))
		requeued = rec.conn.Bulk(requeueJobs)
		versions = rec.currentVersions(reports)
	)
	for _, report := range reports {
		lease := report.Lease
		if lease == nil {
			continue
		}
		rec.ledger.move(lease, nil)
		if lease.Void() {
			continue
		}
		var ending *Ending
		if report.Ending != nil && versions.canStore(report) {
			ending = rec.crawls.arrive(lease.Job, report.Ending)
		}
		if ending == nil {
			rec.requeue(requeued, report)
			continue
		}
		ends = append(ends, ended{
			Ending: ending, job: lease.Job, batch: lease.batch, progress: rec.progressAfter(report),
			body: versions.store(report, ending), lease: lease,
		})
	}
	versions.rows.Flush()
	requeued.Flush()
	rec.endings.save(ends)
	rec.follower.followLinks(ends)
}

func (rec *recorder) requeue(rows *sqlconn.Bulk, report *Report) {
	lease := report.Lease
	pool, lane := lease.Pool, lease.lane
	if report.MoveTo != "" {
		pool, lane = report.MoveTo, rec.lanes.id(report.MoveTo, lease.Host)
		rec.counts.add(lease.batch, lease.Pool, store.Queued, -1)
		rec.counts.add(lease.batch, pool, store.Queued, 1)
	}
	wakeAt := atOrAfter(report.WakeAt)
	if !report.WakeAt.After(rec.now.Time) {
		wakeAt = store.Time{}
	}
	hold := report.Hold.String()
	if hold != "" {
		rec.holds.suspect(hold)
	} else if wakeAt.IsZero() {
		rec.lanes.noteDue(lane, position{lease.Priority, lease.ID})
	}
	rec.unadmitted = true // if it was edited while it ran
	rows.Integer(lease.ID).Text(rec.progressAfter(report).stored()).Time(wakeAt).Text(hold).Text(pool).Integer(lane)
}
