package rules

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/queue"
)

// scope says where one job's crawl may go, and what it may take there.
type scope struct {
	*Form
	// start is the URL of the crawl's first job, whose site alone gets its headers.
	start weburl.URL
	// signedIn is whether the crawl may have a login to lose.
	signedIn, hasLoginInURL bool
}

func newScope(lease *queue.Lease, form *Form, forms *Forms) *scope {
	first := cmp.Or(lease.Start, &lease.Input)
	s := &scope{Form: form}
	s.start, _ = weburl.Settle(first.URL) // if an edit has spoilt it, every site is foreign
	if s.start.Redacted() != s.start.Text {
		s.start, s.hasLoginInURL = canonical(s.start.Text, s.start), true
	}
	s.signedIn = lease.Session != "" || first.Session != "" || s.hasLoginInURL || form.hasCredentials()
	if !s.signedIn && lease.ParentID != 0 {
		firstForm, err := forms.Read(first)
		s.signedIn = err != nil || firstForm.hasCredentials()
	}
	return s
}

// hasCredentials counts a request that sends data too, which may be a login form.
func (f *Form) hasCredentials() bool {
	r := &f.request
	return len(r.Body) > 0 || r.Options.Get("cookies") != nil ||
		slices.ContainsFunc(r.Headers, func(field fetcher.HeaderField) bool { return !field.Harmless() })
}

// inSite is whether u belongs to the crawl, seen from a page at from.
func (s *scope) inSite(from, u weburl.URL) bool {
	site := u.Site()
	return site == from.Site() || bool(s.follow.Subdomains) && (within(site, s.start.Site()) || within(site, from.Site()))
}

func within(site, domain string) bool { return site == domain || strings.HasSuffix(site, "."+domain) }

// staysIn is whether a redirect from one URL to another stays in the crawl's site. That
// includes moving to https, on whatever port.
func (s *scope) staysIn(from, u weburl.URL) bool {
	hostname := func(u weburl.URL) string { return (&url.URL{Host: u.Site()}).Hostname() }
	return s.inSite(from, u) || !isHTTPS(from) && isHTTPS(u) && hostname(from) == hostname(u)
}

func isHTTPS(u weburl.URL) bool { return len(u.Text) > 5 && strings.EqualFold(u.Text[:6], "https:") }

// trusts is whether u may have the headers that the crawl was started with.
func (s *scope) trusts(u weburl.URL) bool {
	return u.Site() == s.start.Site() && (isHTTPS(u) || !isHTTPS(s.start))
}

// credentialsFor gives the flags of a link to u on the page of a job for from.
func (s *scope) credentialsFor(from, u weburl.URL) queue.Way {
	switch {
	case !s.trusts(u), isHTTPS(from) && !isHTTPS(u):
		return queue.Foreign
	case !s.trusts(from):
		return queue.Home
	}
	return 0
}

// forbids gives the reason that keeps the crawl from u however it is found, or 0.
func (s *scope) forbids(u weburl.URL) store.WhyNot {
	switch {
	case s.exclude != nil && s.exclude.MatchString(u.Redacted()):
		return store.LeftExcluded
	case s.signedIn && signsOut(u):
		return store.LeftLogout
	}
	return 0
}

func (s *scope) includes(u weburl.URL) bool {
	return s.include == nil || s.include.MatchString(u.Redacted())
}

// withLogin gives a URL in the crawl's own site any login that the first URL has, as a
// relative link gets it.
func (s *scope) withLogin(u weburl.URL) weburl.URL {
	if s.hasLoginInURL && s.trusts(u) {
		return u.WithLoginOf(s.start)
	}
	return u
}

// asFollowed is a page's URL as the crawl asks for it.
func (s *scope) asFollowed(u weburl.URL) weburl.URL {
	u = s.withLogin(u)
	if len(s.follow.DropParams) == 0 {
		return u
	}
	return u.Without(func(name, _ string) bool { return slices.Contains(s.follow.DropParams, name) })
}

// identity is the spelling by which the crawl knows the page at u, which is in canonical form.
func (s *scope) identity(u weburl.URL) string { return s.asFollowed(u).Identity(s.next.paramName()) }
