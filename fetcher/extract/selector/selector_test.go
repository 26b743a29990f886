package selector

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"crawld/fetcher/extract/effort"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const plenty = 1 << 40

func find(s *Selector, root *html.Node) (found []*html.Node, steps int64) {
	budget := effort.Budget(plenty)
	tree := NewTree(root, &budget)
	for at := range s.Find(tree, Root) {
		found = append(found, tree.Node(at))
	}
	return found, plenty - int64(budget)
}

func joined(most int, pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, most), func(drawn []string) string { return strings.Join(drawn, "") })
}

func drawSelector(t *rapid.T, depth int) (text string) {
	for i := range rapid.IntRange(1, 3).Draw(t, "compounds") {
		if i > 0 {
			text += rapid.SampledFrom([]string{" ", ">", " + ", "~", ", ", "/* > */"}).Draw(t, "combinator")
		}
		text += rapid.SampledFrom([]string{"*", "*", "*|*", "div", "P", `\70 `, "b"}).Draw(t, "type")
		text += rapid.SampledFrom([]string{"", "", "", ".a", "#x", `[class="a]"]`, "[class#=^[ab]$]", ":contains(t)", `:containsOwn(")")`, ":matches(^(t))",
			":first-child", ":last-of-type", ":only-child", ":only-of-type", ":nth-child(odd)", ":nth-last-child( -n + 2 )", ":nth-of-type(2)",
			":nth-last-of-type(2N-1)", ":nth-child(+n)", ":empty", ":root", ":lang(de)", ":hover", ":", "("}).Draw(t, "test")
		if depth > 0 && rapid.IntRange(0, 3).Draw(t, "nest") == 0 {
			inner := drawSelector(t, depth-1)
			if rapid.Bool().Draw(t, "untyped") {
				inner = strings.TrimPrefix(inner, "*")
			}
			text += rapid.SampledFrom([]string{":not(", ":has( ", ":haschild("}).Draw(t, "relation") + inner + ")"
		}
	}
	return text
}

func TestFindsWhatCascadiaDoes(t *testing.T) {
	pages := joined(40, "<div>", "<div class=a>", "<div lang=de id=x>", "</div>", "<p>", `<p class="a]">`, "</p>", "<b>", "</b>", "t", ")", " ", "<!-- -->")
	rapid.Check(t, func(t *rapid.T) {
		root, _ := html.Parse(strings.NewReader("<!doctype html>" + pages.Draw(t, "page")))
		for range 10 {
			text := drawSelector(t, 2)
			theirs, theirErr := cascadia.ParseGroup(text)
			ours, err := Parse(text)
			if (err == nil) != (theirErr == nil) {
				t.Fatalf("%s: got %v, cascadia %v", text, err, theirErr)
			}
			if err != nil {
				continue
			}
			want := slices.DeleteFunc(cascadia.QueryAll(root, theirs), func(n *html.Node) bool { return n.Type != html.ElementNode })
			if got, _ := find(ours, root); !slices.Equal(got, want) {
				t.Fatalf("%s: got %d elements, cascadia %d", text, len(got), len(want))
			}
		}
	})
}

func TestStepsGrowWithThePage(t *testing.T) {
	for shape, page := range map[string]func(int) string{
		"wide": func(n int) string { return "<div>" + strings.Repeat("<p><b>x</b></p><!---->", n) },
		"deep": func(n int) string { return strings.Repeat("<div><b>x</b>", n) },
	} {
		for _, text := range []string{"p:nth-child(odd) b", ":nth-last-of-type(3n)", "h1 ~ p ~ p", "div:has(div:has(i))", "h1 div div div b", "body:contains(y) > * > p"} {
			s, err := Parse(text)
			if err != nil {
				t.Fatal(err)
			}
			steps := func(n int) int64 {
				root, _ := html.Parse(strings.NewReader(page(n)))
				_, steps := find(s, root)
				return steps
			}
			if small, large := steps(40), steps(400); large > 12*small {
				t.Errorf("%s on a %s page: %d steps, and %d at ten times the size", text, shape, small, large)
			}
		}
	}
}
