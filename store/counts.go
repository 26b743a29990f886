package store

type countKey struct {
	batch, pool string
	state       State
}

// count notes a change to job_counts, which commits with this transaction.
func (tx *Tx) count(batch, pool string, state State, jobs int) {
	tx.counts[countKey{batch, pool, state}] += jobs
}

func (tx *Tx) saveCounts() {
	for key, jobs := range tx.counts {
		if jobs != 0 {
			tx.exec(`INSERT INTO job_counts (batch, endpoint, state, jobs) VALUES (?, ?, ?, ?)
				ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs`, key.batch, key.pool, string(key.state), jobs)
		}
	}
}
