package sandbox

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"crawld/fetcher/foura/sandbox/web"
)

// The browser's user agent differs from the unblocker's, so that a clearance
// cookie is worth nothing to a caller who forgets to send it along.
const (
	unblockerAgent = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
	browserAgent   = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36"
)

// cookie is a DevTools cookie object.
type cookie struct {
	Name    string  `json:"name"`
	Value   string  `json:"value"`
	Domain  string  `json:"domain"`
	Path    string  `json:"path"`
	Expires float64 `json:"expires"`
}

// session is what it takes to come back to a host as the same visitor.
type session struct {
	Proxy     string   `json:"proxy,omitempty"`
	Cookies   []cookie `json:"cookies"`
	UserAgent string   `json:"userAgent"`
	profile   string
}

// visitor is who asks for a page. Only a browser sends back the cookies that
// it is given on the way.
type visitor struct {
	session
	browser bool
	trusted bool
}

// loaded is the end of a chain of redirects, or a failure with no page.
type loaded struct {
	web.Page
	hops    []web.Page // the last one is Page
	session session    // as it stands afterwards
	solved  bool       // a bot check was cleared on the way
	took    time.Duration
}

func failed(why string) loaded { return loaded{Page: web.Page{Failure: why}} }

func load(site Web, req *request, who visitor) loaded {
	visit := web.Visit{
		Method: req.method, URL: req.url, Body: req.data, At: time.Now(),
		Exit: who.Proxy, Profile: who.profile, Browser: who.browser, Solver: who.browser && req.unblocker, Trusted: who.trusted,
	}
	who.UserAgent = cmp.Or(who.UserAgent, req.header.Get("User-Agent"), defaultAgent(req, who))
	got := loaded{session: session{Proxy: who.Proxy, UserAgent: who.UserAgent, Cookies: []cookie{}, profile: who.profile}}
	for _, c := range who.Cookies {
		got.session.keep(c.Name, c.Value, cmp.Or(c.Domain, req.url.Hostname()))
	}
	who.Cookies = slices.Clone(got.session.Cookies)

	for {
		visit.Header = who.headerFor(req, visit.URL)
		page := site.Serve(&visit)
		page.Delay += got.Delay
		if page.Status == 0 {
			return loaded{Page: web.Page{Failure: cmp.Or(page.Failure, "Empty reply from server"), Delay: page.Delay}}
		}
		got.Page, got.hops = page, append(got.hops, page)
		got.solved = got.solved || page.Defense == web.Solved
		for _, line := range page.Header["Set-Cookie"] {
			if c, err := http.ParseSetCookie(line); err == nil {
				got.session.keep(c.Name, c.Value, visit.URL.Hostname())
			}
		}
		if who.browser {
			who.Cookies = got.session.Cookies
		}

		location := page.Header.Get("Location")
		if location == "" || req.redirects == 0 {
			return got
		}
		if len(got.hops) > req.redirects {
			return failed("Maximum number of redirects followed")
		}
		next, err := visit.URL.Parse(location)
		if err == nil {
			next, err = parseTarget(next.String())
		}
		if err != nil {
			return failed("Bad redirect: " + err.Error())
		}
		visit.URL = next
		if visit.Method == http.MethodPost {
			visit.Method, visit.Body = http.MethodGet, ""
		}
	}
}

func defaultAgent(req *request, who visitor) string {
	switch {
	case who.browser:
		return browserAgent
	case req.unblocker:
		return unblockerAgent
	}
	return "sandbox"
}

func (s *session) keep(name, value, domain string) {
	s.Cookies = slices.DeleteFunc(s.Cookies, func(c cookie) bool { return c.Name == name && c.Domain == domain })
	s.Cookies = append(s.Cookies, cookie{Name: name, Value: value, Domain: domain, Path: "/", Expires: -1})
}

func (who *visitor) headerFor(req *request, target *url.URL) http.Header {
	header := http.Header{}
	if req.unblocker {
		header["Accept-Language"] = []string{"en-US,en;q=0.9"}
	}
	maps.Copy(header, req.header.Clone())
	header["User-Agent"] = []string{who.UserAgent}
	if target.Host != req.url.Host {
		header.Del("Authorization")
		header.Del("Cookie")
	}
	host := strings.ToLower(target.Hostname())
	for _, c := range who.Cookies {
		// As in DevTools, only a domain with a leading dot covers its subdomains.
		domain := strings.ToLower(c.Domain)
		if host == domain || strings.HasPrefix(domain, ".") && strings.HasSuffix("."+host, domain) {
			header.Add("Cookie", c.Name+"="+c.Value)
		}
	}
	return header
}

func (l *loaded) defense() *defense {
	switch {
	case l.Defense == web.Unsolved:
		return &defense{Solved: false, Vendor: defenseVendor}
	case l.solved:
		return &defense{Solved: true, Vendor: defenseVendor}
	}
	return nil
}
