package queue

import (
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// Hold keeps jobs queued and unsent until its row is deleted.
type Hold struct {
	Key    string
	Reason string
}

// PlaceHold records a hold, or gives an existing one a new reason.
func (tx *Tx) PlaceHold(hold Hold) {
	tx.conn.Exec(`INSERT INTO holds (key, reason, since) VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET reason = excluded.reason WHERE reason <> excluded.reason`, hold.Key, hold.Reason, tx.now)
}

// LiftHold deletes a hold. Its jobs go through admission again.
func (tx *Tx) LiftHold(key string) {
	tx.conn.Exec(`DELETE FROM holds WHERE key = ?`, key)
	tx.lifted[key] = true
}

// Holds returns every hold's reason by its key.
func (tx *Tx) Holds() map[string]string {
	holds := map[string]string{}
	var key, reason sqlconn.Text
	tx.conn.Each(`SELECT key, reason FROM holds`, nil, []any{&key, &reason}, func() bool {
		holds[string(key)] = string(reason)
		return true
	})
	return holds
}

func (tx *Tx) findLiftedHolds() {
	for _, key := range sqlconn.Column[string](tx.conn, tables.SelectLiftedHolds) {
		tx.lifted[key] = true
	}
}

func (tx *Tx) releaseLifted() {
	budget := int64(chunkJobs)
	for key := range tx.lifted {
		released := tx.conn.Exec(`UPDATE jobs SET hold = NULL, lane = NULL WHERE id IN (
			SELECT id FROM jobs INDEXED BY jobs_held
			WHERE hold = ?1 AND NOT EXISTS (SELECT 1 FROM holds WHERE key = ?1) LIMIT ?2 + 0)`, key, budget)
		tx.unadmitted = tx.unadmitted || released > 0
		if budget -= released; budget == 0 {
			tx.More = true
			return
		}
		delete(tx.lifted, key)
	}
}

// suspectHold is for a key that jobs were just made to wait for: its hold may
// have been lifted a moment before.
func (tx *Tx) suspectHold(key string) {
	if !tx.conn.Exists(`SELECT 1 FROM holds WHERE key = ?`, key) {
		tx.lifted[key], tx.More = true, true
	}
}
