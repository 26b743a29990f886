package meta

import (
	"fmt"
	"testing"

	"golang.org/x/net/html"

	"crawld/fetcher/page/internal/pagetest"
)

func check(t *testing.T, read func(*html.Node) string, wants map[string]string) {
	t.Helper()
	for page, want := range wants {
		if got := read(pagetest.Parse(t, page)); got != want {
			t.Errorf("%s: got %q, want %q", page, got, want)
		}
	}
}

func script(text string) string {
	return `<script type="application/ld+json">` + text + `</script>`
}

func TestTitle(t *testing.T) {
	check(t, Title, map[string]string{
		"<meta property=og:title content=b><title> Tea\n&amp; cake</title>": "Tea & cake",
		`<title></title><meta property=og:title content=b><h1>c</h1>`:       "b",
		`<svg><title>icon</title></svg><h1>c<br>d</h1>`:                     "c d",
		`<p>x`: "",
	})
}

func TestDescription(t *testing.T) {
	check(t, Description, map[string]string{
		`<meta property=og:description content=b><meta name=Description content=" a ">`: "a",
		`<meta name=description content=""><meta property=og:description content=b>`:    "b",
	})
}

func TestCanonical(t *testing.T) {
	check(t, func(doc *html.Node) string { return Canonical(doc, "https://h.test/a/b") }, map[string]string{
		`<link rel=next href=n><link rel="Canonical" href="../c?x=1">`:             "https://h.test/c?x=1",
		`<link rel=canonical href="javascript:x"><meta property=og:url content=d>`: "https://h.test/a/d",
		`<link rel=canonical>`: "",
	})
}

func TestLanguage(t *testing.T) {
	check(t, Language, map[string]string{
		`<html lang=de><meta property=og:locale content=en_GB>`: "de",
		`<meta property=og:locale content=en_GB>`:               "en-GB",
		`<meta http-equiv=Content-Language content="fr, en">`:   "fr",
		`<p lang=it>`: "",
	})
}

func TestPublished(t *testing.T) {
	check(t, Published, map[string]string{
		`<meta property=article:published_time content="2024-03-09T10:00:00.000+0100">`: "2024-03-09T10:00:00+01:00",
		script(`{"@graph": [{}, {"datePublished": "March 9, 2024"}]}`):                  "2024-03-09",
		`<b itemprop=datePublished>2024-03-09 10:00:00</b>`:                             "2024-03-09T10:00:00",
		`<article><time datetime=2024-03-09>Saturday</time></article>`:                  "2024-03-09",
		`<article><time datetime=2024-03-09></time></article><article></article>`:       "",
		`<p itemprop=review><b itemprop=datePublished>2024-03-09</b>`:                   "",
		script(`{"review": {"datePublished": "2024-03-09"}}`):                           "",
		script(`{"datePublished": "03/04/2024"}`):                                       "",
	})
}

func TestJSONLD(t *testing.T) {
	check(t, func(doc *html.Node) string { return fmt.Sprintf("%s", JSONLD(doc)) }, map[string]string{
		script(`{"z": 12345678901234567890, "a": "<"}`) + script(`[{"b": 1}, 2, {}]`): `[{"z":12345678901234567890,"a":"<"} {"b":1} {}]`,
		script("/*<![CDATA[*/ {\"a\": \"b\nc\"}; /*]]>*/"):                            `[{"a":"b c"}]`,
		script(`{"a":`) + script(``) + `<script>{"a": 1}</script>`:                    `[]`,
	})
}
