package extract

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func extract(t *testing.T, spec, text string) (string, bool) {
	t.Helper()
	result := extractAs(t, spec, text, "text/html")
	return result.JSON, result.Empty()
}

func extractAs(t *testing.T, spec, text, contentType string) Result {
	t.Helper()
	s, err := Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	return s.Extract(Read([]byte(text), contentType, "https://shop.test/tea/list"))
}

func numbered(format string, n int) string {
	var out []byte
	for i := range n {
		out = fmt.Appendf(out, format, i)
	}
	return string(out)
}

func TestExtract(t *testing.T) {
	const text = `<h1> Tea &amp; <b>"cake"</b><script>x()</script> </h1><a name=top>A</a><a href="/b">B</a>
		<a href="mailto:c@h" @click=go>C</a><p></p><script type="application/ld+json">{}</script><noscript><img src=i></noscript>`
	for _, c := range []struct {
		spec, want string
		empty      bool
	}{
		{`{"z": "h1", "a": "a", "none": "table"}`, `{"z":"Tea & \"cake\"","a":"A","none":null}`, false},
		{`{"first": "a@href", "all": ["a @HREF"], "texts": ["b, a"]}`, `{"first":"/b","all":["/b","mailto:c@h"],"texts":["\"cake\"","A","B","C"]}`, false},
		{`{"text": "a[href*=\"@\"]", "href": "a[href*='@h']@href"}`, `{"text":"C","href":"mailto:c@h"}`, false},
		{`{"data": "script[type]", "lazy": "img@src"}`, `{"data":"{}","lazy":"i"}`, false},
		{`{"blank": "p", "none": "h1@id", "list": ["li"]}`, `{"blank":"","none":null,"list":[]}`, true},
	} {
		if got, empty := extract(t, c.spec, text); got != c.want || empty != c.empty {
			t.Errorf("%s: got %s, %t; want %s, %t", c.spec, got, empty, c.want, c.empty)
		}
	}
}

func TestBadSpecNamesTheField(t *testing.T) {
	for _, value := range []string{`"p["`, `"a@"`, `"@href"`, `""`, `null`, `1`, `[]`, `["a", "b"]`, `{}`, `"a", "price": "b"`} {
		if _, err := Parse(`{"price": ` + value + `}`); err == nil || !strings.Contains(err.Error(), `"price"`) {
			t.Errorf("%s: got %v", value, err)
		}
	}
	for _, spec := range []string{``, `["h1"]`, `{"a": "h1"`, `{"a": "h1"} x`} {
		if _, err := Parse(spec); err == nil {
			t.Errorf("%s is accepted", spec)
		}
	}
}

func TestExtractFromRowsThatAreNeverClosed(t *testing.T) {
	got, _ := extract(t, `{"n": [".row > span"]}`, numbered(`<div class=row><span>%d</span><br>`, 2000))
	if want := `{"n":[` + strings.TrimSuffix(numbered(`"%d",`, 2000), ",") + `]}`; got != want {
		t.Errorf("got %d bytes, want %d: %.80s", len(got), len(want), got)
	}
}

func TestExtractRefusesHostilePages(t *testing.T) {
	for want, text := range map[string]string{
		"attributes": "<p " + numbered("a%d ", 5000) + ">" + strings.Repeat("<p a>", 1000),
		"an element": numbered("<body a%d>", 5000),
		"unclosed":   "<p>" + numbered("<b id=%d>", 400) + strings.Repeat("<p>x", 50_000),
	} {
		if got, empty := extract(t, `{"p": ["p"]}`, text); !empty || !strings.HasPrefix(got, `{"_error":`) || !strings.Contains(got, want) {
			t.Errorf("%s: got %.80s", want, got)
		}
	}
}

func TestLanguage(t *testing.T) {
	const listing = `<html lang=de><title>Tee</title><base href="/shop/"><ul>
		<li class=tile data-id=1><h3>Sencha</h3><b class=price>1.299,00 €</b><a href="p/1#top">mehr</a><i>grün</i><i>mild</i>
		<li class=tile data-id=2><h3>Assam</h3><a href="//cdn.test/2">mehr</a>
		<li class=tile data-id=3 title="a | b"><h3>Oolong <em>No. 3</em></h3><b class=price>1.299</b></ul>
		<script id=data type=application/json>{"z": "a  b", "id": 12345678901234567890, "items": [{"n": 1}, {"n": 2}]}</script>
		<script type=application/ld+json>{"@type": "WebSite"}</script>
		<script type=application/ld+json>{"@type": "Thing", "name": "Tee"}</script>`
	const api = `{"id": 12345678901234567890, "ok": false, "price": 1.50, "tags": ["a", "7"], "html": "<p>Hi <a href=/x>x</a>",
		"by": {"z": {"n": "1,299"}, "m": {"n": 2}, "a": {"n": null}}, "inner": "{\"k\": [1]}"}`
	const feed = `<?xml version="1.0" encoding="ISO-8859-1"?><rss><channel><item><title><![CDATA[Tea & <cake>]]></title>
		<link>https://a.test/?a=1&b=2</link><pubDate>Mon</pubDate><dc:creator>Ann&nbsp;Lee</dc:creator><enclosure URL="a.mp3"/>
		<description>&lt;p&gt;Very &lt;b&gt;green&lt;/b&gt;</description></item></channel></rss>`
	for _, c := range []struct{ name, text, contentType, spec, want string }{
		{"a missing field is null in its own record", listing, "text/html",
			`{"t": {"each": ".tile", "key": "id", "fields": {"id": "@data-id | number", "price": ".price | number", "url": "a@href | url"}}}`,
			`{"t":[{"id":1,"price":1299.00,"url":"https://shop.test/shop/p/1#top"},{"id":2,"price":null,"url":"https://cdn.test/2"},{"id":3,"price":1299,"url":null}]}`},
		{"records in records", listing, "text/html",
			`{"t": {"each": ".tile:has(i)", "fields": {"in": "page:title", "tags": {"each": "i", "fields": {"tag": ":scope"}}}}}`,
			`{"t":[{"in":"Tee","tags":[{"tag":"grün"},{"tag":"mild"}]}]}`},
		{"a named decimal mark", listing, "text/html", `{"p": "[data-id='3'] .price | number(.)"}`, `{"p":1.299}`},
		{"bars that are no steps", listing, "text/html",
			`{"a": "[title='a | b'] h3 | match((Oolong | Assam)) | match(\\w+)", "b": ["h3 | match(No. (\\d)) | number"]}`, `{"a":"Oolong","b":[null,null,3]}`},
		{"markup", listing, "text/html", `{"h": "h3:has(em) | html", "m": "h3:has(em) | markdown"}`,
			`{"h":"<h3>Oolong <em>No. 3</em></h3>","m":"### Oolong *No. 3*"}`},
		{"JSON in a page", listing, "text/html",
			`{"z": "#data | $.z", "id": "#data | $.id", "r": {"each": "#data | $.items[*]", "fields": {"n": "$.n"}}, "name": "script | $.name", "ld": ["page:jsonld | $[*]['@type']"], "body": "$.z"}`,
			`{"z":"a  b","id":12345678901234567890,"r":[{"n":1},{"n":2}],"name":"Tee","ld":["WebSite","Thing"],"body":null}`},
		{"JSON keeps types and order", api, "application/json",
			`{"id": "$.id", "ok": "$.ok", "price": "$.price | number", "by": "$.by", "n": ["$..n | number"], "some": ["$.by[?@.n].n"], "no": "$.no"}`,
			`{"id":12345678901234567890,"ok":false,"price":1.50,"by":{"z":{"n":"1,299"},"m":{"n":2},"a":{"n":null}},"n":[1299,2,null],"some":["1,299",2,null],"no":null}`},
		{"steps on JSON", api, "application/json",
			`{"m": "$.html | markdown", "k": "$.inner | $.k[0]", "t": {"each": "$.tags[*]", "fields": {"tag": "$"}}}`,
			`{"m":"Hi [x](https://shop.test/x)","k":1,"t":[{"tag":"a"},{"tag":"7"}]}`},
		{"JSON as a browser shows it", `<html><body><pre>{"a": "x &amp; y"}</pre>`, "text/html", `{"a": "$.a"}`, `{"a":"x & y"}`},
		{"a feed", feed, "application/rss+xml",
			`{"r": {"each": "item", "fields": {"t": "title", "l": "link", "d": "pubDate", "c": "dc\\:creator", "e": "enclosure@url", "m": "description | markdown", "h": "pubdate | html"}}}`,
			`{"r":[{"t":"Tea & <cake>","l":"https://a.test/?a=1&b=2","d":"Mon","c":"Ann Lee","e":"a.mp3","m":"Very **green**","h":"<pubDate>Mon</pubDate>"}]}`},
		{"a feed served as HTML", feed, "text/html", `{"l": "item > link"}`, `{"l":"https://a.test/?a=1&b=2"}`},
		{"XHTML is HTML", `<?xml version="1.0"?><html><body><p>a<br/>b</p></body></html>`, "text/xml", `{"p": "p"}`, `{"p":"a\nb"}`},
		{"XML elements are kept apart", `<l><product><a>1</a><b>x<i>y</i></b></product></l>`, "text/xml", `{"p": "product:first-child"}`, `{"p":"1\nxy"}`},
		{"blocks are kept apart", `<address>Flat 4<br>12  Mill Lane</address>`, "text/html", `{"a": "address"}`, `{"a":"Flat 4\n12 Mill Lane"}`},
		{"plain text is its own main text", "# a <b>\n", "text/plain", `{"t": "page:text", "m": "page:markdown"}`, `{"t":"# a <b>","m":"# a <b>"}`},
		{"no selectors", `<title>T</title><script type=application/ld+json>{"@type": "Product", "name": "Pot", "offers": {"price": "12.50", "priceCurrency": "EUR"}}</script>
			<nav><a href=/>Home</a></nav><main><h1>Pot</h1><p>A pot for six cups of tea, at €12.50.</p></main>`, "text/html",
			`{"t": "page:title", "p": "product:price", "c": "product:currency", "g": "product:gtin", "home": "page:text | match(Home)", "cups": "page:markdown | match(six \\w+)"}`,
			`{"t":"T","p":12.50,"c":"EUR","g":null,"home":null,"cups":"six cups"}`},
	} {
		if got := extractAs(t, c.spec, c.text, c.contentType).JSON; got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestMistakesNameTheFieldAndThePlace(t *testing.T) {
	for value, want := range map[string]string{
		`".price | numbr"`:                      `"f": at character 10 of ".price | numbr": unknown step "numbr"`,
		`".price|number"`:                       `a space on each side`,
		`"a@href|url"`:                          `a space on each side`,
		`"é > p:nth(2)"`:                        `at character 6 of`,
		`"a | "`:                                `at character 5 of`,
		`"page:titel"`:                          `unknown name "page:titel": there are page:canonical,`,
		`"$.a["`:                                `bad JSONPath`,
		`"a | match(()"`:                        `missing closing )`,
		`"a@href | html"`:                       `needs an element`,
		`{"each": "li"}`:                        `need "fields"`,
		`{"fields": {"a": "a"}}`:                `need "each"`,
		`{"each": "li", "field": {}}`:           `not "field"`,
		`{"each": "li[", "fields": {"a": "a"}}`: `"f": "each": at character 3`,
		`{"each": "li", "fields": {"a": "a", "a!": "b"}}`:  `"f.a": it is given twice`,
		`{"each": "$.a[*]", "fields": {"a": "name"}}`:      `"f.a": at character 1 of "name": these records are not elements`,
		`{"each": "li", "key": "b", "fields": {"a": "a"}}`: `"key" is "b"`,
	} {
		if _, err := Parse(`{"f": ` + value + `}`); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", value, err, want)
		}
	}
}

func TestFoundAndMissing(t *testing.T) {
	const spec = `{"title!": "h1", "zero!": "b | number", "blank!": ["p"], "rows": {"each": "li", "key": "name!", "fields": {"name!": "i", "size": "u"}}}`
	got := extractAs(t, spec, `<h1>T</h1><b>0</b><p> </p><li><i>a</i><li>`, "text/html")
	if !slices.Equal(got.Found, []string{"title", "zero", "rows.name", "rows"}) || !slices.Equal(got.Missing, []string{"blank", "rows.name"}) {
		t.Errorf("got %+v", got)
	}
	s, _ := Parse(spec)
	if fields := s.Fields(); fields[0] != (Field{Name: "title", Required: true}) || fields[3] != (Field{Name: "rows", Records: true, Key: "name"}) {
		t.Errorf("got %+v", fields)
	}
}

func TestValueText(t *testing.T) {
	d := Read([]byte(`{"next": "?page=2", "cursor": 90071992547409931, "end": null}`), "application/json", "https://a.test/list")
	for text, want := range map[string]string{"$.next | url": "https://a.test/list?page=2", "$.cursor": "90071992547409931", "$.end": "", "$.none": ""} {
		v, err := ParseValue(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := v.Text(d); got != want || err != nil {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}

func TestPagesPastALimit(t *testing.T) {
	for _, c := range []struct{ spec, text, want string }{
		{`{"a!": "$..a"}`, strings.Repeat("[", 600) + strings.Repeat("]", 600), "nested"},
		{`{"a!": "a"}`, "<feed>" + strings.Repeat("<b>", 600), "nested"},
		{`{"a!": "$..[?@..a..a..a..a..a]"}`, strings.Repeat(`{"a":`, 400) + "1" + strings.Repeat("}", 400), "steps"},
	} {
		if got := extractAs(t, c.spec, c.text, ""); !got.Empty() || got.Missing != nil || !strings.Contains(got.JSON, c.want) {
			t.Errorf("%s: got %+v", c.spec, got)
		}
	}
}

func FuzzExtract(f *testing.F) {
	f.Add(`{"a": ["p, a@href"], "b": "b:not(.x)"}`, "<p><b>\xff<a href=x></p>y")
	f.Add(`{"a!": {"each": "$..a[?@.b > 1]", "fields": {"b": "$.b | number"}}}`, `{"a": [{"b": 2}]}`)
	f.Add(`{"a": ["item | markdown"], "b": "item | html | match(<(.))", "c": "page:text"}`, `<rss><item><![CDATA[<p>x]]></item></rss>`)
	f.Fuzz(func(t *testing.T, spec, text string) {
		if e, err := Parse(spec); err == nil {
			if got := e.Extract(Read([]byte(text), "", "https://a.test/")).JSON; !json.Valid([]byte(got)) {
				t.Fatalf("got %s", got)
			}
		}
	})
}

func BenchmarkExtract(b *testing.B) {
	e, _ := Parse(`{"title": "title", "links": [".row a@href"]}`)
	text := []byte("<title>Shop</title>" + numbered(`<div class=row><h2><a href="../p/%d.html">Item</a></h2><p>`+strings.Repeat("some words ", 16)+"</p></div>", 60))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		e.Extract(Read(text, "text/html", "https://a.test/"))
	}
}

func TestNumberReadsCentsInAnElementOfTheirOwn(t *testing.T) {
	got, _ := extract(t, `{"n": ["p | number"], "text": "p"}`, `<p>$19<sup>99</sup><p>1.299 <sup>50</sup> lei<p><b>1,019</b><i>05</i>
		<p><b>19.</b><i>99</i><p><b>5</b> <i>12</i> reviews<p>1,<b>2</b><b>999</b><p>2.5<b>00</b>`)
	if want := `{"n":[19.99,1299.50,1019.05,19.99,5,1.2999,2.500],"text":"$1999"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestURLFollowsTheBaseOfAFeed(t *testing.T) {
	got := extractAs(t, `{"u": "link@href | url"}`, `<feed xml:base="/news/"><entry><link href="a"/></entry></feed>`, "application/atom+xml").JSON
	if want := `{"u":"https://shop.test/news/a"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
