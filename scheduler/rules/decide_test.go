package rules

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/internal/canned"
	"crawld/store"
	"crawld/store/queue"
)

var epoch = time.Date(2090, 3, 1, 12, 0, 0, 0, time.UTC)

func taskFor(t *testing.T, input store.Input, progress queue.Progress) *Task {
	t.Helper()
	task := NewTask(&queue.Lease{Job: &queue.Job{Input: input, Pool: input.Endpoint, Progress: progress}}, &Forms{}, nil, false)
	if task.Problem != nil {
		t.Fatal(task.Problem)
	}
	return task
}

// fate puts a report into a few words.
func fate(r *queue.Report) string {
	if r.Ending != nil {
		return string(r.Ending.State)
	}
	words := fmt.Sprint("tries ", r.Progress.Tries, " ", r.MoveTo, " ", r.Hold)
	if r.WakeAt.After(epoch) {
		words += fmt.Sprint(" in ", r.WakeAt.Sub(epoch))
	}
	return strings.Join(strings.Fields(words), " ")
}

func TestDecide(t *testing.T) {
	var (
		get      = store.Input{Endpoint: "single"}
		post     = store.Input{Endpoint: "single", Method: "POST"}
		auto     = store.Input{Endpoint: "auto"}
		ladder   = store.Input{Endpoint: "single", Fallback: "proxy"}
		setBack  = queue.Progress{Setbacks: 1, SetbackAt: epoch.Add(-time.Minute).UnixMilli()}
		lost     = fetcher.Result{Outcome: fetcher.ServiceFail, Cause: fetcher.ServiceDown, CreditsBilled: 41}
		feature  = canned.Refusal(fetcher.PlanFeature, fetcher.Refusal{})
		held     = queue.HoldKey{Kind: queue.FeatureHold, Name: "h"}
		moved429 = canned.Status(429)
	)
	moved429.FinalURL = "https://a.test/thanks"
	for name, c := range map[string]struct {
		job      store.Input
		progress queue.Progress
		result   fetcher.Result
		facts    Facts
		want     string
	}{
		"success":                    {job: get, result: canned.OK(""), want: "done"},
		"201":                        {job: post, result: canned.Status(201), want: "done"},
		"202":                        {job: get, result: canned.Status(202), want: "failed"},
		"404 with a fallback":        {job: ladder, result: canned.Status(404), want: "failed"},
		"403":                        {job: get, result: canned.Status(403), want: "failed"},
		"403 with a fallback":        {job: ladder, progress: queue.Progress{Tries: 2}, result: canned.Status(403), want: "tries 0 proxy"},
		"first 500":                  {job: ladder, result: canned.Status(500), want: "tries 1 in 2s"},
		"third 500":                  {job: get, progress: queue.Progress{Tries: 2}, result: canned.Status(500), want: "tries 3 in 8s"},
		"fourth 500":                 {job: get, progress: queue.Progress{Tries: 3}, result: canned.Status(500), want: "failed"},
		"500 on auto":                {job: auto, result: canned.Status(500), want: "failed"},
		"back-off has a ceiling":     {job: store.Input{Endpoint: "single", MaxAttempts: 9999}, progress: queue.Progress{Tries: 5000}, result: canned.Timeout, want: "tries 5001 in 8m0s"},
		"target's wait":              {job: get, result: canned.Busy(429, time.Hour), want: "tries 1 in 1h0m0s"},
		"refusal on the last try":    {job: post, progress: queue.Progress{Tries: 3}, result: canned.Refusal(fetcher.PlanRate, fetcher.Refusal{}), facts: Facts{RetryAt: epoch.Add(time.Minute)}, want: "tries 3 in 1m0s"},
		"first refused feature":      {job: get, result: feature, facts: Facts{Hold: held, NewHold: true}, want: "failed"},
		"later refused feature":      {job: get, result: feature, facts: Facts{Hold: held}, want: "tries 0 feature:h"},
		"rejected key":               {job: post, result: canned.KeyRejected, want: "tries 0"},
		"outage":                     {job: auto, progress: setBack, result: canned.FourAFault, want: "tries 0 in 4s"},
		"fault while others succeed": {job: get, progress: setBack, result: canned.FourAFault, facts: Facts{ServedAt: epoch}, want: "tries 0 in 2s"},
		"endless faults":             {job: auto, progress: queue.Progress{Setbacks: maxSetbacks}, result: canned.FourAFault, want: "failed"},
		"endless paid faults":        {job: auto, progress: queue.Progress{Setbacks: maxPaidSetbacks}, result: lost, want: "failed"},
		"POST with a lost answer":    {job: post, result: lost, want: "failed"},
		"POST that never left":       {job: post, result: canned.FourADown, want: "tries 0 in 2s"},
		"POST told 429":              {job: post, result: canned.Status(429), want: "tries 1 in 2s"},
		"POST redirected to a 429":   {job: post, result: moved429, want: "failed"},
		"POST with max_attempts":     {job: store.Input{Endpoint: "single", Method: "POST", MaxAttempts: 2}, result: canned.Timeout, want: "tries 1 in 2s"},
		"PUT":                        {job: store.Input{Endpoint: "single", Method: "PUT"}, result: canned.Timeout, want: "tries 1 in 2s"},
		"hop to a busy host":         {job: get, result: canned.Redirect("/b"), facts: Facts{RetryAt: epoch.Add(time.Hour)}, want: "tries 0 in 1h0m0s"},
		"POST's hop to a busy host":  {job: post, result: canned.Redirect("/b"), want: "failed"},
		"forbidden hop":              {job: get, result: Blocked(canned.Redirect("/b"), "no"), want: "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			c.facts.Now, c.facts.Jitter, c.facts.Excused = epoch, 0.5, c.result.Cause.Party() == fetcher.PartyService
			if got := fate(taskFor(t, c.job, c.progress).decide(&c.result, c.facts)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestInterrupted(t *testing.T) {
	for name, c := range map[string]struct {
		job     store.Input
		crashes int
		since   time.Time
		want    string
	}{
		"GET":                    {job: store.Input{MaxAttempts: 1}, since: epoch, want: "tries 0"},
		"POST":                   {job: store.Input{Method: " post"}, since: epoch, want: "failed"},
		"POST not yet sent":      {job: store.Input{Method: "POST"}, want: "tries 0"},
		"POST with max_attempts": {job: store.Input{Method: "POST", MaxAttempts: 2}, since: epoch, want: "tries 0"},
		"last crash":             {crashes: SetAsideAfter - 1, since: epoch, want: "failed"},
		"bystander":              {crashes: SetAsideAfter - 1, want: "tries 0"},
	} {
		t.Run(name, func(t *testing.T) {
			job := &queue.Job{Input: c.job, Pool: "browser", Progress: queue.Progress{Interruptions: c.crashes}}
			report := Interrupted(&queue.Lease{Job: job, Since: c.since}, 10)
			if got := fate(report); got != c.want || (report.Attempt == nil) != c.since.IsZero() {
				t.Errorf("got %q with attempt %v, want %q", got, report.Attempt, c.want)
			}
		})
	}
}
