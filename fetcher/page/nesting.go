package page

import "golang.org/x/net/html/atom"

// nesting is how the parser treats an element of HTML inside the body.
type nesting uint8

const (
	// intricate elements have rules of their own, which may reach outside their parent.
	intricate nesting = iota
	inline
	// block elements close an open paragraph.
	block
	// cell is intricate itself, but holds what a block does.
	cell
	void
	// verbatim elements hold text in which no tag counts.
	verbatim
)

func nestingOf(tag atom.Atom) nesting {
	switch tag {
	case 0, atom.Svg, atom.Span, atom.Button, atom.Label, atom.Noscript, atom.Picture, atom.Time, atom.Video, atom.Audio,
		atom.Canvas, atom.Abbr, atom.Bdi, atom.Cite, atom.Data, atom.Del, atom.Dfn, atom.Ins, atom.Kbd, atom.Legend, atom.Mark,
		atom.Q, atom.Samp, atom.Slot, atom.Sub, atom.Sup, atom.Var,
		atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		return inline
	case atom.Div, atom.P, atom.Ul, atom.Ol, atom.Li, atom.Dl, atom.Dt, atom.Dd, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6,
		atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Center, atom.Details, atom.Dialog, atom.Fieldset,
		atom.Figcaption, atom.Figure, atom.Footer, atom.Header, atom.Hgroup, atom.Main, atom.Menu, atom.Nav, atom.Pre,
		atom.Section, atom.Summary:
		return block
	case atom.Td, atom.Th:
		return cell
	case atom.Script, atom.Style, atom.Title, atom.Textarea, atom.Iframe:
		return verbatim
	}
	if isVoid(tag) && tag != atom.Col {
		return void
	}
	return intricate
}

// closesEarly is whether the start of an element may close its parent, or something further out.
// within is what is open around it.
func closesEarly(tag, parent atom.Atom, within opened) bool {
	switch {
	case within&inParagraph != 0 && (nestingOf(tag) == block || tag == atom.Hr):
		return true
	case tag == atom.Li:
		return parent != atom.Ul && parent != atom.Ol
	case tag == atom.Dt, tag == atom.Dd:
		return parent != atom.Dl
	case isHeading(tag):
		return isHeading(parent)
	}
	return within&opens(tag)&(inAnchor|inButton) != 0
}

func isHeading(tag atom.Atom) bool {
	return tag == atom.H1 || tag == atom.H2 || tag == atom.H3 || tag == atom.H4 || tag == atom.H5 || tag == atom.H6
}

// opened is a set of the elements around a place that change what a tag does there.
type opened uint8

const (
	inParagraph opened = 1 << iota
	inAnchor
	inButton
	inSelect
	inForeign // SVG or MathML
	inSought
)

func opens(tag atom.Atom) opened {
	switch tag {
	case atom.P:
		return inParagraph
	case atom.A:
		return inAnchor
	case atom.Button:
		return inButton
	case atom.Select:
		return inSelect
	case atom.Svg, atom.Math:
		return inForeign
	}
	return 0
}
