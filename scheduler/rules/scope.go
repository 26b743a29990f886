package rules

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"crawld/fetcher"
	"crawld/fetcher/page"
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
	signedIn bool
}

func newScope(lease *queue.Lease, form *Form, forms *Forms) *scope {
	first := cmp.Or(lease.Start, &lease.Input)
	s := &scope{Form: form}
	s.start, _ = weburl.Settle(first.URL) // if an edit has spoilt it, every site is foreign
	s.signedIn = lease.Session != "" || first.Session != "" || s.start.Redacted() != s.start.Text || form.hasCredentials()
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
	case s.exclude != nil && s.exclude.MatchString(u.Text):
		return store.LeftExcluded
	case s.signedIn && hasPart(u, page.NamesSigningOut):
		return store.LeftLogout
	}
	return 0
}

func (s *scope) includes(u weburl.URL) bool { return s.include == nil || s.include.MatchString(u.Text) }

// hasPart is whether a segment of u's path, or a name or value in its query, passes a test.
// Each is taken without any extension.
func hasPart(u weburl.URL, passes func(string) bool) bool {
	path, query := u.Target()
	for part := range strings.FieldsFuncSeq(path+"?"+query, func(r rune) bool { return strings.ContainsRune("/?&=;", r) }) {
		if plain, err := url.QueryUnescape(part); err == nil {
			part = plain
		}
		if stem, _, _ := strings.Cut(part, "."); passes(stem) {
			return true
		}
	}
	return false
}

// trimmed is u without the parameters that follow drops.
func (s *scope) trimmed(u weburl.URL) weburl.URL {
	if len(s.follow.DropParams) == 0 {
		return u
	}
	return u.Without(func(name, _ string) bool { return slices.Contains(s.follow.DropParams, name) })
}

// identity is the spelling by which the crawl knows the page at u, which is in canonical form.
func (s *scope) identity(u weburl.URL) string { return s.trimmed(u).Identity(s.next.paramName()) }
