// Package product finds the one product that a page is about, without selectors.
package product

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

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

const inStock = "InStock"

// Read gives the product of the page at address, or the zero value for a page that
// is not about one product, such as a listing or an article. It does not change doc.
func Read(doc *html.Node, address string) Product {
	p := newPage(doc, address)
	subject := p.subject(microdataItems(jsonldItems(doc), doc, nil))
	shared := p.openGraphOffer()
	if subject == nil && !shared.hasPrice() {
		return Product{}
	}
	var offers []offer
	for _, it := range subject {
		offers = append(offers, p.offersOf(it)...)
	}
	offers = p.selected(offers)
	price := cmp.Or(onlyPrice(offers), shared.Price)
	matching := slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return o.hasPrice() && !isSame(o.Price, price) })
	if len(matching) > 0 {
		offers = matching
	}

	product := common(offers)
	product.Price = price
	for _, it := range subject {
		product.fill(Product{Name: it.text(), SKU: it.get("sku")})
	}
	product.fill(shared.Product)
	product.Name = cmp.Or(product.Name, strings.TrimSpace(p.tags.get("title")))
	return product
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
