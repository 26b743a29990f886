package product

import (
	"math"
	"slices"
	"strings"
)

// A role is what an amount is to the product.
type role int

const (
	rolePrice   role = iota // it may be the price
	roleFormer              // a price that no longer holds
	roleOther               // a saving, an instalment, the cost of shipping
	roleRelated             // another product's
)

// judgeAmounts sets the role and the score of each amount.
func (v *view) judgeAmounts() {
	isFirst := true
	for i, a := range v.amounts {
		label := v.labelOf(i)
		a.hints = label.hints
		a.role = roleOf(a, label)
		distance := a.gapTo(v.title.span)
		if a.start < v.title.start {
			distance = 3*distance + 50
		} else if isFirst && a.role == rolePrice && distance < 5*near {
			// Only a description stands between the title and this one.
			distance = min(distance, near/2)
		}
		isFirst = isFirst && (a.start < v.title.start || a.role == roleFormer || a.role == roleOther)
		a.score = v.looks(a, label) - math.Log2(1+float64(distance)/200)
	}
	// Many shops call a price "regular" or "original" whether or not it still holds.
	for i, a := range v.amounts {
		if a.role == rolePrice && a.hints&(hintFormer|hintRegular) != 0 && v.lowerBeside(i, beside) != nil {
			a.role = roleFormer
		}
	}
	for i, a := range v.amounts {
		if v.replacesFormer(i) {
			a.score++
		}
	}
}

// beside is the most bytes between a former price and the one that replaces it.
const beside = 40

func (v *view) replacesFormer(i int) bool {
	a := v.amounts[i]
	return a.role == rolePrice && slices.ContainsFunc(v.amounts[max(0, i-1):min(len(v.amounts), i+2)], func(other *amount) bool {
		return other.role == roleFormer && other.gapTo(a.span) < beside && valueOf(other.value) > valueOf(a.value)
	})
}

// A label is what the elements and the words around an amount say of it, and of no other amount.
type label struct {
	hints         hint
	before, after string // in lower case
}

func (v *view) labelOf(i int) label {
	const reach = 60
	a := v.amounts[i]
	var l label
	around := v.lineAround(a.span, reach)
	b, followsLabel := a.box, false
	for level := 0; level < 6 && b.size() < 200 && !b.holds(v.title.span); level++ {
		l.hints |= b.hints & hintPrice
		if v.amountsWithin(b.span) == 1 && b.size() < a.size()+reach {
			l.hints |= b.hints
			around = around.join(b.span)
			followsLabel = followsLabel || b.isLaterCell()
		}
		b = b.parent
	}
	if followsLabel || strings.HasSuffix(v.text[:around.start], ":\n") {
		around = around.join(v.lineAround(span{around.start - 1, around.start - 1}, reach))
	}
	if i > 0 {
		around.start = min(a.start, max(around.start, v.amounts[i-1].end))
	}
	if i+1 < len(v.amounts) {
		around.end = max(a.end, min(around.end, v.amounts[i+1].start))
	}
	l.before = strings.ToLower(v.words(span{around.start, a.start}))
	l.after = strings.ToLower(v.words(span{a.end, around.end}))
	return l
}

func roleOf(a *amount, l label) role {
	switch {
	case a.box.isRelated:
		return roleRelated
	case a.box.isStruck, formerBefore.MatchString(l.before):
		return roleFormer
	case l.hints&hintOther != 0, otherBefore.MatchString(l.before) && !included.MatchString(l.before), otherAfter.MatchString(l.after), l.before == "+":
		return roleOther
	}
	return rolePrice
}

// looks scores how much an amount is set like a price.
func (v *view) looks(a *amount, l label) float64 {
	isNamed := l.hints&hintPrice != 0 || priceWord.MatchString(l.before)
	score := 0.0
	for _, trait := range []struct {
		holds  bool
		weight float64
	}{
		{isNamed, 2},
		{l.hints&hintCurrent != 0, 0.5},
		{a.box.size() < a.size()+15, 1}, // it has an element to itself
		{!isNamed && a.gapTo(v.title.span) < 20, 1},
		{len(l.before)+len(l.after) > 55 && !v.title.holds(a.span), -2}, // it is in a sentence
		{v.toButton(a.span) < near/3, 1},
		{a.box.isMuted, -2},
		{a.sign == "", -1},
		{strings.HasSuffix(v.text[:a.start], "-"), -2}, // a discount, or the top of a range
		{inBulk.MatchString(l.before), -1.5},
		{perUnit.MatchString(l.after), -1.5},
		{withoutTax.MatchString(l.before + " " + l.after), -1.5},
	} {
		if trait.holds {
			score += trait.weight
		}
	}
	return score
}

// lowerBeside gives a lower amount that stands next to amounts[i] and looks as much like a price, or nil.
func (v *view) lowerBeside(i, reach int) *amount {
	a := v.amounts[i]
	for _, other := range v.amounts[max(0, i-2):min(len(v.amounts), i+4)] {
		ratio := valueOf(other.value) / valueOf(a.value)
		slack := 1.0
		if other.hints&hintCurrent != 0 {
			slack = 1.4
		}
		if other.role == rolePrice && other.gapTo(a.span) < reach && other.sign == a.sign && other.score > a.score-slack && ratio > 0.2 && ratio < 1 {
			return other
		}
	}
	return nil
}
