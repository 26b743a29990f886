package rules

import (
	"cmp"
	"fmt"
	"net/http"

	"crawld/fetcher"
	"crawld/fetcher/extract"
	"crawld/fetcher/page"
	"crawld/fetcher/sitemap"
	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/queue"
)

// How many pages a crawl may queue unless max_pages says otherwise. Links can be
// endless; a sitemap is the site's own list.
const (
	defaultMaxLinked = 10_000
	defaultMaxListed = 100_000
)

// InCrawl is whether a crawl has found the job, or the job starts one.
func InCrawl(job *queue.Job) bool { return job.CrawlID != 0 || queue.StartsCrawl(&job.Input) }

// SharesCookies is whether a job without a session has the cookies of its crawl.
func SharesCookies(job *queue.Job) bool { return InCrawl(job) && job.Role != queue.CheckRole }

// FollowsLinks is whether the job's page may lead to more jobs.
func (t *Task) FollowsLinks() bool { return t.scope != nil && t.Lease.Role != queue.CheckRole }

func (t *Task) maxPages() int {
	if t.Lease.Sitemap {
		return cmp.Or(t.Lease.MaxPages, defaultMaxListed)
	}
	return cmp.Or(t.Lease.MaxPages, defaultMaxLinked)
}

// seeksSitemap is whether the job asks a site's robots.txt where its sitemaps are.
func (t *Task) seeksSitemap() bool { return t.Lease.Sitemap && t.Lease.URL == RobotsURL(t.URL) }

// readsSitemap is whether got is to be read as a sitemap. A listed file that was only
// taken for one is a page after all.
func (t *Task) readsSitemap(got Page) bool {
	return t.Lease.Sitemap && (t.Lease.ParentID == 0 || page.IsHTML(got.Text, got.ContentType) || !sitemap.IsOtherXML(got.Text))
}

// wasLinked is whether the job was found by following links, so that nobody has asked
// for another site's page that it may redirect to.
func (t *Task) wasLinked() bool { return t.Lease.ParentID != 0 && !t.Lease.Sitemap && t.scope != nil }

// isSharedPage is whether the page that the job is redirected to is one that its crawl
// needs only once.
func (t *Task) isSharedPage() bool {
	return t.wasLinked() && t.Lease.Role == queue.PageRole && t.Request.Method == http.MethodGet
}

// ForbidsHop says why the job may not follow a redirect to u, or returns "".
func (t *Task) ForbidsHop(u weburl.URL) string {
	if !t.wasLinked() {
		return ""
	}
	external := t.form.follow.External
	mayLeave := external == checkExternal || external == externalAssets && t.Lease.Role == queue.AssetRole
	switch why := t.scope.forbids(u); {
	case why == store.LeftLogout:
		return "redirected to " + u.Redacted() + ", which would sign the crawl out"
	case why != 0, !mayLeave && !t.scope.staysIn(t.URL, u):
		return "redirected out of the crawl, to " + u.Redacted()
	}
	return ""
}

// ClaimFor returns what the job must ask its crawl before it follows a redirect to u, or nil.
func (t *Task) ClaimFor(u weburl.URL) *queue.Claim {
	if !t.isSharedPage() || !t.scope.staysIn(t.URL, u) || t.isSignIn(u) {
		return nil
	}
	identity := t.scope.identity(u)
	if identity == t.scope.identity(t.URL) {
		return nil
	}
	return &queue.Claim{Lease: t.Lease, URL: u.Text, Identity: identity, MaxPages: t.maxPages()}
}

// isSignIn is whether u, to which the job is redirected, asks a signed-in crawl for its login.
func (t *Task) isSignIn(u weburl.URL) bool {
	return t.scope.signedIn && signsIn(u) && !signsIn(t.URL)
}

// blockIfSignedOut keeps a login form from being stored as the page that was asked for.
func (t *Task) blockIfSignedOut(r *fetcher.Result) {
	if !t.FollowsLinks() || r.Cause != fetcher.NoFault || !t.wasRedirected(r) {
		return
	}
	if _, final := t.places(r); t.isSignIn(final) && !t.onlyChecks(r) {
		*r = Blocked(*r, "redirected to the sign-in page "+final.Redacted()+": the crawl's login has lapsed, or does not reach this page")
	}
}

// onlyChecks is whether the result is that of a link out of the crawl, of which only the status is kept.
func (t *Task) onlyChecks(r *fetcher.Result) bool {
	if t.Lease.Role == queue.CheckRole {
		return true
	}
	if !t.wasLinked() || t.form.follow.External != checkExternal || !t.wasRedirected(r) {
		return false
	}
	return !t.scope.staysIn(t.places(r))
}

// places gives the job's URL and that of its result, in canonical form.
func (t *Task) places(r *fetcher.Result) (asked, final weburl.URL) {
	asked = canonical(t.Lease.URL, t.URL)
	if t.wasRedirected(r) {
		return asked, canonical(r.FinalURL, asked)
	}
	return asked, asked
}

func canonical(text string, otherwise weburl.URL) weburl.URL {
	if u, err := weburl.Resolve(text, ""); err == nil {
		return u
	}
	return otherwise
}

// follow puts into a job's ending where it has been and what its page leads to. It returns
// what the operator should know about that, if anything.
func (t *Task) follow(got Page, document *extract.Document, r *fetcher.Result, end *queue.Ending) (note string) {
	job, s := t.Lease.Job, t.scope
	if end.State != store.Done && job.ParentID == 0 {
		return "" // no crawl has begun
	}
	asked, final := t.places(r)
	left := !job.Sitemap && (!s.staysIn(asked, final) || t.wasLinked() && final != asked && s.forbids(final) != 0)
	found := &queue.Found{Self: s.identity(asked), MaxPages: t.maxPages()}
	found.Final, end.Found = found.Self, found
	if (final != asked || len(r.Redirects) > 0) && !left && !t.isSignIn(final) && (job.ParentID == 0 || t.isSharedPage()) {
		found.Final, found.Passed = s.identity(final), []string{found.Self}
		for _, hop := range r.Redirects {
			found.Passed = append(found.Passed, s.identity(canonical(hop.URL, asked)))
		}
	}
	reader := linkReader{scope: s, job: job, asked: asked, final: final, found: found}
	switch {
	case end.State != store.Done:
	case t.readsSitemap(got):
		if err := reader.readSitemap(got.Body, t.seeksSitemap()); err != nil {
			failUnread(end, err.Error())
		}
	case t.lacksItsJSON(got, document):
		failUnread(end, "the page is not JSON, so next cannot be read and paging stops here")
	case !left, job.Role == queue.AssetRole && s.follow.External == externalAssets:
		reader.readPage(got, document, r.Header, t.SendsData())
	case job.ParentID == 0:
		found.DeadEnd = fmt.Sprintf("job %d was redirected out of its site, so its links are not followed: start from %s instead",
			job.ID, final.Redacted())
	}
	if job.ParentID == 0 {
		return cmp.Or(found.Gap, found.DeadEnd)
	}
	return found.Gap
}

// failUnread fails a job whose page came, but does not say how the crawl goes on.
func failUnread(end *queue.Ending, why string) {
	end.State, end.Outcome, end.Error = store.Failed, string(fetcher.ApplicationError), why
}
