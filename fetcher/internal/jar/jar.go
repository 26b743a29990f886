// Package jar keeps cookies by RFC 6265. Unlike net/http/cookiejar, it can be
// saved, and it tells each cookie's domain, which FourA's browser needs.
package jar

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/publicsuffix"
)

// The limits are about a browser's. Past a count, the oldest cookie goes.
const (
	maxCookies    = 2000
	maxPerDomain  = 180
	maxCookieSize = 4096
	maxAge        = 400 * 24 * 60 * 60
)

// Cookie is one stored cookie.
type Cookie struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Domain has a leading dot if subdomains get the cookie too.
	Domain string `json:"domain"`
	Path   string `json:"path"`
	Secure bool   `json:"secure,omitempty"`
	// Expires is in Unix seconds; 0 is never.
	Expires int64 `json:"expires,omitempty"`
}

// Jar holds cookies, oldest first. It is not safe for concurrent use.
type Jar []Cookie

// Receive stores the Set-Cookie lines that from answered with, and reports
// whether that changed the jar.
func (j *Jar) Receive(from *url.URL, lines []string, now time.Time) (changed bool) {
	host := hostOf(from)
	for _, line := range lines {
		cookie, ok := parse(line, from, now)
		// A site may name its own host as the domain even if that is an address or a public suffix.
		if cookie.Domain == "."+host && !shareable(host) {
			cookie.Domain = host
		}
		if ok && cookie.belongsTo(host) && j.Put(cookie, now) {
			changed = true
		}
	}
	return changed
}

func parse(line string, from *url.URL, now time.Time) (Cookie, bool) {
	// net/http refuses values that browsers keep, such as JSON, so it reads only the attributes.
	pair, attributes, _ := strings.Cut(line, ";")
	name, value, hasValue := strings.Cut(pair, "=")
	parsed, err := http.ParseSetCookie("n=v;" + attributes)
	if err != nil || !hasValue {
		return Cookie{}, false
	}
	cookie := Cookie{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value), Domain: hostOf(from), Path: parsed.Path, Secure: parsed.Secure}
	if parsed.Domain != "" {
		cookie.Domain = "." + strings.ToLower(strings.TrimPrefix(parsed.Domain, "."))
	}
	if !strings.HasPrefix(cookie.Path, "/") {
		path := pathOf(from)
		cookie.Path = path[:max(1, strings.LastIndexByte(path, '/'))]
	}
	switch expires, dated := parseDate(parsed.RawExpires); {
	case parsed.MaxAge != 0:
		cookie.Expires = now.Unix() + int64(min(parsed.MaxAge, maxAge))
	case dated:
		cookie.Expires = max(1, expires.Unix())
	}
	return cookie, true
}

// Put stores a cookie, or deletes its namesake if it has expired, and reports
// whether that changed the jar. It ignores one that no browser would keep.
func (j *Jar) Put(cookie Cookie, now time.Time) (changed bool) {
	if !cookie.valid() {
		return false
	}
	at := slices.IndexFunc(*j, func(held Cookie) bool {
		return held.Name == cookie.Name && held.Domain == cookie.Domain && held.Path == cookie.Path
	})
	switch {
	case at < 0 && cookie.expired(now), at >= 0 && (*j)[at] == cookie:
		return false
	case cookie.expired(now):
		*j = slices.Delete(*j, at, at+1)
	case at >= 0:
		(*j)[at] = cookie
	default:
		j.makeRoom(cookie.Domain, now)
		*j = append(*j, cookie)
	}
	return true
}

func (j *Jar) makeRoom(domain string, now time.Time) {
	*j = slices.DeleteFunc(*j, func(held Cookie) bool { return held.expired(now) })
	count, oldest := 0, 0
	for at, held := range slices.Backward(*j) {
		if held.Domain == domain {
			count, oldest = count+1, at
		}
	}
	if count >= maxPerDomain {
		*j = slices.Delete(*j, oldest, oldest+1)
	} else if len(*j) >= maxCookies {
		*j = slices.Delete(*j, 0, 1)
	}
}

// For returns the cookies to send to target, longest path first.
func (j Jar) For(target *url.URL, now time.Time) []Cookie {
	host, path := hostOf(target), pathOf(target)
	var matching []Cookie
	for _, cookie := range j {
		if cookie.belongsTo(host) && cookie.covers(path) && !cookie.expired(now) && (!cookie.Secure || target.Scheme == "https") {
			matching = append(matching, cookie)
		}
	}
	slices.SortStableFunc(matching, func(a, b Cookie) int { return cmp.Compare(len(b.Path), len(a.Path)) })
	return matching
}

// Header joins the user's own Cookie value and cookies into one. Where both
// have a name, the site's newer word in cookies wins.
func Header(own string, cookies []Cookie) string {
	if len(cookies) == 0 {
		return own
	}
	var pairs []string
	for pair := range strings.SplitSeq(own, ";") {
		pair = strings.TrimSpace(pair)
		name, _, _ := strings.Cut(pair, "=")
		if pair != "" && !slices.ContainsFunc(cookies, func(c Cookie) bool { return c.Name == name }) {
			pairs = append(pairs, pair)
		}
	}
	for _, cookie := range cookies {
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	return strings.Join(pairs, "; ")
}

func (c Cookie) valid() bool {
	pair := c.Name + "=" + c.Value
	domain, shared := strings.CutPrefix(c.Domain, ".")
	return c.Name != "" && domain != "" && (!shared || shareable(domain)) &&
		strings.HasPrefix(c.Path, "/") && len(pair) <= maxCookieSize && len(c.Domain)+len(c.Path) <= maxCookieSize &&
		!strings.Contains(pair, ";") && httpguts.ValidHeaderFieldValue(pair)
}

func (c Cookie) expired(now time.Time) bool { return c.Expires != 0 && c.Expires <= now.Unix() }

func (c Cookie) belongsTo(host string) bool {
	domain, shared := strings.CutPrefix(c.Domain, ".")
	return host == domain || shared && strings.HasSuffix(host, c.Domain) && !isAddress(host)
}

func (c Cookie) covers(path string) bool {
	rest, ok := strings.CutPrefix(path, c.Path)
	return ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(c.Path, "/"))
}

// shareable reports whether one owner has all of domain's subdomains.
func shareable(domain string) bool {
	suffix, _ := publicsuffix.PublicSuffix(domain)
	return suffix != domain && !isAddress(domain)
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

func hostOf(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") }

func pathOf(u *url.URL) string { return cmp.Or(u.RawPath, u.EscapedPath(), "/") }
