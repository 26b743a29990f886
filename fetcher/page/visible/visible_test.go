package visible

import (
	"testing"

	"github.com/andybalholm/cascadia"

	"crawld/fetcher/page/internal/pagetest"
)

func TestText(t *testing.T) {
	for _, c := range []struct{ name, page, selector, want string }{
		{"line break", `<p>Flat 4<br>12 Mill Lane`, "p", "Flat 4\n12 Mill Lane"},
		{"blocks", `<div>a<p>b</p> <div><ul><li>c<li>d</ul></div>e</div>`, "div", "a\nb\nc\nd\ne"},
		{"cells", `<table><tr><th>a <td> 1<tr><th>b<td>2</table>`, "table", "a\t1\nb\t2"},
		{"inline", `<p>un<b>bro</b>ken <i> word</i>`, "p", "unbroken word"},
		{"white space", "<p> a\n\t b&nbsp; é ", "p", "a b é"},
		{"pre", "<div>a  b<pre>if x:\n  y<br><br>z\n</pre>c</div>", "div", "a b\nif x:\n  y\n\nz\nc"},
		{"inside pre", "<pre><code>a\n  b</code></pre>", "code", "a\n  b"},
		{"unseen", `<title>t</title><p>a<script>x</script><style>y</style><template>z</template><!--c--><svg><title>icon</title></svg>b`, "html", "ab"},
		{"script itself", `<script id=data>{"a": "b  c"}</script>`, "#data", `{"a": "b  c"}`},
		{"template itself", `<template><p>a<p>b</template>`, "template", "a\nb"},
		{"title itself", "<title> a\n b </title>", "title", "a b"},
		{"no match", `<p>a`, "b", ""},
	} {
		doc := pagetest.Parse(t, c.page)
		if got := Text(cascadia.Query(doc, cascadia.MustCompile(c.selector))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
