package page

import (
	"strings"

	"golang.org/x/net/html/atom"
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

// Scripts that load images lazily look for them in these attributes.
var (
	lazySources = []string{"data-src", "data-lazy-src", "data-original", "data-lazy", "data-poster"}
	srcsets     = []string{"srcset", "data-srcset", "data-lazy-srcset"}
)

func (r *references) addAssetsOfTag(s *scanner) {
	for _, name := range assetAttributes[s.tag] {
		r.add(s.attr(name), Needed)
	}
	switch s.tag {
	case atom.Img, atom.Source, atom.Video, atom.Audio:
		for _, name := range lazySources {
			if source := s.attr(name); strings.ContainsAny(source, "./") { // not data-lazy="true"
				r.add(source, Needed)
			}
		}
		for _, name := range srcsets {
			r.addSrcset(s.attr(name))
		}
	case atom.Link:
		if linksToFile(s) && !s.hasRel("nofollow") {
			r.add(s.attr("href"), Needed)
		}
	}
	r.add(s.attr("background"), Needed)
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
		r.add(strings.TrimRight(ref, ","), Needed)
		if srcset = srcset[end:]; !strings.HasSuffix(ref, ",") {
			_, srcset, _ = strings.Cut(srcset, ",")
		}
	}
}
