package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"crawld/cmd/internal/status"
	"crawld/scheduler/snapshot"
	"crawld/store/report"
)

const (
	rowsPerPage = 50
	callsPerJob = 200
)

// refusal is an error that the request is to blame for.
type refusal struct {
	error
	status int
}

func badRequest(err error) error { return refusal{err, http.StatusBadRequest} }

func notFound(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), http.StatusNotFound}
}

// asJSON serves what read gives.
func asJSON[T any](read func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var encoded []byte
		page, err := read(r)
		if err == nil {
			encoded, err = json.Marshal(page)
		}
		if err != nil {
			refused, _ := errors.AsType[refusal](err)
			http.Error(w, err.Error(), cmp.Or(refused.status, http.StatusInternalServerError))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(encoded) // it fails only if the reader has left
	}
}

type statusPage struct {
	snapshot.Snapshot
	Unhealthy string `json:"unhealthy"`
}

func (s *server) status(r *http.Request) (page statusPage, err error) {
	page.Snapshot, err = snapshot.Read(r.Context(), s.db)
	page.Conceal()
	if cause := s.health(); cause != nil {
		page.Unhealthy = cause.Error()
	}
	return page, err
}

type activityPage struct {
	Calls  []status.Call `json:"calls"`
	Newest int64         `json:"newest"`
}

func (s *server) activity(r *http.Request) (page activityPage, err error) {
	query := r.URL.Query()
	filter, err := status.Filter{
		Outcome: query.Get("outcome"), Endpoint: query.Get("endpoint"), Batch: query.Get("batch"),
		Since: query.Get("since"), Until: query.Get("until"),
	}.Parse(time.Now())
	after, afterErr := parseID("after", query.Get("after"))
	before, beforeErr := parseID("before", query.Get("before"))
	if err = errors.Join(err, afterErr, beforeErr); err != nil {
		return page, badRequest(err)
	}
	filter.After, filter.Before, filter.Limit = after, before, rowsPerPage
	page.Calls, page.Newest, err = status.Activity(r.Context(), s.db, filter)
	return page, err
}

type jobPage struct {
	Job   *report.JobStory `json:"job"`
	Calls []status.Call    `json:"calls"`
}

func (s *server) job(r *http.Request) (page jobPage, err error) {
	id, err := parseID("a job's id", r.PathValue("id"))
	if err != nil {
		return page, badRequest(err)
	}
	page.Job, err = status.Story(r.Context(), s.db, id)
	if page.Job == nil {
		return page, cmp.Or(err, notFound("there is no job %d; it may have been deleted", id))
	}
	page.Calls, _, err = status.Activity(r.Context(), s.db, report.ActivityFilter{JobID: id, Limit: callsPerJob})
	return page, err
}

// parseID reads an empty text as 0.
func parseID(name, text string) (int64, error) {
	id, err := strconv.ParseUint(cmp.Or(text, "0"), 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%s takes a whole number, not %q", name, text)
	}
	return int64(id), nil
}
