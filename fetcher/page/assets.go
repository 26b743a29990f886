package page

import (
	"regexp"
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

func (r *references) addAssetsOfTag(s *scanner) {
	for _, name := range assetAttributes[s.tag] {
		r.add(s.attr(name), Needed)
	}
	if s.tag == atom.Link && linksToFile(s) && !s.hasRel("nofollow") {
		r.add(s.attr("href"), Needed)
	}
	isMedia := s.tag == atom.Img || s.tag == atom.Source || s.tag == atom.Video || s.tag == atom.Audio
	for _, a := range s.last.attributes {
		switch name := strings.ToLower(string(s.text[a.name.start:a.name.end])); {
		case name == "style":
			r.addCSS(valueOf(s.text, a))
		case name == "background":
			r.add(valueOf(s.text, a), Needed)
		case name == "srcset" && isMedia, name == "imagesrcset":
			r.addSrcset(valueOf(s.text, a))
		case strings.HasPrefix(name, "data-"):
			r.addLazy(name, valueOf(s.text, a), isMedia)
		}
	}
}

// Scripts that load images lazily each have their own attributes, which are named alike.
var (
	lazySource = regexp.MustCompile(`(?:src|lazy|lazyload|original|echo|poster|bg|background|background-image|image|img)(?:-?set|-url|-retina)?$`)
	imageFile  = regexp.MustCompile(`(?i)\.(?:a?png|avif|bmp|gif|ico|jpe?g|svg|webp)(?:$|[?#\s,])`)
)

// addLazy takes what an attribute keeps for a script to load. Other elements than media
// keep pages there too, so theirs must look like images.
func (r *references) addLazy(name, value string, isMedia bool) {
	switch {
	case !strings.ContainsAny(value, "./"), !lazySource.MatchString(name): // not data-lazy="true"
	case strings.ContainsAny(value, "{<"): // a template, or settings
	case strings.Contains(value, "url("):
		r.addCSS(value)
	case !isMedia && !imageFile.MatchString(value):
	case strings.HasSuffix(name, "set"):
		r.addSrcset(value)
	default:
		r.add(value, Needed)
	}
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
