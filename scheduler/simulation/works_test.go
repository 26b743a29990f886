package simulation

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

type kind string

const (
	list    kind = "list"
	forms   kind = "list of POSTs"
	crawl   kind = "crawl"
	sitemap kind = "sitemap"
	session kind = "session"
)

const tickEvery = 90 * time.Second

// work is one batch that the user asks for. No two works share a page.
type work struct {
	name string
	kind kind
	// ladder is the endpoint and then its fallbacks.
	ladder []string
	depth  int
	// paged means that it follows each page's next.
	paged bool
	// listed holds the pages that the user queues, and pages all that there are.
	listed, pages []*page
	addedAt       time.Duration
	// runs is how many ticks of a schedule repeat it.
	runs       int
	logins     int
	loggedInAt time.Duration
}

// ladders holds the ways to fetch a site, by what it needs.
var ladders = map[string][]string{
	"":        {"direct", "direct", "direct", "single", "proxy", "browser", "auto", "single,proxy,browser", "direct,single"},
	"proxy":   {"proxy", "auto", "single,proxy", "single,proxy,browser", "direct,proxy"},
	"browser": {"browser", "auto", "single,proxy,browser", "direct,browser"},
}

func (s *story) addWork(name string) {
	d, home := s.dice, pick(s.dice, s.sites...)
	w := &work{name: name, kind: pick(d, list, list, list, crawl, crawl, sitemap, session, session, forms)}
	w.ladder = strings.Split(pick(d, ladders[home.needs]...), ",")
	w.addedAt = 1 + d.upTo(pick(d, time.Millisecond, 3*time.Second))
	if w.kind == forms && (home.needs == "browser" || w.ladder[0] == "browser" || w.ladder[0] == "auto") {
		w.kind = list
	}
	size := d.between(2, 10)
	switch w.kind {
	case list, forms:
		s.fillList(w, home, pick(d, size, size, size, 30))
	case crawl:
		s.fillCrawl(w, home, size+2)
	case sitemap:
		s.fillSitemap(w, home, size)
	case session:
		s.fillSession(w, home, size)
	}
	s.works = append(s.works, w)
	s.on(w.addedAt, "queue "+name, func(r *run) { r.queue(w) })
	if w.kind != forms && len(w.pages) < 10 && d.oneIn(3) {
		w.runs = d.between(1, 2)
		s.on(w.addedAt+1, fmt.Sprintf("repeat %s every %v", name, tickEvery), func(r *run) {
			r.order(`INSERT INTO schedules (name, cron, repeat_batch) VALUES (?1, ?2, ?1)`, name, "@every "+tickEvery.String())
		})
		s.on(w.addedAt+time.Duration(w.runs)*tickEvery+30*time.Second, "disable the schedule of "+name, func(r *run) {
			r.order(`UPDATE schedules SET enabled = 0 WHERE name = ?`, name)
		})
	}
}

func (s *story) addPage(w *work, site *site, path string) *page {
	p := &page{url: "http://" + site.name + path, site: site, work: w, status: http.StatusOK}
	s.pages[p.url], w.pages = p, append(w.pages, p)
	return p
}

// addSomePage adds a page that may be broken, flaky, moved or forbidden by robots.txt.
func (s *story) addSomePage(w *work, site *site) *page {
	d, path := s.dice, fmt.Sprintf("/%s/p%d", w.name, len(w.pages))
	if d.oneIn(25) {
		path = "/private" + path
	}
	p := s.addPage(w, site, path)
	switch d.IntN(16) {
	case 0:
		p.status = pick(d, http.StatusNotFound, http.StatusForbidden, http.StatusInternalServerError, http.StatusServiceUnavailable, silence)
	case 1:
		p.status = pick(d, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusTooManyRequests, silence)
		p.failures = d.between(1, 2)
	}
	if d.oneIn(6) {
		p.movedToSite = site
		if w.kind == list {
			p.movedToSite = s.siteLike(site)
		}
		p.movedTo = "http://" + p.movedToSite.name + "/moved" + path
		s.pages[p.movedTo] = p
	}
	return p
}

// siteLike picks a site that lets in whoever home does.
func (s *story) siteLike(home *site) *site {
	if other := pick(s.dice, s.sites...); other.needs == "" {
		return other
	}
	return home
}

func (s *story) fillList(w *work, home *site, size int) {
	d := s.dice
	brokenHead, status := pick(d, 0, 0, 0, 2, 5), pick(d, http.StatusForbidden, http.StatusServiceUnavailable, silence)
	for i := range size {
		p := s.addSomePage(w, pick(d, home, home, s.siteLike(home)))
		if i < brokenHead {
			p.status, p.failures = status, 0
		}
		p.posts, p.priority = w.kind == forms, pick(d, 0, 0, 0, 0, 1, 5)
		if d.oneIn(15) {
			p.runAt = s.while()
			s.on(w.addedAt+p.runAt+time.Millisecond, p.url+" is due", func(*run) {})
		}
	}
	w.listed = w.pages
}

// fillCrawl links the pages in a chain, with shortcuts, ways back and redirects to its own pages.
func (s *story) fillCrawl(w *work, home *site, size int) {
	w.listed, w.paged = []*page{s.addPage(w, home, "/"+w.name+"/start")}, s.dice.oneIn(3)
	w.depth = s.dice.between(either(w.paged, 0, 1), 4)
	for i := 1; i < size; i++ {
		from := w.pages[max(0, i-s.dice.between(1, 3))]
		if p := s.addSomePage(w, home); w.paged && from.next == nil && s.dice.oneIn(2) {
			from.next = p
		} else {
			from.links = append(from.links, p)
		}
	}
	for range size / 2 {
		from := pick(s.dice, w.pages...)
		from.links, from.tagged = append(from.links, pick(s.dice, w.pages...)), s.dice.oneIn(3)
	}
	linking := w.pages
	plain := filter(w.pages, func(p *page) bool { return p.status == http.StatusOK && p.movedTo == "" && !p.forbidden() })
	aliases := either(slices.Contains(w.ladder, "browser"), 0, pick(s.dice, 0, 1, 3)) // browser does not say where it was led
	for i := range aliases {
		from, to := pick(s.dice, linking...), pick(s.dice, plain...)
		alias := s.addPage(w, home, fmt.Sprintf("/%s/alias%d", w.name, i+1))
		alias.aliasOf, to.aliases, from.links = to, append(to.aliases, alias), append(from.links, alias)
	}
}

func (s *story) fillSitemap(w *work, home *site, size int) {
	index := s.addPage(w, home, "/"+w.name+"/sitemap.xml")
	w.listed = []*page{index}
	for range size {
		index.links = append(index.links, s.addSomePage(w, home))
	}
	index.links = append(index.links, index.links[0])
}

func (s *story) fillSession(w *work, home *site, size int) {
	login := s.addPage(w, home, "/"+w.name+"/login")
	canPost := home.needs != "browser" && w.ladder[0] != "browser" && w.ladder[0] != "auto"
	login.posts = canPost && s.dice.oneIn(2)
	if !login.posts {
		login.priority = 9
	}
	if s.dice.oneIn(5) {
		login.status, login.failures = http.StatusInternalServerError, 1
	}
	for range size {
		s.addSomePage(w, home)
	}
	w.listed = w.pages
}
