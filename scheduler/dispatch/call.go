package dispatch

import (
	"cmp"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/scheduler/limit"
	"crawld/scheduler/rules"
	"crawld/store/queue"
)

// LeaseLife is how long a lease may wait in a buffer. It bounds, after a crash,
// when its call can have been sent.
const LeaseLife = 30 * time.Second

// Job is a leased job, from its lease to its report.
type Job struct {
	*rules.Task
	// Session is nil for a job that has none.
	Session *Session

	leasedAt time.Time
	// jitter, in [0, 1), varies the wait before its next lease.
	jitter float64
	// track is how the job's endpoint has fared with its host, if it can fall back.
	// probes means that it tries the endpoint although that is ruled out.
	track  *track
	probes bool
	// probe is the trial that such a job stays in while it follows redirects.
	probe *trial
}

// Call is one request: a job's own, the next hop of its redirect, or the robots.txt
// that either needs. It waits in a lane, and is then handed to a worker.
type Call struct {
	*Job
	Request *fetcher.Request
	URL     weburl.URL

	permit rules.Permit
	// hop is set behind a redirect.
	hop *hop
	// asker is set for robots.txt: it is the call that goes on once the file is known.
	asker *Call

	// The rest is set when the call starts.
	lane      *lane
	host      *host
	slot      *limit.Call
	trials    []*trial
	startedAt time.Time
	// bytes is what its answer counts for in the backlog.
	bytes int
}

// hop is what a call knows of the redirects that led to it.
type hop struct {
	// began is when the first request of the chain started.
	began    time.Time
	redirect fetcher.Result
}

// NewCall returns a job's first call. permit is zero if robots.txt is not known yet.
func NewCall(task *rules.Task, session *Session, permit rules.Permit, leasedAt time.Time) *Call {
	return &Call{Job: &Job{Task: task, Session: session, leasedAt: leasedAt}, Request: &task.Request, URL: task.URL, permit: permit}
}

// ForRobots reports whether the call fetches robots.txt.
func (c *Call) ForRobots() bool { return c.asker != nil }

// PageURL is the URL that the call fetches, or whose robots.txt it does.
func (c *Call) PageURL() weburl.URL { return c.forPage().URL }

// forPage returns the call for the job's page that c is, or that waits for c.
func (c *Call) forPage() *Call {
	if c.asker != nil {
		return c.asker
	}
	return c
}

// midway is whether requests have been made that giving the job back would waste.
func (c *Call) midway() bool { return c.hop != nil || c.forPage().hop != nil }

func (c *Call) beginsJob() bool { return !c.midway() }

// mustFinish is whether giving the job back would fail it, as it may be sent only once.
func (c *Call) mustFinish() bool { return c.forPage().hop != nil && !c.MayResend() }

func (c *Call) needsRobots() bool { return c.ObeysRobots && c.asker == nil && !c.permit.Known }

// rank orders calls before their jobs' priorities do: robots.txt goes before the hops
// that may wait for it, and hops before new jobs.
type rank int

const (
	rankJob rank = iota
	rankHop
	rankRobots
)

func (c *Call) rank() rank {
	switch {
	case c.asker != nil:
		return rankRobots
	case c.hop != nil:
		return rankHop
	}
	return rankJob
}

// precedence is a call's place in line.
type precedence struct {
	rank          rank
	priority, job int64
}

func (j *Job) at(r rank) precedence { return precedence{r, j.Lease.Priority, j.Lease.ID} }

func (c *Call) precedence() precedence { return c.at(c.rank()) }

func (p precedence) before(q precedence) bool {
	return cmp.Or(cmp.Compare(q.rank, p.rank), cmp.Compare(q.priority, p.priority), cmp.Compare(p.job, q.job)) < 0
}

func (c *Call) before(other *Call) bool { return c.precedence().before(other.precedence()) }

// outlived is whether the job's lease may no longer be used for this call.
func (c *Call) outlived(now time.Time) bool {
	lease := c.Lease
	switch {
	case lease.Void():
		return true
	case c.midway():
		return !c.mustFinish() && lease.Expired(now)
	}
	return lease.Edited() || lease.Expired(now) || now.Sub(c.leasedAt) >= LeaseLife || c.Session != nil && c.Session.deleted
}

// postponed is the report for a call that is not made now: its job waits for the hold
// or the time in facts, if any. Only the requests before a redirect leave a trace.
func (c *Call) postponed(facts rules.Facts) *queue.Report {
	page := c.forPage()
	if page.hop == nil {
		report := c.Unchanged()
		report.Hold, report.WakeAt = facts.Hold, facts.RetryAt
		return report
	}
	return page.endAtHop(rules.Deferred(page.hop.redirect, page.URL.Host), facts)
}

// endAtHop is the report for a job whose redirect is not followed, with r as its result.
func (c *Call) endAtHop(r fetcher.Result, facts rules.Facts) *queue.Report {
	facts.Endpoint, facts.StartedAt, facts.Jitter = c.Request.Endpoint, c.hop.began, c.jitter
	return c.Conclude(&r, rules.Page{}, facts).Report
}
