package product

import (
	"bytes"
	"regexp"
	"sort"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
)

// A span is a range of bytes in a layout's text.
type span struct{ start, end int }

func (s span) size() int             { return s.end - s.start }
func (s span) holds(inner span) bool { return s.start <= inner.start && inner.end <= s.end }

// gapTo gives the number of bytes between two spans.
func (s span) gapTo(other span) int { return max(0, other.start-s.end, s.start-other.end) }

// A box is an element and the text in it.
type box struct {
	span
	element   *html.Node
	parent    *box
	hints     hint // what its tag and its attributes suggest
	hasImage  bool
	hasLink   bool // to another page
	hasTeaser bool // such a link with a picture or a heading
	isInLink  bool
	isStruck  bool
	isMuted   bool
	isRelated bool // it is about another product
}

// A piece is the text of one text node, and the box that it is in.
type piece struct {
	span
	box *box
}

// A layout is the shown text of a page, and the elements that each part of it is in.
// In the text, a line break keeps blocks apart and a tab the pieces of one block.
type layout struct {
	text   string
	boxes  []*box // in the page's order, so each after its parent
	pieces []piece
}

// maxText bounds the text that is searched. A product is never that far down its page.
const maxText = 200 << 10

type layoutWriter struct {
	layout
	page    *page
	written []byte
	inLine  bool
}

func (p *page) layOut(doc *html.Node) *layout {
	w := &layoutWriter{page: p}
	w.writeElement(doc, nil)
	w.text = string(w.written)
	return &w.layout
}

func (w *layoutWriter) writeElement(n *html.Node, parent *box) {
	b := &box{element: n, parent: parent, hints: hintsOf(n), hasImage: n.DataAtom == atom.Img}
	isLink := n.DataAtom == atom.A && w.page.leadsAway(visible.Attr(n, "href"))
	b.hasLink = isLink
	b.isInLink = isLink || parent != nil && parent.isInLink
	if n.DataAtom == atom.Input && n.Parent.DataAtom == atom.Label && visible.Attr(n, "type") == "checkbox" {
		parent.hints |= hintOther // an extra that can be ticked
	}
	w.boxes = append(w.boxes, b)
	isBlock := visible.IsBlock(n) || n.DataAtom == atom.Br
	w.inLine = w.inLine && !isBlock
	firstPiece := len(w.pieces)
	if n.DataAtom == atom.Input && b.isButton() {
		w.writeText(visible.Attr(n, "value"), b)
	}
	for child := range n.ChildNodes() {
		switch {
		case len(w.written) >= maxText:
		case child.Type == html.TextNode:
			w.writeText(child.Data, b)
		case child.Type == html.ElementNode && !hasNoText(child):
			w.writeElement(child, b)
		}
	}
	w.inLine = w.inLine && !isBlock

	b.span = span{len(w.written), len(w.written)}
	if firstPiece < len(w.pieces) {
		b.start = w.pieces[firstPiece].start
	}
	isHeading := b.hints&hintTitle != 0 || len(w.pieces) > firstPiece && w.pieces[firstPiece].box.hints&hintTitle != 0
	b.hasTeaser = b.hasTeaser || isLink && (b.hasImage || isHeading) || b.hasLink && b.hints&hintTitle != 0
	if parent != nil {
		parent.hasTeaser = parent.hasTeaser || b.hasTeaser
		parent.hasImage = parent.hasImage || b.hasImage
		parent.hasLink = parent.hasLink || b.hasLink
	}
}

func hasNoText(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Svg, atom.Noscript, atom.Select, atom.Textarea:
		return true
	}
	return visible.IsUnseen(n)
}

func (w *layoutWriter) writeText(text string, in *box) {
	words := strings.FieldsFunc(text[:min(len(text), maxText)], func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) })
	if len(words) == 0 {
		return
	}
	text = strings.Join(words, " ")
	w.written = append(w.written, w.joint(text, in)...)
	start := len(w.written)
	w.written = append(w.written, text...)
	w.pieces = append(w.pieces, piece{span{start, len(w.written)}, in})
	w.inLine = true
}

var (
	wholeEnd    = regexp.MustCompile(`(?:^|[^\d.,])\d+(?:[.,]\d{3})*([.,€])?$`)
	markedCents = regexp.MustCompile(`^[.,]($|\d|-)|^€(\d\d)?$`)
	bareCents   = regexp.MustCompile(`^\d\d\D{0,5}$`)
)

// joint gives what goes before the next piece. It puts a price that is split over
// elements together again, as in 19<sup>99</sup> or <b>19</b><i>,99</i>.
func (w *layoutWriter) joint(next string, in *box) string {
	isMarked := strings.ContainsAny(next[:min(len(next), len("€"))], ".,€") && markedCents.MatchString(next)
	isBare := isDigit(next[0]) && bareCents.MatchString(next)
	var whole [][]byte
	if isMarked || isBare {
		whole = wholeEnd.FindSubmatch(w.written[max(0, len(w.written)-20):])
	}
	if whole != nil {
		last, ending := w.pieces[len(w.pieces)-1].box, string(whole[1])
		isNeighbour := w.inLine && last.hints&hintStruck == 0 && (in.parent == last || in.parent == last.parent)
		isCents := in.hints&hintCents != 0 || ending == "" && len(next) == 2 && isNeighbour
		switch {
		case isMarked && ending == "" && (next != "€" || isNeighbour), isBare && (ending == "." || ending == ","), isBare && isCents && ending != "":
			return ""
		case isBare && isCents && bytes.Contains(whole[0], []byte(".")):
			return ","
		case isBare && isCents:
			return "."
		}
	}
	if w.inLine {
		return "\t"
	}
	return "\n"
}

// boxAround gives the smallest box that holds s, or a large one if that is far up.
func (l *layout) boxAround(s span) *box {
	i := sort.Search(len(l.pieces)-1, func(i int) bool { return l.pieces[i].end > s.start })
	b := l.pieces[i].box
	for range 8 {
		if b.holds(s) || b.parent == nil {
			return b
		}
		b = b.parent
	}
	return l.boxes[0]
}

// lineAround widens s to its line, by at most reach bytes each way.
func (l *layout) lineAround(s span, reach int) span {
	start, end := max(0, s.start-reach), min(len(l.text), s.end+reach)
	after, _, _ := strings.Cut(l.text[s.end:end], "\n")
	return span{start + strings.LastIndexByte(l.text[start:s.start], '\n') + 1, s.end + len(after)}
}

// words gives the text of s with plain spaces.
func (l *layout) words(s span) string {
	return strings.Join(strings.Fields(l.text[s.start:s.end]), " ")
}

// isLaterCell reports whether b is a value whose label may stand in the cell before it.
func (b *box) isLaterCell() bool {
	return (b.element.DataAtom == atom.Td || b.element.DataAtom == atom.Dd) && b.start > b.parent.start
}

func (b *box) isButton() bool {
	kind := visible.Attr(b.element, "type")
	return b.element.DataAtom == atom.Button || b.element.DataAtom == atom.A || kind == "submit" || kind == "button" || b.hints&hintButton != 0
}
