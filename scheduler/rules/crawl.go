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

// Crawling is a task's part in its crawl: which redirects it may follow, and what its page leads to.
type Crawling struct {
	lease  *queue.Lease
	url    weburl.URL
	method string
	// scope is nil for a job that no crawl has found and that starts none.
	scope *scope
}

// FollowsLinks is whether the job's page may lead to more jobs.
func (c *Crawling) FollowsLinks() bool { return c.scope != nil && c.lease.Role != queue.CheckRole }

func (c *Crawling) maxPages() int {
	if c.lease.Sitemap {
		return cmp.Or(c.lease.MaxPages, defaultMaxListed)
	}
	return cmp.Or(c.lease.MaxPages, defaultMaxLinked)
}

// seeksSitemap is whether the job asks a site's robots.txt where its sitemaps are.
func (c *Crawling) seeksSitemap() bool { return c.lease.Sitemap && c.lease.URL == RobotsURL(c.url) }

// readsSitemap is whether got is to be read as a sitemap. A listed file that was only
// taken for one is a page after all.
func (c *Crawling) readsSitemap(got Page) bool {
	return c.lease.Sitemap && (c.lease.ParentID == 0 || page.IsHTML(got.Text, got.ContentType) || !sitemap.IsOtherXML(got.Text))
}

// wasLinked is whether the job was found by following links, so that nobody has asked
// for another site's page that it may redirect to.
func (c *Crawling) wasLinked() bool {
	return c.lease.ParentID != 0 && !c.lease.Sitemap && c.scope != nil
}

// isSharedPage is whether the page that the job is redirected to is one that its crawl
// needs only once.
func (c *Crawling) isSharedPage() bool {
	return c.wasLinked() && c.lease.Role == queue.PageRole && c.method == http.MethodGet
}

// ForbidsHop says why the job may not follow a redirect to u, or returns "".
func (c *Crawling) ForbidsHop(u weburl.URL) string {
	if !c.wasLinked() {
		return ""
	}
	external := c.scope.follow.External
	mayLeave := external == checkExternal || external == externalAssets && c.lease.Role == queue.AssetRole
	switch why := c.scope.forbids(u); {
	case why == store.LeftLogout:
		return "redirected to " + u.Redacted() + ", which would sign the crawl out"
	case why != 0, !mayLeave && !c.scope.staysIn(c.url, u):
		return "redirected out of the crawl, to " + u.Redacted()
	}
	return ""
}

// ClaimFor returns what the job must ask its crawl before it follows a redirect to u, or nil.
func (c *Crawling) ClaimFor(u weburl.URL) *queue.Claim {
	if !c.isSharedPage() || !c.scope.staysIn(c.url, u) || c.isSignIn(u) {
		return nil
	}
	identity := c.scope.identity(u)
	if identity == c.scope.identity(c.url) {
		return nil
	}
	return &queue.Claim{Lease: c.lease, URL: u.Text, Identity: identity, MaxPages: c.maxPages()}
}

// isSignIn is whether u, to which the job is redirected, asks a signed-in crawl for its login.
func (c *Crawling) isSignIn(u weburl.URL) bool {
	return c.scope.signedIn && SignsIn(u) && !SignsIn(c.url)
}

// blockIfSignedOut keeps a login form from being stored as the page that was asked for.
func (c *Crawling) blockIfSignedOut(r *fetcher.Result) {
	if !c.FollowsLinks() || r.Cause != fetcher.NoFault || !wasRedirected(c.lease.Job, r) {
		return
	}
	if _, final := c.places(r); c.isSignIn(final) && !c.onlyChecks(r) {
		*r = Blocked(*r, "redirected to the sign-in page "+final.Redacted()+": the crawl's login has lapsed, or does not reach this page")
	}
}

// onlyChecks is whether the result is that of a link out of the crawl, of which only the status is kept.
func (c *Crawling) onlyChecks(r *fetcher.Result) bool {
	if c.lease.Role == queue.CheckRole {
		return true
	}
	if !c.wasLinked() || c.scope.follow.External != checkExternal || !wasRedirected(c.lease.Job, r) {
		return false
	}
	return !c.scope.staysIn(c.places(r))
}

// places gives the job's URL and that of its result, in canonical form.
func (c *Crawling) places(r *fetcher.Result) (asked, final weburl.URL) {
	asked = canonical(c.lease.URL, c.url)
	if wasRedirected(c.lease.Job, r) {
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
func (c *Crawling) follow(got Page, document *extract.Document, r *fetcher.Result, end *queue.Ending) (note string) {
	job, s := c.lease.Job, c.scope
	if end.State != store.Done && job.ParentID == 0 {
		return "" // no crawl has begun
	}
	asked, final := c.places(r)
	left := !job.Sitemap && (!s.staysIn(asked, final) || c.wasLinked() && final != asked && s.forbids(final) != 0)
	found := &queue.Found{Self: s.identity(asked), MaxPages: c.maxPages()}
	found.Final, end.Found = found.Self, found
	if (final != asked || len(r.Redirects) > 0) && !left && !c.isSignIn(final) && (job.ParentID == 0 || c.isSharedPage()) {
		found.Final, found.Passed = s.identity(final), []string{found.Self}
		for _, hop := range r.Redirects {
			found.Passed = append(found.Passed, s.identity(canonical(hop.URL, asked)))
		}
	}
	reader := linkReader{scope: s, job: job, asked: asked, final: final, found: found}
	switch {
	case end.State != store.Done:
	case c.readsSitemap(got):
		if err := reader.readSitemap(got.Body, c.seeksSitemap()); err != nil {
			failUnread(end, err.Error())
		}
	case c.lacksItsJSON(got, document):
		failUnread(end, "the page is not JSON, so next cannot be read and paging stops here")
	case !left, job.Role == queue.AssetRole && s.follow.External == externalAssets:
		reader.readPage(got, document, r.Header, sendsData(job))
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
