package product

import (
	"slices"
	"sort"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
)

// A view is the page as a shopper sees it: a title, the amounts near it and a button to buy.
type view struct {
	*layout
	title   *box
	amounts []*amount
	buttons []*box // that buy the product
}

// look gives the view of a page whose product may have that name. It is empty if the page shows no title.
func (p *page) look(doc *html.Node, name string) *view {
	v := &view{layout: p.layOut(doc)}
	v.amounts = p.amountsIn(v.layout)
	v.title = v.findTitle(p.titles(name))
	if v.title == nil {
		return &view{layout: &layout{}, title: &box{}}
	}
	v.markParts()
	for _, b := range v.boxes {
		if v.buys(b) {
			v.buttons = append(v.buttons, b)
		}
	}
	v.judgeAmounts()
	return v
}

// findTitle gives the element that is most like the page's titles, best a heading with an amount near.
func (v *view) findTitle(titles titles) *box {
	var title *box
	best := 0.6
	for _, b := range v.boxes {
		isHeading := b.hints&hintTitle != 0
		hasAmount := v.amountsWithin(span{b.start, b.end + 500}) > 0
		isPlain := b.size() > 8 && !b.hasLink && b.element.FirstChild == b.element.LastChild && v.amountsWithin(span{b.start, b.end + near}) > 0
		if !isHeading && !isPlain || b.size() == 0 || b.size() > 400 {
			continue
		}
		score := titles.likeness(v.text[b.start:b.end])
		switch {
		case b.element.DataAtom == atom.H1 && !b.hasLink:
			score += 0.5
		case !isHeading:
			score -= 0.3
		}
		if hasAmount {
			score += 0.2
		}
		if score > best {
			title, best = b, score
		}
	}
	return title
}

// amountsFrom gives the amounts that start at or after a place in the text.
func (v *view) amountsFrom(at int) []*amount {
	return v.amounts[sort.Search(len(v.amounts), func(i int) bool { return v.amounts[i].start >= at }):]
}

// amountsWithin counts the amounts in s. The same one twice in a row counts once.
func (v *view) amountsWithin(s span) int {
	from := v.amountsFrom(s.start)
	count := len(from) - len(v.amountsFrom(s.end))
	if count == 0 {
		return 0
	}
	return from[count-1].nth - from[0].nth + 1
}

// markParts passes down to each box what is known of the part of the page that it is in.
// A box that holds the title is about the product, whatever it is called.
func (v *view) markParts() {
	type kind struct {
		parent     *box
		tag, class string
	}
	kindOf := func(b *box) kind {
		class, _, _ := strings.Cut(strings.TrimSpace(visible.Attr(b.element, "class")), " ")
		return kind{b.parent, b.element.Data, class}
	}
	tiles := map[kind]int{}
	for _, b := range v.boxes {
		if v.isTile(b) {
			tiles[kindOf(b)]++
		}
	}
	for _, b := range v.boxes {
		if b.holds(v.title.span) {
			continue
		}
		isListed := false
		if v.isTile(b) {
			k := kindOf(b)
			isPictured := b.hasTeaser || b.hasImage && k.class != ""
			isListed = tiles[k] > 2 || tiles[k] > 1 && isPictured && b.size() < tileSize || b.element.DataAtom == atom.A && (b.hasTeaser || b.size() > 30)
		}
		b.isRelated = b.parent.isRelated || b.hints&hintRelated != 0 && (b.hasLink || b.hints&hintPrice == 0) || isListed || v.opensWithOther(b)
		b.isMuted = b.parent.isMuted || b.hints&hintMuted != 0
		b.isStruck = b.parent.isStruck || b.hints&hintStruck != 0 && v.amountsWithin(b.span) < 2
	}
}

// opensWithOther reports whether b has amounts under a heading for other products, or under the linked name and picture of one.
func (v *view) opensWithOther(b *box) bool {
	if v.amountsWithin(b.span) == 0 {
		return false
	}
	line := v.lineAround(span{b.start, b.start}, 60)
	first := v.boxAround(span{b.start, b.start + 1})
	if first.isInLink {
		isName := first.size() > 12 && v.amountsWithin(first.span) == 0 // a shorter one may be the brand
		return isName && b.hasTeaser && b.hasImage && b.size() < tileSize/3 && b.gapTo(v.title.span) > 50
	}
	return first.hints&hintTitle != 0 && v.amountsWithin(line) == 0 && otherProducts.MatchString(strings.ToLower(v.words(line)))
}

const tileSize = 600 // bytes of text

// isTile reports whether b may be one product of a list: a link, an amount and few words.
func (v *view) isTile(b *box) bool {
	return b.hasLink && (b.size() < tileSize || b.hasTeaser && b.size() < near) && !b.holds(v.title.span) && v.amountsWithin(b.span) > 0
}

// isListing reports whether other products follow the title at once.
func (v *view) isListing() bool {
	next := v.amountsFrom(v.title.start)
	return len(next) > 1 && v.toButton(v.title.span) > near && !slices.ContainsFunc(next[:2], func(a *amount) bool { return !a.box.isRelated })
}

// buys reports whether b is a button that buys the product.
func (v *view) buys(b *box) bool {
	if b.isRelated || b.isMuted || b.size() > 60 || !b.isButton() {
		return false
	}
	isLink, isAbove := b.element.DataAtom == atom.A, b.start < v.title.start
	if isLink && isAbove {
		return false // it leads to the cart
	}
	isNamed := b.hints&hintCart != 0 && !isLink && !isAbove
	text := strings.ToLower(v.words(b.span))
	return isNamed && !soldOut.MatchString(text) || buying.MatchString(text)
}

// toButton gives the distance from s to the nearest button that buys.
func (v *view) toButton(s span) int {
	next := sort.Search(len(v.buttons), func(i int) bool { return v.buttons[i].start >= s.start })
	distance := maxText
	for _, b := range v.buttons[max(0, next-1):min(len(v.buttons), next+1)] {
		distance = min(distance, b.gapTo(s))
	}
	return distance
}

// near is how far, in bytes of text, the parts of one offer may be from each other.
const near = 1500
