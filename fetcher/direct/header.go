package direct

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"crawld/fetcher"
	"crawld/fetcher/internal/call"
	"crawld/fetcher/internal/jar"
)

// header returns what to send: the client's plain header, unless the request adds to it.
func (h hop) header(cookie string) http.Header {
	r, user := h.Request, h.user()
	if len(r.Headers) == 0 && cookie == "" && !h.conditional() && user == nil {
		return h.client.plainHeader
	}
	header := maps.Clone(h.client.plainHeader)
	set := func(name, value string) {
		if value != "" {
			header[name] = []string{value}
		}
	}
	if user != nil {
		set("Authorization", "Basic "+call.BasicAuth(user))
	}
	for _, field := range r.Headers {
		header.Del(field.Name)
	}
	for _, field := range r.Headers {
		header.Add(field.Name, field.Value)
	}
	set("Cookie", cookie)
	if h.conditional() {
		set("If-None-Match", r.Condition.ETag)
		set("If-Modified-Since", r.Condition.LastModified)
	}
	return header
}

func (h hop) user() *url.Userinfo { return cmp.Or(h.Target.User, h.Request.Chain.User) }

// conditional reports whether the request's Condition goes out with it.
func (h hop) conditional() bool {
	r, condition := h.Request, h.Request.Condition
	return (condition.ETag != "" || condition.LastModified != "") && cmp.Or(condition.URL, r.URL) == r.URL &&
		r.Method == http.MethodGet && !slices.ContainsFunc(r.Headers, isConditional)
}

func isConditional(f fetcher.HeaderField) bool {
	name := strings.ToLower(f.Name)
	return strings.HasPrefix(name, "if-") || name == "range"
}

// jarOf returns where the request's cookies are kept, or nil.
func jarOf(r *fetcher.Request) *fetcher.Session { return cmp.Or(r.Session, r.Chain.Cookies) }

func cookieHeader(r *fetcher.Request, target *url.URL) string {
	return jar.Header(r.Headers.Get("Cookie"), jarOf(r).CookiesFor(target))
}
