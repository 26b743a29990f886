package main

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"syscall"
)

// following is the columns of a crawl that nothing but the site's end stops.
func following(pages int) columns {
	return columns{"endpoint, depth, max_pages", fmt.Sprintf("'direct', %d, %d", pages, 2*pages)}
}

// everyPageLinks requires that each page has stored links, and that all lead to jobs.
func everyPageLinks(pages int) func(*instance) error {
	return each(pages, "SELECT iif(count(*) = count(target_id), count(DISTINCT job_id), -1) FROM links")
}

func (b *bench) links() error {
	work, err := b.site.linked(b.sized(20_000), b.nginx.origin)
	if err != nil {
		return err
	}
	pages := len(work.want)
	return b.race(
		b.crawldContender("crawld", crawl{workload: work, columns: following(pages), inspect: everyPageLinks(pages)}),
		contender{"wget2, storing no links", pages, func() (cost, error) { return b.wget2(work) }},
	)
}

// wget2 writes a file for each page, and syncs none.
func (b *bench) wget2(work workload) (cost, error) {
	dir := filepath.Join(b.scratch, "wget2")
	defer os.RemoveAll(dir)
	syscall.Sync()
	used, err := measure(b.command("wget2", "--no-config", "--no-local-db", "--quiet", "--recursive", "--level=0",
		"--max-threads=64", "--no-robots", "--no-xattr", "--no-host-directories", "--directory-prefix="+dir, work.urls[0]))
	if err != nil {
		return used, err
	}
	return used, work.check(func(found func(string, uint32) error) error {
		return walkHTML(dir, func(name string, page []byte) error { return found(b.nginx.origin+"/"+name, crc32.ChecksumIEEE(page)) })
	})
}
