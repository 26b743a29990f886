package main

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync"

	"github.com/gocolly/colly/v2"

	"crawld/cmd/bench/fields"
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

func newCollector() *colly.Collector {
	collector := colly.NewCollector()
	collector.WithTransport(client.Transport)
	return collector
}

// runColly visits from plain workers, which spares Colly its queue's JSON and a goroutine for each URL.
func runColly(urls []string) error {
	return withPageFile(func(pages *pageFile) error {
		collector := newCollector()
		collector.OnResponse(func(r *colly.Response) { pages.append(r.Request.URL.String(), uint32(len(r.Body)), r.Body) })
		return forEach(urls, collector.Visit)
	})
}

// runCollyFields keeps only a checksum of each page's fields.
func runCollyFields(urls []string) error {
	return withPageFile(func(pages *pageFile) error {
		collector := newCollector()
		collector.OnHTML("html", func(page *colly.HTMLElement) {
			if page.Index == 0 {
				pages.append(page.Request.URL.String(), fields.Sum(fields.Read(page.DOM)), nil)
			}
		})
		return forEach(urls, collector.Visit)
	})
}
