package status

import (
	"context"

	"crawld/store"
	"crawld/store/report"
)

// Schedules is report.Schedules without the user names and passwords of URLs.
func Schedules(ctx context.Context, db *store.DB, from string, limit int) ([]report.Schedule, error) {
	schedules, err := report.Schedules(ctx, db, from, limit)
	for i := range schedules {
		s := &schedules[i]
		s.URL, s.Error = hideJobLogin(s.URL, s.Error)
	}
	return schedules, err
}
