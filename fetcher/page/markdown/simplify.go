package markdown

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
	"crawld/fetcher/weburl"
)

const (
	// maxNesting bounds lists, quotes and emphasis inside each other. The converter
	// copies the text at each level, so deeper ones lose their marks.
	maxNesting = 24
	// maxURLBytes bounds the URLs in one text, each of which repeats the base. Later links become text.
	maxURLBytes = 16 << 20
)

// simplifier copies a tree, keeping only what Markdown can say. The converter
// changes the tree that it is given, and is slow on some shapes that are left out here.
type simplifier struct {
	base     *weburl.Base // nil if there is none
	urlBytes int
	parent   *html.Node      // of what is copied next
	text     strings.Builder // not yet added to parent
	nesting  int
	inCell   bool
}

func simplify(n *html.Node, base string) *html.Node {
	s := &simplifier{parent: &html.Node{Type: html.DocumentNode}}
	s.base, _ = weburl.NewBase(base)
	if visible.IsUnseen(n) {
		s.text.WriteString(visible.Text(n))
	}
	s.copy(n)
	s.flush()
	return s.parent
}

func (s *simplifier) copy(n *html.Node) {
	switch {
	case n.Type == html.TextNode:
		s.text.WriteString(n.Data)
	case visible.IsUnseen(n) || visible.IsPermalinkSign(n):
	case n.DataAtom == atom.Br:
		s.add(atom.Br)
	case n.DataAtom == atom.Img:
		s.copyImage(n)
	case n.DataAtom == atom.Pre:
		s.copyCode(n)
	case s.inCell && visible.IsBlock(n):
		s.add(atom.Br)
		s.copyChildren(n)
		s.add(atom.Br)
	case n.DataAtom == atom.Table && s.nesting < maxNesting:
		s.copyTable(n)
	case n.DataAtom == atom.A && s.nesting < maxNesting:
		s.copyLink(n)
	case (hasMarks(n.DataAtom) || visible.IsHeading(n)) && s.nesting < maxNesting:
		s.copyMarked(n, s.add(n.DataAtom, "start", listStart(n)))
	case visible.IsBlock(n):
		s.fill(s.add(atom.Div), n)
	default:
		s.copyChildren(n)
	}
}

func hasMarks(tag atom.Atom) bool {
	switch tag {
	case atom.Hr, atom.Ul, atom.Ol, atom.Li, atom.Blockquote,
		atom.B, atom.Strong, atom.I, atom.Em, atom.Del, atom.S, atom.Strike, atom.Code, atom.Kbd, atom.Samp, atom.Tt:
		return true
	}
	return false
}

// listStart leaves out a number of more digits than CommonMark allows.
func listStart(n *html.Node) string {
	start := visible.Attr(n, "start")
	if len(start) > 9 {
		return ""
	}
	return start
}

func (s *simplifier) copyChildren(n *html.Node) {
	for child := range n.ChildNodes() {
		s.copy(child)
	}
}

// fill copies the content of n into target.
func (s *simplifier) fill(target, n *html.Node) {
	outer := s.parent
	s.parent = target
	s.copyChildren(n)
	s.flush()
	s.parent = outer
}

func (s *simplifier) copyMarked(n, target *html.Node) {
	s.nesting++
	s.fill(target, n)
	s.nesting--
}

func (s *simplifier) copyLink(n *html.Node) {
	href := visible.Attr(n, "href")
	target := s.absolute(href)
	if target == "" || strings.HasPrefix(href, "#") && visible.IsHeading(s.parent) {
		s.copyChildren(n)
		return
	}
	s.copyMarked(n, s.add(atom.A, "href", target))
}

func (s *simplifier) copyImage(n *html.Node) {
	// A script moves data-src to src once the image is in view.
	source := cmp.Or(s.absolute(visible.Attr(n, "data-src")), s.absolute(visible.Attr(n, "src")))
	if source != "" {
		s.add(atom.Img, "src", source, "alt", strings.NewReplacer("<", "&lt;", `\`, "").Replace(visible.Attr(n, "alt")))
	}
}

// absolute gives "" for a reference that is no web, mail or phone address, such as a script or inline data.
func (s *simplifier) absolute(ref string) string {
	ref = strings.TrimSpace(ref)
	if ref == "" || s.urlBytes > maxURLBytes {
		return ""
	}
	if s.base != nil {
		u, err := s.base.Resolve(ref)
		if err == nil {
			s.urlBytes += len(u.Text)
			return u.Text + fragmentOf(ref)
		}
	}
	u, err := url.Parse(ref)
	if err != nil || !slices.Contains([]string{"http", "https", "mailto", "tel"}, u.Scheme) {
		return ""
	}
	return u.String()
}

func fragmentOf(ref string) string {
	_, fragment, _ := strings.Cut(ref, "#")
	if fragment == "" {
		return ""
	}
	return "#" + strings.Join(strings.Fields(fragment), " ")
}

// add appends an element with the attributes, given as name and value in turn.
func (s *simplifier) add(tag atom.Atom, attributes ...string) *html.Node {
	s.flush()
	return appendElement(s.parent, tag, attributes...)
}

func appendElement(parent *html.Node, tag atom.Atom, attributes ...string) *html.Node {
	n := &html.Node{Type: html.ElementNode, DataAtom: tag, Data: tag.String()}
	for pair := range slices.Chunk(attributes, 2) {
		if pair[1] != "" {
			n.Attr = append(n.Attr, html.Attribute{Key: pair[0], Val: pair[1]})
		}
	}
	parent.AppendChild(n)
	return n
}

func appendText(parent *html.Node, text string) {
	parent.AppendChild(&html.Node{Type: html.TextNode, Data: text})
}

func (s *simplifier) flush() {
	if s.text.Len() > 0 {
		appendText(s.parent, s.text.String())
		s.text.Reset()
	}
}
