package page

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"crawld/fetcher/weburl"
)

// robotName is how a page addresses crawld alone, in <meta name> and X-Robots-Tag.
const robotName = "crawld"

// Links gives the distinct pages that an HTML page leads to, in canonical form
// and in order. It leaves out nofollow links, and all of them if the page or its
// response header says nofollow. text is a result of Text.
func Links(text []byte, pageURL string, header http.Header) []weburl.URL {
	if NoFollow(header) {
		return nil
	}
	found := newReferences()
	for s := newScanner(text); !found.full() && s.next(); {
		switch s.tag {
		case atom.A, atom.Area, atom.Link:
			if (s.tag != atom.Link || linksToPage(s)) && !s.hasRel("nofollow") {
				found.add(s.attr("href"))
			}
		case atom.Frame, atom.Iframe:
			found.add(s.attr("src"))
		case atom.Base:
			found.noteBase(s)
		case atom.Meta:
			name := strings.ToLower(strings.TrimSpace(s.attr("name")))
			if (name == "robots" || name == robotName) && forbidsFollowing(s.attr("content")) {
				return nil
			}
			if strings.EqualFold(s.attr("http-equiv"), "refresh") {
				found.add(refreshTarget(s.attr("content")))
			}
		}
	}
	return found.resolve(text, header.Get("Content-Type"), pageURL)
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
