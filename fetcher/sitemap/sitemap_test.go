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
		{"undeclared Windows-1252", "<urlset><url><loc>http://h/\xe9</loc></url></urlset>", "http://h/%C3%A9"},
		{"unknown encoding", `<?xml version="1.1" encoding="ANSI"?>` + urlset, "http://h/a"},
		{"gzip without its trailer", strings.TrimSuffix(zip(urlset), zip(urlset)[len(zip(urlset))-8:]), "http://h/a"},
		{"gzip with padding", zip(urlset) + "\n<!-- served from the cache -->", "http://h/a"},
		{"control characters", "<urlset><url><i:title>a\x0b\x00 < b <c </i:title><loc>/a</loc></url></urlset>", "http://h/a"},
		{"entities", "<urlset><url><loc>/a?b&copy=1&#38;c&region;</loc></url></urlset>", "http://h/a?b&copy=1&c&region;"},
		{"after a warning", "Notice: x in <b>a.php</b><br>\n" + urlset + "<script>1</script>", "http://h/a"},
		{"two in one", urlset + "<URLSET><URL><LOC>/b</LOC></URL></URLSET>", "http://h/a http://h/b"},
		{"end tags missing", "<urlset><url><loc>/a</url><url><lastmod>1<loc>/b</loc><url><loc>/c</urlset>", "http://h/a http://h/b http://h/c"},
		{"commented out", "<urlset><!-- <url><loc>/b</loc></url> -->" + entryA + "</urlset>", "http://h/a"},
		{"no <url>", "<urlset><loc>/a</loc><loc>/b</loc></urlset>", "http://h/a http://h/b"},
		{"image without a prefix", "<urlset><url><image><loc>/i</loc></image><loc>/a</loc></url></urlset>", "http://h/a"},
		{"no <loc>", "<sitemapindex>http://h/0<sitemap> http://h/1 </sitemap><sitemap><url>http://h/2</url></sitemap></sitemapindex>", "+http://h/0 +http://h/1 +http://h/2"},
		{"index as a urlset", "<urlset><url><loc>/1.xml</loc></url><url><loc>/2.xml.gz?v=1</loc></url></urlset>", "+http://h/1.xml +http://h/2.xml.gz?v=1"},
		{"XML files among pages", "<urlset><url><loc>/1.xml</loc></url>" + entryA + "<url><loc>/sitemap-2.xml</loc></url></urlset>", "http://h/1.xml http://h/a +http://h/sitemap-2.xml"},
		{"RSS 1.0", `<rdf:RDF><channel rdf:about="/"><link>/</link></channel><item rdf:about="/x"><link>/a</link></item><item rdf:about="/b"/></rdf:RDF>`, "http://h/a http://h/b"},
		{"guid", `<rss><item><guid>http://h/x</guid><link>/a</link></item><item><link/><guid>http://h/b</guid></item>
			<item><guid>17</guid></item><item><guid isPermaLink="false">http://h/y</guid></item><item><atom:link href='/c'/></item></rss>`, "http://h/a http://h/b http://h/c"},
		{"markup in a description", `<rss><item><description><br><link href="/s.css"></description><link>/a</link></item></rss>`, "http://h/a"},
		{"empty feed", `<rss><channel><title>t</title></channel></rss>`, ""},
		{"xml:base", `<feed xml:base="/blog/"><entry><source><link href="/s"/></source><link href="a"/></entry></feed>`, "http://h/blog/a"},
		{"text with dates", "http://h/a\t2027-01-02\nSitemap: http://h/s", "http://h/a +http://h/s"},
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
		{"<urlset><url><lastmod>2027</lastmod></url></urlset>", "", "holds no URL"},
		{"<rss><item><title>t</title></item></rss>", "", "holds no URL"},
		{"<urlset><url><loc>ftp://h/</loc></url></urlset>", "", "no usable URL"},
		{"<urlset>" + entryA + "<url><loc>http://h/b", "http://h/a", "cut short"},
		{"<urlset>" + entryA + "<url><loc>http://h/b</url>", "http://h/a http://h/b", "cut short"},
		{"<urlset>" + strings.Repeat("<a>", 200), "", "cut short"},
		{"<urlset " + strings.Repeat("a ", maxKept) + ">", "", "cut short"},
		{"<urlset><url><loc>http://h/" + strings.Repeat("a", 2*maxKept) + "</loc></url></urlset>", "", "no usable URL"},
		{zipped[:len(zipped)/2], "", "unzip"},
		{zip("http://h/a\n") + zipped[:12], "http://h/a", "unzip"},
		{"\x1f\x8bjunk", "", "unzip"},
	} {
		got, err := read(c.body, address)
		if got != c.visited || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %q, %v; want %q, %q", c.body, got, err, c.visited, c.want)
		}
	}
}

func TestManyXMLFilesArePages(t *testing.T) {
	got, err := read("<urlset>"+strings.Repeat("<loc>/a.xml</loc>", maxPresumed+1)+"</urlset>", address)
	if err != nil || strings.Count(got, "http") != maxPresumed+1 || strings.Contains(got, "+") {
		t.Errorf("got %.80q, %v", got, err)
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
