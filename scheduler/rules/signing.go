package rules

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"crawld/fetcher/page"
	"crawld/fetcher/weburl"
)

func signsOut(u weburl.URL) bool { return namesAction(u, page.NamesSigningOut) }

// SignsIn is whether u is the address of a sign-in form.
func SignsIn(u weburl.URL) bool { return namesAction(u, page.NamesSigningIn) }

var (
	// What comes after one of topicWords is what a page is about, not what it does.
	topicWords = []string{"q", "query", "search", "term", "keyword", "keywords", "tag", "tags", "tagged"}
	// A file with one of these extensions does nothing.
	inertExtensions = []string{".css", ".gif", ".ico", ".jpeg", ".jpg", ".js", ".png", ".svg", ".webp"}
)

// namesAction is whether a part of u's path or query passes a test.
func namesAction(u weburl.URL, passes func(string) bool) bool {
	address, query := u.Target()
	if slices.Contains(inertExtensions, strings.ToLower(path.Ext(address))) {
		return false
	}
	var before string
	for part := range strings.FieldsFuncSeq(address+"?"+query, func(r rune) bool { return strings.ContainsRune("/?&=;.", r) }) {
		if plain, err := url.QueryUnescape(part); err == nil {
			part = plain
		}
		if !slices.Contains(topicWords, before) && passes(part) || strings.HasPrefix(before, "session") && passes(before+part) {
			return true
		}
		before = part
	}
	return false
}
