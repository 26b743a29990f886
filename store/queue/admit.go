package queue

import (
	"slices"
	"strings"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// AdmitFunc settles a new or edited job's URL, Endpoint, Pool and Host. It
// returns a Hold if the job cannot have a pool yet, and an error if the job can
// never run. It may be called more than once for a job.
type AdmitFunc func(*Job) (*Hold, error)

// problemOutcome is the outcome of a job that admission fails.
const problemOutcome = "client_error"

var insertJobs = sqlconn.NewBulkStatement(strings.Join(store.InputColumns, ", ")+", id, created_at, pool, host, lane, wake_at, hold, parent_id, crawl_id, schedule_id, role",
	`INSERT INTO jobs ($columns) $rows ON CONFLICT DO NOTHING`)

// admission gives new and edited jobs their place in the queue.
type admission struct {
	*base
	admit   AdmitFunc
	counts  *counts
	lanes   *lanes
	holds   *Holds
	endings *endings
}

// insert admits and queues new jobs, and gives each an ID if it has none. One whose dedupe key
// is taken, or that a user's own unique index refuses, is skipped and counted.
// One that admission refuses is stored as it came, and fails at the next Advance.
func (a *admission) insert(jobs []*Job) {
	if len(jobs) == 0 {
		return
	}
	a.muteTriggers()
	jobs = a.withoutRepeats(jobs)
	settled := make([]*Job, 0, len(jobs))
	for _, job := range jobs {
		if job.ID == 0 {
			job.ID = a.ids.next("jobs")
		}
		if a.settle(job) != nil {
			a.unadmitted, a.More = true, true
		} else {
			settled = append(settled, job)
		}
	}
	a.place(settled)
	created, rows := a.now.String(), a.conn.Bulk(insertJobs)
	for _, job := range jobs {
		a.counts.add(job.Batch, job.Pool, store.Queued, 1)
		addInput(rows, &job.Input).Integer(job.ID).Text(created).Text(job.Pool).Text(job.Host).Nonzero(job.lane).Time(job.wakeAt).
			Text(job.hold).Nonzero(job.ParentID).Nonzero(job.CrawlID).Nonzero(job.ScheduleID).Text(string(job.Role))
	}
	if rows.Flush() {
		return
	}
	for _, job := range jobs {
		if !a.conn.Exists(`SELECT 1 FROM jobs WHERE id = ?`, job.ID) {
			a.counts.add(job.Batch, job.Pool, store.Queued, -1)
			a.counts.add(job.Batch, "", skipped, 1)
		}
	}
}

// withoutRepeats skips and counts the jobs whose dedupe key is taken.
func (a *admission) withoutRepeats(jobs []*Job) []*Job {
	keys := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(jobs), func(job *Job) bool {
		key := job.DedupeKey
		if key == "" {
			return false
		}
		taken := keys[key] || a.conn.Exists(`SELECT 1 FROM jobs WHERE dedupe_key = ? AND dedupe_key <> ''`, key)
		if keys[key] = true; taken {
			a.counts.add(job.Batch, "", skipped, 1)
		}
		return taken
	})
}

// settle passes job through admission. If that fails, job is left as it was.
func (a *admission) settle(job *Job) error {
	before, admit := *job, a.admit
	if _, isMessage := job.MessageFor(); isMessage {
		admit = admitMessage
	}
	hold, err := admit(job)
	switch {
	case err != nil:
		*job = before
		return err
	case hold != nil:
		a.holds.place(*hold)
		job.hold = hold.String()
	case job.RunAt.After(a.now.Time) && job.RunAt.After(job.wakeAt.Time):
		job.wakeAt = job.RunAt
	}
	return nil
}

// place puts settled jobs into their lanes, unless they are held.
func (a *admission) place(jobs []*Job) {
	a.lanes.enter(slices.DeleteFunc(slices.Clone(jobs), func(job *Job) bool { return job.hold != "" }))
}

var settleJobs = sqlconn.NewBulkStatement("id, url, endpoint, priority, run_at, expires_at, pool, host, lane, wake_at, hold",
	`UPDATE OR IGNORE jobs SET url = v.url, endpoint = v.endpoint, priority = v.priority, run_at = v.run_at,
		expires_at = v.expires_at, pool = v.pool, host = v.host, lane = v.lane, wake_at = v.wake_at, hold = v.hold,
		batch = nullif(CAST(batch AS TEXT), '')
	FROM ($rows) v WHERE jobs.id = v.id`)

// admitWaiting admits the next jobs that someone inserted, edited or let go.
func (a *admission) admitWaiting() {
	if !a.unadmitted {
		return
	}
	jobs, more := readChunk(a.conn, `SELECT `+selectJob+` FROM jobs INDEXED BY jobs_new
		WHERE lane IS NULL AND hold IS NULL AND state = 'queued' ORDER BY id`)
	a.unadmitted, a.More = more, a.More || more
	var (
		rows    = a.conn.Bulk(settleJobs)
		settled []*Job
		refused []ended
		pools   = map[int64]string{}
	)
	refuse := func(job *Job, why string) {
		job.Pool = pools[job.ID]
		refused = append(refused, job.ends(&Ending{State: store.Failed, Outcome: problemOutcome, Error: why}))
	}
	for _, job := range jobs {
		a.muteTriggers()
		pools[job.ID] = job.Pool
		if err := a.settle(job); err != nil {
			refuse(job, err.Error())
			continue
		}
		settled = append(settled, job)
	}
	a.place(settled)
	for _, job := range settled {
		rows.Integer(job.ID).Text(job.URL).Text(job.Endpoint).Integer(job.Priority).Time(job.RunAt).Time(job.ExpiresAt).
			Text(job.Pool).Text(job.Host).Nonzero(job.lane).Time(job.wakeAt).Text(job.hold)
	}
	all := rows.Flush()
	for _, job := range settled {
		if !all && a.conn.Exists(`SELECT 1 FROM jobs WHERE id = ? AND lane IS NULL AND hold IS NULL`, job.ID) {
			refuse(job, "a unique index on jobs refuses it, once its url and endpoint are settled")
			continue
		}
		a.counts.add(job.Batch, pools[job.ID], store.Queued, -1)
		a.counts.add(job.Batch, job.Pool, store.Queued, 1)
	}
	a.endings.save(refused)
}
