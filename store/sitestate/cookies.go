package sitestate

// crawlIsOpen is whether the crawl c.crawl_id has a job that has not ended.
const crawlIsOpen = `(EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_crawling WHERE crawl_id = c.crawl_id AND state IN ('queued', 'leased'))
	OR EXISTS (SELECT 1 FROM jobs WHERE id = c.crawl_id AND state IN ('queued', 'leased')))`

// CrawlIsOpen reports whether a crawl has a job that has not ended.
func (t Tables) CrawlIsOpen(id int64) bool {
	return t.conn.Exists(`SELECT 1 FROM (SELECT ? AS crawl_id) c WHERE `+crawlIsOpen, id)
}

// CrawlCookies returns what was saved for a crawl, or nil.
func (t Tables) CrawlCookies(id int64) (saved []byte) {
	t.conn.Row(`SELECT saved FROM crawl_cookies WHERE crawl_id = ?`, []any{id}, &saved)
	return saved
}

// SaveCrawlCookies stores the cookies of an open crawl.
func (t Tables) SaveCrawlCookies(id int64, saved []byte) {
	t.conn.Exec(`INSERT INTO crawl_cookies (crawl_id, saved) VALUES (?1, ?2)
		ON CONFLICT DO UPDATE SET saved = ?2 WHERE saved <> ?2`, id, saved)
}

// DropCrawlCookies deletes the cookies of a crawl that has ended.
func (t Tables) DropCrawlCookies(id int64) {
	t.conn.Exec(`DELETE FROM crawl_cookies WHERE crawl_id = ?`, id)
}

// DropEndedCookies is for when crawls may have ended without a report.
func (t Tables) DropEndedCookies() {
	t.conn.Exec(`DELETE FROM crawl_cookies AS c WHERE NOT ` + crawlIsOpen)
}
