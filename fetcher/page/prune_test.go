package page

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

// differsByGaps compares two trees, and counts the places where got is empty by right.
func differsByGaps(got, want *html.Node, sought []Sought) (gaps int, err error) {
	isSought := func(node *html.Node) bool {
		return node.Type == html.ElementNode && slices.ContainsFunc(sought, func(s Sought) bool { return s.describes(node) })
	}
	gotAll, wantAll := slices.Collect(got.ChildNodes()), slices.Collect(want.ChildNodes())
	same := got.Type == want.Type && got.Data == want.Data && got.Namespace == want.Namespace && slices.Equal(got.Attr, want.Attr)
	switch {
	case isSought(want) && outline(got) == outline(want):
		return 0, nil
	case isSought(want) || !same:
	case len(gotAll) == len(wantAll):
		for i := 0; i < len(gotAll) && err == nil; i++ {
			var more int
			more, err = differsByGaps(gotAll[i], wantAll[i], sought)
			gaps += more
		}
		return gaps, err
	case len(gotAll) == 0 && !slices.ContainsFunc(slices.Collect(want.Descendants()), isSought):
		return 1, nil
	}
	return 0, fmt.Errorf("\n got %s\nwant %s", outline(got), outline(want))
}

func gapsIn(text []byte, sought []Sought) (int, error) {
	want, wantErr := Tree(text)
	got, err := PartialTree(text, sought)
	if err != nil || wantErr != nil {
		if fmt.Sprint(err) == fmt.Sprint(wantErr) {
			return 0, nil
		}
		return 0, fmt.Errorf("got the error %v, want %v", err, wantErr) //nolint:errorlint // either may be nil
	}
	return differsByGaps(got, want, sought)
}

var (
	filler     = strings.Repeat("x", shortestGap)
	usualNames = strings.Fields("div div div div p ul li span a b button h2 h3 svg path dl dd td script x-y")
	rareNames  = strings.Fields(`html head body frameset form table tr tbody th caption col colgroup select option optgroup template object
		marquee image nobr ruby rt rb math mi annotation-xml foreignObject desc title style textarea iframe noscript noframes noembed xmp
		plaintext listing pre font i sub input hr br img meta link source keygen param dt ol label legend search dir DIV X-Y`)
	oddities = []string{"<!--", "-->", "<![CDATA[", "]]>", "<?", ">", "<", `"`, "\x00", "\n", "<!--<script>", "<p title='", "<!doctype html>"}
)

// writeMarkup writes elements that mostly nest as they should.
func writeMarkup(out *strings.Builder, random *rand.Rand, depth int) {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 1 + random.IntN(3) {
		name := pick(pick(usualNames...), pick(usualNames...), pick(usualNames...), pick(rareNames...))
		switch n := random.IntN(40); {
		case n == 0:
			out.WriteString(pick(oddities...))
		case n < 5:
			out.WriteString(pick("<"+name+">", "<"+name+">", "</"+name+">", "<"+name+"/>"))
		case n < 14 || depth == 0:
			out.WriteString(pick(filler, filler, strings.Repeat(" ", shortestGap), "y"))
		default:
			out.WriteString("<" + name)
			if random.IntN(10) == 0 {
				out.WriteString(pick(" class=price", ` CLASS="a &#112;rice"`, " class=a class=price", " xlink:href=a", " type=hidden", " color=red"))
			}
			out.WriteString(">")
			writeMarkup(out, random, depth-1)
			out.WriteString("</" + name + ">")
		}
	}
}

var soughtInTests = [][]Sought{
	{{Tag: "h2"}}, {{Attribute: "class", Part: "price"}}, {{Attribute: "href"}, {Tag: "title"}},
	{{Tag: "b"}}, {{Tag: "tbody"}, {Tag: "img"}}, {{Tag: "p"}, {Tag: "br"}},
}

func FuzzPartialTree(f *testing.F) {
	f.Add([]byte(`<a><ul><li><svg><title>a</title></svg>`+filler+`</li></ul></a><div><p>`+filler+`<button></button></p></div><h2>a</h2>`), uint8(0))
	f.Fuzz(func(t *testing.T, text []byte, choice uint8) {
		if _, err := gapsIn(text, soughtInTests[int(choice)%len(soughtInTests)]); err != nil {
			t.Fatal(err)
		}
	})
}

func TestPartialTreeIsTheTreeButForGaps(t *testing.T) {
	const pages = 20_000
	random, total := rand.New(rand.NewPCG(1, 2)), 0
	for n := range pages {
		var text strings.Builder
		writeMarkup(&text, random, 2+n%4)
		text.WriteString("<li>after<a>all")
		sought := soughtInTests[n%len(soughtInTests)]
		gaps, err := gapsIn([]byte(text.String()), sought)
		if err != nil {
			t.Fatalf("%v in %q: %v", sought, text.String(), err)
		}
		total += gaps
	}
	if total < pages/10 {
		t.Errorf("only %d gaps were tried", total)
	}
}

// Each element in turn lies in a gap, in each place where it might reach out of it.
func TestNoElementReachesOutOfAGap(t *testing.T) {
	names := slices.Compact(slices.Concat(usualNames, rareNames))
	for _, outer := range names {
		for _, inner := range names {
			for _, form := range []string{
				"<%[1]s><div><%[2]s>%[3]s</%[2]s></div>after", "<li><p><div><%[1]s><%[2]s>%[3]s</%[2]s></%[1]s></div>after",
				"<p><%[1]s>a</p><div><%[2]s>%[3]s</%[2]s></div>after", "<%[1]s><%[2]s>%[3]s</%[2]s></%[1]s><frameset>",
			} {
				text := fmt.Sprintf(form, outer, inner, filler)
				if _, err := gapsIn([]byte(text), []Sought{{Tag: "h1"}}); err != nil {
					t.Fatalf("%s: %v", text, err)
				}
			}
		}
	}
}

func TestWhatIsLeftOutOfAPartialTree(t *testing.T) {
	for text, want := range map[string]int{
		`<script>%[1]s</script><nav><ul><li><a><svg><path/></svg>%[1]s</a></li></ul></nav><h2>%[1]s</h2>`: 2,
		`<div><p>%[1]s</p><h2><div>%[1]s</div></h2><p>%[1]s</p></div>`:                                    2,
		`<table><tr><td>%[1]s</td><td>%[1]s</td></table>`:                                                 2,
		`<b><div>%[1]s</div>`: 0,
		// Each of these ends its outer block where a skim would not think so.
		`<div><button><div><button></button></div>%[1]s</button></div>`:        0,
		`<div><script/>%[1]s<p title="</script></div>"></p></script></div>`:    0,
		`<div><svg><![CDATA[><g a="]]></svg></div>"/></svg>%[1]s</div>`:        0,
		strings.Repeat("<div>", 600) + "%[1]s" + strings.Repeat("</div>", 600): 0,
	} {
		if got, err := gapsIn(fmt.Appendf(nil, text, filler), []Sought{{Tag: "h2"}}); got != want || err != nil {
			t.Errorf("%.100s: %d gaps, want %d: %.500v", text, got, want, err)
		}
	}
}

// The search for gaps has no deadline, so it must cost no more than a look at each attribute.
func TestLookingForGapsDecodesNothing(t *testing.T) {
	sought := slices.Repeat([]Sought{{Attribute: "class", Part: "price"}}, 40)
	allocations := func(class string) float64 {
		text := []byte(strings.Repeat(`<br class="`+class+`">`, 500))
		return testing.AllocsPerRun(3, func() {
			if err := newPruner(text, sought).findGaps(); err != nil {
				t.Fatal(err)
			}
		})
	}
	if plain, encoded := allocations("a-b"), allocations("a&b&eacute;"); encoded > plain+100 {
		t.Errorf("%v allocations with entities, and %v without", encoded, plain)
	}
}
