// Package pagetest turns markup into trees and back, for tests.
package pagetest

import (
	"strings"
	"testing"

	"golang.org/x/net/html"
)

// Parse gives the whole tree of a page.
func Parse(t testing.TB, page string) *html.Node {
	t.Helper()
	doc, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

// Markup writes a tree as HTML.
func Markup(t testing.TB, n *html.Node) string {
	t.Helper()
	var out strings.Builder
	if err := html.Render(&out, n); err != nil {
		t.Fatal(err)
	}
	return out.String()
}
