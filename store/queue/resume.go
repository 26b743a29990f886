package queue

import (
	"slices"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// resumeCrawls goes on with the cut crawls whose max_pages has been raised.
func (f *follower) resumeCrawls() {
	for _, id := range sqlconn.Column[int64](f.conn, tables.SelectResumable) {
		f.resume(f.crawls.of(&Job{ID: id}, 0))
	}
}

// resume follows a crawl's stored links again, nearest pages first, until it is full once more.
func (f *follower) resume(c *crawl) {
	c.cutAt = store.Time{}
	pages := sqlconn.Column[int64](f.conn, `SELECT job_id FROM page_links p CROSS JOIN jobs j ON j.id = p.job_id
		WHERE p.crawl_id = ? ORDER BY j.depth DESC, j.id`, c.id)
	for ids := range slices.Chunk(pages, pagesAtOnce) {
		f.followOn(f.storedPages(ids))
		if !c.cutAt.IsZero() {
			return
		}
	}
}
