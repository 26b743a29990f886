package store

import (
	"cmp"
	"fmt"

	"github.com/zeebo/xxh3"
)

// Found is what a page leads to. It commits with the page, or not at all.
type Found struct {
	// Self holds the page's own URLs in the form of Links, so that no link
	// queues it again.
	Self []string
	// Links become jobs, each URL once in a crawl.
	Links []Link
	// Child gives the job for a link.
	Child func(Link) Input
	// MaxPages bounds the crawl; its first page decides.
	MaxPages int
}

// Link is a URL in canonical form.
type Link struct {
	URL string
	// Kind is the caller's own, for Found.Child.
	Kind uint8
}

type crawl struct {
	pages, maxPages int
	cut, changed    bool
}

func crawlID(job *Job) int64 { return cmp.Or(job.CrawlID, job.ID) }

func linkKey(job *Job, url string) int64 {
	return int64(xxh3.HashStringSeed(url, uint64(crawlID(job))))
}

func (tx *Tx) followLinks(ends []ended) {
	var unsure []int64
	for _, end := range ends {
		if end.Found == nil {
			continue
		}
		for _, link := range end.Found.Links {
			key := linkKey(end.job, link.URL)
			if _, seen := tx.lookups.inMemory(key); !seen {
				unsure = append(unsure, key)
			}
		}
	}
	seenBefore := tx.lookUp(unsure)
	isNew := func(key int64) bool {
		_, recent := tx.lookups.inMemory(key)
		return !recent && seenBefore[key] == 0
	}

	crawls := map[int64]*crawl{}
	var children []*Job
	for _, end := range ends {
		if end.Found == nil {
			continue
		}
		job, id := end.job, crawlID(end.job)
		if crawls[id] == nil {
			crawls[id] = tx.readCrawl(id, end.Found.MaxPages)
		}
		c := crawls[id]
		for _, url := range end.Found.Self {
			if key := linkKey(job, url); isNew(key) {
				tx.lookups.put(key, id)
			}
		}
		for _, link := range end.Found.Links {
			key := linkKey(job, link.URL)
			if !isNew(key) {
				continue
			}
			if c.pages >= c.maxPages {
				tx.cutCrawl(id, c)
				break
			}
			c.pages, c.changed = c.pages+1, true
			tx.lookups.put(key, id)
			child := &Job{Input: end.Found.Child(link), ParentID: job.ID, CrawlID: id, ScheduleID: job.ScheduleID}
			child.Batch = end.batch
			children = append(children, child)
		}
	}
	tx.Insert(children)
	for id, c := range crawls {
		if c.changed {
			tx.exec(`UPDATE crawls SET pages = ? WHERE id = ?`, c.pages, id)
		}
	}
}

func (tx *Tx) readCrawl(id int64, maxPages int) *crawl {
	c := &crawl{pages: 1, maxPages: maxPages}
	if !tx.row(`SELECT pages, max_pages, cut_at IS NOT NULL FROM crawls WHERE id = ?`, []any{id},
		integer(&c.pages), integer(&c.maxPages), &c.cut) {
		tx.exec(`INSERT INTO crawls (id, pages, max_pages) VALUES (?, 1, ?)`, id, maxPages)
	}
	return c
}

func (tx *Tx) cutCrawl(id int64, c *crawl) {
	if !c.cut {
		c.cut = true
		tx.exec(`UPDATE crawls SET cut_at = ? WHERE id = ?`, tx.now, id)
		tx.Log(Event{At: tx.now.Time, Kind: EventCrawlLimit,
			Reason: fmt.Sprintf("the crawl from job %d reached max_pages (%d), so further links are left out", id, c.maxPages)})
	}
}
