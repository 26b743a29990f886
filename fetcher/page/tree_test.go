package page

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"
	"pgregory.net/rapid"
)

// outline writes all that there is to know of a tree.
func outline(node *html.Node) string {
	var out strings.Builder
	fmt.Fprintf(&out, "(%d %q %q %q", node.Type, node.Namespace, node.Data, node.Attr)
	for child := range node.ChildNodes() {
		out.WriteString(outline(child))
	}
	return out.String() + ")"
}

func TestTreeIsTheParsersOwn(t *testing.T) {
	long := strings.Repeat("x", shortestBypassed)
	odd := rapid.SampledFrom([]string{
		"<script>", "</script>", "</SCRIPT ", "<script/>", "<style>", "</style>", "<title>", "</title>", "<textarea>", "<noscript>", "<noframes>", "</noframes>",
		"<svg>", "</svg>", "<math>", "<foreignObject>", "<table>", "<tr>", "<select>", "<template>", "<frameset>", "<plaintext>", "<b>", "</p>", "<p>", "<body ",
		"<!--", "-->", "--!>", "<![CDATA[", "]]>", "<?", "<!doctype ", "<p a=", "<b a=", "</p ", " a=", `"`, `'`, "=", ">", "<", "/", " ", "&amp;", "\r\n", "\r", "\x00", "ſ",
		"<a ", "</a>", "<A B=1 b='2' c>", "<div>", "<td ", "<form ", "<font color=", "<image ", " viewbox=", " xlink:href=", "&lt", "&#1;", listMark, listMark + "0",
		long, strings.Repeat(" ", shortestBypassed),
	})
	some := rapid.Map(rapid.SliceOfN(odd, 0, 3), func(parts []string) string { return strings.Join(parts, "") })
	part := rapid.Custom(func(t *rapid.T) string {
		form := rapid.SampledFrom([]string{
			"%s", "<script>%s</script>", "<style>%s</style>", `<p a="%s">`, `<path d='%s'/>`, `<input type="%s">`,
			`<a z='%s' href=x>`, `<p %s>`, `<br a=%s/>`,
		}).Draw(t, "form")
		return some.Draw(t, "before") + fmt.Sprintf(form, some.Draw(t, "start")+long+some.Draw(t, "end"))
	})
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		_ = seed.Value.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			text := []byte(strings.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "page"), ""))
			want, err := parseBy(time.Now().Add(time.Hour), text)
			if err != nil {
				continue
			}
			got, err := Tree(text)
			if err != nil || outline(got) != outline(want) {
				t.Fatalf("%q: %v\n got %s\nwant %s", text, err, outline(got), outline(want))
			}
		}
	})
}

func TestLongTextsBypassTheParser(t *testing.T) {
	long := strings.Repeat("a > b; ", 100)
	text := []byte(`<!-- <script>` + long + `</script> --><script>i<n;` + long + `</script><svg><style>` + long + `</style><path d="` + long + `"/></svg>`)
	shortcut := newBypass(text)
	for tag := range skim(text) {
		shortcut.note(tag)
	}
	root, err := parseBy(time.Now().Add(time.Hour), shortcut.shortened())
	if err != nil || len(shortcut.pieces) != 3 || !shortcut.restore(root) {
		t.Errorf("got %v, %v", shortcut.pieces, err)
	}
}

func TestAttributesBypassTheParser(t *testing.T) {
	misnested := "<p>" + strings.Repeat("<a href=x>"+strings.Repeat("<div>", 9), 5) + strings.Repeat("</div>text", 45)
	for page, proven := range map[string]bool{
		`<p ID=a id=b title="x &lt; y" hidden><a z href='?a&amp;b'>one<p>two<br a=b/>`:           true,
		`<svg viewbox="0 0 1 1"><a xlink:href="x"/></svg><table><input type=hidden><tr class=a>`: true,
		`<td class=dropped>`:                false,
		`<noframes><p title="</noframes>">`: false,
		misnested:                           false,
	} {
		text := []byte(page)
		shortcut := newBypass(text)
		for tag := range skim(text) {
			shortcut.note(tag)
		}
		root, err1 := parseBy(time.Now().Add(time.Hour), shortcut.shortened())
		want, err2 := parseBy(time.Now().Add(time.Hour), text)
		got, err3 := Tree(text)
		if err := errors.Join(err1, err2, err3); err != nil {
			t.Fatal(err)
		}
		if len(shortcut.pieces) == 0 || shortcut.restore(root) != proven || outline(got) != outline(want) {
			t.Errorf("%s: %d pieces\n got %s\nwant %s", page, len(shortcut.pieces), outline(got), outline(want))
		}
	}
}

func TestParsingStopsAtItsDeadline(t *testing.T) {
	if _, err := parseBy(time.Now().Add(-time.Second), []byte("<p>")); !errors.Is(err, errSlow) {
		t.Errorf("got %v", err)
	}
}

func TestTreeOfCustomElementsThatAreNeverClosed(t *testing.T) {
	root, err := Tree([]byte(strings.Repeat("<x-row>text", 2000)))
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(outline(root), `"text"`); got != 2000 {
		t.Errorf("got %d rows", got)
	}
}
