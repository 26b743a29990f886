package queue

import (
	"slices"

	"crawld/store"
	"crawld/store/internal/tables"
)

// resumeCrawls goes on with the cut crawls whose max_pages has been raised.
func (tx *Tx) resumeCrawls() {
	for _, id := range tx.selectIDs(tables.SelectResumable) {
		tx.resume(tx.crawlOf(&Job{ID: id}, 0))
	}
}

// resume follows a crawl's stored links again, nearest pages first, until it is full once more.
func (tx *Tx) resume(c *crawl) {
	c.cutAt = store.Time{}
	pages := tx.selectIDs(`SELECT job_id FROM page_links p CROSS JOIN jobs j ON j.id = p.job_id
		WHERE p.crawl_id = ? ORDER BY j.depth DESC, j.id`, c.id)
	for ids := range slices.Chunk(pages, pagesAtOnce) {
		tx.followOn(tx.storedPages(ids))
		if !c.cutAt.IsZero() {
			return
		}
	}
}

func (tx *Tx) selectIDs(query string, args ...any) (ids []int64) {
	var id int64
	tx.conn.Each(query, args, []any{&id}, func() bool {
		ids = append(ids, id)
		return true
	})
	return ids
}
