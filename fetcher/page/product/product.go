// Package product finds the one product that a page is about, without selectors.
//
// It reads the page twice: the markup (JSON-LD, microdata and OpenGraph) and the
// view, which is the text that a shopper sees. The markup's price stands unless
// the view shows that it does not hold.
package product

import (
	"cmp"
	"encoding/json"
	"slices"

	"golang.org/x/net/html"
)

// Product is what a page says of its product. A field is empty where the page does not say, or leaves doubt.
type Product struct {
	Name         string
	Price        json.Number
	Currency     string // an ISO 4217 code
	Availability string // schema.org's word, such as "InStock"
	SKU          string
	GTIN         string
	Brand        string
}

const (
	inStock    = "InStock"
	outOfStock = "OutOfStock"
)

// Read gives the product of the page at address, or the zero value for a page that
// is not about one product, such as a listing or an article. It does not change doc.
func Read(doc *html.Node, address string) Product {
	p := newPage(doc, address)
	m := p.readMarkup(doc)
	v := p.look(doc, m.product.Name)
	price, shown := v.settle(m)
	if !p.isAboutOneProduct(m, v, shown) {
		return Product{}
	}

	product := m.at(price)
	product.fill(v.details())
	product.Name = cmp.Or(product.Name, p.tags.get("title"))
	if v.isButtonSoldOut() && product.Availability == inStock {
		product.Availability = outOfStock
	}
	if shown != nil && shown.sign != "" {
		isConverted := m.prices()[cents(price)] == "" && !slices.Contains(currenciesOf(shown.sign), product.Currency)
		if product.Currency == "" || isConverted {
			product.Currency = p.currency(shown.sign)
		}
	}
	return product
}

// isAboutOneProduct weighs the markup, the view and the amount that shows the price, which may be nil.
func (p *page) isAboutOneProduct(m markup, v *view, shown *amount) bool {
	switch {
	case shown != nil:
		return m.hasProduct() || p.isTypedProduct() || v.isForSale(shown, m.isEditorial)
	case v.isListing():
		// Some listings mark themselves up as a product, with the price of one in the list.
		return m.price != "" && v.best(func(a *amount) bool { return isSame(a.value, m.price) }) == nil
	}
	return m.hasProduct()
}

// fill takes from other the fields that are still empty, but for the price.
func (p *Product) fill(other Product) {
	p.Name = cmp.Or(p.Name, other.Name)
	p.Currency = cmp.Or(p.Currency, other.Currency)
	p.Availability = cmp.Or(p.Availability, other.Availability)
	p.SKU = cmp.Or(p.SKU, other.SKU)
	p.GTIN = cmp.Or(p.GTIN, other.GTIN)
	p.Brand = cmp.Or(p.Brand, other.Brand)
}
