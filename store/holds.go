package store

// Hold keeps jobs queued and unsent until its row is deleted.
type Hold struct {
	Key    string
	Reason string
}

// PlaceHold records a hold, or gives an existing one a new reason.
func (tx *Tx) PlaceHold(hold Hold) {
	tx.exec(`INSERT INTO holds (key, reason, since) VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET reason = excluded.reason WHERE reason <> excluded.reason`, hold.Key, hold.Reason, tx.now)
}

// LiftHold deletes a hold. Its jobs go through admission again.
func (tx *Tx) LiftHold(key string) {
	tx.exec(`DELETE FROM holds WHERE key = ?`, key)
	tx.lifted[key] = true
}

// Holds returns every hold's reason by its key.
func (tx *Tx) Holds() map[string]string {
	holds := map[string]string{}
	var key, reason text
	tx.each(`SELECT key, reason FROM holds`, nil, []any{&key, &reason}, func() bool {
		holds[string(key)] = string(reason)
		return true
	})
	return holds
}

// selectLiftedHolds finds the keys that jobs wait for in vain, with one index
// seek for each distinct key.
const selectLiftedHolds = `WITH RECURSIVE awaited (key) AS (
		SELECT min(hold) FROM jobs INDEXED BY jobs_held WHERE hold IS NOT NULL
		UNION ALL
		SELECT (SELECT min(hold) FROM jobs INDEXED BY jobs_held WHERE hold > awaited.key) FROM awaited WHERE key IS NOT NULL)
	SELECT key FROM awaited WHERE key IS NOT NULL AND NOT EXISTS (SELECT 1 FROM holds h WHERE h.key = awaited.key)`

func (tx *Tx) findLiftedHolds() {
	for _, key := range column[string](tx.connection, selectLiftedHolds) {
		tx.lifted[key] = true
	}
}

func (tx *Tx) releaseLifted() {
	budget := int64(chunkJobs)
	for key := range tx.lifted {
		released := tx.exec(`UPDATE jobs SET hold = NULL, lane = NULL WHERE id IN (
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
	if !tx.exists(`SELECT 1 FROM holds WHERE key = ?`, key) {
		tx.lifted[key], tx.More = true, true
	}
}
