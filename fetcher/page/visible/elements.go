package visible

import (
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// IsUnseen reports whether n is an element whose content a browser never shows.
func IsUnseen(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Template, atom.Head, atom.Iframe, atom.Noembed, atom.Noframes:
		return true
	case atom.Title, atom.Desc:
		return n.Namespace == "svg"
	}
	return false
}

// IsBlock reports whether a browser sets n apart from the text around it, as it
// does a paragraph or a table cell.
func IsBlock(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Caption, atom.Center,
		atom.Dd, atom.Details, atom.Dialog, atom.Dir, atom.Div, atom.Dl, atom.Dt,
		atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form,
		atom.Header, atom.Hgroup, atom.Hr,
		atom.Legend, atom.Li, atom.Listing, atom.Main, atom.Menu, atom.Nav, atom.Ol, atom.Optgroup, atom.Option,
		atom.P, atom.Plaintext, atom.Pre, atom.Section, atom.Summary,
		atom.Table, atom.Tbody, atom.Td, atom.Tfoot, atom.Th, atom.Thead, atom.Tr, atom.Ul, atom.Xmp:
		return true
	}
	return IsHeading(n)
}

// IsHeading reports whether n is one of <h1> to <h6>.
func IsHeading(n *html.Node) bool {
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return true
	}
	return false
}

// IsPermalinkSign reports whether n is the link, such as "¶" or "#", that manuals put beside each heading.
func IsPermalinkSign(n *html.Node) bool {
	if n.DataAtom != atom.A || !strings.Contains(Attr(n, "href"), "#") {
		return false
	}
	for n.FirstChild != nil && n.FirstChild == n.LastChild {
		n = n.FirstChild
	}
	return n.Type == html.TextNode && strings.TrimFunc(n.Data, func(r rune) bool {
		return strings.ContainsRune("¶#§🔗", r) || unicode.In(r, unicode.Space, unicode.Cf, unicode.Co)
	}) == ""
}

// Attr gives the value of n's attribute with that lower-case name, or "".
func Attr(n *html.Node, name string) string {
	for _, attr := range n.Attr {
		if attr.Key == name {
			return attr.Val
		}
	}
	return ""
}
