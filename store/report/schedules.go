package report

import (
	"context"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Schedule is a row of schedules, with nothing of its request but the URL.
type Schedule struct {
	Name        string     `json:"name"`
	Cron        string     `json:"cron"`
	Enabled     bool       `json:"enabled"`
	URL         string     `json:"url"`
	RepeatBatch string     `json:"repeat_batch" db:"repeat_batch"`
	Error       string     `json:"error"`
	NextRunAt   store.Time `json:"next_run_at" db:"next_run_at"`
	LastRunAt   store.Time `json:"last_run_at" db:"last_run_at"`
	LastBatch   string     `json:"last_batch" db:"last_batch"`
	// LastState is that of its latest run or skipped tick; empty before the first.
	LastState string `json:"last_state" db:"last_state"`
}

var selectSchedules = `
	SELECT name, ifnull(cron, '') AS cron, iif(enabled, 1, 0) AS enabled, ifnull(url, '') AS url,
		ifnull(repeat_batch, '') AS repeat_batch, ifnull(error, '') AS error,
		` + sqlconn.SQLTime("next_run_at") + ` AS next_run_at, last_run_at, ifnull(last_batch, '') AS last_batch,
		ifnull((SELECT state FROM schedule_runs WHERE schedule_id = schedules.id ORDER BY id DESC LIMIT 1), '') AS last_state
	FROM schedules WHERE name >= ? ORDER BY name LIMIT ?`

// Schedules returns, by name, up to limit schedules whose name does not come before from.
func Schedules(ctx context.Context, db *store.DB, from string, limit int) (schedules []Schedule, err error) {
	err = db.Main.SelectContext(ctx, &schedules, selectSchedules, from, limit)
	return schedules, store.Explain(db.Path(), err)
}
