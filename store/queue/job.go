package queue

import (
	"cmp"
	"encoding/json"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Job is a row of jobs.
type Job struct {
	ID int64
	store.Input
	// Pool is the endpoint that the job runs on now.
	Pool     string
	Host     string
	Progress Progress
	// ParentID and CrawlID are 0 for a job that no crawl found.
	ParentID   int64
	CrawlID    int64
	ScheduleID int64
	Role       Role

	lane   int64
	wakeAt store.Time
	hold   string
}

// Role is what a crawl wants a job as.
type Role string

// A job outside a crawl is a page.
const (
	PageRole  Role = ""
	AssetRole Role = "asset"
	CheckRole Role = "check" // an outside link, of which only the status is wanted
)

// Crawl is the id of the crawl that the job is in, or would start.
func (j *Job) Crawl() int64 { return cmp.Or(j.CrawlID, j.ID) }

var selectJob = "id, " + selectInput + ", pool, host, progress, parent_id, crawl_id, schedule_id, role, lane, wake_at"

// targets returns where to scan selectJob.
func (j *Job) targets() []any {
	return append(append([]any{sqlconn.Integer(&j.ID)}, inputTargets(&j.Input)...),
		(*sqlconn.Text)(&j.Pool), (*sqlconn.Text)(&j.Host), &j.Progress, sqlconn.Integer(&j.ParentID), sqlconn.Integer(&j.CrawlID),
		sqlconn.Integer(&j.ScheduleID), (*sqlconn.Text)(&j.Role), sqlconn.Integer(&j.lane), (*sqlconn.LooseTime)(&j.wakeAt))
}

// Progress is what a job has been through, kept between its attempts.
type Progress struct {
	// Calls and Credits are totals over the job's whole life.
	Calls   int `json:"calls,omitempty"`
	Credits int `json:"credits,omitempty"`
	// Tries is how many of max_attempts are used.
	Tries int `json:"tries,omitempty"`
	// Setbacks counts failures that used no attempt; SetbackAt is the last
	// one's time in Unix milliseconds.
	Setbacks  int   `json:"setbacks,omitempty"`
	SetbackAt int64 `json:"setback_at,omitempty"`
	// Mishaps counts the free faults of its route or service while that served others. They use no attempt either.
	Mishaps int `json:"mishaps,omitempty"`
	// Interruptions counts the crashes during which the job was leased.
	Interruptions int `json:"interruptions,omitempty"`
	// Body is the version that the job had before it was queued again. It is kept,
	// to compare with, until the job ends.
	Body int64 `json:"body,omitempty"`
	// Binary means that an answer came back damaged as text.
	Binary bool `json:"binary,omitempty"`
	// Whole means that the stored version of its page cannot be read.
	Whole bool `json:"whole,omitempty"`
}

// Failures counts the job's calls that went wrong, whoever was at fault.
func (p Progress) Failures() int { return p.Tries + p.Setbacks + p.Mishaps }

// stored returns the JSON form, or "" for no progress.
func (p Progress) stored() string {
	if p == (Progress{}) {
		return ""
	}
	encoded, _ := json.Marshal(p) // numbers and flags cannot fail
	return string(encoded)
}

// Scan implements sql.Scanner. Anything unreadable counts as no progress.
func (p *Progress) Scan(src any) error {
	*p = Progress{}
	if encoded, ok := src.(string); ok && json.Unmarshal([]byte(encoded), p) != nil {
		*p = Progress{}
	}
	return nil
}

// readChunk returns the first jobs of a query on selectJob, and whether it
// stopped short of the end.
func readChunk(conn *sqlconn.Conn, query string, args ...any) (jobs []*Job, more bool) {
	var (
		job   Job
		bytes int
	)
	conn.Each(query, args, job.targets(), func() bool {
		jobs, bytes = append(jobs, new(job)), bytes+inputSize(&job.Input)
		more = len(jobs) >= chunkJobs || bytes >= chunkBytes
		return !more
	})
	return jobs, more
}
