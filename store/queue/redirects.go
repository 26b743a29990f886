package queue

import (
	"cmp"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Claim asks whether a crawl's page may follow a redirect. If it may, it stands for
// that URL from then on.
type Claim struct {
	Lease *Lease
	// URL is where the redirect leads, and Identity its spelling in the crawl.
	URL, Identity string
	// MaxPages is as in Found.
	MaxPages int
	// Owner is the answer: the job that has the page or will fetch it, or 0 to go on.
	Owner int64
}

func (cs *crawls) answerClaim(claim *Claim) {
	job := claim.Lease.Job
	claim.Owner = 0
	if claim.Lease.Void() {
		return
	}
	c := cs.of(job, claim.MaxPages)
	cs.recallKeys(c.id, []int64{urlKey(c.id, claim.Identity)})
	u := cs.meet(c, claim.Identity, claim.URL)
	if u.job == 0 {
		c.assign(u, job.ID, false)
	}
	claim.Owner = cs.ownerOf(u, job)
}

// ownerOf returns the job other than asker that has the page at u, or is yet to fetch it; or 0.
func (cs *crawls) ownerOf(u *metURL, asker *Job) int64 {
	if u.job == 0 || u.job == asker.ID || u.passed ||
		!cs.conn.Exists(`SELECT 1 FROM jobs WHERE id = ? AND role IS NULL AND state IN ('queued', 'leased', 'done')`, u.job) {
		return 0
	}
	return u.job
}

// arrive tells a job's crawl where the job has been, and returns its ending as it is to
// be stored: without its page, if another job has that. It returns nil for a job that
// has left the page to one that has failed since, and so must run again.
func (cs *crawls) arrive(job *Job, ending *Ending) *Ending {
	found := ending.Found
	if found == nil {
		return ending
	}
	c := cs.of(job, found.MaxPages)
	final := cs.meet(c, found.Final, cmp.Or(ending.FinalURL, job.URL))
	var owner int64
	if found.Final != found.Self && job.ParentID != 0 && ending.State == store.Done {
		owner = cs.ownerOf(final, job)
	}
	if ending.SameAs != 0 && owner == 0 {
		return nil
	}
	for _, url := range found.Passed {
		if u := cs.meet(c, url, url); u != final && (u.job == 0 || u.job == job.ID) {
			c.assign(u, job.ID, true)
		}
	}
	if owner == 0 {
		if final.job == 0 || final.job == job.ID || ending.State == store.Done && found.Final != found.Self && job.ParentID != 0 {
			c.assign(final, job.ID, false)
		}
		return ending
	}
	same := *ending
	same.SameAs, same.Body, same.Extracted = owner, nil, ""
	same.Found = &Found{Self: found.Self, Final: found.Final, Passed: found.Passed,
		Links: []Link{{URL: found.Final, Identity: found.Final, Way: redirectLink}}}
	return &same
}

// requeueMisled queues again the jobs that left a page to one of ends, where that has
// failed or was itself led elsewhere. They then follow their redirects themselves.
func (e *endings) requeueMisled(ends []ended) {
	for _, end := range ends {
		switch {
		case end.job.CrawlID == 0:
		case end.State == store.Failed:
			each(e.leftTo(end.job.ID, ""), e.reopen)
		case end.Found != nil && len(end.Found.Passed) > 0:
			each(e.leftTo(end.job.ID, end.FinalURL), e.reopen)
		}
	}
}

// leftTo returns the jobs that have left to owner a page other than the one at url.
func (e *endings) leftTo(owner int64, url string) (jobs []Job) {
	var job Job
	e.conn.Each(`SELECT j.id, j.batch, j.pool, e.attempts, e.credits_billed FROM endings e INDEXED BY endings_same
		CROSS JOIN jobs j ON j.id = e.job_id WHERE e.same_as = ? AND e.final_url <> ?`, []any{owner, url},
		[]any{&job.ID, (*sqlconn.Text)(&job.Batch), (*sqlconn.Text)(&job.Pool), &job.Progress.Calls, &job.Progress.Credits}, func() bool {
			jobs = append(jobs, job)
			return true
		})
	return jobs
}

// reopen sends a job that is done, and has no body, through admission again.
func (e *endings) reopen(job Job) {
	e.conn.Exec(`DELETE FROM endings WHERE job_id = ?`, job.ID)
	e.conn.Exec(`UPDATE jobs SET state = 'queued', lane = NULL, progress = ? WHERE id = ?`, job.Progress.stored(), job.ID)
	e.counts.add(job.Batch, job.Pool, store.Done, -1)
	e.counts.add(job.Batch, job.Pool, store.Queued, 1)
	e.unadmitted, e.More = true, true
}
