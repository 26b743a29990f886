package maintext

import (
	"cmp"
	"math/bits"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
)

const (
	// proseLength is the least text outside links that makes a block prose.
	proseLength = 60
	// What a byte in a block that is not prose is worth, where one of prose is worth 1.
	labelWorth = 0.1
	linkWorth  = -0.3
)

// part is a node of the page with its measures, which leave out the furniture inside it.
type part struct {
	node                *html.Node
	parent, first, next *part
	kind                kind
	place

	text, linkText, prose int // in bytes, without white space
	links                 int
	worth                 float64
	digest                uint64 // of the text
	headline              *part  // the first <h1>
	main                  *part  // the first <main>
	hasCode               bool

	// The text that no block inside this part has counted.
	loose, looseLinkText int
}

// place is what a node lies in.
type place struct {
	inThread  bool // a page whose comments are its content
	inMain    bool
	inArticle bool // or <main>
	inLink    bool
	inCode    bool
	inData    bool // a table, list or code, where text may well repeat
}

func (at place) enter(n *html.Node) place {
	at.inMain = at.inMain || isMain(n)
	at.inArticle = at.inArticle || at.inMain || n.DataAtom == atom.Article
	at.inLink = at.inLink || isLink(n)
	at.inCode = at.inCode || n.DataAtom == atom.Pre || n.DataAtom == atom.Code
	at.inData = at.inData || at.inCode || n.DataAtom == atom.Table || n.DataAtom == atom.Dl || n.DataAtom == atom.Li
	return at
}

func measure(n *html.Node, at place) *part {
	if n.Type == html.TextNode {
		return measureText(n, at)
	}
	p := &part{node: n, kind: kindOf(n, at), place: at.enter(n), hasCode: n.DataAtom == atom.Pre}
	if isMain(n) {
		p.main = p
	}
	last := &p.first
	for child := range n.ChildNodes() {
		if !isReadable(child) {
			continue
		}
		inner := measure(child, p.place)
		inner.parent = p
		*last, last = inner, &inner.next
		if inner.kind == content {
			p.add(inner)
		}
	}
	if p.main != nil && p.kind == likelyFurniture {
		p.kind = content
	}
	if isLink(n) {
		p.links++
	}
	if n.DataAtom == atom.H1 && p.text > p.linkText {
		p.headline = p
	}
	if visible.IsBlock(n) {
		p.countLoose()
	}
	return p
}

// digestFactor is any large odd number.
const digestFactor uint64 = 0x9e3779b97f4a7c15

func measureText(n *html.Node, at place) *part {
	p := &part{node: n, place: at}
	for _, b := range []byte(n.Data) {
		if b > ' ' {
			p.text++
			p.digest = p.digest*digestFactor + uint64(b)
		}
	}
	if at.inLink {
		p.linkText = p.text
	}
	p.loose, p.looseLinkText = p.text, p.linkText
	return p
}

func (p *part) add(inner *part) {
	p.text += inner.text
	p.linkText += inner.linkText
	p.prose += inner.prose
	p.links += inner.links
	p.worth += inner.worth
	p.loose += inner.loose
	p.looseLinkText += inner.looseLinkText
	p.main = cmp.Or(p.main, inner.main)
	p.hasCode = p.hasCode || inner.hasCode
	p.headline = cmp.Or(p.headline, inner.headline)
	if inner.text > 0 {
		p.digest = bits.RotateLeft64(p.digest*digestFactor, 29) + inner.digest
	}
}

func (p *part) countLoose() {
	plain := p.loose - p.looseLinkText
	if plain >= proseLength || p.inCode {
		p.prose += p.loose
		p.worth += float64(p.loose)
	} else {
		p.worth += labelWorth*float64(plain) + linkWorth*float64(p.looseLinkText)
	}
	p.loose, p.looseLinkText = 0, 0
}

func isReadable(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Svg, atom.Select, atom.Textarea, atom.Video, atom.Audio:
		return false
	}
	return n.Type == html.TextNode || n.Type == html.ElementNode && !visible.IsUnseen(n) && !visible.IsPermalinkSign(n)
}

func isMain(n *html.Node) bool {
	return n.DataAtom == atom.Main || visible.Attr(n, "role") == "main"
}

func isLink(n *html.Node) bool {
	return n.DataAtom == atom.A && visible.Attr(n, "href") != ""
}

// isBox reports an element that groups content, as against a paragraph, list or table in it.
func isBox(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Body, atom.Main, atom.Article, atom.Section, atom.Div, atom.Form, atom.Center:
		return true
	}
	return false
}
