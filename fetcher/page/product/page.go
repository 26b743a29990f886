package product

import (
	"cmp"
	"net/url"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/text/language"

	"crawld/fetcher/page/meta"
	"crawld/fetcher/page/number"
	"crawld/fetcher/page/visible"
)

// page is what is known of a page before its product is looked for.
type page struct {
	url          *url.URL
	canonical    *url.URL
	mark         number.Mark
	country      language.Region // the zero value if unknown
	languageHome language.Region // where its language is most spoken
	tags         *item           // OpenGraph's <meta> tags, without "og:" and "product:"
	title        string
	headings     []string // the first few <h1>
}

func newPage(doc *html.Node, address string) *page {
	const maxHeadings = 4
	tag := meta.Language(doc)
	p := &page{url: parseURL(address), canonical: parseURL(meta.Canonical(doc, address)),
		mark: number.MarkOf(tag), tags: &item{}, title: meta.Title(doc)}
	p.country = countryOf(cmp.Or(p.canonical.Hostname(), p.url.Hostname()), tag)
	p.languageHome, _ = language.Make(tag).Region()
	for n := range doc.Descendants() {
		switch {
		case n.DataAtom == atom.H1 && len(p.headings) < maxHeadings:
			p.headings = append(p.headings, shortText(n))
		case n.DataAtom == atom.Meta:
			name := strings.ToLower(cmp.Or(visible.Attr(n, "property"), visible.Attr(n, "name")))
			plain := strings.TrimPrefix(strings.TrimPrefix(name, "og:"), "product:")
			if plain != name {
				p.tags.add(plain, &item{literal: visible.Attr(n, "content")})
			}
		}
	}
	return p
}

func parseURL(address string) *url.URL {
	parsed, err := url.Parse(address)
	if err != nil {
		return &url.URL{}
	}
	return parsed
}

// titles gives the names of the page in its head, and the further ones.
func (p *page) titles(further ...string) titles {
	all := titles{}.add(p.title).add(p.tags.get("title"))
	for _, title := range further {
		all = all.add(title)
	}
	return all
}

// isTypedProduct reports whether OpenGraph calls the page a product.
func (p *page) isTypedProduct() bool {
	kind := term(p.tags.get("type"))
	return kind == "product" || kind == "product.item"
}

// isOwn reports whether ref names this page, perhaps with further parameters.
func (p *page) isOwn(ref string) bool {
	target, err := url.Parse(strings.TrimSpace(ref))
	if err != nil || ref == "" {
		return false
	}
	path := strings.TrimSuffix(p.url.ResolveReference(target).Path, "/")
	for _, own := range []*url.URL{p.url, p.canonical} {
		isSameHost := target.Host == "" || strings.TrimPrefix(target.Host, "www.") == strings.TrimPrefix(own.Host, "www.")
		isSameQuery := target.Path == "" || !isScript(path) || target.RawQuery == own.RawQuery
		if own.Host != "" && isSameHost && path == strings.TrimSuffix(own.Path, "/") && isSameQuery {
			return true
		}
	}
	return false
}

// isScript reports whether a path is one that serves many pages, which only their queries tell apart.
func isScript(path string) bool {
	return path == "" || strings.HasSuffix(path, ".php") || strings.Contains(path, ".asp")
}

// leadsAway reports whether a link goes to another page.
func (p *page) leadsAway(ref string) bool {
	return ref != "" && ref[0] != '#' && !strings.HasPrefix(ref, "javascript:") && !p.isOwn(ref)
}
