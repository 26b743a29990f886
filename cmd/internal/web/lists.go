package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"crawld/cmd/internal/status"
	"crawld/fetcher/weburl"
	"crawld/scheduler/snapshot"
	"crawld/store"
	"crawld/store/report"
)

const (
	// searchPatience is how long one request looks for jobs.
	searchPatience  = 500 * time.Millisecond
	longestSearch   = 8000
	matchesOfAKind  = 10
	runsPerSchedule = 10
)

func searchText(r *http.Request) (string, error) {
	text := weburl.Trim(r.URL.Query().Get("q"))
	if len(text) > longestSearch {
		return "", badRequest(fmt.Errorf("a search takes at most %d bytes", longestSearch))
	}
	return text, nil
}

func (s *server) jobs(r *http.Request) (report.FoundJobs, error) {
	query := r.URL.Query()
	text, textErr := searchText(r)
	before, err := parseID("before", query.Get("before"))
	state := store.State(query.Get("state"))
	if !slices.Contains([]store.State{"", store.Queued, store.Done, store.Failed, store.Cancelled}, state) {
		err = fmt.Errorf("state takes queued, done, failed or cancelled, not %q", state)
	}
	if err = errors.Join(textErr, err); err != nil {
		return report.FoundJobs{}, badRequest(err)
	}
	filter := report.JobFilter{Text: text, State: state, Batch: query.Get("batch"), Host: strings.ToLower(query.Get("host")), Before: before}
	return status.FindJobs(r.Context(), s.db, filter, rowsPerPage, searchPatience)
}

// matches is what a text names, apart from URLs.
type matches struct {
	Job     *report.ListedJob     `json:"job"`
	Batches []report.BatchReading `json:"batches"`
	Hosts   []report.Host         `json:"hosts"`
	// Most is how many batches or hosts are listed at most.
	Most int `json:"most"`
}

func (s *server) names(r *http.Request) (found matches, err error) {
	text, err := searchText(r)
	if err != nil {
		return found, err
	}
	if id, notID := parseID("", strings.TrimPrefix(text, "#")); notID == nil {
		job, err := status.Story(r.Context(), s.db, id)
		if err != nil {
			return found, err
		}
		if job != nil {
			found.Job = &job.ListedJob
		}
	}
	var hostsErr error
	found.Most = matchesOfAKind
	found.Batches, err = report.Batches(r.Context(), s.db, text, "", matchesOfAKind)
	found.Hosts, hostsErr = report.FindHosts(r.Context(), s.db, text, matchesOfAKind)
	return found, errors.Join(err, hostsErr)
}

// named is a page of rows in the order of their names. Next is the name that opens the following page.
type named[T any] struct {
	Rows []T    `json:"rows"`
	Next string `json:"next"`
}

// cutPage makes a page of up to one row more than it holds.
func cutPage[T any](rows []T, name func(T) string) named[T] {
	if len(rows) > rowsPerPage {
		return named[T]{rows[:rowsPerPage], name(rows[rowsPerPage])}
	}
	return named[T]{Rows: append([]T{}, rows...)}
}

func (s *server) batches(r *http.Request) (named[snapshot.Batch], error) {
	text, textErr := searchText(r)
	if textErr != nil {
		return named[snapshot.Batch]{}, textErr
	}
	current, readErr := snapshot.Read(r.Context(), s.db)
	readings, err := report.Batches(r.Context(), s.db, text, r.URL.Query().Get("from"), rowsPerPage+1)
	var batches []snapshot.Batch
	for _, reading := range readings {
		batches = append(batches, current.Describe(reading))
	}
	return cutPage(batches, func(b snapshot.Batch) string { return b.Batch }), errors.Join(readErr, err)
}

func (s *server) schedules(r *http.Request) (named[report.Schedule], error) {
	schedules, err := status.Schedules(r.Context(), s.db, r.URL.Query().Get("from"), rowsPerPage+1)
	return cutPage(schedules, func(s report.Schedule) string { return s.Name }), err
}

type schedulePage struct {
	Schedule report.Schedule `json:"schedule"`
	report.History
}

func (s *server) schedule(r *http.Request) (page schedulePage, err error) {
	name := r.URL.Query().Get("name")
	before, err := parseID("before", r.URL.Query().Get("before"))
	if err != nil {
		return page, badRequest(err)
	}
	found, err := status.Schedules(r.Context(), s.db, name, 1)
	if len(found) == 0 || found[0].Name != name {
		return page, cmp.Or(err, notFound("there is no schedule %q", name))
	}
	page.Schedule = found[0]
	page.History, err = status.History(r.Context(), s.db, name, runsPerSchedule, rowsPerPage, before)
	return page, err
}
