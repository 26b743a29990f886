package store

import (
	"fmt"
)

// requireBatch fails unless some job, or row of the inbox, has this batch.
func (db *DB) requireBatch(batch string) error {
	// The inbox comes first: rows only ever move from it to the main file.
	var known bool
	err := db.inbox.Get(&known, "SELECT EXISTS (SELECT 1 FROM jobs WHERE ifnull(batch, '') = ?)", batch)
	if err == nil && !known {
		err = db.main.Get(&known, "SELECT EXISTS (SELECT 1 FROM job_counts WHERE batch = ?)", batch)
	}
	if err == nil && !known {
		return fmt.Errorf("there is no batch %q in %s: crawld status lists the batches", batch, db.path)
	}
	return explain(db.path, err)
}

func pausedOrRunning(paused bool) string {
	if paused {
		return "paused"
	}
	return "running"
}

// SetPoolPaused pauses or resumes an endpoint, or all of them if it is empty.
func (db *DB) SetPoolPaused(endpoint string, paused bool) error {
	_, err := db.main.Exec("UPDATE pools SET state = ? WHERE ? IN ('', endpoint)", pausedOrRunning(paused), endpoint)
	return explain(db.path, err)
}

// SetBatchPaused pauses or resumes a batch, even one that is still in the inbox.
func (db *DB) SetBatchPaused(batch string, paused bool) error {
	if err := db.requireBatch(batch); err != nil {
		return err
	}
	// A count of no jobs makes the batch show in the view.
	_, err := db.main.Exec(`
		INSERT INTO job_counts (batch, endpoint, state, jobs) VALUES (?1, '', 'queued', 0) ON CONFLICT DO NOTHING;
		UPDATE batches SET state = ?2 WHERE ifnull(batch, '') = ?1`, batch, pausedOrRunning(paused))
	return explain(db.path, err)
}

// ForgetSession drops a session's exit and cookies, and lets its held jobs go.
func (db *DB) ForgetSession(name string) error {
	result, err := db.main.Exec("DELETE FROM sessions WHERE name = ?", name)
	if err != nil {
		return explain(db.path, err)
	}
	if deleted, _ := result.RowsAffected(); deleted == 0 {
		return fmt.Errorf("there is no session %q in %s: SELECT name FROM sessions lists them", name, db.path)
	}
	return nil
}

// StillHeld names the paused endpoints, batches and sessions, each with its reason.
func (db *DB) StillHeld() ([]string, error) {
	var held []string
	err := db.main.Select(&held, `
		SELECT endpoint || ' (' || ifnull(reason, state) || ')' FROM pools WHERE state = 'paused'
		UNION ALL
		SELECT key || ' (' || reason || ')' FROM holds WHERE key GLOB 'batch:*' OR key GLOB 'session:*'
		LIMIT 20`)
	return held, explain(db.path, err)
}
