package report

import (
	"context"

	"crawld/store"
)

// BatchReading is a batch's progress. Batch is empty for the jobs without one.
type BatchReading struct {
	Batch  string `json:"batch"`
	Queued int    `json:"queued"`
	EndedJobs
	Skipped       int        `json:"skipped"`
	Paused        bool       `json:"-"`
	Calls         int        `json:"calls"`
	Refusals      int        `json:"refusals"`
	CreditsBilled int        `json:"credits_billed" db:"credits_billed"`
	LastCallAt    store.Time `json:"last_call_at" db:"last_call_at"`
	// Pools splits Queued by endpoint. Only an overview has it.
	Pools []QueuedJobs `json:"-" db:"-"`
}

// totalShown totals the batches in the table shown. The view batches would total every batch first.
const totalShown = `
	SELECT s.batch, last_call_at, ifnull(sum(jobs) FILTER (WHERE state = 'queued'), 0) AS queued,
		` + overviewEndedColumns + `, ifnull(sum(jobs) FILTER (WHERE state = 'skipped'), 0) AS skipped,
		EXISTS (SELECT 1 FROM holds WHERE key = 'batch:' || s.batch) AS paused,
		ifnull(calls, 0) AS calls, ifnull(refusals, 0) AS refusals, ifnull(credits_billed, 0) AS credits_billed
	FROM shown s CROSS JOIN job_counts n ON n.batch = s.batch LEFT JOIN batch_calls c ON c.batch = s.batch
	GROUP BY s.batch HAVING sum(jobs) > 0`

// Open batches are chosen by their first call and listed by name, so that they keep their places.
const overviewBatches = `
	WITH shown AS (
		SELECT batch FROM (
			SELECT batch FROM (SELECT DISTINCT batch FROM job_counts WHERE state = 'queued' AND jobs > 0 LIMIT 2000)
			LEFT JOIN batch_calls USING (batch) ORDER BY first_call_at IS NULL, first_call_at, batch LIMIT 20)
		UNION
		SELECT batch FROM (SELECT batch FROM batch_calls b
			WHERE NOT EXISTS (SELECT 1 FROM job_counts WHERE batch = b.batch AND state = 'queued' AND jobs > 0)
			ORDER BY last_call_at DESC LIMIT 5)
		UNION
		SELECT ifnull(batch, '') FROM (SELECT job_id FROM endings ORDER BY seq DESC LIMIT 1) CROSS JOIN jobs ON id = job_id
			WHERE NOT EXISTS (SELECT 1 FROM job_counts c WHERE c.batch = ifnull(jobs.batch, '') AND c.state = 'queued' AND c.jobs > 0)
	)` + totalShown + ` ORDER BY queued = 0, iif(queued = 0, last_call_at, NULL) DESC, s.batch`

const selectBatches = `
	WITH shown AS (SELECT DISTINCT batch FROM job_counts WHERE batch >= ?1 AND jobs > 0 AND batch LIKE ?2 ESCAPE '\' ORDER BY batch LIMIT ?3)` +
	totalShown + ` ORDER BY s.batch`

// Batches returns, by name, up to limit batches whose name contains text and does not come before from.
func Batches(ctx context.Context, db *store.DB, text, from string, limit int) (batches []BatchReading, err error) {
	err = db.Main.SelectContext(ctx, &batches, selectBatches, from, containing(text), limit)
	return batches, store.Explain(db.Path(), err)
}
