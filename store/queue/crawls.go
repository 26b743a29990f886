package queue

import (
	"cmp"
	"fmt"
	"slices"

	"crawld/store"
	"crawld/store/internal/sqlconn"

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
	Child func(Link) store.Input
	// MaxPages bounds the crawl; its first page decides.
	MaxPages int
}

// Link is a URL in canonical form.
type Link struct {
	URL string
	// Page is whether the link is a step along a path, so that depth counts it.
	Page bool
	// Kind is the caller's own, for Found.Child.
	Kind uint8
}

type crawl struct {
	id              int64
	pages, maxPages int
	cut, changed    bool
	deepestOpen     int
	holds           map[string]bool
}

func crawlID(job *Job) int64 { return cmp.Or(job.CrawlID, job.ID) }

func linkKey(job *Job, url string) int64 {
	return int64(xxh3.HashStringSeed(url, uint64(crawlID(job))))
}

// followLinks queues what the pages among ends lead to. It reorders ends.
func (tx *Tx) followLinks(ends []ended) {
	pages := slices.DeleteFunc(ends, func(end ended) bool { return end.Found == nil })
	// Of pages that end together, those nearer the start claim their links first.
	slices.SortStableFunc(pages, func(a, b ended) int { return cmp.Compare(b.job.Depth, a.job.Depth) })
	var unsure []int64
	for _, page := range pages {
		for _, link := range page.Found.Links {
			key := linkKey(page.job, link.URL)
			if _, seen := tx.lookups.inMemory(key); !seen {
				unsure = append(unsure, key)
			}
		}
	}
	seenBefore := tx.lookUp(unsure)

	crawls := map[int64]*crawl{}
	var children []*Job
	for _, page := range pages {
		id := crawlID(page.job)
		if crawls[id] == nil {
			crawls[id] = tx.readCrawl(id, page.Found.MaxPages)
		}
		children = append(children, tx.childrenOf(page, crawls[id], seenBefore)...)
	}
	tx.Insert(children)
	for id, c := range crawls {
		if c.changed {
			tx.conn.Exec(`UPDATE crawls SET pages = ? WHERE id = ?`, c.pages, id)
		}
	}
}

// childrenOf returns the jobs for a page's new links, and marks those as seen.
func (tx *Tx) childrenOf(page ended, c *crawl, seenBefore map[int64]int64) (children []*Job) {
	job := page.job
	jobOf := func(key int64) int64 {
		if id, recent := tx.lookups.inMemory(key); recent {
			return id
		}
		return seenBefore[key]
	}
	for _, url := range page.Found.Self {
		if key := linkKey(job, url); jobOf(key) == 0 {
			tx.lookups.put(key, job.ID)
		}
	}
	var known []int64
	for _, link := range page.Found.Links {
		key := linkKey(job, link.URL)
		switch id := jobOf(key); {
		case id != 0:
			if link.Page && len(c.holds) > 0 {
				known = append(known, id)
			}
		case c.pages >= c.maxPages:
			tx.cutCrawl(c)
		default:
			c.pages, c.changed = c.pages+1, true
			child := &Job{ID: tx.nextID("jobs"), Input: page.Found.Child(link), ParentID: job.ID, CrawlID: c.id, ScheduleID: job.ScheduleID}
			child.Batch, c.deepestOpen = page.batch, max(c.deepestOpen, child.Depth)
			if link.Page {
				child.hold = tx.depthHold(c, child.Depth)
			}
			tx.lookups.put(key, child.ID)
			children = append(children, child)
		}
	}
	if len(known) > 0 {
		tx.bringNearer(c, known, job.Depth-1, job.ID)
	}
	return children
}

func (tx *Tx) readCrawl(id int64, maxPages int) *crawl {
	c := &crawl{id: id, pages: 1, maxPages: maxPages, deepestOpen: tx.deepestOpen(id), holds: map[string]bool{}}
	if !tx.conn.Row(`SELECT pages, max_pages, cut_at IS NOT NULL FROM crawls WHERE id = ?`, []any{id},
		sqlconn.Integer(&c.pages), sqlconn.Integer(&c.maxPages), &c.cut) {
		tx.conn.Exec(`INSERT INTO crawls (id, pages, max_pages) VALUES (?, 1, ?)`, id, maxPages)
	}
	for _, key := range tx.depthHolds(id) {
		c.holds[key] = true
	}
	return c
}

func (tx *Tx) cutCrawl(c *crawl) {
	if !c.cut {
		c.cut = true
		tx.conn.Exec(`UPDATE crawls SET cut_at = ? WHERE id = ?`, tx.now, c.id)
		tx.Log(Event{At: tx.now.Time, Kind: EventCrawlLimit,
			Reason: fmt.Sprintf("the crawl from job %d reached max_pages (%d), so further links are left out", c.id, c.maxPages)})
	}
}
