package page

import (
	"bytes"
	"crypto/rand"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// shortestBypassed is the length from which a text is worth taking round the parser.
const shortestBypassed = 100

// standIn starts each text that stands for another. No page can know it.
var standIn = rand.Text()[:16]

// bypass takes long scripts, styles and attribute values round the parser, which
// would read them a byte at a time only to copy them. They are half of a typical
// page. The parser gets a numbered stand-in for each, and the tree gets the text back.
//
// Skimming only guesses where they are. The tree proves each guess: if a stand-in
// is all of a script or a value there, the parser was in the state in which it
// would have taken the real text as it stands, and left that state at the same place.
type bypass struct {
	text   []byte
	pieces []piece
}

type piece struct {
	span
	isValue, restored bool
}

// note looks for pieces in and after a tag.
func (b *bypass) note(tag *skimmedTag) {
	// The parser compares the values of formatting tags, and may drop those of <html> and <body>.
	if tag.closes || isFormatting(tag.atom) || tag.atom == atom.Html || tag.atom == atom.Body {
		return
	}
	for _, attribute := range tag.attributes {
		if attribute.quoted && b.isVerbatim(attribute.value, "&") {
			b.pieces = append(b.pieces, piece{span: attribute.value, isValue: true})
		}
	}
	// After "<!--", a script may go on past its first end tag.
	if (tag.atom == atom.Script || tag.atom == atom.Style) && b.isVerbatim(tag.content, "<!--") {
		b.pieces = append(b.pieces, piece{span: tag.content})
	}
}

func (b *bypass) isVerbatim(s span, special string) bool {
	text := b.text[s.start:s.end]
	return len(text) >= shortestBypassed && bytes.IndexByte(text, 0) < 0 && !bytes.Contains(text, []byte(special))
}

// shortened gives the page with stand-ins. Each ends in ">", which would cut it
// short in a value without quotes.
func (b *bypass) shortened() []byte {
	length := len(b.text)
	for _, p := range b.pieces {
		length -= p.end - p.start - len(standIn) - 10
	}
	out, copied := make([]byte, 0, length), 0
	for i, p := range b.pieces {
		out = append(append(out, b.text[copied:p.start]...), standIn...)
		out = append(strconv.AppendInt(out, int64(i), 10), '>')
		copied = p.end
	}
	return append(out, b.text[copied:]...)
}

// restore puts the pieces into the tree of the shortened page, and reports
// whether each was where it was taken to be. If not, the tree is of no use.
func (b *bypass) restore(root *html.Node) bool {
	for node := range root.Descendants() {
		for i := range node.Attr {
			if p := b.pieceFor(node.Attr[i].Val); p != nil && p.isValue && !isFormatting(node.DataAtom) {
				node.Attr[i].Val = b.take(p)
			}
		}
		if p := b.pieceFor(node.Data); p != nil && !p.isValue && b.fits(p, node) {
			node.Data = b.take(p)
		}
	}
	for _, p := range b.pieces {
		if !p.restored {
			return false
		}
	}
	return true
}

func (b *bypass) pieceFor(text string) *piece {
	number, found := strings.CutPrefix(text, standIn)
	if !found || !strings.HasSuffix(number, ">") {
		return nil
	}
	i, err := strconv.Atoi(number[:len(number)-1])
	if err != nil || i >= len(b.pieces) {
		return nil
	}
	return &b.pieces[i]
}

// fits reports whether the parser would have given node a piece's text. In SVG,
// scripts and styles hold markup, so only plain words come through as they are.
func (b *bypass) fits(p *piece, node *html.Node) bool {
	parent, text := node.Parent, b.text[p.start:p.end]
	if node.Type != html.TextNode || parent.DataAtom != atom.Script && parent.DataAtom != atom.Style {
		return false
	}
	return parent.Namespace == "" ||
		!bytes.ContainsAny(text, "<&") && !bytes.Contains(text, []byte("]]")) && len(bytes.TrimSpace(text)) > 0
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (b *bypass) take(p *piece) string {
	p.restored = true
	text := string(b.text[p.start:p.end])
	if strings.IndexByte(text, '\r') >= 0 {
		return lineBreaks.Replace(text)
	}
	return text
}
