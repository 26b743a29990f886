package scheduler

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/store"
	"crawld/store/queue"
)

func ticketFor(t *testing.T, input store.Input, progress queue.Progress) *ticket {
	t.Helper()
	job := &queue.Job{Input: input, Pool: input.Endpoint, Progress: progress}
	form, err := newForms().read(job)
	if err != nil {
		t.Fatal(err)
	}
	return &ticket{lease: &queue.Lease{Job: job}, endpoint: form.ladder[0], form: form, request: form.request}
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
		feature  = refusal(fetcher.PlanFeature, fetcher.Refusal{})
		moved429 = status(429)
	)
	moved429.FinalURL = "https://a.test/thanks"
	for name, c := range map[string]struct {
		job      store.Input
		progress queue.Progress
		result   fetcher.Result
		facts    circumstances
		want     string
	}{
		"success":                    {job: get, result: ok(""), want: "done"},
		"201":                        {job: post, result: status(201), want: "done"},
		"202":                        {job: get, result: status(202), want: "failed"},
		"404 with a fallback":        {job: ladder, result: status(404), want: "failed"},
		"403":                        {job: get, result: status(403), want: "failed"},
		"403 with a fallback":        {job: ladder, progress: queue.Progress{Tries: 2}, result: status(403), want: "tries 0 proxy"},
		"first 500":                  {job: ladder, result: status(500), want: "tries 1 in 2s"},
		"third 500":                  {job: get, progress: queue.Progress{Tries: 2}, result: status(500), want: "tries 3 in 8s"},
		"fourth 500":                 {job: get, progress: queue.Progress{Tries: 3}, result: status(500), want: "failed"},
		"500 on auto":                {job: auto, result: status(500), want: "failed"},
		"back-off has a ceiling":     {job: store.Input{Endpoint: "single", MaxAttempts: 9999}, progress: queue.Progress{Tries: 5000}, result: timeout, want: "tries 5001 in 8m0s"},
		"target's wait":              {job: get, result: busy(429, time.Hour), want: "tries 1 in 1h0m0s"},
		"refusal on the last try":    {job: post, progress: queue.Progress{Tries: 3}, result: refusal(fetcher.PlanRate, fetcher.Refusal{}), facts: circumstances{retryAt: epoch.Add(time.Minute)}, want: "tries 3 in 1m0s"},
		"first refused feature":      {job: get, result: feature, facts: circumstances{hold: "h", newHold: true}, want: "failed"},
		"later refused feature":      {job: get, result: feature, facts: circumstances{hold: "h"}, want: "tries 0 h"},
		"rejected key":               {job: post, result: keyRejected, want: "tries 0"},
		"outage":                     {job: auto, progress: setBack, result: fourAFault, want: "tries 0 in 4s"},
		"fault while others succeed": {job: get, progress: setBack, result: fourAFault, facts: circumstances{answeredAt: epoch}, want: "tries 1 in 2s"},
		"endless faults":             {job: auto, progress: queue.Progress{Setbacks: maxSetbacks}, result: fourAFault, want: "failed"},
		"endless paid faults":        {job: auto, progress: queue.Progress{Setbacks: maxPaidSetbacks}, result: lost, want: "failed"},
		"POST with a lost answer":    {job: post, result: lost, want: "failed"},
		"POST that never left":       {job: post, result: fourADown, want: "tries 0 in 2s"},
		"POST told 429":              {job: post, result: status(429), want: "tries 1 in 2s"},
		"POST redirected to a 429":   {job: post, result: moved429, want: "failed"},
		"POST with max_attempts":     {job: store.Input{Endpoint: "single", Method: "POST", MaxAttempts: 2}, result: timeout, want: "tries 1 in 2s"},
		"PUT":                        {job: store.Input{Endpoint: "single", Method: "PUT"}, result: timeout, want: "tries 1 in 2s"},
		"hop to a busy host":         {job: get, result: redirect("/b"), facts: circumstances{stopped: hostBusy{until: epoch.Add(time.Hour)}}, want: "tries 0 in 1h0m0s"},
		"POST's hop to a busy host":  {job: post, result: redirect("/b"), facts: circumstances{stopped: hostBusy{}}, want: "failed"},
		"forbidden hop":              {job: get, result: redirect("/b"), facts: circumstances{stopped: errors.New("no")}, want: "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			c.facts.now, c.facts.jitter = epoch, 0.5
			if got := fate(decide(ticketFor(t, c.job, c.progress), &c.result, c.facts)); got != c.want {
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
		"last crash":             {crashes: setAsideAfter - 1, since: epoch, want: "failed"},
		"bystander":              {crashes: setAsideAfter - 1, want: "tries 0"},
	} {
		t.Run(name, func(t *testing.T) {
			job := &queue.Job{Input: c.job, Pool: "browser", Progress: queue.Progress{Interruptions: c.crashes}}
			report := interrupted(&queue.Lease{Job: job, Since: c.since}, 10)
			if got := fate(report); got != c.want || (report.Attempt == nil) != c.since.IsZero() {
				t.Errorf("got %q with attempt %v, want %q", got, report.Attempt, c.want)
			}
		})
	}
}

func TestGateObserve(t *testing.T) {
	challenge := status(503)
	challenge.Cause = fetcher.TurnedAwayForNow
	type answers = []fetcher.Result
	for name, c := range map[string]struct {
		answers         answers
		together        bool
		pause, slowdown time.Duration
	}{
		"404 and 500":         {answers: answers{status(404), status(500)}},
		"challenge as 503":    {answers: answers{challenge}},
		"FourA's own trouble": {answers: answers{fourADown, fourADown, fourADown, refusal(fetcher.PlanRate, fetcher.Refusal{})}},
		"429":                 {answers: answers{status(429)}, pause: time.Second, slowdown: 50 * time.Millisecond},
		"503 with a wait":     {answers: answers{busy(503, time.Hour)}, pause: time.Hour, slowdown: 50 * time.Millisecond},
		"three 429s in turn":  {answers: answers{status(429), status(429), status(429)}, pause: 2250 * time.Millisecond, slowdown: 200 * time.Millisecond},
		"three 429s at once":  {answers: answers{status(429), status(429), status(429)}, together: true, pause: time.Second, slowdown: 50 * time.Millisecond},
		"longest wait wins":   {answers: answers{busy(429, time.Minute), busy(429, time.Hour), busy(429, time.Second), ok("")}, together: true, pause: time.Hour, slowdown: 50 * time.Millisecond},
		"recovery is gradual": {answers: answers{status(429), ok("")}, slowdown: 45 * time.Millisecond},
		"two silences":        {answers: answers{timeout, timeout, ok(""), timeout}},
		"three silences":      {answers: answers{timeout, timeout, timeout}, pause: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			g, now := &gate{}, epoch
			for _, r := range c.answers {
				if !c.together {
					now = now.Add(time.Minute)
				}
				g.observe(&r, false, now.Add(-time.Second), now)
			}
			if pause := max(g.pausedUntil.Sub(now), 0); pause != c.pause || g.slowdown != c.slowdown {
				t.Errorf("pause %v and slowdown %v, want %v and %v", pause, g.slowdown, c.pause, c.slowdown)
			}
		})
	}
}

func TestRungs(t *testing.T) {
	// Each letter is what the endpoint would say to one job: y for a page, n for a 403.
	// In the result, a dot is a job that skipped it.
	for name, c := range map[string]struct{ answers, want string }{
		"never works":     {"nnnnnnnnnnnnnnnnnn", "nn....n........n.."},
		"some pages fail": {"ynnnnnnnnnynnn", "ynnnnnnnnnynnn"},
		"stops working":   {"ynnnnnnnnnnnn", "ynnnnnnnnnn.."},
		"works again":     {"nnyyyyyyy", "nn....yyy"},
	} {
		t.Run(name, func(t *testing.T) {
			known, got := newRungs(), ""
			for _, answer := range c.answers {
				job := ticketFor(t, store.Input{Endpoint: "single", Fallback: "proxy"}, queue.Progress{})
				if known.skips(job) {
					got += "."
					continue
				}
				job.rung.begin()
				job.rung.end(new(when(answer == 'n', status(403))))
				got += string(answer)
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
