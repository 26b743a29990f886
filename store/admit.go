package store

// AdmitFunc settles a new or edited job's URL, Endpoint, Pool and Host. It
// returns a Hold if the job cannot have a pool yet, and an error if the job can
// never run. It may be called more than once for a job.
type AdmitFunc func(*Job) (*Hold, error)

// problemOutcome is the outcome of a job that admission fails.
const problemOutcome = "client_error"

var insertJobs = &bulkStatement{len(InputColumns) + 10, `INSERT INTO jobs (` + inputColumns + `,
	id, created_at, pool, host, lane, wake_at, hold, parent_id, crawl_id, schedule_id) VALUES ... ON CONFLICT DO NOTHING`}

// Insert admits and queues new jobs, and gives each an ID if it has none. One whose dedupe key
// is taken, or that a user's own unique index refuses, is skipped and counted.
// One that admission refuses is stored as it came, and fails at the next Advance.
func (tx *Tx) Insert(jobs []*Job) {
	if len(jobs) == 0 {
		return
	}
	tx.mark()
	var (
		created any = tx.now.String()
		keys        = map[string]bool{}
		values      = make([]any, 0, 128*insertJobs.width)
		all         = true
	)
	for _, job := range jobs {
		if key := job.DedupeKey; key != "" {
			if keys[key] || tx.exists(`SELECT 1 FROM jobs WHERE dedupe_key = ? AND dedupe_key <> ''`, key) {
				tx.count(job.Batch, "", skipped, 1)
				continue
			}
			keys[key] = true
		}
		if job.ID == 0 {
			job.ID = tx.nextID("jobs")
		}
		if tx.settle(job) != nil {
			tx.unadmitted, tx.More = true, true
		}
		tx.count(job.Batch, job.Pool, Queued, 1)
		values = append(job.appendValues(values),
			job.ID, created, orNull(job.Pool), orNull(job.Host), orNull(job.lane), orNull(job.wakeAt.String()),
			orNull(job.hold), orNull(job.ParentID), orNull(job.CrawlID), orNull(job.ScheduleID))
		if len(values) == cap(values) {
			all = tx.bulk(insertJobs, values) && all
			values = values[:0]
		}
	}
	if tx.bulk(insertJobs, values) && all {
		return
	}
	for _, job := range jobs {
		if job.ID != 0 && !tx.exists(`SELECT 1 FROM jobs WHERE id = ?`, job.ID) {
			tx.count(job.Batch, job.Pool, Queued, -1)
			tx.count(job.Batch, "", skipped, 1)
		}
	}
}

// settle passes job through admission and finds its place in the queue. If that
// fails, job is left as it was.
func (tx *Tx) settle(job *Job) error {
	before := *job
	hold, err := tx.admit(job)
	switch {
	case err != nil:
		*job = before
		return err
	case hold != nil:
		tx.PlaceHold(*hold)
		job.hold = hold.Key
		return nil
	}
	job.lane = tx.laneID(job.Pool, job.Host)
	if job.RunAt.After(tx.now.Time) && job.RunAt.After(job.wakeAt.Time) {
		job.wakeAt = job.RunAt
	}
	if job.wakeAt.IsZero() {
		tx.noteDue(job.lane, position{job.Priority, job.ID})
	}
	return nil
}

var settleJobs = &bulkStatement{11, `UPDATE OR IGNORE jobs SET url = v.column2, endpoint = v.column3, priority = v.column4,
	run_at = v.column5, expires_at = v.column6, pool = v.column7, host = v.column8, lane = v.column9,
	wake_at = v.column10, hold = v.column11, batch = nullif(CAST(batch AS TEXT), '')
	FROM (VALUES ...) v WHERE id = v.column1`}

// admitWaiting admits the next jobs that someone inserted, edited or let go.
func (tx *Tx) admitWaiting() {
	if !tx.unadmitted {
		return
	}
	jobs, more := tx.readChunk(`SELECT ` + selectJob + ` FROM jobs INDEXED BY jobs_new
		WHERE lane IS NULL AND hold IS NULL AND state = 'queued' ORDER BY id`)
	tx.unadmitted, tx.More = more, tx.More || more
	var (
		values  []any
		settled []*Job
		refused []ended
		pools   = map[int64]string{}
	)
	refuse := func(job *Job, why string) {
		job.Pool = pools[job.ID]
		refused = append(refused, job.ends(&Ending{State: Failed, Outcome: problemOutcome, Error: why}))
	}
	for _, job := range jobs {
		tx.mark()
		pools[job.ID] = job.Pool
		if err := tx.settle(job); err != nil {
			refuse(job, err.Error())
			continue
		}
		settled = append(settled, job)
		values = append(values, job.ID, job.URL, orNull(job.Endpoint), job.Priority, orNull(job.RunAt.String()),
			orNull(job.ExpiresAt.String()), orNull(job.Pool), job.Host, orNull(job.lane), orNull(job.wakeAt.String()), orNull(job.hold))
	}
	all := tx.bulk(settleJobs, values)
	for _, job := range settled {
		if !all && tx.exists(`SELECT 1 FROM jobs WHERE id = ? AND lane IS NULL AND hold IS NULL`, job.ID) {
			refuse(job, "a unique index on jobs refuses it, once its url and endpoint are settled")
			continue
		}
		tx.count(job.Batch, pools[job.ID], Queued, -1)
		tx.count(job.Batch, job.Pool, Queued, 1)
	}
	tx.endJobs(refused)
}

// readChunk returns the first jobs of a query on selectJob, and whether it
// stopped short of the end.
func (tx *Tx) readChunk(query string, args ...any) (jobs []*Job, more bool) {
	var (
		job   Job
		bytes int
	)
	tx.each(query, args, job.targets(), func() bool {
		jobs, bytes = append(jobs, new(job)), bytes+job.size()
		more = len(jobs) >= chunkJobs || bytes >= chunkBytes
		return !more
	})
	return jobs, more
}
