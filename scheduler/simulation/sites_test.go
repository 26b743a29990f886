package simulation

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// site is one host of the generated web.
type site struct {
	name    string
	latency time.Duration
	// needs is the cheapest endpoint that it lets in; empty for any.
	needs      string
	crawlDelay time.Duration
	dead       bool
	robots     *page
	// It is silent while down, and while overloaded answers 503 to those who come too often.
	down, overloaded spans
	servedAt         time.Duration
}

const overloadGap = 700 * time.Millisecond

// silence stands for the status of a connection that closes unanswered.
const silence = -1

// trackingTag changes a URL's spelling, and not its page.
const trackingTag = "?utm_source=news"

// page is one URL that a job may ask for.
type page struct {
	url  string
	site *site
	// work is nil for robots.txt.
	work *work
	// status is what it answers the first failures times; for ever if that is 0.
	status, failures int
	// movedTo is the URL on movedToSite that it redirects to, if any.
	movedTo     string
	movedToSite *site
	// aliases holds the pages of its crawl that redirect to it, and aliasOf the one that it redirects to.
	aliases []*page
	aliasOf *page
	links   []*page
	next    *page
	// tagged means that its links carry a tracking parameter.
	tagged   bool
	priority int
	posts    bool
	// runAt is how long after it is queued it may go.
	runAt  time.Duration
	visits int
}

func (p *page) broken() bool    { return p.status != http.StatusOK && p.failures == 0 }
func (p *page) forbidden() bool { return strings.Contains(p.url, "/private") }
func (p *page) isSitemap() bool { return strings.HasSuffix(p.url, ".xml") }
func (p *page) isLogin() bool   { return strings.HasSuffix(p.url, "/login") }

// content is the page whose body a job for p is to bring.
func (p *page) content() *page { return cmp.Or(p.aliasOf, p) }

// names returns the pages whose jobs may bring p's body.
func (p *page) names() []*page { return append([]*page{p.content()}, p.content().aliases...) }

func (p *page) sites() []*site {
	if p.movedTo == "" {
		return []*site{p.site}
	}
	return []*site{p.site, p.movedToSite}
}

func (s *story) addSite(name string) {
	d := s.dice
	site := &site{name: name, latency: pick(d, 20*time.Millisecond, 200*time.Millisecond, 200*time.Millisecond, 2*time.Second)}
	site.needs = pick(d, "", "", "", "", "proxy", "browser")
	site.crawlDelay = pick(d, 0, 0, 0, 0, 0, 0, time.Second, 6*time.Second)
	site.dead = len(s.sites) > 0 && d.oneIn(10)
	site.robots = &page{url: "http://" + name + "/robots.txt", site: site, status: http.StatusOK}
	s.pages[site.robots.url] = site.robots
	s.sites = append(s.sites, site)
}

// body is what a page says to a visitor whom it lets in.
func (p *page) body() (text, contentType string) {
	var out strings.Builder
	switch {
	case p.work == nil:
		return fmt.Sprintf("User-agent: *\nDisallow: /private\nCrawl-delay: %.0f\n", p.site.crawlDelay.Seconds()), "text/plain"
	case p.isSitemap():
		for _, link := range p.links {
			fmt.Fprintf(&out, "<url><loc>%s</loc></url>", link.url)
		}
		return `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">` + out.String() + "</urlset>", "application/xml"
	}
	for _, link := range p.links {
		fmt.Fprintf(&out, `<a href="%s">more</a>`, link.url+either(p.tagged, trackingTag, ""))
	}
	if p.next != nil {
		fmt.Fprintf(&out, `<a rel="next" href="%s">next</a>`, p.next.url)
	}
	return "<!doctype html><h1>" + p.url + "</h1>" + out.String(), "text/html; charset=utf-8"
}

// visit is a request as a site sees it.
type visit struct {
	url    string
	header http.Header
	// by is the endpoint whose means the visitor has.
	by string
}

// answer is a site's reply.
type answer struct {
	status int
	header http.Header
	body   string
}

func (p *page) siteOf(url string) *site {
	if url == p.movedTo {
		return p.movedToSite
	}
	return p.site
}

// serve answers a visit to the page's URL, or to the one that it redirects to.
func (p *page) serve(v visit) answer {
	site, now := p.siteOf(v.url), clock()
	a := answer{status: http.StatusOK, header: http.Header{}}
	switch {
	case site.dead || site.down.has(now):
		a.status = silence
	case site.overloaded.has(now) && now > site.servedAt && now < site.servedAt+overloadGap:
		return answer{status: http.StatusServiceUnavailable, header: a.header}
	case p.work != nil && !p.isSitemap() && slices.Index(byPrice, v.by) < slices.Index(byPrice, site.needs):
		a.status = http.StatusForbidden
	case p.aliasOf != nil, p.movedTo != "" && v.url != p.movedTo:
		a.status = http.StatusFound
		a.header.Set("Location", cmp.Or(p.movedTo, p.content().url))
	case p.broken() || p.visits < p.failures:
		p.visits++
		if a.status = p.status; a.status == http.StatusTooManyRequests {
			a.header.Set("Retry-After", "2")
		}
	default:
		p.fill(&a, v)
	}
	site.servedAt = now
	return a
}

func (p *page) fill(a *answer, v visit) {
	body, contentType := p.body()
	a.header.Set("Content-Type", contentType)
	switch w := p.work; {
	case p.isLogin(): // each login signs the one before it out, unless they cannot but meet:
		// proxy races two tries, auto goes on after a crash, and a late list meets its schedule's run
		if w.logins == 0 || clock() > w.loggedInAt+either(w.ladder[0] == "auto" || w.runs > 0, time.Minute, 0) {
			w.logins, w.loggedInAt = w.logins+1, clock()
		}
		a.header.Set("Set-Cookie", fmt.Sprintf("%s=%d; Path=/", w.name, w.logins))
	case w != nil && w.kind == session && !strings.Contains(v.header.Get("Cookie")+";", fmt.Sprintf("%s=%d;", w.name, w.logins)):
		body = "please log in"
	case v.header.Get("If-None-Match") == `"1"`:
		a.status, body = http.StatusNotModified, ""
	default:
		a.header.Set("Etag", `"1"`)
	}
	a.body = body
}

// byPrice lists the ways in which a site can be visited, the cheapest first.
var byPrice = []string{"direct", "single", "proxy", "browser"}
