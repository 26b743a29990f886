package product

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"crawld/fetcher/page/number"
)

// An offer is one way to buy the product, as the markup gives it: one variant, or one seller's.
type offer struct {
	Product
	url     string
	isRange bool // Price is only the lowest of several
}

// maxOffers bounds how many offers are read.
const maxOffers = 2000

// offersOf gives the offers of a product and of its variants. What they leave out is taken from the product.
func (p *page) offersOf(product *item, depth int) []offer {
	const maxDepth = 3 // a group, a variant, an aggregate of offers, an offer
	var offers []offer
	for _, it := range slices.Concat(product.all("hasvariant"), product.all("offers"), product.all("offer")) {
		if depth < maxDepth && len(offers) < maxOffers {
			offers = append(offers, p.offersOf(it, depth+1)...)
		}
	}
	own := p.offerIn(product)
	if offers == nil || own.hasPrice() && !slices.ContainsFunc(offers, offer.hasPrice) {
		offers = append(offers, own)
	}
	for i := range offers {
		offers[i].fill(own.Product)
		offers[i].url = cmp.Or(offers[i].url, own.url)
	}
	return offers
}

func (o offer) hasPrice() bool { return o.Price != "" }

// offerIn reads one item's own properties.
func (p *page) offerIn(it *item) offer {
	priced := it
	for _, specification := range it.all("pricespecification") {
		kind := term(specification.get("pricetype"))
		isCurrent := kind == "" || kind == "saleprice"
		if priced.first("price") == nil && isCurrent && specification.all("validformembertier") == nil {
			priced = specification
		}
	}
	o := offer{url: it.get("url"), Product: Product{
		Price:        p.price(priced.first("price")),
		Currency:     p.currency(cmp.Or(priced.get("pricecurrency", "currency"), it.get("pricecurrency"))),
		Availability: availability(it.get("availability")),
		SKU:          it.get("sku"),
		GTIN:         gtin(it.get("gtin", "gtin13", "gtin12", "gtin14", "gtin8", "isbn")),
		Brand:        it.get("brand"),
	}}
	if o.Price == "" {
		o.Price = p.price(it.first("lowprice"))
		o.isRange = o.Price != "" && !isSame(o.Price, p.price(it.first("highprice"))) && it.get("offercount") != "1"
	}
	return o
}

// openGraphOffer reads the tags that a page has for sharing and for product feeds.
func (p *page) openGraphOffer() offer {
	return offer{Product: Product{
		Price:        cmp.Or(p.price(p.tags.first("sale_price:amount")), p.price(p.tags.first("price:amount", "price"))),
		Currency:     p.currency(p.tags.get("price:currency", "sale_price:currency")),
		Availability: availability(p.tags.get("availability")),
		SKU:          p.tags.get("sku", "retailer_item_id"),
		GTIN:         gtin(p.tags.get("gtin", "ean", "upc", "isbn")),
		Brand:        p.tags.get("brand"),
	}}
}

// price reads a price in markup. Zero there means that there is none.
func (p *page) price(value *item) json.Number {
	text := value.text()
	mark := p.mark
	if strings.Contains(text, ",") {
		mark = number.Point // no price has three decimals after a comma
	}
	price, _ := number.First(text, mark)
	if text != "" && value.isNumber {
		price = json.Number(text)
	}
	if !isPlausible(price) {
		return ""
	}
	return price
}

func isPlausible(price json.Number) bool {
	return valueOf(price) > 0 && valueOf(price) < 1e12
}

func valueOf(price json.Number) float64 {
	value, _ := strconv.ParseFloat(string(price), 64)
	return value
}

func cents(price json.Number) float64 {
	return math.Round(valueOf(price) * 100)
}

func isSame(a, b json.Number) bool {
	return cents(a) == cents(b)
}

var availabilities = []string{"BackOrder", "Discontinued", "InStock", "InStoreOnly", "LimitedAvailability",
	"MadeToOrder", "OnlineOnly", "OutOfStock", "PreOrder", "PreSale", "Reserved", "SoldOut"}

// availability gives schema.org's word for its own URL or for a spelling such as "in stock".
func availability(text string) string {
	word := strings.NewReplacer(" ", "", "_", "", "-", "", "oos", "outofstock").Replace(term(text))
	for _, known := range availabilities {
		if strings.EqualFold(word, known) {
			return known
		}
	}
	return ""
}

// gtin gives the digits of a GTIN, or "" if its length or its check digit is wrong.
func gtin(text string) string {
	digits := strings.NewReplacer(" ", "", "-", "").Replace(text)
	if !slices.Contains([]int{8, 12, 13, 14}, len(digits)) || strings.Trim(digits, "0123456789") != "" {
		return ""
	}
	sum := 0
	for i, digit := range digits {
		weight := 3 - 2*((len(digits)-i)%2)
		sum += weight * int(digit-'0')
	}
	if sum == 0 || sum%10 != 0 {
		return ""
	}
	return digits
}

// selected narrows offers to the variant that the page's URL asks for, if it asks for one.
func (p *page) selected(offers []offer) []offer {
	asked := p.url.Query()
	values := map[string]bool{}
	for _, list := range asked {
		values[list[0]] = true
	}
	var chosen []offer
	most := 1
	for _, o := range offers {
		matches := 0
		for name, list := range parseURL(o.url).Query() {
			if asked.Has(name) && asked.Get(name) == list[0] {
				matches++
			}
		}
		if o.SKU != "" && values[o.SKU] {
			matches++
		}
		if matches > most {
			most, chosen = matches, nil
		}
		if matches == most {
			chosen = append(chosen, o)
		}
	}
	if !slices.ContainsFunc(chosen, offer.hasPrice) {
		return offers
	}
	return chosen
}

// common gives what the offers agree on. The product is in stock if any of them is.
func common(offers []offer) Product {
	agreed := func(field func(offer) string) string {
		value := ""
		for _, o := range offers {
			if value != "" && field(o) != "" && field(o) != value {
				return ""
			}
			value = cmp.Or(value, field(o))
		}
		return value
	}
	product := Product{
		Currency:     agreed(func(o offer) string { return o.Currency }),
		Availability: agreed(func(o offer) string { return o.Availability }),
		SKU:          agreed(func(o offer) string { return o.SKU }),
		GTIN:         agreed(func(o offer) string { return o.GTIN }),
		Brand:        agreed(func(o offer) string { return o.Brand }),
	}
	if slices.ContainsFunc(offers, func(o offer) bool { return o.Availability == inStock }) {
		product.Availability = inStock
	}
	return product
}

// onlyPrice gives the price of the offers if they have just one.
func onlyPrice(offers []offer) json.Number {
	var price json.Number
	for _, o := range offers {
		if o.isRange || price != "" && o.hasPrice() && !isSame(price, o.Price) {
			return ""
		}
		price = cmp.Or(price, o.Price)
	}
	return price
}
