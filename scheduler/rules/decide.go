package rules

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/internal/times"
	"crawld/store"
	"crawld/store/queue"
)

const (
	defaultAttempts = 4
	firstBackoff    = 2 * time.Second
	longestBackoff  = 8 * time.Minute
	// maxSetbacks ends, after more than a day, a job that only ever meets others' faults.
	maxSetbacks = 200
	// maxPaidSetbacks does so after more than an hour, if each call may be billed.
	maxPaidSetbacks = 20
	// maxMishaps free faults of a route or service that serves others are taken for more than bad luck.
	// Where one call in five fails at random, they and the setback before them befall one job in 50 million.
	maxMishaps = 10

	notSentAgain = "; it may have reached its target, so it is not sent again unless max_attempts is above 1"
)

// Facts is what decides a job's fate beside its own result.
type Facts struct {
	// The call was made on Endpoint, from StartedAt until Now.
	Endpoint       fetcher.Endpoint
	StartedAt, Now time.Time
	// RetryAt is when a job may go again that FourA refused, or whose redirect had to wait.
	RetryAt time.Time
	// Excused means that the fault lies with something that the job shares with others.
	// ServedAt is the start of the last call for which that worked.
	Excused  bool
	ServedAt time.Time
	// HostWaits means that the host is paused for this failure, and the job need not be.
	HostWaits bool
	// Hold is a hold that the job must wait for, and NewHold whether this result placed it.
	Hold    queue.HoldKey
	NewHold bool
	// Jitter is in [0, 1).
	Jitter float64
}

// TurnedAway is whether the target declined this way of fetching the page.
func TurnedAway(r *fetcher.Result) bool {
	return r.Cause == fetcher.TurnedAway || r.Cause == fetcher.TurnedAwayForNow
}

// Blocked turns a redirect into the result of a job that may not follow it.
func Blocked(redirect fetcher.Result, why string) fetcher.Result {
	redirect.Outcome, redirect.Cause, redirect.Error = fetcher.Blocked, fetcher.Guarded, why
	return redirect
}

// Merged turns a redirect into the result of a job whose crawl has that page already.
func Merged(redirect fetcher.Result) fetcher.Result {
	redirect.Outcome, redirect.Cause, redirect.Error = fetcher.Success, fetcher.NoFault, ""
	return redirect
}

// Deferred turns a redirect into the result of a job that cannot follow it now.
func Deferred(redirect fetcher.Result, host string) fetcher.Result {
	redirect.Outcome, redirect.Error = fetcher.Blocked, "redirected to "+host+", where no call can be made now"
	return redirect
}

// decide says what a call's result means for its job. An Ending in the report has
// only its state and error so far.
func (t *Task) decide(r *fetcher.Result, facts Facts) *queue.Report {
	report := t.Unchanged()
	progress := &report.Progress
	progress.Calls++
	progress.Credits += r.CreditsBilled
	fail := func(why string) {
		report.Ending = &queue.Ending{State: store.Failed, Error: r.Error + why}
	}
	// setBack costs the job time but none of its attempts.
	setBack := func() {
		progress.Setbacks++
		progress.SetbackAt = facts.Now.UnixMilli()
		report.WakeAt = times.Latest(facts.RetryAt, facts.Now.Add(backoff(progress.Setbacks, facts.Jitter)))
	}
	mayHaveActed := !r.Unsent && !t.Request.Repeatable() && !t.declined(r)
	attempts := cmp.Or(t.Lease.MaxAttempts, defaultAttempts)
	if t.Endpoint == fetcher.Auto {
		attempts = cmp.Or(t.Lease.MaxAttempts, 1) // auto has tried again by itself, at a price
	}

	switch cause := r.Cause; {
	case cause == fetcher.NoFault:
		report.Ending = &queue.Ending{State: store.Done}
	case cause == fetcher.Refused && facts.NewHold:
		fail("")
	case mayHaveActed && !t.MayResend() && (cause.Transient() || cause == fetcher.TurnedAway || cause == fetcher.Redirected):
		fail(notSentAgain)
	case facts.Hold != queue.HoldKey{}:
		report.Hold = facts.Hold
	case cause == fetcher.KeyRejected, facts.HostWaits:
		// The pool or the host waits.
	case cause == fetcher.Refused && r.Refusal.Reason != fetcher.PlatformUnavailable:
		report.WakeAt = facts.RetryAt
	case cause == fetcher.Refused, cause == fetcher.Redirected && !mayHaveActed:
		setBack() // a backend that is unavailable may be so for just this job
	case cause == fetcher.Damaged && !progress.Binary && !mayHaveActed:
		progress.Binary = true
	case TurnedAway(r) && t.NextEndpoint() != "":
		report.MoveTo, progress.Tries = string(t.NextEndpoint()), 0
	case facts.Excused && !mayHaveActed && stillExcused(progress, r, facts.ServedAt):
		setBack()
	case facts.Excused && !mayHaveActed && r.CreditsBilled == 0 && progress.Setbacks < maxSetbacks:
		progress.Mishaps++
		progress.SetbackAt = facts.Now.UnixMilli()
		report.WakeAt = times.Latest(facts.RetryAt, facts.Now.Add(backoff(1, facts.Jitter)))
		if progress.Mishaps >= maxMishaps {
			fail(fmt.Sprintf("; gave up after this happened %d times while other jobs were served", progress.Mishaps))
		}
	case !cause.Transient() && cause != fetcher.Redirected, attempts == 1:
		fail("")
	case progress.Tries+1 >= attempts:
		fail(fmt.Sprintf("; gave up after %d attempts", progress.Tries+1))
	default:
		progress.Tries++
		if facts.Excused {
			progress.SetbackAt = facts.Now.UnixMilli()
		}
		report.WakeAt = times.Latest(facts.RetryAt, facts.Now.Add(max(backoff(progress.Tries, facts.Jitter), r.HostWait)))
	}
	return report
}

// stillExcused is whether a shared party's fault is not the job's own after all. It is
// the job's if that party has served others since the job last met the fault.
func stillExcused(progress *queue.Progress, r *fetcher.Result, servedAt time.Time) bool {
	limit := maxSetbacks
	if r.CreditsBilled > 0 {
		limit = maxPaidSetbacks
	}
	return progress.Setbacks == 0 || progress.Setbacks < limit && servedAt.UnixMilli() <= progress.SetbackAt
}

// declined is whether the target declined to act on the request itself. A 403 or
// 429 behind a redirect says nothing of the request that led there.
func (t *Task) declined(r *fetcher.Result) bool {
	return (r.Status == http.StatusTooManyRequests || r.Status == http.StatusForbidden) &&
		len(r.Redirects) == 0 && (r.FinalURL == "" || r.FinalURL == t.Request.URL)
}

// backoff is the wait after the nth failure: doubling, give or take a quarter.
func backoff(n int, jitter float64) time.Duration {
	wait := min(float64(firstBackoff)*math.Pow(2, float64(n-1)), float64(longestBackoff))
	return time.Duration(wait * (0.75 + jitter/2))
}
