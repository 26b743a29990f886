package extract

import (
	"errors"
	"maps"
	"slices"

	"golang.org/x/net/html"

	"crawld/fetcher/extract/selector"
	"crawld/fetcher/page"
)

var (
	everything = []page.Sought{{}}
	// alwaysSought is what a page's base and language are read from.
	alwaysSought = tags("base", "meta")
)

func tags(names ...string) (sought []page.Sought) {
	for _, name := range names {
		sought = append(sought, page.Sought{Tag: name})
	}
	return sought
}

// attendTo makes sure that the tree holds more elements. Places from before no longer count.
func (d *Document) attendTo(more []page.Sought) {
	had := len(d.sought)
	for _, s := range more {
		if !d.attendsToAll() && !slices.Contains(d.sought, s) {
			d.sought = append(d.sought, s)
		}
	}
	if len(d.sought) > had {
		d.root = once(d.parseRoot)
		d.tree = once(func() *selector.Tree { return selector.NewTree(d.root(), &d.budget) })
		maps.DeleteFunc(d.parsedJSON, func(at selector.Place, _ parsedJSON) bool { return at != selector.Root })
	}
}

// mostSought is where testing each tag would cost more than parsing it.
const mostSought = 50

func (d *Document) attendsToAll() bool {
	return len(d.sought) > mostSought || slices.Contains(d.sought, page.Sought{})
}

func (d *Document) parseRoot() (root *html.Node) {
	var err error
	switch {
	case d.xml().root != nil:
		return d.xml().root
	case d.attendsToAll():
		root, err = page.Tree(d.text)
	default:
		root, err = page.PartialTree(d.text, d.sought)
	}
	if err != nil {
		return d.refuse(err)
	}
	return root
}

func (d *Document) parseXML() markup {
	parsed, err := parseXML(d.text, d.contentType)
	if err != nil && !errors.Is(err, errNotXML) {
		return markup{root: d.refuse(err)}
	}
	return parsed
}

// refuse fails the document, and gives an empty tree.
func (d *Document) refuse(cause error) *html.Node {
	d.fail(cause)
	return &html.Node{Type: html.DocumentNode}
}
