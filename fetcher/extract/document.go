package extract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/extract/effort"
	"crawld/fetcher/extract/jsondoc"
	"crawld/fetcher/extract/selector"
	"crawld/fetcher/page"
	"crawld/fetcher/page/maintext"
	"crawld/fetcher/page/meta"
	"crawld/fetcher/page/number"
	"crawld/fetcher/page/product"
	"crawld/fetcher/page/visible"
)

// maxSteps bounds the work on one page, at a few seconds. A step is about what
// it takes to test one node, and the others are what slower things count for.
const (
	maxSteps      = 200_000_000
	matchSteps    = 10
	urlSteps      = 100
	markdownSteps = 200
)

var errTooMuchWork = fmt.Errorf("the fields take more than %d million steps to find on this page", maxSteps/1_000_000)

// Document is a page that values are read from. It is not safe for concurrent use.
type Document struct {
	text             []byte
	contentType, url string
	budget           effort.Budget
	failure          error
	json             *jsondoc.Reader

	// sought is what root and tree hold of an HTML page.
	sought []page.Sought

	// Each of these is worked out when it is first needed.
	xml         func() markup // the zero value for any other page
	root        func() *html.Node
	tree        func() *selector.Tree
	base        func() *whatwg.Url // nil if the page has no usable URL
	baseURL     func() string
	decimalMark func() number.Mark
	mainContent func() *html.Node
	product     func() product.Product
	named       map[string]match
	parsedJSON  map[selector.Place]parsedJSON
}

// markup is an XML page as a tree of elements.
type markup struct {
	root *html.Node
	// sources has each element as it was written.
	sources map[*html.Node]string
}

type parsedJSON struct {
	value  any
	isJSON bool
}

// Read wraps a page and does no work yet. text is a result of page.Text, or nil
// for a body that is not text, and url is where the page was in the end found.
func Read(text []byte, contentType, url string) *Document {
	d := &Document{text: text, contentType: contentType, url: url, budget: maxSteps}
	d.named, d.parsedJSON = map[string]match{}, map[selector.Place]parsedJSON{}
	d.json = jsondoc.NewReader(&d.budget)
	d.xml = once(d.parseXML)
	d.attendTo(alwaysSought)
	d.base = once(d.findBase)
	d.baseURL = once(func() string {
		if d.base() == nil {
			return url
		}
		return d.base().Href(true)
	})
	d.decimalMark = once(func() number.Mark { return number.MarkOf(d.language()) })
	d.mainContent = once(func() *html.Node { return maintext.Find(d.root()) })
	d.product = once(func() product.Product { return product.Read(d.root(), url) })
	return d
}

// once is sync.OnceValue without the locking.
func once[T any](compute func() T) func() T {
	var value T
	return func() T {
		if compute != nil {
			value, compute = compute(), nil
		}
		return value
	}
}

// Err names the limit that the page has passed in what was read so far, if any.
func (d *Document) Err() error {
	if d.failure == nil && d.budget.Spent() {
		return errTooMuchWork
	}
	return d.failure
}

// fail keeps the first cause, and spends the budget so that all work stops.
func (d *Document) fail(cause error) {
	d.failure = cmp.Or(d.Err(), cause)
	d.budget = -1
}

func (d *Document) spendOnText(bytes int) {
	d.budget.Spend(1 + bytes/effort.BytesPerStep)
}

func (d *Document) isXML() bool { return d.xml().sources != nil }

func (d *Document) isHTML() bool { return page.IsHTML(d.text, d.contentType) && !d.isXML() }

func (d *Document) findBase() *whatwg.Url {
	base, err := whatwg.Parse(d.url)
	if err != nil {
		return nil
	}
	declared, _ := base.Parse(d.declaredBase())
	return cmp.Or(declared, base)
}

// declaredBase gives the href of an HTML page's <base>, or the xml:base of an XML page's outer element.
func (d *Document) declaredBase() string {
	if !d.isHTML() && !mayBeXML(d.text, d.contentType) {
		return ""
	}
	for node := range d.root().Descendants() {
		if node.Type == html.ElementNode && d.isXML() {
			return visible.Attr(node, "xml:base")
		}
		if node.DataAtom == atom.Base && visible.Attr(node, "href") != "" {
			return visible.Attr(node, "href")
		}
	}
	return ""
}

func (d *Document) language() string {
	if !d.isHTML() {
		return ""
	}
	return meta.Language(d.root())
}

// MainText gives what "page:text" does: the main content of an HTML page as a
// reader sees it, the text of an XML page, and all of any other. The error is that of Err.
func (d *Document) MainText() (string, error) {
	d.attendTo(everything)
	text := d.mainText()
	return text, d.Err()
}

func (d *Document) mainText() string {
	switch {
	case d.isHTML():
		return visible.Text(d.mainContent())
	case mayBeXML(d.text, d.contentType) && d.isXML():
		return xmlText(d.root())
	}
	return strings.TrimSpace(string(d.text))
}

// MainMarkdown gives what "page:markdown" does: MainText, as Markdown if the page is HTML.
func (d *Document) MainMarkdown() (string, error) {
	d.attendTo(everything)
	text := d.mainMarkdown()
	return text, d.Err()
}

func (d *Document) mainMarkdown() string {
	if !d.isHTML() {
		return d.mainText()
	}
	if d.mainContent() == nil {
		return ""
	}
	return d.markdownOf(d.mainContent(), 0)
}

// textOf gives what a reader sees in an element, or data as text. A list, an object and null have none.
func (d *Document) textOf(m match) string {
	switch m := m.(type) {
	case selector.Place:
		if !d.budget.Spend(d.tree().Weight(m)) {
			return ""
		}
		if d.isXML() {
			return xmlText(d.tree().Node(m))
		}
		return visible.Text(d.tree().Node(m))
	case string:
		d.spendOnText(len(m))
		return m
	case json.Number:
		return string(m)
	case bool:
		return strconv.FormatBool(m)
	}
	return ""
}

// figuresOf is textOf with a decimal mark where only an element of their own tells cents from the rest.
func (d *Document) figuresOf(m match) string {
	at, isElement := m.(selector.Place)
	if !isElement || d.isXML() || !d.budget.Spend(d.tree().Weight(at)) {
		return d.textOf(m)
	}
	return visible.TextWithCents(d.tree().Node(at), number.SureMark)
}

// sourceOf is textOf with an element's white space as it was written.
func (d *Document) sourceOf(m match) string {
	at, isElement := m.(selector.Place)
	if !isElement || !d.budget.Spend(d.tree().Weight(at)) {
		return d.textOf(m)
	}
	return writtenText(d.tree().Node(at))
}

// IsJSON is whether a path can be looked for in the page.
func (d *Document) IsJSON() bool {
	d.attendTo(shownAsText.Finds)
	_, isJSON := d.jsonOf(selector.Root)
	return isJSON
}

// jsonOf reads the page, an element or a string as JSON. Other data already is that.
func (d *Document) jsonOf(m match) (value any, isJSON bool) {
	switch m := m.(type) {
	case string:
		return d.parseJSON([]byte(m))
	case selector.Place:
		parsed, known := d.parsedJSON[m]
		if !known {
			parsed.value, parsed.isJSON = d.parseJSON(d.jsonText(m))
			d.parsedJSON[m] = parsed
		}
		return parsed.value, parsed.isJSON
	}
	return m, true
}

// shownAsText finds the body in the page that a browser makes around JSON.
var shownAsText, _ = selector.Parse("body > pre:first-child")

func (d *Document) jsonText(at selector.Place) []byte {
	if at != selector.Root {
		return []byte(d.sourceOf(at))
	}
	if firstByte(d.text) == '<' {
		for pre := range shownAsText.Find(d.tree(), selector.Root) {
			return []byte(d.sourceOf(pre))
		}
	}
	return d.text
}

func (d *Document) parseJSON(text []byte) (value any, isJSON bool) {
	value, err := d.json.Parse(text)
	if err != nil && !errors.Is(err, jsondoc.ErrNotJSON) {
		d.fail(err)
	}
	return value, err == nil
}
