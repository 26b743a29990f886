// Package maintext finds a page's main content, without its menus and footers.
//
// It works in three steps. Each part of the page is measured, and marked if it is
// furniture: what surrounds the content on every page of a site. The part with the
// most prose in the least room is chosen. That part is copied without its furniture.
package maintext

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
)

const (
	// A block is a menu if links make up menuShare of its text and it has menuLinks of them.
	menuShare = 0.7
	menuLinks = 3
	// Where less than proseShare of the content is prose, it is a listing and links are what it lists.
	proseShare = 0.7
	// repeatLength is the least text that is left out when a box repeats an earlier one,
	// as it does on pages with one layout for phones and another for desks.
	repeatLength = 40
	// A page with less than postLength of prose outside its comments is taken to be a thread.
	postLength = 200
)

// Find gives a copy of the main content of doc, which it leaves as it is. The copy
// is never nil, has no parent, and shares its attributes with doc.
func Find(doc *html.Node) *html.Node {
	page := measure(doc, place{inThread: declaresThread(doc)})
	chosen := choose(page)
	if !page.inThread && page.prose < postLength {
		thread := measure(doc, place{inThread: true})
		if thread.prose >= articleLength {
			page, chosen = thread, choose(thread)
		}
	}
	c := copier{
		isProse: float64(chosen.prose) > proseShare*float64(chosen.text),
		seen:    map[uint64]bool{},
	}
	found := &html.Node{Type: html.ElementNode, DataAtom: atom.Div, Data: "div"}
	switch {
	case chosen.headline != nil:
	case page.headline != nil:
		found.AppendChild(c.copy(page.headline))
	default:
		addTitleHeading(found, doc)
	}
	found.AppendChild(c.copy(chosen))
	return found
}

// addTitleHeading adds the first <h1> if the page's title starts with it. Any other
// <h1> in furniture is likely the name of the site.
func addTitleHeading(found, doc *html.Node) {
	title := ""
	for n := range doc.Descendants() {
		if n.DataAtom == atom.Title && title == "" {
			title = visible.Text(n)
		}
		if n.DataAtom != atom.H1 {
			continue
		}
		text := visible.Text(n)
		if text != "" && strings.HasPrefix(title, text) {
			found.AppendChild(emptyCopy(n))
			found.LastChild.AppendChild(&html.Node{Type: html.TextNode, Data: text})
		}
		return
	}
}

func emptyCopy(n *html.Node) *html.Node {
	return &html.Node{Type: n.Type, DataAtom: n.DataAtom, Data: n.Data, Attr: slices.Clip(n.Attr)}
}

type copier struct {
	isProse bool
	seen    map[uint64]bool // the digests of the boxes copied
}

func (c *copier) copy(p *part) *html.Node {
	n := emptyCopy(p.node)
	for child := p.first; child != nil; child = child.next {
		switch {
		case child.kind == content && !c.isMenu(child) && !c.isRepeat(child):
			n.AppendChild(c.copy(child))
		case visible.IsBlock(child.node): // the text on either side stays apart
			n.AppendChild(emptyCopy(child.node))
		}
	}
	if isBox(p.node) {
		c.seen[p.digest] = true
	}
	return n
}

// isMenu trusts the links that a page has put inside its <main> or <article>.
func (c *copier) isMenu(p *part) bool {
	return c.isProse && !p.inArticle && visible.IsBlock(p.node) &&
		p.links >= menuLinks && float64(p.linkText) > menuShare*float64(p.text)
}

func (c *copier) isRepeat(p *part) bool {
	return p.text >= repeatLength && isBox(p.node) && !p.inData && !p.hasCode && c.seen[p.digest]
}
