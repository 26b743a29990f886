package report

import "crawld/store/internal/tables"

// No counter tells due jobs from those that wait for a date or a hold, so
// whichever kind is few enough is counted.
const (
	overviewMaxParked = 2000  // rows of jobs read, of each kind
	overviewMaxDue    = 50000 // entries of jobs_due read for each pool
	overviewMaxLanes  = 2000
)

// QueueReading describes the jobs that have not ended.
type QueueReading struct {
	// Pools has an entry with an empty endpoint for the jobs that have none yet.
	Pools       []QueuedJobs
	OpenBatches int
}

// QueuedJobs counts an endpoint's jobs that have not ended.
type QueuedJobs struct {
	Endpoint string
	Queued   int
	// Backlog leaves out the jobs that are held or dated later. It keeps those
	// in flight or waiting to be retried.
	Backlog int
	// AtMost means that there were too many to count, and Backlog may be too high.
	AtMost bool
}

const overviewParked = `
	SELECT ifnull(pool, '') AS endpoint, ifnull(batch, '') AS batch, count(*) AS seen, sum(parked) AS parked,
		EXISTS (SELECT 1 FROM holds WHERE key = 'batch:' || ifnull(batch, '')) AS paused, held
	FROM (
		SELECT * FROM (SELECT pool, batch, hold IS NULL AND wake_at IS run_at AS parked, 0 AS held
			FROM jobs WHERE wake_at IS NOT NULL ORDER BY wake_at DESC LIMIT ?1)
		UNION ALL
		SELECT * FROM (SELECT pool, batch, 1, 1 FROM jobs WHERE hold < 'batch:' OR hold >= 'batch;' LIMIT ?1)
	) GROUP BY 1, 2, held`

const overviewPaused = `
	SELECT endpoint, sum(jobs) AS queued FROM holds CROSS JOIN job_counts ON batch = substr(key, 7)
	WHERE key GLOB 'batch:*' AND state = 'queued' GROUP BY endpoint`

const overviewDue = busyLanes + `
	SELECT (SELECT count(*) FROM busy) AS lanes,
		(SELECT count(*) FROM jobs WHERE state = 'leased' AND pool = ?1) AS leased,
		(SELECT count(*) FROM (SELECT 1 FROM busy CROSS JOIN jobs ON lane = busy.id
			WHERE state = 'queued' AND lane IS NOT NULL AND wake_at IS NULL AND hold IS NULL LIMIT ?3)) AS due`

// read also fills in each batch's Pools.
func (q *QueueReading) read(r *readBatch, batches []BatchReading) {
	r.all(&q.Pools, `SELECT endpoint, sum(jobs) AS queued FROM job_counts
		WHERE state = 'queued' AND jobs > 0 AND batch <> '`+tables.MessageBatch+`' GROUP BY endpoint`)
	r.one(&q.OpenBatches, `SELECT count(DISTINCT batch) FROM job_counts WHERE state = 'queued' AND jobs > 0`)
	parked := readParkedJobs(r)
	whole := map[string]QueuedJobs{}
	for i := range q.Pools {
		pool := &q.Pools[i]
		pool.Backlog = max(0, pool.Queued-parked.byPool[pool.Endpoint])
		if parked.cutShort && pool.Backlog > 0 {
			pool.countDue(r)
		}
		whole[pool.Endpoint] = *pool
	}
	for i := range batches {
		batch := &batches[i]
		if batch.Paused || batch.Queued == 0 {
			continue
		}
		r.all(&batch.Pools, `SELECT endpoint, jobs AS queued FROM job_counts
			WHERE batch = ? AND state = 'queued' AND jobs > 0`, batch.Batch)
		for j := range batch.Pools {
			part := &batch.Pools[j]
			left := part.Queued - parked.byBatch[[2]string{batch.Batch, part.Endpoint}]
			part.Backlog, part.AtMost = max(0, min(left, whole[part.Endpoint].Backlog)), parked.cutShort
		}
	}
}

// parkedJobs counts the jobs that are held or dated later.
type parkedJobs struct {
	byPool   map[string]int
	byBatch  map[[2]string]int // by batch and endpoint, without paused batches
	cutShort bool
}

func readParkedJobs(r *readBatch) parkedJobs {
	var paused []QueuedJobs
	var groups []struct {
		Endpoint, Batch string
		Seen, Parked    int
		Paused, Held    bool
	}
	r.all(&paused, overviewPaused)
	r.all(&groups, overviewParked, overviewMaxParked)
	parked := parkedJobs{byPool: map[string]int{}, byBatch: map[[2]string]int{}}
	for _, pool := range paused {
		parked.byPool[pool.Endpoint] = pool.Queued
	}
	seen := map[bool]int{}
	for _, group := range groups {
		seen[group.Held] += group.Seen
		if !group.Paused {
			parked.byPool[group.Endpoint] += group.Parked
			parked.byBatch[[2]string{group.Batch, group.Endpoint}] += group.Parked
		}
	}
	parked.cutShort = max(seen[false], seen[true]) == overviewMaxParked
	return parked
}

// countDue counts the backlog itself, for when the parked jobs are too many.
func (p *QueuedJobs) countDue(r *readBatch) {
	var found struct{ Lanes, Leased, Due int }
	if p.Endpoint == "" {
		r.one(&found.Due, `SELECT count(*) FROM (SELECT 1 FROM jobs
			WHERE lane IS NULL AND hold IS NULL AND state = 'queued' LIMIT ?)`, overviewMaxDue)
	} else {
		r.one(&found, overviewDue, p.Endpoint, overviewMaxLanes, overviewMaxDue)
	}
	if p.AtMost = found.Lanes == overviewMaxLanes || found.Due == overviewMaxDue; !p.AtMost {
		p.Backlog = min(p.Backlog, found.Due+found.Leased)
	}
}
