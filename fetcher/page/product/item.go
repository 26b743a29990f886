package product

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"crawld/fetcher/page/meta"
	"crawld/fetcher/page/visible"
)

// An item is an object or a plain value of schema.org markup, whether it was
// written as JSON-LD or as microdata. A nil item has no text and no properties.
type item struct {
	properties map[string][]*item // by term
	literal    string
	isNumber   bool       // literal is a JSON number
	element    *html.Node // whose text stands in for an empty literal
}

// term gives the plain form of a name: "instock" for "https://schema.org/InStock".
func term(name string) string {
	name = strings.TrimRight(strings.TrimSpace(name), "/")
	return strings.ToLower(name[strings.LastIndexAny(name, "/:#")+1:])
}

func (it *item) add(name string, values ...*item) {
	if it.properties == nil {
		it.properties = map[string][]*item{}
	}
	it.properties[name] = append(it.properties[name], values...)
}

func (it *item) all(name string) []*item {
	if it == nil {
		return nil
	}
	return it.properties[name]
}

// first gives the first value that has text, of the earliest property that has one.
func (it *item) first(names ...string) *item {
	for _, name := range names {
		for _, value := range it.all(name) {
			if value.text() != "" {
				return value
			}
		}
	}
	return nil
}

func (it *item) get(names ...string) string {
	return it.first(names...).text()
}

// text gives a plain value, or the name of an object such as a Brand.
func (it *item) text() string {
	if it == nil {
		return ""
	}
	if it.properties == nil {
		return it.plainText()
	}
	for _, name := range slices.Concat(it.all("name"), it.all("@value")) {
		if name.properties == nil && name.plainText() != "" {
			return name.plainText()
		}
	}
	return ""
}

func (it *item) plainText() string {
	text := it.literal
	if text == "" && it.element != nil {
		text = shortText(it.element)
	}
	if len(text) > maxValue {
		return ""
	}
	return strings.Join(strings.Fields(text), " ")
}

// maxValue is the most bytes in a name, a price or a URL.
const maxValue = 4000

// is reports whether one of the item's types is among the terms.
func (it *item) is(terms ...string) bool {
	for _, kind := range it.all("@type") {
		for _, want := range terms {
			if term(kind.literal) == want {
				return true
			}
		}
	}
	return false
}

// jsonldItems gives the objects at the top of the page's JSON-LD and of each "@graph".
func jsonldItems(doc *html.Node) []*item {
	var items []*item
	for _, object := range meta.JSONLD(doc) {
		decoder := json.NewDecoder(bytes.NewReader(object))
		decoder.UseNumber()
		var value any
		_ = decoder.Decode(&value) // it is known to be JSON
		for _, top := range appendJSON(nil, value) {
			items = append(append(items, top), top.all("@graph")...)
		}
	}
	resolveReferences(items)
	return items
}

// appendJSON appends the items that a JSON value stands for: one, or those of a list.
func appendJSON(items []*item, value any) []*item {
	switch value := value.(type) {
	case string:
		return append(items, &item{literal: html.UnescapeString(value)})
	case json.Number:
		return append(items, &item{literal: string(value), isNumber: true})
	case []any:
		for _, member := range value {
			items = appendJSON(items, member)
		}
	case map[string]any:
		object := &item{}
		for name, member := range value {
			object.add(term(name), appendJSON(nil, member)...)
		}
		return append(items, object)
	}
	return items
}

// resolveReferences puts the offers and brands that are given only by "@id" in their place.
// Each is used once, so that the items stay as small as the page.
func resolveReferences(items []*item) {
	byID := map[string]*item{}
	for _, it := range items {
		byID[it.get("@id")] = it
	}
	for _, it := range items {
		for _, values := range [][]*item{it.all("offers"), it.all("brand")} {
			for i, value := range values {
				id := value.get("@id")
				if id != "" && len(value.properties) <= 2 && value.text() == "" && byID[id] != nil {
					values[i] = byID[id]
					delete(byID, id)
				}
			}
		}
	}
}

// appendMicrodata appends the items under n that are no property of another, and adds the rest to owner.
func appendMicrodata(items []*item, n *html.Node, owner *item) []*item {
	for child := range n.ChildNodes() {
		names := strings.Fields(strings.ToLower(visible.Attr(child, "itemprop")))
		types := strings.Fields(visible.Attr(child, "itemtype"))
		inner := owner
		switch {
		case len(types) > 0 || hasAttr(child, "itemscope"):
			inner = &item{}
			inner.add("@type")
			for _, kind := range types {
				inner.add("@type", &item{literal: kind})
			}
			if owner == nil || len(names) == 0 {
				items = append(items, inner)
			} else {
				owner.add(term(names[0]), inner) // under one name only, so that the items form a tree
			}
		case owner != nil:
			for _, name := range names[:min(len(names), 4)] {
				owner.add(term(name), microdataValue(child, name))
			}
		}
		items = appendMicrodata(items, child, inner)
	}
	return items
}

func microdataValue(n *html.Node, name string) *item {
	literal := cmp.Or(visible.Attr(n, "content"), visible.Attr(n, "value"))
	if name == "url" || name == "availability" {
		literal = cmp.Or(literal, visible.Attr(n, "href"))
	}
	return &item{literal: literal, element: n}
}

func hasAttr(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(attr html.Attribute) bool { return attr.Key == name })
}

// shortText gives the text of n, or "" if n is too large to be a name or a price.
// The bound keeps nested elements from being read over and over.
func shortText(n *html.Node) string {
	const maxNodes = 60
	nodes, size := 0, 0
	for inner := range n.Descendants() {
		nodes++
		size += len(inner.Data)
		if nodes > maxNodes || size > maxValue {
			return ""
		}
	}
	return visible.Text(n)
}
