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
	"crawld/store/report"
)

const (
	callsPerPage = 50
	callsPerJob  = 200
)

func (s *server) status(w http.ResponseWriter, r *http.Request) {
	snapshot, err := status.Read(r.Context(), s.db)
	snapshot.Conceal()
	page := struct {
		status.Snapshot
		Unhealthy string `json:"unhealthy"`
	}{Snapshot: snapshot}
	if cause := s.health(); cause != nil {
		page.Unhealthy = cause.Error()
	}
	answer(w, page, err)
}

func (s *server) activity(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	filter, err := status.Filter{
		Outcome: query.Get("outcome"), Endpoint: query.Get("endpoint"), Batch: query.Get("batch"),
		Since: query.Get("since"), Until: query.Get("until"),
	}.Parse(time.Now())
	after, afterErr := parseID("after", query.Get("after"))
	before, beforeErr := parseID("before", query.Get("before"))
	if err = errors.Join(err, afterErr, beforeErr); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	filter.After, filter.Before, filter.Limit = after, before, callsPerPage
	var page struct {
		Calls  []report.LoggedCall `json:"calls"`
		Newest int64               `json:"newest"`
	}
	page.Calls, page.Newest, err = status.Activity(r.Context(), s.db, filter)
	answer(w, page, err)
}

func (s *server) job(w http.ResponseWriter, r *http.Request) {
	id, err := parseID("a job's id", r.PathValue("id"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var page struct {
		Job   *report.JobStanding `json:"job"`
		Calls []report.LoggedCall `json:"calls"`
	}
	page.Job, err = status.Standing(r.Context(), s.db, id)
	if err == nil && page.Job == nil {
		http.Error(w, fmt.Sprintf("there is no job %d; it may have been deleted", id), http.StatusNotFound)
		return
	}
	if err == nil {
		page.Calls, _, err = status.Activity(r.Context(), s.db, report.ActivityFilter{JobID: id, Limit: callsPerJob})
	}
	answer(w, page, err)
}

// parseID reads an empty text as 0.
func parseID(name, text string) (int64, error) {
	id, err := strconv.ParseUint(cmp.Or(text, "0"), 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%s takes a whole number, not %q", name, text)
	}
	return int64(id), nil
}

func answer(w http.ResponseWriter, page any, err error) {
	var encoded []byte
	if err == nil {
		encoded, err = json.Marshal(page)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(encoded) // it fails only if the reader has left
}
