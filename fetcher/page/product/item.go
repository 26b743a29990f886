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
	element    *html.Node // set for microdata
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
	text := it.literal
	if it.properties != nil {
		text = it.get("name", "@value")
	} else if text == "" && it.element != nil {
		text = shortText(it.element)
	}
	return strings.Join(strings.Fields(text), " ")
}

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
		for _, top := range fromJSON(value) {
			items = append(append(items, top), top.all("@graph")...)
		}
	}
	return items
}

func fromJSON(value any) []*item {
	switch value := value.(type) {
	case string:
		return []*item{{literal: html.UnescapeString(value)}}
	case json.Number:
		return []*item{{literal: string(value), isNumber: true}}
	case []any:
		var items []*item
		for _, member := range value {
			items = append(items, fromJSON(member)...)
		}
		return items
	case map[string]any:
		object := &item{}
		for name, member := range value {
			object.add(term(name), fromJSON(member)...)
		}
		return []*item{object}
	}
	return nil
}

// microdataItems gives the items under n that are no property of another, and adds the rest to owner.
func microdataItems(items []*item, n *html.Node, owner *item) []*item {
	for child := range n.ChildNodes() {
		names := strings.Fields(visible.Attr(child, "itemprop"))
		types := strings.Fields(visible.Attr(child, "itemtype"))
		isObject := len(types) > 0 || hasAttr(child, "itemscope")
		inner := owner
		if isObject || len(names) > 0 {
			value := &item{element: child, literal: cmp.Or(visible.Attr(child, "content"), visible.Attr(child, "value"))}
			if isObject {
				inner = value
				value.add("@type")
			} else if !isWords(names) {
				value.literal = cmp.Or(value.literal, visible.Attr(child, "href"))
			}
			for _, kind := range types {
				value.add("@type", &item{literal: kind})
			}
			if owner != nil && len(names) > 0 {
				for _, name := range names {
					owner.add(term(name), value)
				}
			} else if isObject {
				items = append(items, value)
			}
		}
		items = microdataItems(items, child, inner)
	}
	return items
}

// isWords reports whether a property is meant to be its text even on a link.
func isWords(names []string) bool {
	return slices.Contains(names, "name") || slices.Contains(names, "brand")
}

func hasAttr(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(attr html.Attribute) bool { return attr.Key == name })
}

// shortText gives the text of n, or "" if n is too large to be a name or a price.
// The bound keeps nested elements from being read over and over.
func shortText(n *html.Node) string {
	const maxNodes, maxBytes = 60, 4000
	nodes, size := 0, 0
	for inner := range n.Descendants() {
		nodes++
		size += len(inner.Data)
		if nodes > maxNodes || size > maxBytes {
			return ""
		}
	}
	return visible.Text(n)
}
