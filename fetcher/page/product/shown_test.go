package product

import (
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"crawld/fetcher/page/internal/pagetest"
)

const (
	heading = `<title>Steel Kettle | Shop</title><h1>Steel Kettle</h1>`
	button  = `<button>Add to cart</button>`
	tiles   = `<ul><li><a href="/a"><img></a><p class="price">$11.00</p><li><a href="/b"><img></a><p class="price">$12.00</p></ul>`
)

func checkPrices(t *testing.T, pages map[string]json.Number, wrap func(string) string) {
	t.Helper()
	for page, want := range pages {
		got := Read(pagetest.Parse(t, wrap(page)), address).Price
		if got != want {
			t.Errorf("price = %q, want %q, in %s", got, want, page)
		}
	}
}

func TestShownPrice(t *testing.T) {
	checkPrices(t, map[string]json.Number{
		// How it is written.
		`<p>1.299,00&nbsp;€</p>`:                          "1299.00",
		`<p>1 299,- Kč</p>`:                               "1299",
		`<p>CHF 1'299.–</p>`:                              "1299",
		`<p class="price">Rs. 1,29,999</p>`:               "129999",
		`<p>$ 24.990</p>`:                                 "24990",
		`<p>1,980円</p>`:                                   "1980",
		`<p>1 990 руб.</p>`:                               "1990",
		`<p class="price">24.50</p>`:                      "24.50",
		`<p><b>4</b> <i>$24.50</i></p>`:                   "24.50",
		`<p>2 990 ₽ <i>12</i> reviews</p>`:                "2990",
		`<p>6 ft long, AMD 7800, 100 ALL</p>`:             "",
		`<p class="price">-20%</p><p>£8.00</p>`:           "8.00",
		`<p>Rs. 1,499</p>`:                                "1499",
		`<p>۲۵۰,۰۰۰ تومان</p>`:                            "250000",
		`<html lang="hu"><p>12 990 Ft<p>Nettó: 10 228 Ft`: "12990",
		// Split over elements.
		`<p>$19<sup>99</sup></p>`:                                                  "19.99",
		`<p class="price">1.299<sup>99</sup> <span>Lei</span></p>`:                 "1299.99",
		`<p><span>19</span><span>€</span><sup>99</sup></p>`:                        "19.99",
		`<p>19<sup>€99</sup></p>`:                                                  "19.99",
		`<p><span>$</span><span>19</span><span>99</span></p>`:                      "19.99",
		`<p><i>$</i><b>1,019<i>.</i></b><i>99</i></p>`:                             "1019.99",
		`<div><div>19</div><div>,99</div><div>zł</div></div>`:                      "19.99",
		`<div><div>€</div><div>19</div><div class="price-cents">99</div></div>`:    "19.99",
		`<p><s><span>30</span><span>€</span></s><span>25</span><span>€</span></p>`: "25",
		// Former prices.
		`<p><del>$30.00</del> <ins>$24.00</ins></p>`:                                            "24.00",
		`<p style="text-decoration: line-through">$30.00</p><p>$24.00</p>`:                      "24.00",
		`<p>Was $30.00, now $24.00</p>`:                                                         "24.00",
		`<p class="oldPrice">30 €</p><p>Today's deal for everyone</p><p class="price">24 €`:     "24",
		`<p><span class="x1">$30</span><span class="x2">$24</span></p>`:                         "24",
		`<p class="original-price">$30.00</p>`:                                                  "30.00",
		`<p><s>$30.00</s></p>`:                                                                  "",
		`<dl><dt>市场价<dd>￥168.00<dt>商城价<dd>￥128.00</dl>`:                                         "128.00",
		`<p class="price">As low as $24.00</p><p class="old-price no-display">$30.00</p>`:       "24.00",
		`<p class="list-price">$35</p><p class="our-price">$30</p><p class="saleprice">$24</p>`: "24",
		// Other amounts.
		`<p><b>Free shipping</b> <b class="price">$24.00</b></p>`:                            "24.00",
		`<p><b class="price">$24.00</b><input type="checkbox">Compare</p>`:                   "24.00",
		`<p class="price">$24.00</p><p class="price">As low as $20.00</p>`:                   "24.00",
		`<p>Member price <b class="price">$19.00</b></p><p class="price">$24.00</p>`:         "24.00",
		`<label><input type="checkbox">Lid <b class="price">$3.00</b></label>`:               "",
		`<table><tr><td>Shipping<td>$6</table>`:                                              "",
		`<p>Free shipping over $50</p><p>$24.00</p><p>Save $6.00</p>`:                        "24.00",
		`<p>4 payments of $6.00</p><p>$24.00</p><p>$8.00/mo</p>`:                             "24.00",
		`<p class="price">10x de R$ 24,00</p><p class="price">R$ 240,00</p>`:                 "240.00",
		`<p class="price">2,40 € / 100 g</p><p class="price">4,80 €</p>`:                     "4.80",
		`<p class="price">£20.00 ex VAT</p><p class="price">£24.00 inc VAT</p>`:              "24.00",
		`<p class="price">£24.00 inc VAT</p><p class="price">£20.00 ex VAT</p>`:              "24.00",
		`<p class="price">ex VAT £20.00 inc VAT £24.00</p>`:                                  "24.00",
		`<p class="price" hidden>$9.00</p><p class="price">$24.00</p>`:                       "24.00",
		`<table><tr><td>Price:<td>$24<tr><td>Shipping:<td>$6<tr><td>You save:<td>$7</table>`: "24",
		`<p>Free shipping over $50</p>`:                                                      "",
		// Other products.
		`<div><h2>You may also like</h2><p>Tin Mug</p><p class="price">$4.00</p></div>`:                                                            "",
		`<p>We do not sell this kettle any more, but here is something else.<div><a href="/a"><img>Enamel Tin Mug</a><p class="price">$4.00</div>`: "",
		tiles + `<p>$24.00</p>`: "24.00",
		tiles:                   "",
		`<div class="related-products"><p class="price">$5.00</p></div>`:           "",
		`<p class="price">$10</p><p class="price">$20</p><p class="price">$30</p>`: "",
	}, func(offer string) string { return heading + offer + button })
}

func TestShownPriceAgainstMarkup(t *testing.T) {
	stating := func(offers string) string { return kettle(`"offers": `+offers) + heading }
	checkPrices(t, map[string]json.Number{
		stating(`{"price": 30}`) + `<p><s>$30.00</s> $24.00</p>`:                                                "24.00",
		stating(`{"price": 30}`) + `<p><s>$30.00</s> Log in to see the price</p>`:                               "",
		stating(`{"price": 20}`) + `<p class="price">$24.00</p>`:                                                "24.00",
		stating(`{"price": 12}`) + `<p class="price">$24.00</p>` + tiles:                                        "24.00",
		stating(`{"price": 20}`) + `<p>A kettle for any kind of stove, with a lid.<p>$24.00</p>` + button:       "24.00",
		stating(`{"price": 30}`) + `<p><b>$30.00</b> <i>$24.00</i> -20%</p>`:                                    "24.00",
		stating(`{"price": 2400}`) + `<p>A kettle for any kind of stove.<p>Yours for $24.00 today</p>` + button: "24.00",
		stating(`{"price": 30}`) + `<p class="price">$30.00</p><p class="price">$27.00 for members</p>`:         "30",
		stating(`{"price": 30}`) + `<p>Gift wrapping costs $3.00</p>`:                                           "30",
		stating(`{"price": 900}`) + `<p>Carrying case</p><p class="price">$30.00</p>`:                           "900",
		stating(`{"price": 30}`) + tiles:                                                                        "30",
		stating(`[{"price": 20}, {"price": 30}]`) + `<p class="price">$30.00</p>`:                               "30",
		stating(`{"lowPrice": 20, "highPrice": 30}`) + `<p class="price">$25.00</p>`:                            "25.00",
	}, func(page string) string { return page })
}

func TestShownDetails(t *testing.T) {
	const name = "Steel Kettle"
	check(t, []example{
		{"labelled", `<html lang="en-CA">` + heading + `<p>SKU: K-17</p><p class="price">$24.00</p>` + button +
			`<table><tr><th>Brand<td>Acme<tr><th>EAN<td>4006381333931</table>`,
			Product{name, "24.00", "CAD", "InStock", "K-17", "4006381333931", "Acme"}},
		{"sold out, in dollars of no known country", heading + `<p class="price">$24.00</p><button class="add-to-cart" disabled>Sold out</button>`,
			Product{Name: name, Price: "24.00", Availability: "OutOfStock"}},
		{"shown in another currency than the markup's", kettle(`"offers": {"price": 20, "priceCurrency": "USD"}`) + heading + `<p class="price">18,50 €</p>`,
			Product{Name: name, Price: "18.50", Currency: "EUR"}},
		{"sold out against the markup", kettle(`"offers": {"price": 20, "availability": "InStock"}`) + heading + `<button name="add-to-cart">Sold out</button>`,
			Product{Name: name, Price: "20", Availability: "OutOfStock"}},
		{"a listing", `<h1>Kettles</h1>` + tiles, Product{}},
		{"a listing marked up as a product", kettle(`"offers": {"price": 11}`) + heading + tiles, Product{}},
		{"an article", `<h1>Tea</h1><p>A good kettle costs about $30, and it will last for many years if it is kept free of scale.</p>`, Product{}},
		{"an article that links to a shop", `<meta property="og:type" content="article"><h1>Our best kettle</h1>
			<p class="price">$30</p><a href="https://other.example/kettle">Buy now</a>`, Product{}},
	})
}

// Each of these would take exponential or quadratic time, or never end, if its nesting were followed freely.
func TestTangledMarkup(t *testing.T) {
	const product = `<h1>Steel Kettle</h1><div itemscope itemtype="Product"><b itemprop="name">Steel Kettle</b>`
	for _, page := range []string{
		product + strings.Repeat(`<div itemscope itemprop="offers hasVariant">`, 400),
		product + `<div itemscope itemprop="brand">` + strings.Repeat(`<div itemscope itemprop="name name">`, 400),
		kettle(`"@id": "a", "offers": {"@id": "a"}`),
		kettle(`"offers": ` + strings.Repeat(`{"offers": `, 5000) + `{}` + strings.Repeat(`}`, 5000)),
	} {
		got := Read(pagetest.Parse(t, page), address)
		if got != (Product{Name: "Steel Kettle"}) {
			t.Errorf("got %+v from %.150s", got, page)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(heading + `<p class="price"><s>30,- €</s> 19<sup>€99</sup></p><p>SKU: 123</p>` + button + tiles)
	f.Add(kettle(`"offers": [{"price": "1.299", "url": "?variant=2"}]`) + `<h2>$5 Steel Kettle</h2>`)
	f.Fuzz(func(t *testing.T, page string) {
		doc, err := html.Parse(strings.NewReader(page))
		if err != nil {
			t.Skip()
		}
		var before, after strings.Builder
		_ = html.Render(&before, doc)
		price := Read(doc, address).Price
		_ = html.Render(&after, doc)
		if price != "" && (!json.Valid([]byte(price)) || valueOf(price) <= 0) {
			t.Errorf("price = %q", price)
		}
		if before.String() != after.String() {
			t.Error("the tree was changed")
		}
	})
}
