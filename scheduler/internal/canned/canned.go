// Package canned holds results as the fetcher gives them, for the scheduler's tests.
package canned

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"crawld/fetcher"
)

// OK is an HTML page.
func OK(body string) fetcher.Result {
	return fetcher.Result{Outcome: fetcher.Success, Status: 200, Body: []byte(body), Header: http.Header{"Content-Type": {"text/html"}}}
}

// Status is a target's answer other than a success.
func Status(code int) fetcher.Result {
	cause := fetcher.BadPage
	switch {
	case code == 201 || code == 204:
		cause = fetcher.NoFault
	case code == 403:
		cause = fetcher.TurnedAway
	case code == 429 || code == 503:
		cause = fetcher.Throttled
	case code == 408 || code >= 500:
		cause = fetcher.PageFailing
	}
	return fetcher.Result{
		Outcome: fetcher.ApplicationFail, Cause: cause, Status: code, Error: fmt.Sprint("the target answered ", code), Body: []byte("sorry"),
	}
}

// Busy is a status with a Retry-After.
func Busy(code int, wait time.Duration) fetcher.Result {
	r := Status(code)
	r.HostWait = wait
	return r
}

// Redirect is a 302, without the request that follows it.
func Redirect(to string) fetcher.Result {
	return fetcher.Result{Outcome: fetcher.ApplicationFail, Cause: fetcher.Redirected, Status: 302, Header: http.Header{"Location": {to}}}
}

// Refusal is one of FourA's.
func Refusal(reason fetcher.Reason, details fetcher.Refusal) fetcher.Result {
	details.Source, details.Reason, details.HasWait = fetcher.SourcePlatform, reason, true
	if strings.HasPrefix(string(reason), "plan_") {
		details.Source = fetcher.SourcePlan
	}
	return fetcher.Result{Outcome: fetcher.RateLimit, Cause: fetcher.Refused, Error: string(reason), Unsent: reason != fetcher.PlatformUnavailable, Refusal: &details}
}

// Failures without an answer from the target.
var (
	Timeout     = fetcher.Result{Outcome: fetcher.ApplicationFail, Error: "timed out", Cause: fetcher.NoAnswer}
	FourAFault  = fetcher.Result{Outcome: fetcher.ServiceError, Error: "FourA answered 500", Cause: fetcher.ServiceDown}
	FourADown   = fetcher.Result{Outcome: fetcher.ServiceFail, Error: "connection refused", Cause: fetcher.ServiceDown, Unsent: true}
	KeyRejected = fetcher.Result{Outcome: fetcher.ClientError, Error: "bad key", Cause: fetcher.KeyRejected, Unsent: true}
)

// When answers with r where the condition holds, and otherwise with a page.
func When(condition bool, r fetcher.Result) fetcher.Result {
	if condition {
		return r
	}
	return OK("page")
}
