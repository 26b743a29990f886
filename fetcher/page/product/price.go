package product

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/number"
	"crawld/fetcher/page/visible"
)

// The least score for an amount to be taken as the price.
const (
	likely  = 0.5 // where something else says that the page is about a product
	fair    = 1.0 // against markup whose price is not shown, but is close to it
	strong  = 2.0 // with no other evidence, or against markup whose price is not shown
	certain = 2.5 // on a page that calls itself an article or a listing
)

// sideBySide is the most bytes between two prices that are shown as a pair.
const sideBySide = 20

// settle gives the price, and the amount that shows it if there is one.
func (v *view) settle(m markup) (json.Number, *amount) {
	prices, stated := m.prices(), m.price
	// An amount is confirmed or former if the markup has it too.
	isOffered := func(a *amount) bool { return prices[cents(a.value)] != "" }
	confirmed := v.best(func(a *amount) bool { return isOffered(a) && (a.role == rolePrice || a.role == roleOther) })
	former := v.best(func(a *amount) bool { return isOffered(a) && a.role == roleFormer && !a.box.isMuted })
	shown := v.shownPrice()
	if confirmed != nil {
		lower := v.lowerBeside(slices.Index(v.amounts, confirmed), sideBySide)
		if lower != nil && isOffered(lower) {
			confirmed = lower
		} else if lower != nil && v.showsDiscount(confirmed, lower) {
			return lower.value, lower
		}
	}

	isReduced := shown != nil && former != nil && former.gapTo(shown.span) < 100 && valueOf(shown.value) < valueOf(former.value)
	switch {
	case isReduced && (confirmed == nil || isSame(confirmed.value, former.value) && confirmed.score < shown.score):
		return shown.value, shown
	case confirmed != nil && (shown == nil || confirmed.score > shown.score-4):
		return prices[cents(confirmed.value)], confirmed
	case shown != nil && (stated == "" || outweighs(shown, stated) && !v.mentions(stated)):
		return shown.value, shown
	case former != nil && former.box.isStruck:
		return "", former
	}
	return stated, nil
}

var percentage = regexp.MustCompile(`(\d\d?) ?%`)

// showsDiscount reports whether a percentage beside two amounts is the cut from one to the other.
func (v *view) showsDiscount(from, to *amount) bool {
	both := from.join(to.span)
	cut := 100 - 100*valueOf(to.value)/valueOf(from.value)
	around := v.text[max(0, both.start-sideBySide):min(len(v.text), both.end+sideBySide)]
	return slices.ContainsFunc(percentage.FindAllStringSubmatch(around, -1), func(found []string) bool {
		return cut >= 10 && math.Abs(valueOf(json.Number(found[1]))-cut) < 1 // a smaller one is often for a way to pay
	})
}

// outweighs reports whether an amount is to be believed rather than a stated price that is not shown.
// Where a script fills in the price, the best amount is something else, such as an accessory.
func outweighs(shown *amount, stated json.Number) bool {
	ratio := max(valueOf(stated)/valueOf(shown.value), valueOf(shown.value)/valueOf(stated))
	switch {
	case math.Abs(ratio-100) < 0.001, math.Abs(ratio-1000) < 0.001:
		return true // the markup is in cents, or its decimal mark was misread
	case shown.hints&hintFormer != 0:
		return false
	case ratio > 3:
		return shown.score >= certain+1
	case ratio < 1.4:
		return shown.score >= fair // they are as close as a discount, a tax or an older price makes them
	}
	return shown.score >= strong
}

// best gives the amount with the highest score among those that pass, or nil.
func (v *view) best(passes func(*amount) bool) *amount {
	var best *amount
	for _, a := range v.amounts {
		if (best == nil || a.score > best.score) && passes(a) {
			best = a
		}
	}
	return best
}

// shownPrice gives the amount that looks most like the price, or nil.
func (v *view) shownPrice() *amount {
	best := v.best(func(a *amount) bool { return a.role == rolePrice && a.score >= likely })
	if best == nil || v.isOneOfMany(best) {
		return nil
	}
	// Of two prices side by side, the higher is struck out by a style sheet.
	return cmp.Or(v.lowerBeside(slices.Index(v.amounts, best), sideBySide), best)
}

// isOneOfMany reports whether other amounts are set just like a, as in a list or a table of plans.
func (v *view) isOneOfMany(a *amount) bool {
	values := map[json.Number]bool{}
	for _, other := range v.amounts {
		// Without a class, the rows of a table of price, saving and shipping are alike too.
		isRival := other.role == rolePrice || other.role == roleOther && visible.Attr(a.box.element, "class") != ""
		if isRival && other.gapTo(a.span) < 4*near && isAlike(a.box, other.box) {
			values[other.value] = true
		}
	}
	return len(values) > 2
}

func isAlike(a, b *box) bool {
	for level := 0; level < 4 && a != b && a != nil && b != nil; level++ {
		if a.element.Data != b.element.Data || visible.Attr(a.element, "class") != visible.Attr(b.element, "class") {
			return false
		}
		a, b = a.parent, b.parent
	}
	return true
}

// mentions reports whether the text soon after the title has the price as a number, with or without a currency.
func (v *view) mentions(price json.Number) bool {
	const plainCount = 100 // a lower whole number may be a size or a rating
	end := min(len(v.text), v.title.end+near/3)
	for _, a := range v.amountsFrom(v.title.end) {
		if a.role == roleRelated {
			end = min(end, a.start)
		}
	}
	return slices.ContainsFunc(numeral.FindAllString(v.text[v.title.end:end], -1), func(digits string) bool {
		value, _ := number.First(digits, groupingMark(digits))
		return isSame(value, price) && (valueOf(value) >= plainCount || strings.ContainsAny(digits, ".,"))
	})
}

// isForSale reports whether a page without product markup offers a product at that amount.
func (v *view) isForSale(a *amount, isEditorial bool) bool {
	if isEditorial {
		// An article's button is a link to a shop.
		return a.score >= certain && slices.ContainsFunc(v.buttons, func(b *box) bool { return !b.hasLink && b.gapTo(a.span) < near })
	}
	isByTitle := v.title.element.DataAtom == atom.H1 && a.gapTo(v.title.span) < 100 && a.box.size() == a.size()
	return a.score >= strong || isByTitle || v.toButton(a.span) < near || v.labelled(skuLabel) != ""
}
