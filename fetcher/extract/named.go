package extract

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"crawld/fetcher/page"
	"crawld/fetcher/page/meta"
)

// namedValue is one that needs no selector.
type namedValue struct {
	sought []page.Sought
	read   func(*Document) match
}

var namedValues = map[string]namedValue{
	"page:title":       {tags("title", "h1"), func(d *Document) match { return orNull(meta.Title(d.root())) }},
	"page:description": {nil, func(d *Document) match { return orNull(meta.Description(d.root())) }},
	"page:canonical":   {tags("link"), func(d *Document) match { return orNull(meta.Canonical(d.root(), d.baseURL())) }},
	"page:language":    {nil, func(d *Document) match { return orNull(d.language()) }},
	"page:published":   {everything, func(d *Document) match { return orNull(meta.Published(d.root())) }},
	"page:jsonld":      {[]page.Sought{{Tag: "script", Attribute: "type"}}, jsonLD},
	"page:text":        {everything, func(d *Document) match { return orNull(d.mainText()) }},
	"page:markdown":    {everything, func(d *Document) match { return orNull(d.mainMarkdown()) }},

	"product:name":         {everything, func(d *Document) match { return orNull(d.product().Name) }},
	"product:price":        {everything, func(d *Document) match { return orNull(d.product().Price) }},
	"product:currency":     {everything, func(d *Document) match { return orNull(d.product().Currency) }},
	"product:availability": {everything, func(d *Document) match { return orNull(d.product().Availability) }},
	"product:sku":          {everything, func(d *Document) match { return orNull(d.product().SKU) }},
	"product:gtin":         {everything, func(d *Document) match { return orNull(d.product().GTIN) }},
	"product:brand":        {everything, func(d *Document) match { return orNull(d.product().Brand) }},
}

// named reads the page once, however many records ask for the value.
func named(name string, read func(*Document) match) part {
	return convert(func(d *Document, _ match) match {
		value, known := d.named[name]
		if !known {
			value = read(d)
			d.named[name] = value
		}
		return value
	})
}

func jsonLD(d *Document) match {
	list := []any{}
	for _, object := range meta.JSONLD(d.root()) {
		if value, isJSON := d.parseJSON(object); isJSON {
			list = append(list, value)
		}
	}
	return list
}

// orUnknownName explains a text that is no selector but starts like a name.
// One that is a selector, such as "product:first-child" on XML, stays one.
func orUnknownName(text string, notSelector error) error {
	family, _, _ := strings.Cut(text, ":")
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(namedValues)), func(name string) bool {
		return !strings.HasPrefix(name, family+":")
	})
	if len(names) == 0 {
		return notSelector
	}
	return fmt.Errorf("unknown name %.40q: there are %s", text, strings.Join(names, ", "))
}
