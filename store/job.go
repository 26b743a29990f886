package store

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// Input is what a user says about a job. Zero values mean the default.
type Input struct {
	URL         string
	Endpoint    string
	Method      string
	Headers     string
	Body        string
	Options     string
	Batch       string
	Priority    int64
	RunAt       Time
	ExpiresAt   Time
	MaxAttempts int
	DedupeKey   string
	Meta        string
	Fallback    string
	Session     string
	Keep        string
	Depth       int
	Extract     string
	Sitemap     bool
	Assets      bool
	Include     string
	Exclude     string
	MaxPages    int
}

// InputColumns names the columns of Input, which both files and schedules share.
var InputColumns = []string{
	"url", "endpoint", "method", "headers", "body", "options", "batch", "priority", "run_at", "expires_at",
	"max_attempts", "dedupe_key", "meta", "fallback", "session", "keep", "depth", "extract",
	"sitemap", "assets", "include", "exclude", "max_pages",
}

var inputColumns = strings.Join(InputColumns, ", ")

// selectInput reads InputColumns so that no content can fail the scan.
var selectInput = strings.Replace(inputColumns, "run_at, expires_at", sqlTime("run_at")+", "+sqlTime("expires_at"), 1)

// targets returns where to scan selectInput.
func (in *Input) targets() []any {
	return []any{
		(*text)(&in.URL), (*text)(&in.Endpoint), (*text)(&in.Method), (*text)(&in.Headers), (*text)(&in.Body),
		(*text)(&in.Options), (*text)(&in.Batch), integer(&in.Priority), (*looseTime)(&in.RunAt), (*looseTime)(&in.ExpiresAt),
		integer(&in.MaxAttempts), (*text)(&in.DedupeKey), (*text)(&in.Meta), (*text)(&in.Fallback),
		(*text)(&in.Session), (*text)(&in.Keep), integer(&in.Depth), (*text)(&in.Extract),
		(*flag)(&in.Sitemap), (*flag)(&in.Assets), (*text)(&in.Include), (*text)(&in.Exclude), integer(&in.MaxPages),
	}
}

// addTo adds the cells of InputColumns to a row.
func (in *Input) addTo(row *bulk) *bulk {
	addCell(row, in.URL).text(in.Endpoint).text(in.Method).text(in.Headers)
	if utf8.ValidString(in.Body) {
		row.text(in.Body)
	} else {
		row.blob([]byte(in.Body))
	}
	return row.text(in.Options).text(in.Batch).integer(in.Priority).time(in.RunAt).time(in.ExpiresAt).
		nonzero(int64(in.MaxAttempts)).text(in.DedupeKey).text(in.Meta).text(in.Fallback).
		text(in.Session).text(in.Keep).nonzero(int64(in.Depth)).text(in.Extract).
		nonzero(bit(in.Sitemap)).nonzero(bit(in.Assets)).text(in.Include).text(in.Exclude).nonzero(int64(in.MaxPages))
}

// bit is how SQLite stores a truth value.
func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// size is roughly the memory that the input takes.
func (in *Input) size() int {
	return len(in.URL) + len(in.Headers) + len(in.Body) + len(in.Options) + len(in.Meta) + len(in.Extract)
}

// State is where a job stands.
type State string

// A job's states.
const (
	Queued    State = "queued"
	Leased    State = "leased"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	skipped   State = "skipped" // only counted: a row whose dedupe_key was taken
)

// Job is a row of jobs.
type Job struct {
	ID int64
	Input
	// Pool is the endpoint that the job runs on now.
	Pool     string
	Host     string
	Progress Progress
	// ParentID and CrawlID are 0 for a job that no crawl found.
	ParentID   int64
	CrawlID    int64
	ScheduleID int64

	lane   int64
	wakeAt Time
	hold   string
}

var selectJob = "id, " + selectInput + ", pool, host, progress, parent_id, crawl_id, schedule_id, lane, wake_at"

// targets returns where to scan selectJob.
func (j *Job) targets() []any {
	return append(append([]any{integer(&j.ID)}, j.Input.targets()...),
		(*text)(&j.Pool), (*text)(&j.Host), &j.Progress, integer(&j.ParentID), integer(&j.CrawlID),
		integer(&j.ScheduleID), integer(&j.lane), (*looseTime)(&j.wakeAt))
}

// Progress is what a job has been through, kept between its attempts.
type Progress struct {
	// Calls and Credits are totals over the job's whole life.
	Calls   int `json:"calls,omitempty"`
	Credits int `json:"credits,omitempty"`
	// Tries is how many of max_attempts are used.
	Tries int `json:"tries,omitempty"`
	// Setbacks counts failures that used no attempt; SetbackAt is the last
	// one's time in Unix milliseconds.
	Setbacks  int   `json:"setbacks,omitempty"`
	SetbackAt int64 `json:"setback_at,omitempty"`
	// Interruptions counts the crashes during which the job was leased.
	Interruptions int `json:"interruptions,omitempty"`
	// Body is the version that the job had before it was queued again. It is kept,
	// to compare with, until the job ends.
	Body int64 `json:"body,omitempty"`
	// Binary means that an answer came back damaged as text.
	Binary bool `json:"binary,omitempty"`
}

// stored returns the JSON form, or "" for no progress.
func (p Progress) stored() string {
	if p == (Progress{}) {
		return ""
	}
	encoded, _ := json.Marshal(p) // numbers and flags cannot fail
	return string(encoded)
}

// Scan implements sql.Scanner. Anything unreadable counts as no progress.
func (p *Progress) Scan(src any) error {
	*p = Progress{}
	if encoded, ok := src.(string); ok && json.Unmarshal([]byte(encoded), p) != nil {
		*p = Progress{}
	}
	return nil
}
