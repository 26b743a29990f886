package report

import (
	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// SampleReports are queries that show a newcomer the views. They need no quoting
// inside a shell's double quotes.
var SampleReports = []struct{ Title, Query string }{
	{"Progress and cost of each batch", "SELECT batch, jobs, done, failed, calls, refusals, credits_billed FROM batches"},
	{"How hard each pool worked", "SELECT minute, endpoint, calls, refusals, peak_in_flight, bound_by FROM usage"},
	{"The latest refusals", "SELECT started_at, endpoint, reason, ceiling, url FROM activity WHERE outcome = 'rate_limit' LIMIT 3"},
	{"Extracted fields", "SELECT url, extracted FROM results WHERE extracted IS NOT NULL LIMIT 3"},
	{"What failed, and why", "SELECT url, status, error FROM results WHERE state = 'failed'"},
}

// Table runs one of SampleReports and returns its column names, then its rows.
func Table(db *store.DB, query string) ([][]string, error) {
	rows, err := db.Main.Query(query)
	if err != nil {
		return nil, store.Explain(db.Path(), err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	table := [][]string{names}
	for err == nil && rows.Next() {
		row, targets := make([]string, len(names)), make([]any, len(names))
		for i := range row {
			targets[i] = (*sqlconn.Text)(&row[i])
		}
		err, table = rows.Scan(targets...), append(table, row)
	}
	if err == nil {
		err = rows.Err()
	}
	return table, store.Explain(db.Path(), err)
}
