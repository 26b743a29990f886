package queue

import "crawld/store"

// skipped is only counted: a row whose dedupe_key was taken.
const skipped store.State = "skipped"

type countKey struct {
	batch, pool string
	state       store.State
}

// count notes a change to job_counts, which commits with this transaction.
func (tx *Tx) count(batch, pool string, state store.State, jobs int) {
	tx.counts[countKey{batch, pool, state}] += jobs
}

func (tx *Tx) saveCounts() {
	for key, jobs := range tx.counts {
		if jobs != 0 {
			tx.conn.Exec(`INSERT INTO job_counts (batch, endpoint, state, jobs) VALUES (?, ?, ?, ?)
				ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs`, key.batch, key.pool, string(key.state), jobs)
		}
	}
	clear(tx.counts)
	clear(tx.counts)
}
