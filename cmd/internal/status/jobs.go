package status

import (
	"context"
	"strings"
	"time"

	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/report"
)

// Story is report.Story without the user names and passwords of URLs.
func Story(ctx context.Context, db *store.DB, id int64) (*report.JobStory, error) {
	job, err := report.Story(ctx, db, id)
	if job == nil {
		return nil, err
	}
	_, job.Reason = hideJobLogin(job.URL, job.Reason)
	job.URL, job.Error = hideJobLogin(job.URL, job.Error)
	job.FinalURL = weburl.Redact(job.FinalURL)
	for i := range job.Redirects {
		job.Redirects[i].URL = weburl.Redact(job.Redirects[i].URL)
	}
	for i := range job.Fields {
		job.Fields[i].Value = weburl.RedactText(job.Fields[i].Value)
	}
	return job, nil
}

// FindJobs is report.FindJobs on URLs as they are shown: a user name or password neither
// shows nor matches, so that no search can guess at one.
func FindJobs(ctx context.Context, db *store.DB, filter report.JobFilter, limit int, patience time.Duration) (report.FoundJobs, error) {
	text := weburl.RedactText(filter.Text)
	filter.Accepts = func(url string) bool {
		return strings.Contains(strings.ToLower(weburl.Redact(url)), strings.ToLower(text))
	}
	// In the stored URL a user name may stand between the scheme and the rest.
	filter.Text = text
	if _, rest, found := strings.Cut(text, "://"); found {
		filter.Text = rest
	}
	found, err := report.FindJobs(ctx, db, filter, limit, patience)
	for i := range found.Jobs {
		job := &found.Jobs[i]
		job.URL, job.Error = hideJobLogin(job.URL, job.Error)
	}
	return found, err
}

// hideJobLogin cleans a URL, and a message that may quote it.
func hideJobLogin(url, message string) (string, string) {
	hidden := weburl.Redact(url)
	return hidden, weburl.RedactText(strings.ReplaceAll(message, url, hidden))
}
