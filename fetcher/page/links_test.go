package page

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"crawld/fetcher/weburl"
)

const here = "http://h/d/page"

// paths lists the URLs, leaving out the origin of here.
func paths(urls []weburl.URL) string {
	var out []string
	for _, u := range urls {
		out = append(out, strings.TrimPrefix(u.Text, "http://h"))
	}
	return strings.Join(out, " ")
}

func used(links []Link, use Use) (urls []weburl.URL) {
	for _, link := range links {
		if link.Use&use != 0 {
			urls = append(urls, link.URL)
		}
	}
	return urls
}

func followed(text []byte, header http.Header) []weburl.URL {
	return used(Links(text, "text/html", here, header, 0), Linked)
}

func assets(text []byte, contentType, pageURL string) []weburl.URL {
	return used(Links(text, contentType, pageURL, nil, Needed|SignsOut), Needed)
}

// numbered repeats format with a rising number.
func numbered(format string, n int) string {
	var out []byte
	for i := range n {
		out = fmt.Appendf(out, format, i)
	}
	return string(out)
}

// samplePage is 16 KB with 60 links.
func samplePage() []byte {
	row := `<div class="row"><h2><a class="reference" href="../p/%d.html#top">Item</a></h2><p>` + strings.Repeat("some words ", 16) + "</p></div>\n"
	return []byte(`<!doctype html><html><head><meta charset="utf-8"><title>Shop</title></head><body>` + numbered(row, 60))
}

func TestLinks(t *testing.T) {
	for _, c := range []struct{ name, html, want string }{
		{"case matters in a path", `<a href=/P/ABC><a href=/p/abc>`, "/P/ABC /p/abc"},
		{"spellings of one URL", `<a href="HTTP://H:80/x#f"><A HREF="http://h/x"><a href="../x">`, "/x"},
		{"as a browser would", "<a href=' a\n/b '><a href='?q=да&amp;r&copy=1'><a href='100%'>", "/d/a/b /d/page?q=%D0%B4%D0%B0&r&copy=1 /d/100%"},
		{"query in the page's encoding", `<meta charset=windows-1251><a href="/я?q=да">`, "/%D1%8F?q=%E4%E0"},
		{"first base, wherever it stands", `<a href=a><base target=x><base href="/b/"><base href="/c/"><a href=b>`, "/b/a /b/b"},
		{"unusable base", `<base href="javascript:x"><a href=a>`, "/d/a"},
		{"no other page", `<a><a href=""><a href="#x"><a href="mailto:a@h"><a href="javascript:x"><img src=i>`, ""},
		{"frames and maps", `<area href=/a><frame src=/b><iframe src=/c></iframe><noscript><a href=/d></noscript>`, "/a /b /c /d"},
		{"refresh", `<meta http-equiv=Refresh content="0; URL='/a'"><meta http-equiv=refresh content="5,/b"><meta http-equiv=refresh content=30>`, "/a /b"},
		{"link tags", `<link rel=next href=/a><link rel=alternate hreflang=de href=/b><link rel="alternate stylesheet" href=/c><link rel=alternate type=application/rss+xml href=/d>`, "/a /b"},
		{"not markup", `<!-- <a href=/a> --><script>"<a href=/b>"</script><textarea><a href=/c></textarea><svg><title/></svg><a href=/d>`, "/d"},
		{"rel nofollow", `<a rel="ugc NoFollow" href=/a><a rel=noopener href=/b>`, "/b"},
		{"meta nofollow", `<a href=/a><meta name=ROBOTS content="noindex,nofollow">`, ""},
		{"meta for others", `<meta name=otherbot content=none><meta name=robots content=noindex><a href=/a>`, "/a"},
		{"after a huge tag", "<script " + numbered("a%d ", 5000) + `>"<a href=/a>"</script><a href=/b>`, "/b"},
		{"deep nesting", strings.Repeat("<div>", 20_000) + "<a href=/a>", "/a"},
	} {
		if got := paths(followed([]byte(c.html), nil)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestRobotsHeader(t *testing.T) {
	for value, want := range map[string]string{
		"none": "", "noindex, NOFOLLOW": "", "crawld: nofollow": "", "unavailable_after: Friday, 25 Jun 2027 15:00:00 GMT, nofollow": "",
		"noindex": "/a", "otherbot: noindex, nofollow": "/a", "max-image-preview: none": "/a",
	} {
		if got := paths(followed([]byte("<a href=/a>"), http.Header{"X-Robots-Tag": {value}})); got != want {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}

func TestLinksAreBounded(t *testing.T) {
	many := numbered("<a href=%d>", MaxLinks+10)
	if got := len(followed([]byte(many), nil)); got != MaxLinks {
		t.Errorf("got %d links", got)
	}
	long := "<base href=/" + strings.Repeat("a", 30_000) + "/>" + numbered("<a href=%d>", 2000)
	if got := len(followed([]byte(long), nil)); got == 0 || got > maxLinkBytes/30_000 {
		t.Errorf("got %d links under a long base", got)
	}
}

func TestAssets(t *testing.T) {
	for _, c := range []struct{ contentType, text, want string }{
		{"text/html", `<a href=/page><link rel=next href=/page><link rel=preconnect href=//cdn><link rel=stylesheet href=/a><link rel=icon href=/b><script src=/c></script>`, "/a /b /c"},
		{"text/html", `<link rel=canonical href=/page><link rel=index href=/page><link rel=prefetch href=/page><link rel=search type=text/html href=/page>` +
			`<link rel="Shortcut Icon" href=/a><link rel=prefetch as=script href=/b><link rel=alternate type=application/rss+xml href=/c>`, "/a /b /c"},
		{"text/html", `<img src=/a srcset="/a 1x,/b,c 2x, /d, /e"><img src="data:image/png,x"><source srcset=/f>`, "/a /b,c /d /e /f"},
		{"text/html", `<base href=/b/><video src=a poster=b></video><object data=c></object><body background=d>`, "/b/a /b/b /b/c /b/d"},
		{"text/html", `<style>@import "/a"; p{background:url(/b)}</style>url(/no)<p style="background:URL( &quot;/c&quot; )">`, "/a /b /c"},
		{"text/css", `@import url("a.css"); @import 'b.css' print; /* url(no) */ p{content:"url(no)"; src:url(../\66 \(1\).woff#x)}`, "/d/a.css /d/b.css /f(1).woff"},
		{"text/html", `<img src=/a data-src=/b.png data-srcset="/c 2x" data-lazy=true><div data-src=/page.html>`, "/a /b.png /c"},
		{"text/html", `<img data-lazyload=/a data-original-src=/b DATA-ORIGINAL-SET="/c 1x, /d 2x" data-id=1.5 data-src="{{x.y}}">` +
			`<div data-bg=/e.jpg data-background-image="url(/f)" data-src=/g.png?w=1><link rel=preload as=image imagesrcset="/h 1x">`, "/a /b /c /d /e.jpg /f /g.png?w=1 /h"},
		{"text/plain", `<img src=/a>`, ""},
	} {
		if got := paths(assets([]byte(c.text), c.contentType, here)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
}

func FuzzReferences(f *testing.F) {
	f.Add(`<base href=//o/><a href="a?я"><img srcset="a 1x, b"><style>@import "a";url(\0)</style><meta http-equiv=refresh content="0;a">`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, urls := range [][]weburl.URL{followed([]byte(text), nil), assets([]byte(text), "text/html", here), assets([]byte(text), "text/css", here)} {
			seen := map[string]bool{}
			for _, u := range urls {
				if settled, err := weburl.Settle(u.Text); settled != u || seen[u.Text] {
					t.Fatalf("%v is repeated or settles as %v, %v", u, settled, err)
				}
				seen[u.Text] = true
			}
		}
	})
}

func BenchmarkLinks(b *testing.B) {
	text := samplePage()
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		followed(text, nil)
	}
}

func TestWhichLinksSayThatTheySignOut(t *testing.T) {
	for link, want := range map[string]bool{
		`>Log out (ann)`: true, ">\n Log\n out &raquo;": true, `><b>Sign</b> out`: true, `>D&eacute;connexion`: true, `>[Logout]`: true,
		`><i>logout</i><span>Leave</span>`: true, `title="Log out">`: true, `><svg aria-label="Sign out"></svg>`: true, `><img alt=Logout>`: true,
		`>How to log out`: false, `>Why <b>logout</b> fails`: false, `>Logout problems`: false, `>Home</a><p title=Logout>Log out<a>`: false,
	} {
		links := Links([]byte(`<a href=/x `+link+`</a>`), "text/html", here, nil, SignsOut)
		if got := len(used(links, SignsOut)) > 0; got != want {
			t.Errorf("%s: got %v", link, got)
		}
	}
}

func TestASlowRefreshHeaderIsALink(t *testing.T) {
	if got := paths(followed([]byte("<p>"), http.Header{"Refresh": {"30; url=/later"}})); got != "/later" {
		t.Errorf("got %q", got)
	}
}

func TestALazyFrameIsALink(t *testing.T) {
	if got := paths(followed([]byte(`<iframe src="about:blank" data-src=/map>`), nil)); got != "/map" {
		t.Errorf("got %q", got)
	}
}
