// Package control carries out an operator's orders, beside a running daemon or
// without one. Its writes go through the same triggers as anyone's.
package control

import (
	"fmt"

	"crawld/store"
	"crawld/store/internal/tables"
)

func pausedOrRunning(paused bool) string {
	if paused {
		return "paused"
	}
	return "running"
}

// SetPoolPaused pauses or resumes an endpoint, or all of them if it is empty.
func SetPoolPaused(db *store.DB, endpoint string, paused bool) error {
	_, err := db.Main.Exec("UPDATE pools SET state = ? WHERE ? IN ('', endpoint)", pausedOrRunning(paused), endpoint)
	return store.Explain(db.Path(), err)
}

// SetBatchPaused pauses or resumes a batch, even one that is still in the inbox.
func SetBatchPaused(db *store.DB, batch string, paused bool) error {
	if err := tables.RequireBatch(db, batch); err != nil {
		return err
	}
	// A count of no jobs makes the batch show in the view.
	_, err := db.Main.Exec(`
		INSERT INTO job_counts (batch, endpoint, state, jobs) VALUES (?1, '', 'queued', 0) ON CONFLICT DO NOTHING;
		UPDATE batches SET state = ?2 WHERE ifnull(batch, '') = ?1`, batch, pausedOrRunning(paused))
	return store.Explain(db.Path(), err)
}

// ForgetSession drops a session's exit and cookies, and lets its held jobs go.
func ForgetSession(db *store.DB, name string) error {
	result, err := db.Main.Exec("DELETE FROM sessions WHERE name = ?", name)
	if err != nil {
		return store.Explain(db.Path(), err)
	}
	if deleted, _ := result.RowsAffected(); deleted == 0 {
		return fmt.Errorf("there is no session %q in %s: SELECT name FROM sessions lists them", name, db.Path())
	}
	return nil
}

// StillHeld names the paused endpoints, batches and sessions, each with its reason.
func StillHeld(db *store.DB) ([]string, error) {
	var held []string
	err := db.Main.Select(&held, `
		SELECT endpoint || ' (' || ifnull(reason, state) || ')' FROM pools WHERE state = 'paused'
		UNION ALL
		SELECT key || ' (' || reason || ')' FROM holds WHERE key GLOB 'batch:*' OR key GLOB 'session:*'
		LIMIT 20`)
	return held, store.Explain(db.Path(), err)
}
