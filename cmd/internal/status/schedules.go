package status

import (
	"context"

	"crawld/fetcher/weburl"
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

// History is report.ReadHistory without the user names and passwords of URLs.
func History(ctx context.Context, db *store.DB, schedule string, runs, changes int, before int64) (report.History, error) {
	h, err := report.ReadHistory(ctx, db, schedule, runs, changes, before)
	for i := range h.Runs {
		h.Runs[i].Reason = weburl.RedactText(h.Runs[i].Reason)
	}
	for i := range h.Changes {
		c := &h.Changes[i]
		c.URL = weburl.Redact(c.URL)
		for _, text := range []*string{&c.Key, c.Old, c.New} {
			if text != nil {
				*text = weburl.RedactText(*text)
			}
		}
	}
	return h, err
}
