package maintext

import (
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
)

const (
	// A part's worth is multiplied by these for each piece of furniture that it lies in,
	// so that it is chosen only where the page has little else.
	likelyDiscount  = 0.3
	certainDiscount = 0.05
	// outsideDiscount does the same for a part outside the page's <main>.
	outsideDiscount = 0.3
	// A box that holds coreShare of the worth is chosen in place of what surrounds it.
	coreShare = 0.75
	// With less than articleLength of prose, a page is taken to be a listing or the like.
	articleLength = 1000
	// On such a page, a <main> with less than mainShare of the text is a shell that scripts fill.
	mainShare = 0.2
)

// choose gives the part that holds the main content.
func choose(page *part) *part {
	chosen, _ := richestIn(page, 1, page.main != nil)
	if !page.inThread { // where the answers may far outweigh the question
		chosen = coreOf(chosen)
	}
	if chosen.prose < articleLength {
		return widen(chosen)
	}
	return chosen
}

// richestIn gives the part in p that is worth most after discounts, and that worth.
func richestIn(p *part, discount float64, pageHasMain bool) (*part, float64) {
	switch p.kind {
	case likelyFurniture:
		discount *= likelyDiscount
	case furniture:
		discount *= certainDiscount
	}
	richest, most := p, p.worth*discount
	if pageHasMain && !p.inMain && p.main == nil {
		most *= outsideDiscount
	}
	for child := p.first; child != nil; child = child.next {
		inner, worth := richestIn(child, discount, pageHasMain)
		if worth > max(most, 0) && canStandAlone(inner) {
			richest, most = inner, worth
		}
	}
	return richest, most
}

func canStandAlone(p *part) bool {
	return isBox(p.node) || p.node.DataAtom == atom.Td
}

// coreOf narrows p to the innermost box that holds most of its worth.
func coreOf(p *part) *part {
	core := p
	least := coreShare * p.worth
	for p != nil && least > 0 {
		if canStandAlone(p) {
			core = p
		}
		p = soleHolder(p, least)
	}
	return core
}

// soleHolder gives the child of p that is worth at least that much, unless the
// text goes on beside it: in a paragraph, or in another box of the same sort.
func soleHolder(p *part, least float64) *part {
	holder := p.first
	for holder != nil && (holder.kind != content || holder.worth < least) {
		holder = holder.next
	}
	if holder == nil {
		return nil
	}
	for other := p.first; other != nil; other = other.next {
		if other != holder && other.kind == content && continues(other, holder) {
			return nil
		}
	}
	return holder
}

func continues(other, holder *part) bool {
	switch other.node.DataAtom {
	case atom.P, atom.Ul, atom.Ol, atom.Dl, atom.Blockquote:
		return other.prose > 0
	case atom.Pre, atom.Table, atom.H2:
		return other.worth > 0
	}
	return other.prose > 0 && other.node.DataAtom == holder.node.DataAtom &&
		visible.Attr(other.node, "class") == visible.Attr(holder.node, "class")
}

// widen gives the page's <main>, or else the whole page, unless p lies in furniture that has more text.
func widen(p *part) *part {
	widest := p
	for ; p != nil; p = p.parent {
		if p.text > widest.text {
			widest = p
		}
		if isMain(p.node) {
			break
		}
	}
	if widest.main != nil && float64(widest.main.text) >= mainShare*float64(widest.text) {
		return widest.main
	}
	return widest
}
