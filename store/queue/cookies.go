package queue

// crawlIsOpen is whether the crawl c.crawl_id has a job that has not ended.
const crawlIsOpen = `(EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_crawling WHERE crawl_id = c.crawl_id AND state IN ('queued', 'leased'))
	OR EXISTS (SELECT 1 FROM jobs WHERE id = c.crawl_id AND state IN ('queued', 'leased')))`

// CrawlIsOpen reports whether a crawl has a job that has not ended.
func (tx *Tx) CrawlIsOpen(id int64) bool {
	return tx.conn.Exists(`SELECT 1 FROM (SELECT ? AS crawl_id) c WHERE `+crawlIsOpen, id)
}

// CrawlCookies returns what was saved for a crawl, or nil.
func (tx *Tx) CrawlCookies(id int64) (saved []byte) {
	tx.conn.Row(`SELECT saved FROM crawl_cookies WHERE crawl_id = ?`, []any{id}, &saved)
	return saved
}

// SaveCrawlCookies stores the cookies of an open crawl.
func (tx *Tx) SaveCrawlCookies(id int64, saved []byte) {
	tx.conn.Exec(`INSERT INTO crawl_cookies (crawl_id, saved) VALUES (?1, ?2)
		ON CONFLICT DO UPDATE SET saved = ?2 WHERE saved <> ?2`, id, saved)
}

// DropCrawlCookies deletes the cookies of a crawl that has ended.
func (tx *Tx) DropCrawlCookies(id int64) {
	tx.conn.Exec(`DELETE FROM crawl_cookies WHERE crawl_id = ?`, id)
}

// dropEndedCookies is for when crawls may have ended without a report.
func (tx *Tx) dropEndedCookies() {
	tx.conn.Exec(`DELETE FROM crawl_cookies AS c WHERE NOT ` + crawlIsOpen)
}
