package product

import "slices"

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
