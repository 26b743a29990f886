package markdown

import (
	"strings"
	"testing"

	"crawld/fetcher/page/internal/pagetest"
)

const pageURL = "https://h.test/a/b"

func TestRender(t *testing.T) {
	for _, c := range []struct{ name, page, want string }{
		{"heading", `<title>t</title><h2>Use <a href="#use">¶</a></h2><p>It <b>works</b>.<script>x</script>`, "## Use\n\nIt **works**."},
		{"lists", `<ol start=3><li>a<li>b</ol><ul><li>c</ul>`, "3. a\n4. b\n\n- c"},
		{"link", `<a href="../c?q=a+b&p=/x#top">c</a> <a href="mailto:a@h.test">d</a>`, "[c](https://h.test/c?q=a+b&p=/x#top) [d](mailto:a@h.test)"},
		{"script link", `<a href=" JavaScript:go()">c</a>`, "c"},
		{"images", `<img src="data:image/png;base64,AA"><img src="data:," data-src="i (1).png" alt=cat>`, "![cat](https://h.test/a/i%20%281%29.png)"},
		{"markup stays text", `<p>&lt;script&gt; [a](b)`, `&lt;script&gt; \[a\](b)`},
		{"bracket in a link", `<a href=/c>a](b)</a>`, `[a\](b)](https://h.test/c)`},
		{"bracket in a description", `<img src=/c alt="a](b)">`, `![a\](b)](https://h.test/c)`},
		{"code", "<div class=highlight-go><pre>  a := `*`\n\n\n<b>b</b> &lt; 1\n</pre></div>", "```go\n  a := `*`\n\n\nb < 1\n```"},
		{"code in lines", `<pre><code class="x language-sh"><div>a</div><div> b</div></code></pre>`, "```sh\na\n b\n```"},
		{"lines that a style breaks", "<pre><span class=code-line>a</span><span class=line>b</span>\n<span class=line></span>\nc<button>Copy</button></pre>", "```\na\nb\n\nc\n```"},
		{"heading that links to itself", `<h2><a href="#use">Use</a></h2>`, "## Use"},
		{"numbered code", `<table><tr><td class=linenos><pre>1</pre><td><pre>a</pre></table>`, "```\na\n```"},
		{"table", `<table><tr><th>a<th>b<tr><td>1|2<td><ul><li>x<li>y</ul></table>`, "| a | b |\n|---|---|\n| 1\\|2 | x<br>y |"},
		{"bar in code", `<table><tr><th>a<th>b<tr><td><code>1|2</code><td>x</table>`, "| a | b |\n|---|---|\n| `1\\|2` | x |"},
		{"spans", `<table><tr><td rowspan=999999999>a<td>b<tr><td>c</table>`, "| a | b |\n|---|---|\n|  | c |"},
		{"layout table", `<table><tr><td><h1>a</h1><td>b</table>`, "# a\n\nb"},
	} {
		doc := pagetest.Parse(t, c.page)
		before := pagetest.Markup(t, doc)
		if got := Render(doc, pageURL); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		if pagetest.Markup(t, doc) != before {
			t.Errorf("%s: the tree was changed", c.name)
		}
	}
}

func TestRenderStaysInStepWithThePage(t *testing.T) {
	for name, page := range map[string]string{
		"quotes": strings.Repeat("<blockquote>", 400) + strings.Repeat("<p>word", 500),
		"spans":  "<table>" + strings.Repeat("<tr><td colspan=1000 rowspan=1000>word<td>", 500),
		"ragged": "<table><tr>" + strings.Repeat("<td>", 200) + strings.Repeat("<tr><td>word", 500),
	} {
		got := Render(pagetest.Parse(t, page), pageURL)
		if len(got) > 10*len(page) || strings.Count(got, "word") != 500 {
			t.Errorf("%s: %d bytes gave %d, with %d words", name, len(page), len(got), strings.Count(got, "word"))
		}
	}
}
