package main

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/PuerkitoBio/goquery"

	"crawld/cmd/bench/fields"
)

// realPages serves the whole pages of -pages that have scripts. It returns a URL for each, and
// more until they come to total bytes, with the checksums of their fields.
func (b *bench) realPages(total int) (work workload, err error) {
	folder := cmp.Or(b.pages, b.html)
	set := pageSet{name: "real"}
	var sums []uint32
	var sizes []int
	err = walkHTML(folder, func(_ string, page []byte) error {
		if !bytes.Contains(page, []byte("<script")) {
			return nil
		}
		document, err := goquery.NewDocumentFromReader(bytes.NewReader(page))
		if err != nil {
			return err
		}
		sums, sizes = append(sums, fields.Sum(fields.Read(document.Selection))), append(sizes, len(page))
		return b.site.write(fmt.Sprintf("%s/%d.html", set.name, len(sums)-1), page)
	})
	if err != nil {
		return work, err
	}
	if set.files = len(sums); set.files == 0 {
		return work, fmt.Errorf("%s has no .html or .html.gz file with a script", folder)
	}
	fetched := 0
	for n := 0; fetched < total || n < set.files; n++ {
		work.addSum(set.url(b.nginx.origin, n), sums[n%set.files])
		fetched += sizes[n%set.files]
	}
	// crawld leaves out text that a reader does not see, such as a style sheet inside a heading,
	// and goquery does not. About one real page in twenty-five has some.
	work.mayDiffer = len(work.urls) / 20
	note("%s real pages, of %s KB on average.", count(set.files), count(fetched/len(work.urls)/1000))
	return work, nil
}

// extracted reads the fields of the results that an SQL condition picks.
func (c *instance) extracted(condition string) reader {
	query := fmt.Sprintf("SELECT url, length(text), text FROM (SELECT url, CAST(%s AS BLOB) AS text FROM results WHERE state = 'done' AND %s)",
		fields.JoinedSQL, condition)
	return readSums(c.path(mainDB), query, fields.Sum)
}

func (b *bench) threeFields() error {
	work, err := b.realPages(b.sized(500_000_000))
	if err != nil {
		return err
	}
	return b.race(
		b.crawldContender("crawld", crawl{
			workload: work,
			columns:  columns{"endpoint, keep, extract", "'direct', 'none', '" + fields.Extract + "'"},
			stored:   func(c *instance) reader { return c.extracted("true") },
			inspect:  each(0, "SELECT count(*) FROM stored_pages"),
		}),
		b.peerContender("Colly's `OnHTML`, not durable", "colly-fields", work),
	)
}
