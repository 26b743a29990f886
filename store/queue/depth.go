package queue

import (
	"fmt"

	"crawld/store/internal/sqlconn"
)

// A page must be fetched with the depth of its shortest path, or the pages behind it
// are missed. Only a page two or more levels nearer the start can still find a shorter
// one, so a page is held while such a page is open, and takes any better depth meanwhile.

const depthHoldReason = "waiting for pages nearer the start of its crawl"

func depthHoldKey(crawl int64, depth int) string { return fmt.Sprintf("crawl:%d:%d", crawl, depth) }

func mayYetBeNearer(depth, deepestOpen int) bool { return deepestOpen >= depth+2 }

// deepestOpen returns the most depth that a job of the crawl has left to follow.
func (tx *Tx) deepestOpen(crawl int64) (depth int) {
	tx.conn.Row(`SELECT max(depth) FROM jobs INDEXED BY jobs_crawling
		WHERE crawl_id = ? AND depth > 0 AND state IN ('queued', 'leased')`, []any{crawl}, sqlconn.Integer(&depth))
	return depth
}

// depthHold returns the key that a page of this depth waits for, or "".
func (tx *Tx) depthHold(c *crawl, depth int) string {
	if !mayYetBeNearer(depth, c.deepestOpen) {
		return ""
	}
	key := depthHoldKey(c.id, depth)
	if !c.holds[key] {
		c.holds[key] = true
		tx.placeHold(Hold{HoldKey: HoldKey{depthHold, fmt.Sprint(c.id, ":", depth)}, Reason: depthHoldReason})
	}
	return key
}

// depthHolds returns the keys of a crawl's holds, or of all crawls' for 0.
func (tx *Tx) depthHolds(crawl int64) []string {
	prefix := "crawl"
	if crawl != 0 {
		prefix = fmt.Sprint("crawl:", crawl)
	}
	return sqlconn.Column[string](tx.conn, `SELECT key FROM holds WHERE key > ?1 || ':' AND key < ?1 || ';'`, prefix)
}

// bringNearer gives those of the jobs that are held for their depth a better one,
// which a page's links have just shown.
func (tx *Tx) bringNearer(c *crawl, ids []int64, depth int, parent int64) {
	changed := tx.conn.Exec(`UPDATE jobs SET depth = ?1, hold = ?2, parent_id = ?3
		WHERE id IN (SELECT value FROM json_each(?4)) AND hold GLOB 'crawl:*' AND ifnull(depth, 0) < ?1`,
		depth, depthHoldKey(c.id, depth), parent, sqlconn.IDList(ids))
	if changed > 0 {
		c.deepestOpen = max(c.deepestOpen, depth)
		if tx.depthHold(c, depth) == "" {
			tx.suspectHold(depthHoldKey(c.id, depth))
		}
	}
}

// liftDepthHolds lets go the pages that no shorter path can reach any more.
func (tx *Tx) liftDepthHolds() {
	if tx.Outside {
		tx.advancedCrawls = map[int64]bool{0: true} // someone may have cancelled what any of them waits for
	}
	for advanced := range tx.advancedCrawls {
		for _, key := range tx.depthHolds(advanced) {
			var (
				crawl int64
				depth int
			)
			if _, err := fmt.Sscanf(key, "crawl:%d:%d", &crawl, &depth); err != nil || !mayYetBeNearer(depth, tx.deepestOpen(crawl)) {
				tx.liftHold(key)
				tx.More = true
			}
		}
	}
}
