package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"crawld/fetcher"
	"crawld/store"
	"crawld/store/queue"
)

const (
	defaultAttempts = 4
	firstBackoff    = 2 * time.Second
	longestBackoff  = 8 * time.Minute
	// maxSetbacks ends, after more than a day, a job that only ever meets FourA's faults.
	maxSetbacks = 200
	// maxPaidSetbacks does so after more than an hour, if each call may be billed.
	maxPaidSetbacks = 20

	notSentAgain = "; it may have reached its target, so it is not sent again unless max_attempts is above 1"
)

// circumstances is what decides a job's fate beside its own result.
type circumstances struct {
	now time.Time
	// retryAt is when a job that FourA refused may go again.
	retryAt time.Time
	// answeredAt is when the last call started that FourA answered in good order.
	answeredAt time.Time
	// hold is the key of a hold that the result calls for, and newHold whether
	// this result is the one that placed it.
	hold    string
	newHold bool
	// robotsOutage means that the call was for a robots.txt that is down for now.
	robotsOutage bool
	// stopped is why a redirect was not followed.
	stopped error
	// jitter is in [0, 1).
	jitter float64
}

func refusedByFourA(r *fetcher.Result) bool {
	return r.Refusal != nil && r.Refusal.Source != fetcher.SourceHost
}

func serviceFault(r *fetcher.Result) bool {
	return r.Outcome == fetcher.ServiceError || r.Outcome == fetcher.ServiceFail
}

func succeeded(r *fetcher.Result) bool { return r.Cause == fetcher.NoFault }

func rejected(r *fetcher.Result) bool {
	return r.Cause == fetcher.TurnedAway || r.Cause == fetcher.TurnedAwayForNow
}

func silent(r *fetcher.Result) bool {
	return r.Cause == fetcher.NoAnswer || r.Cause == fetcher.ExitSilent || r.Cause == fetcher.RouteDown
}

// decide says what a call's result means for its job. An Ending in the report has
// only its state and error so far.
func decide(t *ticket, r *fetcher.Result, c circumstances) *queue.Report {
	report := t.unchanged()
	progress := &report.Progress
	progress.Calls++
	progress.Credits += r.CreditsBilled
	fail := func(why string) *queue.Report {
		report.Ending = &queue.Ending{State: store.Failed, Error: r.Error + why}
		return report
	}
	// setBack costs the job time but none of its attempts.
	setBack := func() {
		progress.Setbacks++
		progress.SetbackAt = c.now.UnixMilli()
		report.WakeAt = latest(c.retryAt, c.now.Add(backoff(progress.Setbacks, c.jitter)))
	}

	mayHaveActed := !r.Unsent && !t.request.Repeatable() && !t.turnedAway(r)
	deferral, deferred := errors.AsType[hostBusy](c.stopped)
	_, hopDown := errors.AsType[hopFailed](c.stopped)
	transient := r.Cause.Transient() || deferred || hopDown
	switch {
	case succeeded(r):
		report.Ending = &queue.Ending{State: store.Done}
		return report
	case refusedByFourA(r) && c.newHold:
		return fail("")
	case mayHaveActed && t.lease.MaxAttempts <= 1 && (transient || rejected(r) || r.Refusal != nil || serviceFault(r)):
		return fail(notSentAgain)
	case c.hold != "":
		report.Hold = c.hold
		return report
	case r.Cause == fetcher.KeyRejected, c.robotsOutage:
		return report // the pool or the host waits
	case refusedByFourA(r):
		report.WakeAt = c.retryAt
		if r.Refusal.Reason == fetcher.PlatformUnavailable {
			setBack() // in case it is this job that the backend cannot stand
		}
		return report
	case deferred && !mayHaveActed:
		setBack()
		report.WakeAt = latest(report.WakeAt, deferral.until)
		return report
	case r.Cause == fetcher.Damaged && !progress.Binary && !mayHaveActed:
		progress.Binary = true
		return report
	case rejected(r) && t.nextRung() != "":
		report.MoveTo, progress.Tries = string(t.nextRung()), 0
		return report
	case serviceFault(r) && !mayHaveActed && progress.Setbacks < setbackLimit(r) &&
		(progress.Setbacks == 0 || c.answeredAt.UnixMilli() <= progress.SetbackAt):
		// The fault is the job's own only if FourA has served others since its last one.
		setBack()
		return report
	case !transient:
		return fail("")
	}

	if progress.Tries++; progress.Tries >= maxAttempts(t) {
		if progress.Tries == 1 {
			return fail("")
		}
		return fail(fmt.Sprintf("; gave up after %d attempts", progress.Tries))
	}
	if serviceFault(r) {
		progress.SetbackAt = c.now.UnixMilli()
	}
	report.WakeAt = c.now.Add(max(backoff(progress.Tries, c.jitter), r.HostWait))
	return report
}

// turnedAway is whether the target declined to act on the request itself. A 403 or
// 429 behind a redirect says nothing of the request that led there.
func (t *ticket) turnedAway(r *fetcher.Result) bool {
	return (r.Status == http.StatusTooManyRequests || r.Status == http.StatusForbidden) &&
		!t.redirected && (r.FinalURL == "" || r.FinalURL == t.request.URL)
}

func setbackLimit(r *fetcher.Result) int {
	if r.CreditsBilled > 0 {
		return maxPaidSetbacks
	}
	return maxSetbacks
}

func maxAttempts(t *ticket) int {
	if t.endpoint == fetcher.Auto {
		return cmp.Or(t.lease.MaxAttempts, 1) // auto has tried again by itself, at a price
	}
	return cmp.Or(t.lease.MaxAttempts, defaultAttempts)
}

// backoff is the wait after the nth failure: doubling, give or take a quarter.
func backoff(n int, jitter float64) time.Duration {
	wait := min(float64(firstBackoff)*math.Pow(2, float64(n-1)), float64(longestBackoff))
	return time.Duration(wait * (0.75 + jitter/2))
}
