package page

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/weburl"
)

var assetAttributes = map[atom.Atom][]string{
	atom.Audio:  {"src"},
	atom.Embed:  {"src"},
	atom.Image:  {"href", "xlink:href"},
	atom.Img:    {"src"},
	atom.Input:  {"src"},
	atom.Object: {"data"},
	atom.Script: {"src"},
	atom.Source: {"src"},
	atom.Track:  {"src"},
	atom.Video:  {"src", "poster"},
}

// Assets gives the distinct files that a mirror of an HTML page or a stylesheet
// needs beside its Links, in canonical form and in order. text is a result of Text.
func Assets(text []byte, contentType, pageURL string) []weburl.URL {
	found := newReferences()
	switch {
	case mediaType(contentType) == "text/css":
		found.addCSS(string(text))
		// Queries in a stylesheet are UTF-8.
		return found.resolve(nil, "", pageURL)
	case !IsHTML(text, contentType):
		return nil
	}
	inStyle := false
	for s := newScanner(text); !found.full() && s.next(); inStyle = s.tag == atom.Style {
		if inStyle && s.kind == html.TextToken {
			found.addCSS(string(s.raw))
		}
		found.addAssetsOfTag(s)
	}
	return found.resolve(text, contentType, pageURL)
}

func (r *references) addAssetsOfTag(s *scanner) {
	for _, name := range assetAttributes[s.tag] {
		r.add(s.attr(name))
	}
	switch s.tag {
	case atom.Base:
		r.noteBase(s)
	case atom.Img, atom.Source:
		r.addSrcset(s.attr("srcset"))
	case atom.Link:
		if linksToFile(s) && !s.hasRel("nofollow") {
			r.add(s.attr("href"))
		}
	}
	r.add(s.attr("background"))
	r.addCSS(s.attr("style"))
}

// linksToFile is false for a <link> that may name a page, such as canonical or index.
// A crawl takes each URL once, so a page taken as an asset would lose its links.
func linksToFile(s *scanner) bool {
	if s.hasRel("stylesheet", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "apple-touch-startup-image",
		"mask-icon", "image_src", "manifest", "preload", "modulepreload") {
		return true
	}
	declared, as := s.attr("type"), s.attr("as")
	return declared != "" && !IsHTML(nil, declared) && !linksToPage(s) || as != "" && !strings.EqualFold(as, "document")
}

// addSrcset reads "a.png 1x, b.png 2x". A URL runs to white space and may hold commas.
func (r *references) addSrcset(srcset string) {
	for srcset != "" {
		srcset = strings.TrimLeft(srcset, ", \t\r\n\f")
		end := strings.IndexFunc(srcset, isHTMLSpace)
		if end < 0 {
			end = len(srcset)
		}
		ref := srcset[:end]
		r.add(strings.TrimRight(ref, ","))
		if srcset = srcset[end:]; !strings.HasSuffix(ref, ",") {
			_, srcset, _ = strings.Cut(srcset, ",")
		}
	}
}
