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
		long, strings.Repeat(" ", shortestBypassed),
	})
	some := rapid.Map(rapid.SliceOfN(odd, 0, 3), func(parts []string) string { return strings.Join(parts, "") })
	part := rapid.Custom(func(t *rapid.T) string {
		form := rapid.SampledFrom([]string{"%s", "<script>%s</script>", "<style>%s</style>", `<p a="%s">`, `<path d='%s'/>`, `<input type="%s">`}).Draw(t, "form")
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
	shortcut := bypass{text: text}
	for tag := range skim(text) {
		shortcut.note(tag)
	}
	root, err := parseBy(time.Now().Add(time.Hour), shortcut.shortened())
	if err != nil || len(shortcut.pieces) != 3 || !shortcut.restore(root) {
		t.Errorf("got %v, %v", shortcut.pieces, err)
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
