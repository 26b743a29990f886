package queue

import (
	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
	"crawld/store/sitestate"
	"crawld/store/watch"
)

// Ending is how a job ended: its row of results.
type Ending struct {
	State     store.State
	Outcome   string
	Status    int
	Error     string
	FetchedAt store.Time
	FinalURL  string
	// Redirects is a JSON array, or empty.
	Redirects string
	// SameAs is the job of the same crawl that has the page at FinalURL, or 0.
	SameAs int64
	// Headers and Extracted are JSON objects. A failed job has Extracted only
	// if it failed for an empty required field.
	Headers     string
	ContentType string
	Extracted   string
	// Body is nil where no body came.
	Body *Body
	// Found is what the page leads to; nil if its links are not followed.
	Found *Found
	// Sight is what a worker saw of a page that a schedule watches.
	Sight watch.Sight
}

// ended is an Ending with the job that it is for.
type ended struct {
	*Ending
	job      *Job
	batch    string
	progress Progress
	body     storedBody
	// lease is nil for a job that ends without one.
	lease *Lease
	// fieldsJob is the earlier job whose row holds the same fields, or 0.
	fieldsJob int64
}

// ends ends a job that is not leased.
func (j *Job) ends(ending *Ending) ended {
	return ended{Ending: ending, job: j, batch: j.Batch, progress: j.Progress}
}

var insertEndings = sqlconn.NewBulkStatement(`job_id, ended_at, outcome, status, attempts, credits_billed, body_id, kept, changed,
	fetched_at, final_url, content_type, error, extracted, headers, extract_hash, fields_job, redirects, same_as`, `INSERT OR REPLACE INTO endings ($columns) $rows`)

// endings ends jobs, whether they were leased or not.
type endings struct {
	*base
	counts *counts
	starts *crawlStarts
	sites  sitestate.Tables
}

func (e *endings) save(ends []ended) {
	if len(ends) == 0 {
		return
	}
	e.muteTriggers()
	e.shareFields(ends)
	e.recordSightings(ends)
	var (
		now              = e.now.String()
		ids              = map[store.State][]int64{}
		waiting, earlier []int64
		rows             = e.conn.Bulk(insertEndings)
	)
	for _, end := range ends {
		job := end.job
		ids[end.State] = append(ids[end.State], job.ID)
		if end.progress.Body != 0 {
			earlier = append(earlier, end.progress.Body)
		}
		if end.lease == nil {
			waiting = append(waiting, job.ID)
		}
		e.counts.add(end.batch, job.Pool, store.Queued, -1)
		e.counts.add(end.batch, job.Pool, end.State, 1)
		finalURL := end.FinalURL
		if finalURL == job.URL {
			finalURL = ""
		}
		fields, extractHash := end.Extracted, tables.ExtractHash(job.Extract)
		if end.fieldsJob != 0 {
			fields = ""
		}
		rows.Integer(job.ID).Text(now).Text(end.Outcome).Nonzero(int64(end.Status)).
			Integer(int64(end.progress.Calls)).Integer(int64(end.progress.Credits)).
			Nonzero(end.body.id).Integer(sqlconn.Bit(end.body.kept)).IntegerIf(end.body.compared, sqlconn.Bit(end.body.changed)).
			Time(end.FetchedAt).Text(finalURL).Text(end.ContentType).Text(end.Error).Text(fields).Text(end.Headers).
			IntegerIf(end.Extracted != "", extractHash).Nonzero(end.fieldsJob).Text(end.Redirects).Nonzero(end.SameAs)
	}
	rows.Flush()
	for state, ids := range ids {
		e.setState(ids, state)
	}
	if len(earlier) > 0 {
		e.conn.Exec(`DELETE FROM bodies WHERE id IN (SELECT value FROM json_each(?))
			AND NOT EXISTS (SELECT 1 FROM endings WHERE body_id = bodies.id)`, sqlconn.IDList(earlier))
	}
	// Apart, since every index on a column that is set costs time for every row.
	if len(waiting) > 0 {
		e.conn.Exec(`UPDATE jobs SET wake_at = NULL, hold = NULL WHERE id IN (SELECT value FROM json_each(?))`, sqlconn.IDList(waiting))
		e.sites.DropEndedCookies()
	}
	e.requeueMisled(ends)
}
