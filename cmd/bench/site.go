package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// pageSet is a folder of distinct pages of one size. Any number of URLs map onto them.
type pageSet struct {
	name        string
	size, files int
}

var (
	setTiny = pageSet{"tiny", 128, 1000}
	set1k   = pageSet{"1k", 1 << 10, 2000}
	set16k  = pageSet{"16k", 16 << 10, 2000}
	set2m   = pageSet{"2m", 2 << 20, 20}
	setShop = pageSet{"shop", 16 << 10, 2000} // only a probe serves it
)

// url is the set's nth URL. Servers ignore its middle segment.
func (s pageSet) url(origin string, n int) string {
	return fmt.Sprintf("%s/%s/%d/%d.html", origin, s.name, n, n%s.files)
}

// urlSQL is url as an SQL expression of value.
func (s pageSet) urlSQL(origin string) string {
	return fmt.Sprintf("'%s/%s/' || value || '/' || (value %% %d) || '.html'", origin, s.name, s.files)
}

// site is the folder that the servers serve, cut from real HTML.
type site struct {
	root   string
	corpus []byte
	pages  map[string][]byte // the sets' files, by "set/file.html"
}

func newSite(html, root string) (*site, error) {
	s := &site{root: root, pages: map[string][]byte{}}
	err := walkHTML(html, func(name string, page []byte) error {
		// Indexes are far more repetitive than prose, and would flatter compression.
		if _, body, ok := bytes.Cut(page, []byte("<body>")); ok && strings.HasSuffix(name, ".html") && !strings.Contains(name, "genindex") {
			s.corpus = append(s.corpus, body...)
		}
		return nil
	})
	if err == nil && len(s.corpus) < 2*set2m.size {
		err = errors.New("too little HTML")
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w: apt install python3.11-doc, or give -html", html, err)
	}
	for _, set := range []pageSet{setTiny, set1k, set16k, set2m} {
		for n := range set.files {
			name := fmt.Sprintf("%s/%d.html", set.name, n)
			s.pages[name] = s.piece(n, set.files, set.size, "")
			if err := s.write(name, s.pages[name]); err != nil {
				return nil, err
			}
		}
	}
	return s, s.write("robots.txt", []byte("User-agent: *\nDisallow: /private/\nDisallow: /*?print=\nAllow: /private/press\n"))
}

// walkHTML visits the .html and .html.gz files under root.
func walkHTML(root string, visit func(name string, page []byte) error) error {
	tree := os.DirFS(root)
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".html") {
			return err
		}
		page, err := fs.ReadFile(tree, name)
		if err == nil && strings.HasSuffix(name, ".gz") {
			page, err = gunzip(page)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return visit(name, page)
	})
}

func gunzip(data []byte) ([]byte, error) {
	stream, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(stream)
}

const tilesOnAPage = 10

// stock makes the pages of setShop, on each of which the first product has this price.
func (s *site) stock(price int) {
	var tiles strings.Builder
	for n := range tilesOnAPage {
		fmt.Fprintf(&tiles, `<div class=tile><h3><a href=item-%d>Kettle %[1]d</a></h3><p class=price>$%d.50</div>`, n, price)
		price = 20 + n
	}
	for n := range setShop.files {
		s.pages[fmt.Sprintf("%s/%d.html", setShop.name, n)] = s.piece(n, setShop.files, setShop.size, tiles.String())
	}
}

// piece makes a page of exactly size bytes from the nth of total places in the corpus, cut at tags.
func (s *site) piece(n, total, size int, lead string) []byte {
	page := fmt.Appendf(nil, "<!doctype html><meta charset=utf-8><title>Page %d</title>%s", n, lead)
	text := s.corpus[(len(s.corpus)-size)/total*n:]
	text = text[max(0, bytes.IndexByte(text, '<')):]
	text = text[:min(len(text), size-len(page))]
	page = append(page, text[:max(0, bytes.LastIndexByte(text, '<'))]...)
	return append(page, bytes.Repeat([]byte(" "), size-len(page))...)
}

func (s *site) write(name string, content []byte) error {
	path := filepath.Join(s.root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

// workload is the URLs to queue, and the checksum of each page that must then be stored.
type workload struct {
	urls []string
	want map[string]uint32
	// mayDiffer is how many pages may have another checksum.
	mayDiffer int
}

func (w *workload) add(url string, page []byte) { w.addSum(url, crc32.ChecksumIEEE(page)) }

func (w *workload) addSum(url string, sum uint32) {
	if w.want == nil {
		w.want = map[string]uint32{}
	}
	w.urls = append(w.urls, url)
	w.want[url] = sum
}

// list spreads count of the set's URLs over the origins.
func (s *site) list(set pageSet, count int, origins ...string) (work workload) {
	for n := range count {
		work.add(set.url(origins[n%len(origins)], n), s.pages[fmt.Sprintf("%s/%d.html", set.name, n%set.files)])
	}
	return work
}

var (
	href = regexp.MustCompile(`href="[^"]*"`)
	// wget2 would ask for these too, and the site does not have them.
	assets = strings.NewReplacer(` src="`, ` alt="`, ` action="`, ` target="`)
)

// linked writes a site of about 16 KB a page that is all reachable from its first. The real links
// stay where they were, but half lead to 50 popular pages and half to any page.
func (s *site) linked(count int, origin string) (work workload, err error) {
	random := rand.New(rand.NewPCG(1, 2))
	folder := fmt.Sprint("s", count) // nginx caches open files, so none is rewritten with other bytes
	link := func(n int) string { return fmt.Sprintf(`href="/%s/%d.html"`, folder, n%count) }
	for n := range count {
		page := href.ReplaceAllFunc([]byte(assets.Replace(string(s.piece(n, count, set16k.size, "<!--nav-->")))), func([]byte) []byte {
			return []byte(link(random.IntN([]int{50, count}[random.IntN(2)])))
		})
		page = bytes.Replace(page, []byte("<!--nav-->"), fmt.Appendf(nil, "<a %s>A</a><a %s>B</a>", link(2*n+1), link(2*n+2)), 1)
		name := fmt.Sprintf("%s/%d.html", folder, n)
		if err := s.write(name, page); err != nil {
			return work, err
		}
		work.add(origin+"/"+name, page)
	}
	work.urls = work.urls[:1]
	return work, nil
}

// sitemap writes a sitemap index of work's URLs, and returns the workload that starts from it.
func (s *site) sitemap(work workload, origin string) (workload, error) {
	const namespace, perFile = ` xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">`, 10_000
	prefix := fmt.Sprint("sitemap-", len(work.urls)) // nginx caches open files, so none is rewritten
	index := "<sitemapindex" + namespace
	for from := 0; from < len(work.urls); from += perFile {
		name := fmt.Sprintf("%s-%d.xml", prefix, from)
		index += "<sitemap><loc>" + origin + "/" + name + "</loc></sitemap>"
		urls := strings.Join(work.urls[from:min(from+perFile, len(work.urls))], "</loc></url>\n<url><loc>")
		if err := s.write(name, []byte("<urlset"+namespace+"<url><loc>"+urls+"</loc></url></urlset>")); err != nil {
			return work, err
		}
	}
	work.urls = []string{origin + "/" + prefix + ".xml"}
	return work, s.write(prefix+".xml", []byte(index+"</sitemapindex>"))
}
