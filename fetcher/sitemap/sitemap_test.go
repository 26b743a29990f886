package sitemap

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
)

const (
	address = "http://h/sitemap.xml"
	entryA  = "<url><loc>http://h/a</loc></url>"
	urlset  = "<urlset>" + entryA + "</urlset>"
)

func zip(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

// read lists the entries, with "+" before those that are sitemaps.
func read(body, address string) (string, error) {
	var found []string
	err := Read([]byte(body), address, func(e Entry) {
		if e.Sitemap {
			e.URL.Text = "+" + e.URL.Text
		}
		found = append(found, e.URL.Text)
	})
	return strings.Join(found, " "), err
}

func TestForms(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + urlset)
	for _, c := range []struct{ name, body, want string }{
		{"urlset", "\uFEFF\n" + `<?xml version="1.0"?><!-- c --><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
			<url><loc> http://h/a?b&amp;c=1&d=2 </loc><image:image><image:loc>http://h/i.png</image:loc></image:image></url>
			<url><image:loc>http://h/j.png</image:loc><loc><![CDATA[HTTP://H/b]]></loc></url>
			<url><loc>mailto:a@h</loc></url><url><loc>/c</loc></url></urlset>`, "http://h/a?b&c=1&d=2 http://h/b http://h/c"},
		{"prefixed", `<s:urlset><s:url><s:loc>http://h/a</s:loc></s:url></s:urlset>`, "http://h/a"},
		{"empty urlset", `<urlset/>`, ""},
		{"index", `<sitemapindex><sitemap><loc>http://h/1.xml</loc></sitemap></sitemapindex>`, "+http://h/1.xml"},
		{"RSS", `<rss><channel><link>http://h/</link><item><atom:link href="x"/><link>http://h/a</link></item></channel></rss>`, "http://h/a"},
		{"Atom", `<feed><link href="/"/><entry><link rel="edit" href="/e"/><link href="/a"/></entry></feed>`, "http://h/a"},
		{"text", "\uFEFFhttp://h/a,b\r\n\r\n# note\nhttps://h/c\rhttp://h/d", "http://h/a,b https://h/c http://h/d"},
		{"gzipped", zip(urlset), "http://h/a"},
		{"gzipped twice", zip(zip("http://h/a")), "http://h/a"},
		{"UTF-16", utf16, "http://h/a"},
		{"windows-1251", "<?xml version='1.0' encoding='windows-1251'?><urlset><url><loc>http://h/\xff</loc></url></urlset>", "http://h/%D1%8F"},
	} {
		if got, err := read(c.body, address); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestRobotsFile(t *testing.T) {
	if got, err := read("User-agent: *\nSitemap: http://h/1.xml", "http://h/robots.txt"); got != "+http://h/1.xml" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := read("User-agent: *", "http://h/robots.txt"); err == nil || !strings.Contains(err.Error(), "no Sitemap line") {
		t.Errorf("without a Sitemap line: %v", err)
	}
}

func TestFaultsAreNeverAnEmptySuccess(t *testing.T) {
	zipped := zip(urlset)
	for _, c := range []struct{ body, visited, want string }{
		{" \n", "", "empty"},
		{"<!DOCTYPE html><html lang=en><a href=/>x", "", "not a sitemap"},
		{"Not Found", "", "not a sitemap"},
		{"<urlset><loc>http://h/a</loc></urlset>", "", "holds no <url><loc>"},
		{"<urlset><url><loc>ftp://h/</loc></url></urlset>", "", "no usable URL"},
		{"<urlset>" + entryA + "<url><loc>http://h/b", "http://h/a", "cut short"},
		{"<urlset>" + entryA + "<url><loc>http://h/b</url>", "http://h/a", "unexpected end tag"},
		{"<urlset>" + strings.Repeat("<a>", 200), "", "nest"},
		{"<urlset " + strings.Repeat("a ", 2*maxWords), "", "too large"},
		{zipped[:len(zipped)-4], "http://h/a", "unzip"},
		{"\x1f\x8bjunk", "", "unzip"},
	} {
		got, err := read(c.body, address)
		if got != c.visited || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %q, %v; want %q, %q", c.body, got, err, c.visited, c.want)
		}
	}
}

func TestURLLimit(t *testing.T) {
	for listed, want := range map[int]error{MaxURLs: nil, MaxURLs + 1: ErrTooLarge} {
		visited := 0
		err := Read(bytes.Repeat([]byte("http://h/a\n"), listed), address, func(Entry) { visited++ })
		if visited != MaxURLs || !errors.Is(err, want) {
			t.Errorf("%d listed: %d visited, %v", listed, visited, err)
		}
	}
}

func TestZipBomb(t *testing.T) {
	bomb := zip(urlset) + strings.Repeat(zip(strings.Repeat(" ", 1<<20)), 2000)
	if _, err := read(bomb, address); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{urlset, zip(urlset), "http://h/a\n", `<feed><entry><link href="a"/></entry></feed>`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		got, _ := read(body, address)
		for u := range strings.FieldsSeq(got) {
			if !strings.HasPrefix(strings.TrimPrefix(u, "+"), "http") {
				t.Fatalf("visited %q", u)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	body := []byte("<urlset>" + strings.Repeat("<url><loc>https://shop.example/p/12345</loc><lastmod>2027-01-02</lastmod></url>", MaxURLs) + "</urlset>")
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		if err := Read(body, address, func(Entry) {}); err != nil {
			b.Fatal(err)
		}
	}
}
