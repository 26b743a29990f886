package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"crawld/cmd/internal/plain"
	"crawld/fetcher"
	"crawld/scheduler/snapshot/words"
	"crawld/store"
	"crawld/store/report"
)

// Outcomes lists what a call can come to.
var Outcomes = []fetcher.Outcome{
	fetcher.Success, fetcher.ApplicationError, fetcher.ApplicationFail, fetcher.ClientError, fetcher.RateLimit,
	fetcher.ServiceError, fetcher.ServiceFail, fetcher.Blocked, fetcher.Interrupted,
}

// Filter is a choice of calls as people write it. Empty fields choose all.
type Filter struct {
	Outcome  string `help:"Only this outcome, such as success or rate_limit."`
	Endpoint string `help:"Only this endpoint."`
	Batch    string `help:"Only this batch."`
	Since    string `placeholder:"WHEN" help:"Only calls started since: 90m, 2d, 2027-01-02 or \"2027-01-02 15:04\" (UTC)."`
	Until    string `placeholder:"WHEN" help:"Only calls started before."`
}

// Parse checks the filter. Its durations count back from now.
func (f Filter) Parse(now time.Time) (report.ActivityFilter, error) {
	parsed := report.ActivityFilter{Outcome: strings.ToLower(f.Outcome), Batch: f.Batch}
	if f.Outcome != "" && !slices.Contains(Outcomes, fetcher.Outcome(parsed.Outcome)) {
		return parsed, fmt.Errorf("unknown outcome %q: use one of %v", f.Outcome, Outcomes)
	}
	if f.Endpoint != "" {
		endpoint, err := fetcher.ParseEndpoint(f.Endpoint)
		if err != nil {
			return parsed, err
		}
		parsed.Endpoint = string(endpoint)
	}
	var err error
	if parsed.Since, err = parseWhen("since", f.Since, now); err != nil {
		return parsed, err
	}
	if parsed.Until, err = parseWhen("until", f.Until, now); err != nil {
		return parsed, err
	}
	if f.Until != "" && !parsed.Since.Before(parsed.Until) {
		return parsed, fmt.Errorf("since (%s) must come before until (%s)", f.Since, f.Until)
	}
	return parsed, nil
}

func parseWhen(name, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	if count, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	for _, layout := range []string{
		time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02 15:04Z07:00", "2006-01-02 15:04:05Z07:00",
	} {
		if at, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s takes a duration such as 90m or 2d, or a time such as 2027-01-02, "+
		"2027-01-02 15:04 (UTC) or 2027-01-02T15:04:05+02:00, not %q", name, text)
}

// Call is a logged call whose URLs hold no user name or password.
type Call struct {
	report.LoggedCall
	// Cause says in words what went wrong; empty if nothing did.
	Cause string `json:"cause"`
}

// Activity is report.Activity, fit to be shown.
func Activity(ctx context.Context, db *store.DB, filter report.ActivityFilter) ([]Call, int64, error) {
	logged, newest, err := report.Activity(ctx, db, filter)
	calls := make([]Call, len(logged))
	for i, call := range logged {
		call.URL, call.Error = hideJobLogin(call.URL, call.Error)
		calls[i] = Call{call, cmp.Or(call.Error, call.Reason)}
		if wait := call.RetryAfterSeconds; wait != nil && *wait > 0 {
			calls[i].Cause += ", wait " + words.Span(*wait)
		}
	}
	return calls, newest, err
}

// The columns have fixed widths, so that a log can be printed as it grows.
const callLayout = "%-19s  %-8s  %-17s  %6s  %7s  %7s  %7s  %8s  %s"

// CallHeading names the columns of CallLine.
func CallHeading() string {
	return fmt.Sprintf(callLayout, "STARTED (UTC)", "ENDPOINT", "OUTCOME", "STATUS", "TOOK", "SIZE", "CREDITS", "JOB", "URL")
}

// CallLine gives a call as one line for a terminal.
func CallLine(c Call) string {
	took, detail := "-", c.URL
	if c.DurationMS != nil {
		took = words.Millis(*c.DurationMS)
	}
	if c.Cause != "" {
		detail += "  " + c.Cause
	}
	return plain.Line(fmt.Sprintf(callLayout, c.StartedAt.Format(time.DateTime), c.Endpoint, c.Outcome, orDash(c.Status),
		took, humanize.Bytes(uint64(c.Bytes)), words.Number(c.CreditsBilled), orDash(c.JobID), detail))
}

func orDash[T int | int64](n *T) string {
	if n == nil {
		return "-"
	}
	return fmt.Sprint(*n)
}
