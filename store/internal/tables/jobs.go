// Package tables holds the pieces of SQL that several of the store's programs must agree on.
package tables

import (
	"fmt"

	"crawld/store"
)

// LeaseHolds is whether nobody has cancelled, requeued or deleted a leased job, or
// changed its request. The triggers clear the pool of one that is queued again.
const LeaseHolds = `ifnull(state = 'leased' OR state = 'queued' AND pool IS NOT NULL, 0)`

// SetBackForLong is whether job j has met others' faults so often that its next try comes
// more than ten minutes after the first.
const SetBackForLong = `ifnull(iif(json_valid(j.progress), json_extract(j.progress, '$.setbacks'), 0), 0) >= 9`

// SelectLiftedHolds finds the keys that jobs wait for in vain, with one index
// seek for each distinct key.
const SelectLiftedHolds = `WITH RECURSIVE awaited (key) AS (
		SELECT min(hold) FROM jobs INDEXED BY jobs_held WHERE hold IS NOT NULL
		UNION ALL
		SELECT (SELECT min(hold) FROM jobs INDEXED BY jobs_held WHERE hold > awaited.key) FROM awaited WHERE key IS NOT NULL)
	SELECT key FROM awaited WHERE key IS NOT NULL AND NOT EXISTS (SELECT 1 FROM holds h WHERE h.key = awaited.key)`

// RequireBatch fails unless some job, or row of the inbox, has this batch.
func RequireBatch(db *store.DB, batch string) error {
	// The inbox comes first: rows only ever move from it to the main file.
	var known bool
	err := db.Inbox.Get(&known, "SELECT EXISTS (SELECT 1 FROM jobs WHERE ifnull(batch, '') = ?)", batch)
	if err == nil && !known {
		err = db.Main.Get(&known, "SELECT EXISTS (SELECT 1 FROM job_counts WHERE batch = ?)", batch)
	}
	if err == nil && !known {
		return fmt.Errorf("there is no batch %q in %s: crawld status lists the batches", batch, db.Path())
	}
	return store.Explain(db.Path(), err)
}

// BodyColumns describe a version of a page without its bytes.
const BodyColumns = "id, request_check, hash, etag, last_modified, content_type, size, is_text"

// MessageBatch is the batch of the jobs that POST to a hook. They are not the user's work.
const MessageBatch = "crawld:notify"

// SelectResumable gives the crawls that max_pages has cut, and that have room again.
const SelectResumable = `SELECT id FROM crawls INDEXED BY crawls_resumable WHERE cut_at IS NOT NULL AND pages < max_pages`
