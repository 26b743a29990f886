package store

import "reflect"

// Input is what a user says about a job. Zero values mean the default.
// Every list of the input columns in Go is derived from these fields.
type Input struct {
	URL         string `db:"url"`
	Endpoint    string `db:"endpoint"`
	Method      string `db:"method"`
	Headers     string `db:"headers"`
	Body        string `db:"body"`
	Options     string `db:"options"`
	Batch       string `db:"batch"`
	Priority    int64  `db:"priority"`
	RunAt       Time   `db:"run_at"`
	ExpiresAt   Time   `db:"expires_at"`
	MaxAttempts int    `db:"max_attempts"`
	DedupeKey   string `db:"dedupe_key"`
	Meta        string `db:"meta"`
	Fallback    string `db:"fallback"`
	Session     string `db:"session"`
	Keep        string `db:"keep"`
	Depth       int    `db:"depth"`
	Extract     string `db:"extract"`
	Sitemap     bool   `db:"sitemap"`
	Assets      bool   `db:"assets"`
	Include     string `db:"include"`
	Exclude     string `db:"exclude"`
	MaxPages    int    `db:"max_pages"`
	Next        string `db:"next"`
	Follow      string `db:"follow"`
}

// InputColumns names the columns of Input, in order. Both files and schedules share them.
var InputColumns = func() (names []string) {
	for field := range reflect.TypeFor[Input]().Fields() {
		names = append(names, field.Tag.Get("db"))
	}
	return names
}()

// State is where a job stands.
type State string

// A job's states.
const (
	Queued    State = "queued"
	Leased    State = "leased"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)
