package scheduler

import (
	"math"
	"slices"
	"strings"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/queue"
)

// leaseLife is how long a lease may wait in a buffer. It bounds, after a crash,
// when its call can have been sent.
const leaseLife = 30 * time.Second

// ticket is a leased job waiting for its start, or a redirect waiting for its
// next hop.
type ticket struct {
	priority, id int64
	endpoint     fetcher.Endpoint
	url          weburl.URL

	// hop gets nil when the redirect may go on. For a job it is nil, and the rest is set.
	hop  chan error
	call *call

	lease    *queue.Lease
	leasedAt time.Time
	form     *form
	request  fetcher.Request
	// problem is why the job cannot run although it was once admitted.
	problem error
	// asks names the request's options, and features those that a plan is likely to
	// refuse, joined by commas.
	asks, features string
	session        *session
	// obeysRobots is whether robots.txt governs the job; rules is that file once it
	// is known, and allowed whether it has been found to let the job run.
	obeysRobots, allowed bool
	rules                *robotsRules
	// rung is what is known of this endpoint for the host, if the job has a fallback.
	rung *rung
	// probes means that the job tries this endpoint although it is ruled out.
	probes bool
	// redirected means that the job's call on direct has met a redirect.
	redirected bool
}

func (t *ticket) before(u *ticket) bool {
	return t.priority > u.priority || t.priority == u.priority && t.id < u.id
}

func hopTicket(c *call, next weburl.URL) *ticket {
	return &ticket{priority: math.MaxInt64, endpoint: fetcher.Direct, url: next, hop: make(chan error, 1), call: c}
}

// newTicket makes ready everything that starting the job needs from the database.
func (s *Scheduler) newTicket(tx *queue.Tx, lease *queue.Lease, endpoint fetcher.Endpoint, now time.Time) *ticket {
	t := &ticket{
		priority: lease.Priority, id: lease.ID, endpoint: endpoint, url: weburl.URL{Text: lease.URL, Host: lease.Host},
		lease: lease, leasedAt: now,
	}
	if t.form, t.problem = s.forms.read(lease.Job); t.problem != nil {
		return t
	}
	t.request = t.form.requestOn(endpoint)
	t.request.URL, t.request.Binary = lease.URL, lease.Progress.Binary
	t.asks, t.features = strings.Join(t.request.Asks(), ","), strings.Join(t.request.Features(), ",")
	if lease.Sitemap {
		prepareSitemap(&t.request)
	}
	if previous := lease.Previous; previous != nil && (previous.Kept || !keeps(lease.Job, store.Done) && !t.readsPage()) {
		t.request.Condition = fetcher.Condition{ETag: previous.ETag, LastModified: previous.LastModified}
	}
	if lease.Session != "" {
		t.session = s.session(tx, lease.Session, now)
		t.request.Session = t.session.shared
	}
	// Through FourA, a URL that the user listed costs no extra call.
	if t.obeysRobots = s.config.Load().Robots && (endpoint == fetcher.Direct || lease.ParentID != 0); t.obeysRobots {
		t.rules = s.storedRobots(tx, t.url, now)
	}
	return t
}

func (f *form) requestOn(endpoint fetcher.Endpoint) fetcher.Request {
	request := f.request
	request.Endpoint = endpoint
	return request
}

// nextRung returns the endpoint that the job falls back to, or "".
func (t *ticket) nextRung() fetcher.Endpoint {
	if i := slices.Index(t.form.ladder, t.endpoint); i >= 0 {
		for _, next := range t.form.ladder[i+1:] {
			// A call that cannot bring the file back is not worth paying for.
			if t.request.Intact(next) && (next != fetcher.Browser || !t.lease.Sitemap) {
				return next
			}
		}
	}
	return ""
}

// readsPage is whether the job needs its page's content for more than storing.
func (t *ticket) readsPage() bool { return t.form.extractor != nil || crawls(t.lease.Job) }

// unchanged is a report that puts the job back as it was, for the caller to add to.
func (t *ticket) unchanged() *queue.Report {
	return &queue.Report{Lease: t.lease, Progress: t.lease.Progress}
}

// failed is a report that ends the job without a call.
func (t *ticket) failed(outcome fetcher.Outcome, why string) *queue.Report {
	report := t.unchanged()
	report.Ending = &queue.Ending{State: store.Failed, Outcome: string(outcome), Error: why}
	return report
}

// keeps is whether a job that ends in state stores its body.
func keeps(job *queue.Job, state store.State) bool {
	switch strings.ToLower(strings.TrimSpace(job.Keep)) {
	case "none":
		return false
	case "failed":
		return state == store.Failed
	}
	return true
}
