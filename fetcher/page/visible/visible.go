// Package visible gives the text that a reader sees in a part of a page.
package visible

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Text gives the text in n, trimmed. A line break keeps blocks apart and stands
// for <br>, a tab keeps table cells apart, and other white space collapses to one
// space outside <pre>. Elements that are never shown, such as scripts, are left
// out, unless n itself is one.
func Text(n *html.Node) string { return new(writer).textOf(n) }

// TextWithCents is Text with mark before two digits that only their element sets apart from a number, as in 19<sup>99</sup>.
func TextWithCents(n *html.Node, mark rune) string { return (&writer{centsMark: mark}).textOf(n) }

func (w *writer) textOf(n *html.Node) string {
	if n == nil {
		return ""
	}
	verbatim := false
	for above := n; above != nil && !verbatim; above = above.Parent {
		verbatim = keepsSpace(above)
	}
	w.writeContent(n, verbatim)
	return strings.TrimSpace(w.text.String())
}

// gap is what keeps two pieces of text apart. Where several meet, the greatest counts.
type gap int

const (
	noGap gap = iota
	wordGap
	cellGap
	lineGap
)

var gapText = [...]string{wordGap: " ", cellGap: "\t", lineGap: "\n"}

type writer struct {
	text      strings.Builder
	pending   gap  // written only once more text follows
	centsMark rune // 0 for none
}

func (w *writer) writeContent(n *html.Node, verbatim bool) {
	if n.Type == html.TextNode {
		w.writeText(n.Data, verbatim)
	}
	for child := range n.ChildNodes() {
		switch {
		case IsUnseen(child):
		case verbatim && child.DataAtom == atom.Br:
			w.write("\n")
		case w.centsMark != 0 && w.areCents(child):
			w.pending = noGap
			w.write(string(w.centsMark) + strings.TrimSpace(child.FirstChild.Data))
		default:
			around := gapAround(child)
			w.pending = max(w.pending, around)
			w.writeContent(child, verbatim || keepsSpace(child))
			w.pending = max(w.pending, around)
		}
	}
}

var (
	wholeEnd  = regexp.MustCompile(`(^|[^\d.,])\d{1,3}([.,]?\d{3})*$`)
	twoDigits = regexp.MustCompile(`^\s*\d\d\s*$`)
)

// areCents reports whether n holds just two digits and touches a whole number, or is raised after one.
func (w *writer) areCents(n *html.Node) bool {
	only, written := n.FirstChild, w.text.String()
	isAttached := w.pending == noGap && gapAround(n) == noGap || w.pending == wordGap && n.DataAtom == atom.Sup
	return isAttached && only != nil && only == n.LastChild && only.Type == html.TextNode &&
		twoDigits.MatchString(only.Data) && wholeEnd.MatchString(written[max(0, len(written)-20):])
}

func (w *writer) writeText(text string, verbatim bool) {
	if verbatim {
		w.write(text)
		return
	}
	start := 0
	for i, r := range text {
		if unicode.IsSpace(r) {
			w.write(text[start:i])
			w.pending = max(w.pending, wordGap)
			start = i + len(string(r))
		}
	}
	w.write(text[start:])
}

func (w *writer) write(text string) {
	if text == "" {
		return
	}
	if !strings.HasSuffix(w.text.String(), "\n") {
		w.text.WriteString(gapText[w.pending])
	}
	w.text.WriteString(text)
	w.pending = noGap
}

func gapAround(n *html.Node) gap {
	switch {
	case n.DataAtom == atom.Td || n.DataAtom == atom.Th:
		return cellGap
	case n.DataAtom == atom.Br || IsBlock(n):
		return lineGap
	case n.DataAtom == atom.Button:
		return wordGap
	}
	return noGap
}

func keepsSpace(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Pre, atom.Listing, atom.Plaintext, atom.Xmp, atom.Textarea, atom.Script, atom.Style:
		return true
	}
	return false
}
