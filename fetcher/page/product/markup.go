package product

import (
	"cmp"
	"encoding/json"
	"slices"

	"golang.org/x/net/html"
)

// markup is what a page states for machines about its product.
type markup struct {
	product     Product // what holds for all of its variants
	offers      []offer
	openGraph   offer
	price       json.Number // set if nothing in the markup leaves a choice
	isEditorial bool        // the page calls itself an article or a listing
}

func (p *page) readMarkup(doc *html.Node) markup {
	items := appendMicrodata(jsonldItems(doc), doc, nil)
	m := markup{openGraph: p.openGraphOffer(), isEditorial: isEditorial(items) || p.tags.get("type") == "article"}
	var products []offer
	for _, it := range p.subject(items) {
		m.product.Name = cmp.Or(m.product.Name, it.text())
		if len(m.offers) < maxOffers {
			products = append(products, p.offerIn(it))
			m.offers = append(m.offers, p.offersOf(it, 0)...)
		}
	}
	m.product.fill(common(products))
	m.offers = p.selected(m.offers)
	m.price = cmp.Or(onlyPrice(m.offers), m.openGraph.Price)
	return m
}

func (m markup) hasProduct() bool {
	return m.product.Name != "" || m.price != "" || slices.ContainsFunc(m.offers, offer.hasPrice)
}

// prices gives each price in the markup by its value in cents.
func (m markup) prices() map[float64]json.Number {
	prices := map[float64]json.Number{cents(m.openGraph.Price): m.openGraph.Price}
	for _, o := range m.offers {
		prices[cents(o.Price)] = o.Price
	}
	return prices
}

// at gives the product with the details of the variants that have that price, if any has.
func (m markup) at(price json.Number) Product {
	offers := slices.DeleteFunc(slices.Clone(m.offers), func(o offer) bool { return o.hasPrice() && !isSame(o.Price, price) })
	if len(offers) == 0 {
		offers = m.offers
	}
	product := common(offers)
	product.Price = price
	product.fill(m.product)
	product.fill(m.openGraph.Product)
	return product
}

var (
	productTypes = []string{"product", "productgroup", "individualproduct", "productmodel", "someproducts", "vehicle", "car"}
	// These are products only where they are offered.
	workTypes    = []string{"book", "softwareapplication", "videogame", "movie", "musicalbum"}
	articleTypes = []string{"article", "newsarticle", "blogposting", "reviewnewsarticle", "discussionforumposting", "recipe"}
	listingTypes = []string{"collectionpage", "searchresultspage"}
)

// How like the page's title a product's name must be, for the page to be about it.
const (
	likeAlone       = 0.35
	likeAmongOthers = 0.8
)

// subject gives the items that describe the product that the page is about. There
// are several where the markup repeats itself or has an item for each variant.
func (p *page) subject(items []*item) []*item {
	products := productsIn(items)
	names := map[string]bool{}
	for _, product := range products {
		if product.text() != "" {
			names[product.text()] = true
		}
	}
	needed := likeAlone
	if len(names) > 1 || isEditorial(items) {
		needed = likeAmongOthers
	}
	if len(names) <= 1 && p.isTypedProduct() {
		needed = 0
	}

	titles := p.titles(p.headings...)
	var best []*item
	for _, product := range products {
		likeness := titles.likeness(product.text())
		if len(products) == 1 && len(names) == 0 {
			likeness = likeAlone
		}
		if p.isOwn(product.get("url")) && product.text() != "" && likeness >= likeAlone {
			likeness = 1
		}
		if likeness > needed {
			needed, best = likeness, nil
		}
		if likeness == needed {
			best = append(best, product)
		}
	}
	return best
}

// isEditorial reports whether the markup calls the page an article or a listing.
func isEditorial(items []*item) bool {
	return slices.ContainsFunc(items, func(it *item) bool { return it.is(articleTypes...) || it.is(listingTypes...) })
}

// productsIn leaves out those that only belong to something else, such as a list or a review.
func productsIn(items []*item) []*item {
	var products []*item
	for _, it := range items {
		if it.is(productTypes...) || it.is(workTypes...) && it.all("offers") != nil {
			products = append(products, it)
		} else {
			products = append(products, productsIn(slices.Concat(it.all("mainentity"), it.all("mainentityofpage"), it.all("object")))...)
		}
	}
	return products
}
