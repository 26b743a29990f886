package queue

import (
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

const retentionStep = 2000

// Retain deletes a few of the bodies and attempts from before the given times,
// and gives their space back. A zero time keeps all. Results, totals and the
// hashes that tell whether a page changed stay. It reports whether more is left.
func (tx *Tx) Retain(bodies, attempts time.Time) (more bool) {
	if !bodies.IsZero() {
		more = tx.expireBodies(store.At(bodies))
	}
	if !attempts.IsZero() {
		more = tx.expireAttempts(store.At(attempts)) || more
	}
	var free int
	if tx.conn.Row(`PRAGMA freelist_count`, nil, &free); free > 0 {
		// The pragma frees one page for each row that is read.
		tx.conn.Each(`PRAGMA incremental_vacuum(1000)`, nil, nil, func() bool { return true })
		var left int
		tx.conn.Row(`PRAGMA freelist_count`, nil, &left)
		more = more || left > 0 && left < free
	}
	return more
}

// oldRun returns the ids that a query gives with their times, up to the first
// that is not before cutoff.
func (tx *Tx) oldRun(query string, cutoff store.Time) (ids []int64) {
	var (
		id int64
		at sqlconn.LooseTime
	)
	tx.conn.Each(query, nil, []any{&id, &at}, func() bool {
		if !at.Before(cutoff.Time) {
			return false
		}
		ids = append(ids, id)
		return len(ids) < retentionStep
	})
	return ids
}

var insertHashes = sqlconn.NewBulkStatement(bodyColumns, `INSERT INTO bodies ($columns) $rows`)

func (tx *Tx) expireBodies(cutoff store.Time) (more bool) {
	seqs := tx.oldRun(`SELECT seq, ended_at FROM endings WHERE seq > (SELECT bodies_expired FROM daemon_state) ORDER BY seq`, cutoff)
	if len(seqs) == 0 {
		return false
	}
	first, last := seqs[0], seqs[len(seqs)-1]
	tx.conn.Exec(`UPDATE endings SET kept = 0 WHERE seq BETWEEN ? AND ? AND kept`, first, last)
	// A row that only shrinks leaves its page nearly empty; deleting it frees the page.
	var row [8]any
	var hashes []any
	var ids []int64
	tx.conn.Each(`SELECT `+bodyColumns+` FROM bodies WHERE id IN (SELECT body_id FROM endings WHERE seq BETWEEN ? AND ?)
			AND data IS NOT NULL AND NOT EXISTS (SELECT 1 FROM endings WHERE body_id = bodies.id AND seq > ?2 AND kept)`,
		[]any{first, last}, []any{&row[0], &row[1], &row[2], &row[3], &row[4], &row[5], &row[6], &row[7]}, func() bool {
			ids, hashes = append(ids, row[0].(int64)), append(hashes, row[:]...)
			return true
		})
	tx.conn.Exec(`DELETE FROM bodies WHERE id IN (SELECT value FROM json_each(?))`, sqlconn.IDList(ids))
	rows := tx.conn.Bulk(insertHashes)
	for _, cell := range hashes {
		rows.Scanned(cell)
	}
	rows.Flush()
	tx.conn.Exec(`UPDATE daemon_state SET bodies_expired = ?`, last)
	return len(seqs) == retentionStep
}

func (tx *Tx) expireAttempts(cutoff store.Time) (more bool) {
	ids := tx.oldRun(`SELECT id, started_at FROM attempts ORDER BY id`, cutoff)
	if len(ids) == 0 {
		return false
	}
	tx.conn.Exec(`DELETE FROM refusals WHERE attempt_id <= ?`, ids[len(ids)-1])
	tx.conn.Exec(`DELETE FROM attempts WHERE id <= ?`, ids[len(ids)-1])
	return len(ids) == retentionStep
}
