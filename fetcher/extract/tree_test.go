package extract

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// valuesOnPartOfAPage look at an element, at its relatives, and into the content of both.
var valuesOnPartOfAPage = []string{
	"h2", "title", "a@href | url", "p | markdown", "ul | html", ".price | number", "#main p", "div > p:first-child", "li:nth-last-child(2)",
	"h2 + p", "h2 ~ div a", "div:has(a) + p", "li:contains(a) ~ li b", "div:not(:has(b)) > h2", "p:empty + p", "div:not(.price) > b",
	"[class*=pri]", "[CLASS='PRICE' i]", "[class!=price] > b", `.\70rice`, `p:h\61s(b) + h2`, "td:matchesOwn(1)", "tbody", "img, b", "[href]@href",
	"script | $.a", "$.a", "page:title", "page:description", "page:canonical", "page:language", "page:jsonld", "page:published",
}

// differsFromWholePage compares a value's matches, also inside records, with those in the whole tree.
func differsFromWholePage(value string, text []byte) error {
	for _, form := range []string{`{"a": [%q]}`, `{"a": {"each": "ul", "fields": {"b": [%q]}}}`} {
		spec, err := Parse(fmt.Sprintf(form, value))
		if err != nil {
			return err
		}
		whole := Read(text, "text/html", "https://shop.test/")
		whole.attendTo(everything)
		if got, want := spec.Extract(Read(text, "text/html", "https://shop.test/")).JSON, spec.Extract(whole).JSON; got != want {
			return fmt.Errorf(form+": got %s, want %s", value, got, want)
		}
	}
	return nil
}

func drawMarkup(random *rand.Rand, depth int) (markup string) {
	leaves := []string{
		"a", "1,234", strings.Repeat("words ", 12), "<p></p>", "<b>1.234</b>", "<a href=x>a</a>", "<img>", "<h1>b</h1>", "<title>c</title>", "<pre>{\"a\":2}</pre>",
		"<base href=/b/>", "<meta name=description content=d>", "<meta http-equiv=content-language content=de>", "<link rel=canonical href=c>",
		`<script type=application/ld+json>{"a": 1, "datePublished": "2024-03-09", "padding": "so that it is long enough"}</script>`,
	}
	forms := []string{
		"<div>%s</div>", "<div>%s</div>", "<p>%s</p>", "<ul><li>%s</li><li>%[1]s</li></ul>", "<h2>%s</h2>", "<div class=price>%s</div>",
		"<div id=main>%s</div>", "<table><td>%s</td></table>",
	}
	for range 1 + random.IntN(3) {
		if depth == 0 || random.IntN(3) == 0 {
			markup += leaves[random.IntN(len(leaves))]
		} else {
			markup += fmt.Sprintf(forms[random.IntN(len(forms))], drawMarkup(random, depth-1))
		}
	}
	return markup
}

func TestPartOfAPageGivesWhatAllOfItDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		text := drawMarkup(random, 3)
		for _, value := range valuesOnPartOfAPage {
			if err := differsFromWholePage(value, []byte(text)); err != nil {
				t.Fatalf("%s\n%v", text, err)
			}
		}
	}
}

func TestLaterReadersGetWhatEarlierOnesLeftOut(t *testing.T) {
	words := strings.TrimSpace(strings.Repeat("words ", 20))
	d := Read([]byte("<h1>Tea</h1><div><a href=/2>"+words+"</a></div>"), "text/html", "https://shop.test/")
	spec, _ := Parse(`{"title": "h1"}`)
	spec.Extract(d)
	if div := d.root().LastChild.LastChild.LastChild; div.Data != "div" || div.FirstChild != nil {
		t.Fatal("the fields had all of the page parsed")
	}
	next, _ := ParseValue("a@href")
	if got, err := next.Text(d); got != "/2" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := d.MainText(); !strings.Contains(got, words) || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
