package store

import "time"

const retentionStep = 2000

// Retain deletes a few of the bodies and attempts from before the given times,
// and gives their space back. A zero time keeps all. Results, totals and the
// hashes that tell whether a page changed stay. It reports whether more is left.
func (tx *Tx) Retain(bodies, attempts time.Time) (more bool) {
	if !bodies.IsZero() {
		more = tx.expireBodies(At(bodies))
	}
	if !attempts.IsZero() {
		more = tx.expireAttempts(At(attempts)) || more
	}
	var free int
	if tx.row(`PRAGMA freelist_count`, nil, &free); free > 0 {
		// The pragma frees one page for each row that is read.
		tx.each(`PRAGMA incremental_vacuum(1000)`, nil, nil, func() bool { return true })
		var left int
		tx.row(`PRAGMA freelist_count`, nil, &left)
		more = more || left > 0 && left < free
	}
	return more
}

// oldRun returns the ids that a query gives with their times, up to the first
// that is not before cutoff.
func (tx *Tx) oldRun(query string, cutoff Time) (ids []int64) {
	var (
		id int64
		at looseTime
	)
	tx.each(query, nil, []any{&id, &at}, func() bool {
		if !at.Before(cutoff.Time) {
			return false
		}
		ids = append(ids, id)
		return len(ids) < retentionStep
	})
	return ids
}

var insertHashes = newBulkStatement(bodyColumns, `INSERT INTO bodies ($columns) $rows`)

func (tx *Tx) expireBodies(cutoff Time) (more bool) {
	seqs := tx.oldRun(`SELECT seq, ended_at FROM endings WHERE seq > (SELECT bodies_expired FROM daemon_state) ORDER BY seq`, cutoff)
	if len(seqs) == 0 {
		return false
	}
	first, last := seqs[0], seqs[len(seqs)-1]
	tx.exec(`UPDATE endings SET kept = 0 WHERE seq BETWEEN ? AND ? AND kept`, first, last)
	// A row that only shrinks leaves its page nearly empty; deleting it frees the page.
	var row [8]any
	var hashes []any
	var ids []int64
	tx.each(`SELECT `+bodyColumns+` FROM bodies WHERE id IN (SELECT body_id FROM endings WHERE seq BETWEEN ? AND ?)
			AND data IS NOT NULL AND NOT EXISTS (SELECT 1 FROM endings WHERE body_id = bodies.id AND seq > ?2 AND kept)`,
		[]any{first, last}, []any{&row[0], &row[1], &row[2], &row[3], &row[4], &row[5], &row[6], &row[7]}, func() bool {
			ids, hashes = append(ids, row[0].(int64)), append(hashes, row[:]...)
			return true
		})
	tx.exec(`DELETE FROM bodies WHERE id IN (SELECT value FROM json_each(?))`, idList(ids))
	rows := tx.bulk(insertHashes)
	for _, cell := range hashes {
		rows.scanned(cell)
	}
	rows.flush()
	tx.exec(`UPDATE daemon_state SET bodies_expired = ?`, last)
	return len(seqs) == retentionStep
}

func (tx *Tx) expireAttempts(cutoff Time) (more bool) {
	ids := tx.oldRun(`SELECT id, started_at FROM attempts ORDER BY id`, cutoff)
	if len(ids) == 0 {
		return false
	}
	tx.exec(`DELETE FROM refusals WHERE attempt_id <= ?`, ids[len(ids)-1])
	tx.exec(`DELETE FROM attempts WHERE id <= ?`, ids[len(ids)-1])
	return len(ids) == retentionStep
}
