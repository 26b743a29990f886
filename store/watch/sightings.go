package watch

import (
	"strings"

	"github.com/zeebo/xxh3"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Outcome is what came of a job's visit to its page.
type Outcome string

// The outcomes.
const (
	Read       Outcome = "read"
	Redirected Outcome = "redirected" // to a page that this job did not read
	Left       Outcome = "left"       // redirected for good to a page that may not be fetched
	Missing    Outcome = "missing"    // a 404 or 410
	Refused    Outcome = "refused"    // in a way that lasts, as by robots.txt
	Failed     Outcome = "failed"
	Withdrawn  Outcome = "withdrawn" // someone cancelled or deleted the job
)

// Sight is what a job saw.
type Sight struct {
	Outcome Outcome
	// Digest is a hash of all that is compared, and Links counts those that a crawl may follow.
	Digest int64
	Links  int
	// Filled and Reading are the comparer's own. They are empty if Digest is the page's last.
	Filled  string
	Reading store.Blob
}

// Ask is how a job asked for its page, as hashes.
type Ask struct {
	// Request tells apart the pages at one URL. Settings may change while the page stays the same.
	Request, Settings int64
}

// AskOf returns how a job asks.
func AskOf(in *store.Input) Ask {
	method := strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(in.Method)), "GET")
	return Ask{Hash(method, in.Body), Hash(in.Headers, in.Options, in.Session, in.Extract)}
}

// Hash gives a number for a list of texts. It is stored, so it must never change.
func Hash(texts ...string) int64 {
	var hash uint64
	for _, text := range texts {
		hash = xxh3.HashStringSeed(text, hash+1)
	}
	return int64(hash)
}

// Last is what a job needs to know of its schedule's last visit to the page. The zero
// value means that there was none.
type Last struct {
	// PageID and Digest are 0 unless that visit asked and read as this job does.
	PageID, Digest int64
	BodyHash       int64
	// ReadAt is where the page was read, if not at its own URL.
	ReadAt string
	// Extract is the one that the page was read with, if this job has another and that job is still there.
	Extract string
}

// Sighting is the end of a schedule's job.
type Sighting struct {
	JobID, ScheduleID, ParentID int64
	// FinalURL is empty if the job was not redirected.
	URL, FinalURL string
	Ask
	Scope Scope
	Sight
	Why      string
	BodyHash int64
	// Last is not stored.
	Last Last
}

var (
	markPages = sqlconn.NewBulkStatement("id, job_id, scope, body_hash, same",
		`UPDATE watched_pages SET job_id = v.job_id, scope = v.scope, body_hash = ifnull(v.body_hash, watched_pages.body_hash),
			digest = iif(v.same, digest, NULL)
		FROM ($rows) v WHERE watched_pages.id = v.id`)
	insertSightings = sqlconn.NewBulkStatement(sightingColumns+", size, data", `INSERT OR REPLACE INTO sightings ($columns) $rows`)
)

const sightingColumns = "job_id, schedule_id, parent_id, url, final_url, request, settings, scope, outcome, digest, links, filled, why, body_hash"

// Record takes in the ends of jobs. A page that is as it was costs one narrow row's update.
// A job that ends after its run, as one that is retried may, is passed over.
func (rs Runs) Record(sightings []Sighting) {
	type openRun struct{ id, afterJob int64 }
	var (
		open        = map[int64]openRun{}
		entered     = map[[2]int64]bool{}
		same        []int64
		marks, rows = rs.conn.Bulk(markPages), rs.conn.Bulk(insertSightings)
	)
	for _, s := range sightings {
		run, known := open[s.ScheduleID]
		if !known {
			rs.conn.Row(`SELECT id, after_job FROM schedule_runs WHERE schedule_id = ? AND ended_at IS NULL AND progress IS NULL`,
				[]any{s.ScheduleID}, &run.id, sqlconn.Integer(&run.afterJob))
			open[s.ScheduleID] = run
		}
		if run.id == 0 || s.JobID <= run.afterJob {
			continue
		}
		if key := [2]int64{run.id, int64(s.Scope)}; s.ParentID == 0 && s.Scope != Listed && !entered[key] {
			entered[key] = true
			rs.enterScope(s.ScheduleID, run.id, s.Scope)
		}
		isSame := s.Outcome == Read && s.Digest == s.Last.Digest
		if s.Last.PageID != 0 && s.Outcome != Redirected {
			marks.Integer(s.Last.PageID).Integer(s.JobID).Integer(int64(s.Scope)).Nonzero(s.BodyHash).Integer(sqlconn.Bit(isSame))
		}
		if isSame {
			same = append(same, s.JobID)
			continue
		}
		rows.Integer(s.JobID).Integer(s.ScheduleID).Nonzero(s.ParentID).Text(s.URL).Text(s.FinalURL).Integer(s.Request).Integer(s.Settings).
			Integer(int64(s.Scope)).Text(string(s.Outcome)).Nonzero(s.Digest).Nonzero(int64(s.Links)).Text(s.Filled).Text(s.Why).
			Nonzero(s.BodyHash).Nonzero(int64(s.Reading.Size)).Blob(s.Reading.Data)
	}
	marks.Flush()
	rows.Flush()
	if len(same) > 0 { // one of them may have been cancelled and queued again
		rs.conn.Exec(`DELETE FROM sightings WHERE job_id IN (SELECT value FROM json_each(?))`, sqlconn.IDList(same))
	}
}

// Sightings returns the run's next few after a job, without their readings.
func (r *Run) Sightings(afterJob int64, most int) (all []Sighting) {
	var s Sighting
	r.conn.Each(`SELECT `+sightingColumns+` FROM sightings WHERE schedule_id = ? AND job_id > ? ORDER BY job_id`, []any{r.ScheduleID, afterJob},
		[]any{&s.JobID, &s.ScheduleID, sqlconn.Integer(&s.ParentID), (*sqlconn.Text)(&s.URL), (*sqlconn.Text)(&s.FinalURL),
			sqlconn.Integer(&s.Request), sqlconn.Integer(&s.Settings), sqlconn.Integer((*int64)(&s.Scope)), (*sqlconn.Text)(&s.Outcome),
			sqlconn.Integer(&s.Digest), sqlconn.Integer(&s.Links), (*sqlconn.Text)(&s.Filled), (*sqlconn.Text)(&s.Why), sqlconn.Integer(&s.BodyHash)},
		func() bool {
			all = append(all, s)
			return len(all) < most
		})
	return all
}

// ReadingOfJob returns what a job read.
func (r *Run) ReadingOfJob(jobID int64) (reading store.Blob) {
	r.conn.Row(`SELECT size, data FROM sightings WHERE job_id = ?`, []any{jobID}, sqlconn.Integer(&reading.Size), &reading.Data)
	return reading
}

// MarkBaseline notes that the pages to which a job led are not new.
func (r *Run) MarkBaseline(jobID int64) {
	r.conn.Exec(`UPDATE sightings SET baseline = 1 WHERE job_id = ?`, jobID)
}

// IsBaseline reports whether MarkBaseline was called for a job.
func (r *Run) IsBaseline(jobID int64) bool {
	return r.conn.Exists(`SELECT 1 FROM sightings WHERE job_id = ? AND baseline`, jobID)
}

// DropSightings deletes a few of the run's sightings, and returns how many.
func (r *Run) DropSightings(most int) int {
	return int(r.conn.Exec(`DELETE FROM sightings WHERE job_id IN (SELECT job_id FROM sightings WHERE schedule_id = ? LIMIT ? + 0)`, r.ScheduleID, most))
}
