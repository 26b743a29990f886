package page

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// shortestBypassed is the length from which a text is worth taking round the parser.
const shortestBypassed = 100

// standIn starts each text that stands for another. No page can know it.
var standIn = rand.Text()[:16]

// bypass takes long scripts and styles, and most attributes, round the parser, which
// would read them a byte at a time only to copy them. They are most of a typical
// page. The parser gets a numbered stand-in for each, and the tree gets the text back.
//
// Skimming only guesses where they are. The tree proves each guess: if a stand-in is
// all of a script, a value or a tag's attributes there, the parser was in the state in
// which it would have taken the real text as it stands, and left that state at the same place.
type bypass struct {
	// text is a copy of the page, parts of which end up in the tree.
	text   string
	pieces []piece
	// listing is whether whole lists of attributes may be taken.
	listing bool
	// leftAnchor means that an <a> has kept its attributes, so later ones must, to compare with it.
	leftAnchor bool
	// foreign counts the open <svg> and <math>, in which the parser renames attributes.
	foreign int
	// spare is room for the next list.
	spare []html.Attribute
}

type pieceKind uint8

const (
	contentPiece pieceKind = iota // of a script or a style
	valuePiece
	listPiece
)

type piece struct {
	span
	kind pieceKind
	// uses counts the places where the tree has got it back.
	uses int
	// attributes is what a list holds.
	attributes []html.Attribute
}

func newBypass(text []byte) *bypass {
	const bytesToAPiece = 200 // on a typical page
	return &bypass{text: string(text), pieces: make([]piece, 0, len(text)/bytesToAPiece), listing: !bytes.Contains(text, []byte(listMark))}
}

// note looks for pieces in and after a tag.
func (b *bypass) note(tag *skimmedTag) {
	isForeign := tag.atom == atom.Svg || tag.atom == atom.Math
	if tag.closes {
		if isForeign {
			b.foreign = max(b.foreign-1, 0)
		}
		return
	}
	if isForeign && b.text[tag.end-2] != '/' {
		b.foreign++
	}
	if len(tag.attributes) > 0 {
		listed := b.listing && !isForeign && b.foreign == 0 && b.noteList(tag)
		if !listed {
			b.leftAnchor = b.leftAnchor || tag.atom == atom.A
			b.noteValues(tag)
		}
	}
	// After "<!--", a script may go on past its first end tag.
	if (tag.atom == atom.Script || tag.atom == atom.Style) && b.isVerbatim(tag.content, "<!--") {
		b.pieces = append(b.pieces, piece{span: tag.content, kind: contentPiece})
	}
}

func (b *bypass) noteValues(tag *skimmedTag) {
	// The parser compares the values of formatting tags, and may drop those of <html> and <body>.
	if isFormatting(tag.atom) || tag.atom == atom.Html || tag.atom == atom.Body {
		return
	}
	for _, attribute := range tag.attributes {
		if attribute.quoted && b.isVerbatim(attribute.value, "&") {
			b.pieces = append(b.pieces, piece{span: attribute.value, kind: valuePiece})
		}
	}
}

func (b *bypass) isVerbatim(s span, special string) bool {
	text := b.text[s.start:s.end]
	return len(text) >= shortestBypassed && strings.IndexByte(text, 0) < 0 && !strings.Contains(text, special)
}

// shortened gives the page with stand-ins. That of a text ends in ">", which would cut it
// short in a value without quotes.
func (b *bypass) shortened() []byte {
	length := len(b.text)
	for _, p := range b.pieces {
		length -= p.end - p.start - len(standIn) - 10
	}
	out, copied := make([]byte, 0, length), 0
	for i, p := range b.pieces {
		out, copied = append(out, b.text[copied:p.start]...), p.end
		if p.kind == listPiece {
			out = strconv.AppendInt(append(out, listMark...), int64(i), 10)
		} else {
			out = append(strconv.AppendInt(append(out, standIn...), int64(i), 10), '>')
		}
	}
	return append(out, b.text[copied:]...)
}

// restore puts the pieces into the tree of the shortened page, and reports
// whether each was where it was taken to be. If not, the tree is of no use.
func (b *bypass) restore(root *html.Node) bool {
	for node := range root.Descendants() {
		for i := range node.Attr {
			if p := b.pieceFor(node.Attr[i].Val); p != nil && p.kind == valuePiece && !isFormatting(node.DataAtom) {
				node.Attr[i].Val = b.take(p)
			}
		}
		if p := b.pieceFor(node.Data); p != nil && p.kind == contentPiece && b.fits(p, node) {
			node.Data = b.take(p)
		}
		b.restoreList(node)
	}
	return !slices.ContainsFunc(b.pieces, func(p piece) bool { return p.uses == 0 || p.uses > misnestedCopies })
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
		!strings.ContainsAny(text, "<&") && !strings.Contains(text, "]]") && strings.TrimSpace(text) != ""
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (b *bypass) take(p *piece) string {
	p.uses++
	text := b.text[p.start:p.end]
	if strings.IndexByte(text, '\r') >= 0 {
		return lineBreaks.Replace(text)
	}
	return text
}
