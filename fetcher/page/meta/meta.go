// Package meta reads what a page says about itself. Each function gives the zero
// value where the page does not say.
package meta

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
	"crawld/fetcher/weburl"
)

// Title gives the page's <title>, else its title for sharing, else its first <h1>.
func Title(doc *html.Node) string {
	return collapse(cmp.Or(firstText(doc, atom.Title), content(doc, "og:title", "twitter:title"), firstText(doc, atom.H1)))
}

// Description gives the page's summary for search engines, else that for sharing.
func Description(doc *html.Node) string {
	return content(doc, "description", "og:description", "twitter:description")
}

// Canonical gives the http or https URL that the page names as its own, resolved against base.
func Canonical(doc *html.Node, base string) string {
	var refs []string
	for link := range elements(doc, atom.Link) {
		if slices.Contains(strings.Fields(strings.ToLower(visible.Attr(link, "rel"))), "canonical") {
			refs = append(refs, strings.TrimSpace(visible.Attr(link, "href")))
			break
		}
	}
	for _, ref := range append(refs, content(doc, "og:url")) {
		u, err := weburl.Resolve(base, ref)
		if err == nil && ref != "" {
			return u.Text
		}
	}
	return ""
}

// Language gives the first language tag that the page declares, such as "de" or "en-GB".
func Language(doc *html.Node) string {
	declared := ""
	for root := range elements(doc, atom.Html) {
		declared = strings.TrimSpace(cmp.Or(visible.Attr(root, "lang"), visible.Attr(root, "xml:lang")))
		break
	}
	if declared == "" {
		declared = content(doc, "content-language", "og:locale", "dc.language")
	}
	first, _, _ := strings.Cut(declared, ",")
	return strings.ReplaceAll(strings.TrimSpace(first), "_", "-")
}

// content gives the value of the <meta> tag that has the earliest of the lower-case names.
func content(doc *html.Node, names ...string) string {
	values := make([]string, len(names))
	for tag := range elements(doc, atom.Meta) {
		for _, key := range []string{"name", "property", "http-equiv"} {
			i := slices.Index(names, strings.ToLower(visible.Attr(tag, key)))
			if i >= 0 && values[i] == "" {
				values[i] = collapse(visible.Attr(tag, "content"))
			}
		}
	}
	return cmp.Or(values...)
}

func firstText(doc *html.Node, tag atom.Atom) string {
	for n := range elements(doc, tag) {
		return visible.Text(n)
	}
	return ""
}

// elements yields the HTML elements with that tag. SVG has a <title> of its own.
func elements(doc *html.Node, tag atom.Atom) iter.Seq[*html.Node] {
	return func(yield func(*html.Node) bool) {
		for n := range doc.Descendants() {
			if n.DataAtom == tag && n.Namespace == "" && !yield(n) {
				return
			}
		}
	}
}

func collapse(text string) string {
	return strings.Join(strings.Fields(text), " ")
}
