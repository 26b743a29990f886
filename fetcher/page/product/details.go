package product

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

// details gives what the page shows of its product, but for the price.
func (v *view) details() Product {
	sku, _, _ := strings.Cut(v.labelled(skuLabel), " ")
	if len(sku) < 3 || !strings.ContainsAny(sku, "0123456789") {
		sku = ""
	}
	return Product{
		Name:         v.words(v.title.span),
		Availability: v.availability(),
		SKU:          sku,
		GTIN:         gtin(v.labelled(gtinLabel)),
		Brand:        v.labelled(brandLabel),
	}
}

// labelled gives the value after the first such label from just before the title on, as in "SKU: 17" or a table's row.
func (v *view) labelled(label *regexp.Regexp) string {
	for i, at := range v.pieces {
		if at.box.isRelated || at.size() > 60 || at.end < v.title.start-200 {
			continue
		}
		name, value := v.text[at.start:at.end], ""
		cut := strings.IndexAny(name, ":#0123456789")
		if cut >= 0 && (!isDigit(name[cut]) || cut > 0 && name[cut-1] == ' ') {
			name, value = name[:cut], strings.TrimLeft(name[cut:], ":# ")
		}
		if !label.MatchString(strings.ToLower(strings.TrimRight(name, ". "))) {
			continue
		}
		for _, next := range v.pieces[i+1 : min(len(v.pieces), i+3)] {
			if value == "" && v.boxAround(at.join(next.span)).size() < 100 {
				value = strings.TrimLeft(v.words(next.span), ":# ")
			}
		}
		if value != "" {
			return value
		}
	}
	return ""
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// availability goes by the button first, since pages hold a notice for each size that is sold out.
func (v *view) availability() string {
	switch {
	case v.canBuy():
		return inStock
	case slices.ContainsFunc(v.pieces, func(at piece) bool { return at.box.hints&hintPrice == 0 && v.saysSoldOut(at.span, at.box) }):
		return outOfStock // a badge in a price is left out, as it is often there but not shown
	}
	return ""
}

func (v *view) canBuy() bool {
	return slices.ContainsFunc(v.buttons, func(b *box) bool { return b.gapTo(v.title.span) < near && b.hints&hintDisabled == 0 })
}

// isButtonSoldOut reports whether the button that would buy says that it cannot, which outweighs the markup.
func (v *view) isButtonSoldOut() bool {
	return len(v.buttons) == 0 && slices.ContainsFunc(v.boxes, func(b *box) bool {
		return b.element.DataAtom == atom.Button && b.hints&hintCart != 0 && v.saysSoldOut(b.span, b)
	})
}

func (v *view) saysSoldOut(s span, in *box) bool {
	return !in.isRelated && !in.isMuted && s.size() < 80 && s.gapTo(v.title.span) < near/2 && soldOut.MatchString(strings.ToLower(v.words(s)))
}
