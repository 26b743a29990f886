package queue

import (
	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// skipped is only counted: a row whose dedupe_key was taken.
const skipped store.State = "skipped"

type countKey struct {
	batch, pool string
	state       store.State
}

// counts gathers a transaction's changes to job_counts.
type counts struct {
	conn    *sqlconn.Conn
	unsaved map[countKey]int
}

// add notes a change to job_counts, which commits with this transaction.
func (c *counts) add(batch, pool string, state store.State, jobs int) {
	c.unsaved[countKey{batch, pool, state}] += jobs
}

func (c *counts) save() {
	for key, jobs := range c.unsaved {
		if jobs != 0 {
			c.conn.Exec(`INSERT INTO job_counts (batch, endpoint, state, jobs) VALUES (?, ?, ?, ?)
				ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs`, key.batch, key.pool, string(key.state), jobs)
		}
	}
	clear(c.unsaved)
}
