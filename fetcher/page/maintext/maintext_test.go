package maintext

import (
	"fmt"
	"strings"
	"testing"

	"crawld/fetcher/page/internal/pagetest"
	"crawld/fetcher/page/visible"
)

// prose gives paragraphs that are long enough for an article, and that name their topic.
func prose(topic string, paragraphs int) string {
	var out strings.Builder
	for i := range paragraphs {
		fmt.Fprintf(&out, "<p>Part %d on %s. %s</p>", i, topic, strings.Repeat("The kettle is put on and the pot is warmed. ", 6))
	}
	return out.String()
}

func TestFind(t *testing.T) {
	const links = `<a href=/1>Home</a> <a href=/2>Shop</a> <a href=/3>About</a>`
	story := prose("tea", 6)
	for _, c := range []struct{ name, page, keeps, drops string }{
		{"an article among furniture",
			`<header>Acme</header><nav>` + links + `</nav><h1>Brewing</h1><div>` + story + `<div class=shareBar>Post</div></div>
			<div id=site-footer>Rights</div><aside>` + prose("offers", 2) + `</aside>`,
			"Brewing tea", "Acme Home Post Rights offers"},
		{"a menu without a name", `<div>` + links + `</div>` + story, "tea", "Home"},
		{"links inside an article", `<article>` + story + `<ul><li>` + links + `</ul></article>`, "tea Home", ""},
		{"comments longer than the article", `<div>` + story + `</div><div id=comments>` + prose("replies", 30) + `</div>`, "tea", "replies"},
		{"a thread",
			`<main itemtype="https://schema.org/DiscussionForumPosting"><div>` + story + `</div><div class=comment>` + prose("replies", 3) + `</div></main>`,
			"tea replies", ""},
		{"a thread that does not say so", `<h1>Why?</h1><div class=comment>` + story + `</div><div class=comment>` + prose("replies", 1) + `</div>`, "Why tea replies", ""},
		{"a headline in a header", `<title>Brewing | Acme</title><header><h1>Brewing</h1>` + links + `</header>` + story, "Brewing tea", "Home"},
		{"a site's name in a header", `<title>Brewing | Acme</title><header><h1>Acme</h1></header>` + story, "tea", "Acme"},
		{"notes and tabs",
			`<main>` + story + `<aside class=note>Hot</aside><aside>Offer</aside><div id=tab2 hidden>Iced</div><div hidden>Spare</div></main>`,
			"Hot Iced", "Offer Spare"},
		{"names on phrases and cells", `<main>` + story + `<p>By <span class=author>Lu</span><table><tr><td class=comment>Mild</table></main>`, "Lu Mild", ""},
		{"a wrapper named like furniture", `<div class=sidebar-layout><div>` + story + `</div></div><div>Rights</div>`, "tea", "Rights"},
		{"a topic in a class", `<main>` + story + `<div class="tag-cookies">Shortbread</div></main>`, "Shortbread", ""},
		{"a section on cookies",
			`<main>` + story + `<section id=cookies><h2>Jars<a href="#cookies">¶</a></h2></section><h2 id=filters>Sieves</h2></main>`, "Jars Sieves", "¶"},
		{"comments in code", `<main>` + story + `<pre><span class=comment>// boil</span></pre></main>`, "boil", ""},
		{"one long section of several", `<main><section>` + prose("cups", 1) + `</section><section>` + prose("tea", 20) + `</section></main>`, "cups tea", ""},
		{"a table beside the prose", `<main><div>` + story + `</div><table><tr><td>Sencha<td>70</table></main>`, "tea Sencha", ""},
		{"a listing",
			`<nav>` + links + `</nav><main><div>` + prose("tea", 1) + `</div><ul><li><a href=/a>Assam</a> $4<li><a href=/b>Oolong</a> $6</ul></main><div>Rights</div>`,
			"tea Assam Oolong", "Home Rights"},
		{"a listing in a wrapper named like furniture", `<div class=sidebar-layout><main>` + links + `</main></div><div>Rights</div>`, "Home Shop", "Rights"},
		{"a few words", `Closed <b>today</b><footer>Rights</footer>`, "Closed today", "Rights"},
		{"nothing", ``, "", ""},
	} {
		doc := pagetest.Parse(t, c.page)
		before := pagetest.Markup(t, doc)
		found := Find(doc)
		got := visible.Text(found)
		for word := range strings.FieldsSeq(c.keeps) {
			if !strings.Contains(got, word) {
				t.Errorf("%s: %q is lost", c.name, word)
			}
		}
		for word := range strings.FieldsSeq(c.drops) {
			if strings.Contains(got, word) {
				t.Errorf("%s: %q is kept", c.name, word)
			}
		}
		if found.Parent != nil || pagetest.Markup(t, doc) != before {
			t.Errorf("%s: the page's tree was changed or given away", c.name)
		}
	}
}

func TestFindDropsRepeatedBoxesButNotRepeatedCells(t *testing.T) {
	box, cell := "<div>"+prose("cups", 1)+"</div>", "<td><div>"+prose("pots", 1)+"</div>"
	got := visible.Text(Find(pagetest.Parse(t, "<main>"+prose("tea", 6)+box+box+"<table><tr>"+cell+cell+"</table></main>")))
	if cups, pots := strings.Count(got, "cups"), strings.Count(got, "pots"); cups != 1 || pots != 2 {
		t.Errorf("got the box %d times and the cell %d times, want 1 and 2", cups, pots)
	}
}
