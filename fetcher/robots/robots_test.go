package robots

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const agent = "crawld/1.0 (+https://crawld.example)"

func TestAllows(t *testing.T) {
	const all = "User-agent: *\n"
	padding := all + "Disallow: /early\n#"
	padding += strings.Repeat("x", MaxBytes-len(padding)-len("\nDisallow: /"))
	for _, c := range []struct{ name, file, allowed, forbidden string }{
		{"byte-order mark", "\uFEFF" + all + "Disallow: /a", "/b /A", "/a /ab"},
		{"line ends and comments", "USER-AGENT : * # us\rdisallow:/a # no\r\n\nDisallow:\t/b", "/c", "/a /b"},
		{"empty rule", all + "Disallow:", "/", ""},
		{"rule outside a group", "Disallow: /\n" + all, "/", ""},
		{"own groups merge and replace the star", all + "Disallow: /\nUser-agent: CRAWLD\nDisallow: /a\nUser-agent: x\nUser-agent: crawld/2\nDisallow: /b", "/c", "/a /b"},
		{"own empty group", all + "Disallow: /\nUser-agent: crawld", "/", ""},
		{"similar names", "User-agent: crawl\nUser-agent: crawld-news\nDisallow: /", "/", ""},
		{"other records do not part a group", "User-agent: crawld\nSitemap: /s\nUser-agent: x\nDisallow: /", "", "/"},
		{"longest match", all + "Allow: /a/\nDisallow: /a/b.gif\nDisallow: /", "/a/c", "/a/b.gif /c"},
		{"allow wins a tie", all + "Disallow: /a\nAllow: /a", "/a", ""},
		{"wildcards", all + "Disallow: *.gif$\nDisallow: /x*y*z\nDisallow: /e$", "/a.gif?b /xzy /e/", "/a.gif.gif /x1y2z3 /e /e#f"},
		{"no path", all + "Disallow: /?q", "/", "?q=1"},
		{"escapes", all + "Disallow: /ツ\nDisallow: /%62%61%7A\nDisallow: /x/%e3%83%84", "/b", "/%E3%83%84 /baz /b%61z /x/ツ"},
		{"escaped slash", all + "Disallow: /a%2fb\nDisallow: /c/d", "/a/b /c%2Fd", "/a%2Fb"},
		{"URL in a query", all + "Disallow: /a?b=https://c", "/a?b=http", "/a?b=https%3A%2F%2Fc /a?b=https://c"},
		{"literal star and dollar", all + "Disallow: /a-%2A.html\nDisallow: /b-%24", "/a-x.html /b-", "/a-*.html /b-$"},
		{"dot segments", all + "Disallow: /private", "/private/../a", "/a/../private /a/%2e%2e/private"},
		{"robots.txt itself", all + "Disallow: /", "/robots.txt", "/robots.txt2"},
		{"a line cut by the size limit", padding + "\nDisallow: /late", "/ /late", "/early"},
		{"many stars", all + "Disallow: /" + strings.Repeat("*a", 2000) + "b", "/" + strings.Repeat("a", 30000), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			rules := Parse([]byte(c.file), agent)
			for want, paths := range map[bool]string{true: c.allowed, false: c.forbidden} {
				for path := range strings.FieldsSeq(paths) {
					if ok, line := rules.Allows("https://h" + path); ok != want || (line == "") != want {
						t.Errorf("Allows(%.40q) = %t, %q", path, ok, line)
					}
				}
			}
		})
	}
}

func TestNamesTheRuleInPrintableText(t *testing.T) {
	rules := Parse([]byte("User-agent: mybot\ndisallow:/a\x1b # why"), "Mozilla/5.0 (compatible; MyBot/2.1)")
	if _, line := rules.Allows("http://h/a%1B"); line != "Disallow: /a\uFFFD" {
		t.Errorf("rule = %q", line)
	}
}

func TestNilAllowsAll(t *testing.T) {
	var rules *Rules
	if ok, _ := rules.Allows("http://h/"); !ok || rules.CrawlDelay() != 0 || rules.Sitemaps() != nil {
		t.Error("nil rules ask for something")
	}
}

func TestCrawlDelay(t *testing.T) {
	for value, want := range map[string]time.Duration{"0.5": 500 * time.Millisecond, "1e30": maxCrawlDelay, "-1": 0, "NaN": 0, "soon": 0} {
		file := "User-agent: *\nCrawl-delay: 9\nAllow: /\nUser-agent: crawld\nCrawl-delay: " + value
		if got := Parse([]byte(file), agent).CrawlDelay(); got != want {
			t.Errorf("Crawl-delay %s = %v, want %v", value, got, want)
		}
	}
}

func TestSitemapsBelongToNoGroup(t *testing.T) {
	got := Parse([]byte("Sitemap: http://h/a.xml\nUser-agent: x\nsitemap: http://h/b.xml"), agent).Sitemaps()
	if !slices.Equal(got, []string{"http://h/a.xml", "http://h/b.xml"}) {
		t.Errorf("got %q", got)
	}
}

func TestWildcardsEqualRegularExpressions(t *testing.T) {
	patterns, paths := rapid.StringMatching(`/[ab*]{0,6}\$?`), rapid.StringMatching(`/[ab]{0,8}`)
	rapid.Check(t, func(t *rapid.T) {
		pattern := patterns.Draw(t, "pattern")
		rule, oracle := newRule(pattern, false), regexp.MustCompile("^"+strings.ReplaceAll(pattern, "*", ".*"))
		for _, path := range rapid.SliceOfN(paths, 20, 20).Draw(t, "paths") {
			if rule.matches(path) != oracle.MatchString(path) {
				t.Fatalf("%s on %s: got %t", pattern, path, rule.matches(path))
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("User-agent: *\nDisallow: /*%2f$\nAllow: /a?%\nCrawl-delay: 1", "/a/.%2f?%3")
	f.Fuzz(func(t *testing.T, file, path string) {
		rules := Parse([]byte(file), agent)
		if ok, line := rules.Allows("http://h" + path); ok != (line == "") || rules.CrawlDelay() < 0 {
			t.Fatalf("allowed %t by %q with delay %v", ok, line, rules.CrawlDelay())
		}
	})
}

func BenchmarkAllows(b *testing.B) {
	for _, n := range []int{0, 200} {
		file := []byte("User-agent: *\n")
		for i := range n {
			file = fmt.Appendf(file, "Disallow: /section%d/*.pdf$\n", i)
		}
		b.Run(fmt.Sprint(n, " rules"), func(b *testing.B) {
			rules := Parse(file, agent)
			for b.Loop() {
				rules.Allows("https://shop.example/section7/item.html?colour=red")
			}
		})
	}
}
