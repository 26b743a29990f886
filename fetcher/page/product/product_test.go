package product

import (
	"testing"

	"crawld/fetcher/page/internal/pagetest"
)

const address = "https://shop.example/kettle?variant=2"

func jsonld(object string) string {
	return `<script type="application/ld+json">` + object + `</script>`
}

// kettle gives a page's head, with markup for a product that has the further properties.
func kettle(properties string) string {
	return `<title>Steel Kettle | Shop</title>` + jsonld(`{"@type": "Product", "name": "Steel Kettle", `+properties+`}`)
}

type example struct {
	name, page string
	want       Product
}

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			got := Read(pagetest.Parse(t, e.page), address)
			if got != e.want {
				t.Errorf("got %+v, want %+v", got, e.want)
			}
		})
	}
}

func TestMarkup(t *testing.T) {
	const name = "Steel Kettle"
	check(t, []example{
		{"JSON-LD", kettle(`"sku": 17, "gtin13": "4006381333931", "brand": {"@type": "Brand", "name": "A &amp; B"},
			"offers": {"price": 24.50, "priceCurrency": "eur", "availability": "https://schema.org/InStock"}`),
			Product{name, "24.50", "EUR", "InStock", "17", "4006381333931", "A & B"}},
		{"microdata, without a related product's", `<html lang="de"><div itemscope itemtype="http://schema.org/Product">
			<p itemprop="brand" itemscope><a itemprop="name" href="/acme">Acme</a></p><h1 itemprop="name">Steel Kettle</h1>
			<div itemprop="isRelatedTo" itemscope itemtype="http://schema.org/Product"><meta itemprop="price" content="3"></div>
			<p itemprop="offers" itemscope><b itemprop="price">1.299</b><link itemprop="availability" href="http://schema.org/SoldOut">`,
			Product{Name: name, Price: "1299", Availability: "SoldOut", Brand: "Acme"}},
		{"OpenGraph", `<meta property="og:title" content="Steel Kettle"><meta property="product:price:amount" content="30">
			<meta property="product:sale_price:amount" content="24,50"><meta property="product:price:currency" content="PLN">
			<meta property="og:availability" content="out of stock">`,
			Product{Name: name, Price: "24.50", Currency: "PLN", Availability: "OutOfStock"}},
		{"the variant in the URL", kettle(`"hasVariant": [{"sku": "S", "offers": {"price": 20, "url": "?variant=1"}},
			{"sku": "L", "offers": {"price": 30, "url": "?variant=2"}}]`), Product{Name: name, Price: "30", SKU: "L"}},
		{"variants that nothing chooses between", kettle(`"offers": [{"price": 20, "sku": "S"}, {"price": 30, "sku": "L"}]`), Product{Name: name}},
		{"an offer given by reference", kettle(`"offers": {"@id": "#o"}`) + jsonld(`{"@id": "#o", "price": 20}`), Product{Name: name, Price: "20"}},
		{"a range", kettle(`"offers": {"lowPrice": 20, "highPrice": 30}`), Product{Name: name}},
		{"a list price", kettle(`"offers": {"priceSpecification": [{"price": 30, "priceType": "https://schema.org/ListPrice"}, {"price": 20}]}`),
			Product{Name: name, Price: "20"}},
		{"placeholders", kettle(`"gtin": "4006381333932", "offers": {"price": "0.00", "priceCurrency": "XXX"}`), Product{Name: name}},
		{"one product among others", kettle(`"offers": {"price": 20}`) + jsonld(`{"@type": "Product", "name": "Steel Pan", "offers": {"price": 9}}`),
			Product{Name: name, Price: "20"}},
		{"a listing", `<title>Kettles</title>` + jsonld(`[{"@type": "Product", "name": "Steel Kettle", "offers": {"price": 20}},
			{"@type": "Product", "name": "Glass Kettle", "offers": {"price": 30}}]`), Product{}},
		{"an article that names a product", `<title>A year with the Steel Kettle</title>` +
			jsonld(`{"@graph": [{"@type": "Article"}, {"@type": "Product", "name": "Steel Kettle", "offers": {"price": 20}}]}`), Product{}},
		{"an empty page", ``, Product{}},
	})
}
