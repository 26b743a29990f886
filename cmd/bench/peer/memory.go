package main

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync"

	"github.com/gocolly/colly/v2"
)

// pageFile is pages.log: for each page a line of its URL and a number, then any body.
// It is buffered and never synced.
type pageFile struct {
	mu  sync.Mutex
	out *bufio.Writer
}

func withPageFile(work func(*pageFile) error) error {
	file, err := os.Create("pages.log")
	if err != nil {
		return err
	}
	pages := &pageFile{out: bufio.NewWriterSize(file, 1<<20)}
	return errors.Join(work(pages), pages.out.Flush(), file.Close())
}

func (f *pageFile) append(url string, number uint32, body []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fmt.Fprintln(f.out, url, number)
	_, _ = f.out.Write(body) // Flush reports it
}

// runBare keeps only each page's checksum.
func runBare(urls []string) error {
	return withPageFile(func(pages *pageFile) error {
		return forEach(urls, func(url string) error {
			body, err := fetch(url)
			pages.append(url, crc32.ChecksumIEEE(body), nil)
			return err
		})
	})
}

func newCollector(pages *pageFile) *colly.Collector {
	collector := colly.NewCollector()
	collector.WithTransport(client.Transport)
	// Colly's check for visited URLs races, so now and then it fetches a page twice.
	var stored sync.Map
	collector.OnResponse(func(r *colly.Response) {
		url := r.Request.URL.String()
		if _, again := stored.LoadOrStore(url, true); !again {
			pages.append(url, uint32(len(r.Body)), r.Body)
		}
	})
	return collector
}

// runColly visits from plain workers, which spares Colly its queue's JSON and a goroutine for each URL.
func runColly(urls []string) error {
	return withPageFile(func(pages *pageFile) error { return forEach(urls, newCollector(pages).Visit) })
}

func runCollyLinks(urls []string) error {
	return withPageFile(func(pages *pageFile) error {
		collector := newCollector(pages)
		collector.Async = true
		if err := collector.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: workers}); err != nil {
			return err
		}
		collector.OnHTML("a[href]", func(link *colly.HTMLElement) {
			_ = link.Request.Visit(link.Attr("href")) // most were visited already
		})
		defer collector.Wait()
		return collector.Visit(urls[0])
	})
}
