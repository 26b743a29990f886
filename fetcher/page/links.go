package page

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/weburl"
)

// robotName is how a page addresses crawld alone, in <meta name> and X-Robots-Tag.
const robotName = "crawld"

// Use says, as bits, in which ways a page refers to a URL.
type Use uint8

const (
	// Linked is a link that may be followed, and Discouraged one that nofollow covers.
	Linked Use = 1 << iota
	Discouraged
	// Needed is a file that a mirror of the page needs.
	Needed
	// Following is the page's rel=next.
	Following
	// SignsOut is a link whose words say that it ends a session.
	SignsOut
)

// Link is a URL that a page refers to, in canonical form.
type Link struct {
	weburl.URL
	Use Use
}

// Links reads an HTML page or a stylesheet once, and gives the distinct URLs that it
// refers to, in order. It looks for Needed and SignsOut only if also has them. text is
// a result of Text.
func Links(text []byte, contentType, pageURL string, header http.Header, also Use) []Link {
	found := newReferences()
	switch {
	case mediaType(contentType) == "text/css" && also&Needed != 0:
		found.addCSS(string(text))
		// Queries in a stylesheet are UTF-8.
		return found.resolve(nil, "", pageURL)
	case !IsHTML(text, contentType):
		return nil
	}
	noFollow := NoFollow(header)
	var (
		inStyle bool
		words   linkWords
	)
	found.add(refreshTarget(header.Get("Refresh")), Linked)
	for s := newScanner(text); !found.full() && s.next(); inStyle = s.tag == atom.Style {
		switch {
		case s.kind == html.TextToken && inStyle && also&Needed != 0:
			found.addCSS(string(s.raw()))
		case s.tag == atom.Meta:
			name := strings.ToLower(strings.TrimSpace(s.attr("name")))
			noFollow = noFollow || (name == "robots" || name == robotName) && forbidsFollowing(s.attr("content"))
		}
		if also&SignsOut != 0 {
			found.add(words.signOutAt(s), SignsOut)
		}
		if s.kind != html.StartTagToken {
			continue
		}
		found.addLinksOfTag(s)
		if also&Needed != 0 {
			found.addAssetsOfTag(s)
		}
	}
	links := found.resolve(text, contentType, pageURL)
	for i := range links {
		if noFollow && links[i].Use&Linked != 0 {
			links[i].Use = links[i].Use&^Linked | Discouraged
		}
	}
	return links
}

func (r *references) addLinksOfTag(s *scanner) {
	switch s.tag {
	case atom.A, atom.Area, atom.Link:
		if s.tag == atom.Link && !linksToPage(s) {
			return
		}
		use := Linked
		if s.hasRel("nofollow") {
			use = Discouraged
		}
		if s.hasRel("next") {
			use |= Following
		}
		r.add(s.attr("href"), use)
	case atom.Frame, atom.Iframe:
		r.add(s.attr("src"), Linked)
		r.add(s.attr("data-src"), Linked)
	case atom.Base:
		r.noteBase(s)
	case atom.Meta:
		if strings.EqualFold(s.attr("http-equiv"), "refresh") {
			r.add(refreshTarget(s.attr("content")), Linked)
		}
	}
}

// NoFollow is whether a response header forbids following the page's links.
func NoFollow(header http.Header) bool {
	return slices.ContainsFunc(header.Values("X-Robots-Tag"), forbidsFollowing)
}

// linksToPage tells a <link> to another page from one to a stylesheet, icon or feed.
func linksToPage(s *scanner) bool {
	if s.hasRel("next", "prev", "previous") {
		return true
	}
	declared := s.attr("type")
	return s.hasRel("alternate") && !s.hasRel("stylesheet", "icon") && (declared == "" || IsHTML(nil, declared))
}

// forbidsFollowing reads robots directives such as "noindex, nofollow". Those
// after "otherbot:" are for that crawler only.
func forbidsFollowing(directives string) bool {
	forUs := true
	for directive := range strings.SplitSeq(strings.ToLower(directives), ",") {
		if name, rest, found := strings.Cut(directive, ":"); found {
			name = strings.TrimSpace(name)
			// A setting with a value, or the time of day in one.
			if strings.HasPrefix(name, "max-") || name == "unavailable_after" || strings.Contains(name, " ") {
				continue
			}
			forUs, directive = name == robotName || name == "*", rest
		}
		for word := range strings.FieldsSeq(strings.ReplaceAll(directive, ";", " ")) {
			if forUs && (word == "nofollow" || word == "none") {
				return true
			}
		}
	}
	return false
}
