package rules

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"crawld/fetcher"
	"crawld/fetcher/sitemap"
	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/queue"
)

// Task is a leased job, read and ready to send. It does not change once it is made.
type Task struct {
	Lease    *queue.Lease
	Endpoint fetcher.Endpoint
	URL      weburl.URL
	Request  fetcher.Request
	// Problem is why the job cannot run although it was once admitted.
	Problem error
	// Asks names the request's options, and Features, joined by commas, those that a
	// plan is likely to refuse.
	Asks     []string
	Features string
	// ObeysRobots is whether robots.txt governs the job.
	ObeysRobots bool
	Crawl       Crawling

	form *Form
}

// NewTask reads a leased job. session is nil if it shares no cookies, and robots is whether
// robots.txt is turned on.
func NewTask(lease *queue.Lease, forms *Forms, session *fetcher.Session, robots bool) *Task {
	t := &Task{Lease: lease, Endpoint: fetcher.Endpoint(lease.Pool), URL: weburl.URL{Text: lease.URL, Host: lease.Host}}
	t.Request.Endpoint = t.Endpoint
	t.Crawl = Crawling{lease: lease, url: t.URL}
	t.form, t.Problem = forms.Read(&lease.Input)
	if t.Problem != nil {
		return t
	}
	t.Request = t.form.RequestOn(t.Endpoint)
	if lease.Sitemap || lease.Role != queue.PageRole {
		t.Request.Options = t.Request.Options.WithoutPageChecks()
	}
	t.Asks, t.Features = t.Request.Asks(), strings.Join(t.Request.Features(), ",")
	t.Request.URL, t.Request.Binary, t.Request.Session = lease.URL, lease.Progress.Binary, session
	switch {
	case lease.Sitemap:
		t.Request.MaxBody = sitemap.MaxBytes
	case lease.Role == queue.CheckRole:
		t.Request.MaxBody, t.Request.Truncate = checkedBytes, true
	}
	if InCrawl(lease.Job) {
		t.Crawl.method, t.Crawl.scope = t.Request.Method, newScope(lease, t.form, forms)
	}
	if previous := lease.Previous; previous != nil && t.canUse304(previous) {
		t.Request.Condition = fetcher.Condition{URL: previous.URL, ETag: previous.ETag, LastModified: previous.LastModified}
	}
	// Through FourA, a URL that the user listed costs no extra call.
	t.ObeysRobots = robots && (t.Endpoint == fetcher.Direct || lease.ParentID != 0)
	return t
}

// checkedBytes is how much of an outside link's body is read: enough to tell a challenge.
const checkedBytes = 64 << 10

// canUse304 is whether the job has all that it needs if its page has not changed.
func (t *Task) canUse304(previous *queue.Version) bool {
	if t.Lease.Role == queue.CheckRole || t.form.next.readsHeader() { // a 304 need not repeat Link
		return false
	}
	needsText := t.WatchesText() && (t.Lease.Progress.Whole || !t.SawBefore(&queue.Body{NotModified: true}, t.Lease.Last.ReadAt))
	return previous.Kept || !t.keeps(store.Done) && !t.ReadsPage() && !needsText
}

// NextEndpoint returns the endpoint that the job falls back to, or "".
func (t *Task) NextEndpoint() fetcher.Endpoint {
	if i := slices.Index(t.form.ladder, t.Endpoint); i >= 0 {
		for _, next := range t.form.ladder[i+1:] {
			// A call that cannot bring the file back is not worth paying for.
			if t.Request.Intact(next) && (next != fetcher.Browser || !t.Lease.Sitemap) {
				return next
			}
		}
	}
	return ""
}

// ReadsPage is whether the job needs its page's content for more than storing.
func (t *Task) ReadsPage() bool { return t.form.extractor != nil || t.Crawl.FollowsLinks() }

// SendsData is whether the job does more than ask for a page.
func (t *Task) SendsData() bool { return sendsData(t.Lease.Job) }

func sendsData(job *queue.Job) bool {
	return methodOf(job) != http.MethodGet && methodOf(job) != http.MethodHead
}

func methodOf(job *queue.Job) string {
	return cmp.Or(strings.ToUpper(strings.TrimSpace(job.Method)), http.MethodGet)
}

// Login returns a session's first job if the others are no use without it, and otherwise nil.
// outranks is whether they all have a lower priority.
func Login(first *queue.Job, outranks bool) *queue.Job {
	if first != nil && (outranks || sendsData(first)) {
		return first
	}
	return nil
}

// MayResend is whether the job may be sent again after a request that may have arrived.
func (t *Task) MayResend() bool { return mayResend(t.Lease.Job) }

func mayResend(job *queue.Job) bool { return job.MaxAttempts > 1 || repeatable(job) }

// repeatable is whether sending the job twice does no harm.
func repeatable(job *queue.Job) bool {
	request := fetcher.Request{Method: methodOf(job)}
	return request.Repeatable()
}

// Unchanged is a report that puts the job back as it was, for the caller to add to.
func (t *Task) Unchanged() *queue.Report {
	return &queue.Report{Lease: t.Lease, Progress: t.Lease.Progress}
}

// Failed is a report that ends the job without a call.
func (t *Task) Failed(outcome fetcher.Outcome, why string) *queue.Report {
	report := t.Unchanged()
	report.Ending = &queue.Ending{State: store.Failed, Outcome: string(outcome), Error: why}
	return report
}

// keeps is whether the job stores its body if it ends in state.
func (t *Task) keeps(state store.State) bool {
	switch strings.ToLower(strings.TrimSpace(t.Lease.Keep)) {
	case "none":
		return false
	case "failed":
		return state == store.Failed
	}
	return true
}
