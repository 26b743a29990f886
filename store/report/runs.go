package report

import (
	"context"
	"math"

	"crawld/store"
)

// Run is a row of the view runs.
type Run struct {
	ID        int64      `json:"id"`
	Batch     string     `json:"batch"`
	StartedAt store.Time `json:"started_at" db:"started_at"`
	EndedAt   store.Time `json:"ended_at" db:"ended_at"`
	State     string     `json:"state"`
	Reason    string     `json:"reason"`
	New       int        `json:"new"`
	Changed   int        `json:"changed"`
	Moved     int        `json:"moved"`
	Gone      int        `json:"gone"`
}

// Change is a row of the view changes. Old and New are cut short with an ellipsis where they are long.
type Change struct {
	Seq       int64      `json:"seq"`
	StartedAt store.Time `json:"started_at" db:"started_at"`
	URL       string     `json:"url"`
	Key       string     `json:"key"`
	Kind      string     `json:"kind"`
	Field     string     `json:"field"`
	Old       *string    `json:"old"`
	New       *string    `json:"new"`
}

// History is a schedule's latest runs and changes, newest first.
type History struct {
	Runs    []Run    `json:"runs"`
	Changes []Change `json:"changes"`
}

const (
	maxChangeLength = 600
	// Changes are looked for in this many of a schedule's runs that had any.
	maxChangedRuns = 1000
)

const runsOf = `FROM schedule_runs WHERE schedule_id = (SELECT id FROM schedules WHERE name = ?1)`

const selectRuns = `SELECT id, ifnull(batch, '') AS batch, started_at, ended_at, state, ifnull(reason, '') AS reason,
	new, changed, moved, gone ` + runsOf + ` ORDER BY id DESC LIMIT ?2`

const selectChangedRuns = `SELECT id ` + runsOf + ` AND new + changed + moved + gone > 0 ORDER BY id DESC LIMIT ?2`

const selectChanges = `
	SELECT seq, started_at, url, ifnull(key, '') AS key, kind, ifnull(field, '') AS field,
		iif(length(old) > ?3, substr(old, 1, ?3) || '…', CAST(old AS TEXT)) AS old,
		iif(length(new) > ?3, substr(new, 1, ?3) || '…', CAST(new AS TEXT)) AS new
	FROM changes WHERE run_id = ?1 AND seq < ?2 ORDER BY seq DESC LIMIT ?4`

// ReadHistory returns up to so many runs of a schedule, and of its changes before a seq, which 0 leaves open.
func ReadHistory(ctx context.Context, db *store.DB, schedule string, runs, changes int, before int64) (History, error) {
	h := History{Runs: []Run{}, Changes: []Change{}}
	if before == 0 {
		before = math.MaxInt64
	}
	err := readTogether(ctx, db, func(r *readBatch) {
		var changed []int64
		r.all(&h.Runs, selectRuns, schedule, runs)
		r.all(&changed, selectChangedRuns, schedule, maxChangedRuns)
		// One query for all of them would sort every change of a large run.
		for _, run := range changed {
			if len(h.Changes) == changes {
				break
			}
			var found []Change
			r.all(&found, selectChanges, run, before, maxChangeLength, changes-len(h.Changes))
			h.Changes = append(h.Changes, found...)
		}
	})
	return h, err
}
