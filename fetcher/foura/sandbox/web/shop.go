package web

import (
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

var (
	finishes = strings.Fields("Oak Copper Linen Slate Walnut Enamel Canvas Brass Wool Bamboo Granite Cork")
	wares    = strings.Fields("Lamp Kettle Stool Basket Clock Shelf Teapot Planter Mirror Tray Bench Easel")
	words    = strings.Fields(`the a and of with for in is it to our this every made from by hand sturdy light
		small large warm plain finish surface edge handle base frame kitchen garden table room shelf use care
		clean dry cloth water years daily delivery returns days order stock packed workshop material colour
		weight height width fits holds keeps looks lasts arrives assembled tested recycled natural smooth`)
)

// item is the product that a URL shows.
type item struct {
	Name  string `json:"name"`
	SKU   string `json:"sku"`
	Price string `json:"price"`
	seed  uint64
}

func seedOf(v *Visit) uint64 {
	return xxh3.HashString(strings.ToLower(v.URL.Hostname()) + v.URL.RequestURI())
}

func (s *Site) item(v *Visit) item {
	seed := seedOf(v)
	cents := seed >> 16 % 19500
	if strings.HasPrefix(v.URL.Path, "/sale") {
		cents = (cents + 37*uint64(v.At.UnixNano()/int64(s.config.PriceEvery))) % 19500
	}
	return item{
		Name:  finishes[seed%uint64(len(finishes))] + " " + wares[seed>>8%uint64(len(wares))],
		SKU:   fmt.Sprintf("SKU-%08X", seed>>32),
		Price: fmt.Sprintf("%d.%02d", 5+cents/100, cents%100),
		seed:  seed,
	}
}

// product links to the next product and to two that make the shop a binary
// tree, so that a shallow crawl reaches all of it.
func (s *Site) product(v *Visit) Page {
	const tail = "</p></main></body></html>"
	item := s.item(v)
	count := uint64(s.config.Products)
	n, err := strconv.ParseUint(path.Base(v.URL.Path), 10, 32)
	if err != nil {
		n = item.seed%count + 1
	}
	page := htmlPage(http.StatusOK, fmt.Sprintf(`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>%[1]s – Café Supply</title></head>
<body><nav><a href="/">Home</a> <a rel="next" href="/product/%[4]d">Next</a>
<a class="related" href="/product/%[5]d">Related</a> <a class="related" href="/product/%[6]d">Also bought</a></nav>
<main><h1>%[1]s</h1>
<span class="price">%[2]s</span> <span class="sku">%[3]s</span>
<p>`, item.Name, item.Price, item.SKU, n%count+1, (2*n+count-1)%count+1, 2*n%count+1))
	page.Body.Filler = s.prose.excerpt(item.seed, s.config.PageSize-len(page.Body.Head)-len(tail))
	page.Body.Tail = tail
	return page
}

func (s *Site) home(v *Visit) Page {
	var b strings.Builder
	fmt.Fprintf(&b, "<!doctype html>\n<title>Shop</title>\n<h1>%s</h1>\n", html.EscapeString(v.URL.Hostname()))
	for n := 1; n <= min(10, s.config.Products); n++ {
		fmt.Fprintf(&b, "<a href=\"/product/%[1]d\">Product %[1]d</a>\n", n)
	}
	b.WriteString("<a href=\"/private/orders\">Your orders</a>\n")
	return htmlPage(http.StatusOK, b.String())
}

func origin(v *Visit) string { return v.URL.Scheme + "://" + v.URL.Host }

func robots(v *Visit) Page {
	return newPage(http.StatusOK, "text/plain", "User-agent: *\nDisallow: /private/\n\nSitemap: "+origin(v)+"/sitemap.xml\n")
}

func (s *Site) sitemap(v *Visit) Page {
	var b strings.Builder
	b.WriteString(`<?xml version="1.0" encoding="UTF-8"?>` + "\n" + `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">` + "\n")
	base := html.EscapeString(origin(v))
	for n := 1; n <= s.config.Products; n++ {
		fmt.Fprintf(&b, "<url><loc>%s/product/%d</loc></url>\n", base, n)
	}
	b.WriteString("</urlset>\n")
	return newPage(http.StatusOK, "application/xml", b.String())
}

// prose is one long run of words, from which each page takes its own stretch.
// Unlike a repeated phrase, it compresses about as well as text does.
type prose string

const proseOffsets = 1 << 16

func newProse(longestExcerpt int) prose {
	random := rand.New(rand.NewPCG(1, 2))
	var b strings.Builder
	for b.Len() < proseOffsets+longestExcerpt {
		b.WriteString(words[random.IntN(len(words))])
		b.WriteByte(' ')
	}
	return prose(b.String())
}

func (p prose) excerpt(seed uint64, size int) string {
	return string(p[seed%proseOffsets:][:max(0, size)])
}
