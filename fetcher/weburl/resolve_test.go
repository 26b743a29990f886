package weburl

import (
	"errors"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"pgregory.net/rapid"
)

func TestResolve(t *testing.T) {
	for ref, want := range map[string]string{
		"HTTP://H:80/x#f": "http://h/x",
		"http://h":        "http://h/",
		"/P/ABC":          "http://h/P/ABC",
		"#top":            "http://h/a/b/c?q",
		"?r":              "http://h/a/b/c?r",
		"../../../d":      "http://h/d",
		"//other/d":       "http://other/d",
		" d\n/e ":         "http://h/a/b/d/e",
		`\d\e`:            "http://h/d/e",
		"?q=я":            "http://h/a/b/c?q=%D1%8F",
		"100%?5%":         "http://h/a/b/100%?5%",
		"mailto:a@b":      "",
		"java\nscript:x":  "",
		"http://a b/":     "",
	} {
		if got, err := Resolve("http://h/a/b/c?q#f", ref); got.Text != want || (err == nil) != (want != "") {
			t.Errorf("Resolve(%q) = %q, %v; want %q", ref, got.Text, err, want)
		}
	}
}

func TestResolveRefusesWhatWouldTakeQuadraticTime(t *testing.T) {
	for _, ref := range []string{strings.Repeat("é/", 5000), " /\n\\" + strings.Repeat("a@", 5000), "https:" + strings.Repeat("é", 5000)} {
		if _, err := Resolve("http://h/", ref); !errors.Is(err, errIntricate) {
			t.Errorf("Resolve(%.20q) = %v", ref, err)
		}
	}
	if _, err := Resolve("http://h/", "/"+strings.Repeat("é", 2000)+"?"+strings.Repeat("/", 2000)); err != nil {
		t.Errorf("a long segment and query: %v", err)
	}
}

// checkAgainstParser holds the shortcuts equal to the WHATWG parser alone.
func checkAgainstParser(t interface{ Fatalf(string, ...any) }, base, ref string) {
	page, err := settleParsed(whatwg.Parse(base))
	var want URL
	if err == nil {
		want, _ = settleParsed(whatwg.ParseRef(page.Text, ref))
	}
	if got, err := Resolve(base, ref); got != want && !errors.Is(err, errIntricate) {
		t.Fatalf("Resolve(%q, %q) = %q, the parser gives %q", base, ref, got, want)
	}
}

func TestShortcutsEqualTheParser(t *testing.T) {
	pieces := strings.Fields(`a b.c D / / / // . .. ./ ../ ../ ? # % %2e %2E %41 : :80 :443 :08 :81 @ | C| [ ] ' \ ^ я - _ ~ ; = 1 0x 1.2.3.4 xn-- http: mailto:`)
	text := func(starts ...string) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) string {
			rest := rapid.SliceOfN(rapid.SampledFrom(append(pieces, " ", "\n")), 0, 6).Draw(t, "pieces")
			return rapid.SampledFrom(starts).Draw(t, "start") + strings.Join(rest, "")
		})
	}
	bases := text("http://h/", "https://h:81/a/b/", "http://u:p@h/a//", "http://")
	refs := text("", "", "/", "../", "http://", "https://h", "//")
	rapid.Check(t, func(t *rapid.T) {
		for range 100 {
			checkAgainstParser(t, bases.Draw(t, "base"), refs.Draw(t, "ref"))
		}
	})
}

func FuzzResolve(f *testing.F) {
	for _, ref := range []string{"d.html#x", "../d?e", "//o:81", "https://1.2.3.4/%2e", "?", "./", "//-1"} {
		f.Add("http://h/a/b?c", ref)
	}
	f.Fuzz(func(t *testing.T, base, ref string) { checkAgainstParser(t, base, ref) })
}

func BenchmarkResolve(b *testing.B) {
	for name, ref := range map[string]string{"plain": "../library/os.html#os.stat", "escaped": "../library/é.html"} {
		b.Run(name, func(b *testing.B) {
			base, _ := NewBase("https://docs.example/3/tutorial/index.html")
			for b.Loop() {
				_, _ = base.Resolve(ref)
			}
		})
	}
}
