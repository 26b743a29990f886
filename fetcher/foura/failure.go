package foura

import (
	"regexp"
	"strings"

	"crawld/fetcher"
	"crawld/fetcher/internal/call"
)

// FourA gives the cause of a failed fetch only in words.
var (
	aboutProfile   = regexp.MustCompile(`(?i)\bprofiles?\b`)
	aboutTransfer  = regexp.MustCompile(`(?i)time(d )?out|connection|transfer|reset by|closed`)
	aboutRule      = regexp.MustCompile(`(?i)validat|check`)
	aboutChallenge = regexp.MustCompile(`(?i)(^|\s)(challenge|captcha)\b`)
	aboutLasting   = regexp.MustCompile(`(?i)certificate|redirects`)
)

// judgeFailure settles an answer that has an error in it.
func (c apiCall) judgeFailure(got *answer) {
	// A host's name, such as profile.example, says nothing about the cause.
	words := strings.ReplaceAll(string(got.Error), c.Target.Hostname(), "")
	if c.Result.Status != 0 {
		c.judgeFailedPage(got, words)
		return
	}
	r, said := c.Request, string(got.Error)
	switch {
	case r.SessionExit() != "" && aboutExit.MatchString(words) && aboutStaleness.MatchString(words):
		c.FailUnsent(fetcher.ClientError, fetcher.ExitGone, said)
	case got.Code == "no_eligible_proxy":
		c.FailUnsent(fetcher.ApplicationFail, fetcher.RouteDown, said)
	case got.Report.Total > 0:
		c.Fail(fetcher.ApplicationFail, got.Report.cause(), strings.TrimSuffix(said+": "+got.Report.Summary, ": "))
	case got.Meta.Rung == "fail" && c.Result.Credits == 0:
		c.Fail(fetcher.ServiceError, fetcher.ServiceDown, "FourA's auto gave up having spent nothing: "+said)
	case got.Meta.Rung == "fail" || r.Endpoint == fetcher.Proxy:
		// Every step or try failed, and FourA does not say how.
		c.Fail(fetcher.ApplicationFail, fetcher.TurnedAwayForNow, said)
	case aboutChallenge.MatchString(words):
		c.Fail(fetcher.ApplicationFail, fetcher.TurnedAway, said)
	case aboutProfile.MatchString(words) && r.SessionProfile() != "":
		c.FailUnsent(fetcher.ClientError, fetcher.ExitGone, said)
	case aboutProfile.MatchString(words):
		c.FailUnsent(fetcher.ClientError, fetcher.BadRequest, said)
	case aboutLasting.MatchString(words):
		c.Fail(fetcher.ApplicationFail, fetcher.BadPage, said)
	case r.SessionExit() != "" || r.Options.Get("proxy") != nil && r.Endpoint != fetcher.Auto:
		c.Fail(fetcher.ApplicationFail, fetcher.ExitSilent, said)
	default:
		c.Fail(fetcher.ApplicationFail, fetcher.NoAnswer, said)
	}
}

// judgeFailedPage settles a failure that has the target's status.
func (c apiCall) judgeFailedPage(got *answer, words string) {
	result := &c.Result
	said := call.StatusText(result.Status) + ": " + string(got.Error)
	broken := aboutTransfer.MatchString(words) && !aboutRule.MatchString(words)
	checked := !broken && (got.Defense.unsolved() || c.hasChecks())
	switch {
	case aboutChallenge.MatchString(words), checked && c.challenge(got) != "":
		c.TurnAway(said)
	case checked:
		c.FailCheck(said)
	default:
		c.FailAnswer(said)
		if result.Status/100 == 2 {
			result.Cause = fetcher.PageFailing
		}
	}
	if broken {
		result.Body = nil // it may be only a part
	}
}

// cause sums up a proxy call whose tries all failed.
func (r attemptReport) cause() fetcher.Cause {
	switch {
	case r.NoResponse >= r.Total:
		return fetcher.RouteDown // it counts exits, and says nothing of the target
	case r.ContentRejected >= r.Total:
		return fetcher.TurnedAway
	case r.Defense > 0 || r.ContentRejected > 0 || r.StatusRejected > 0:
		return fetcher.TurnedAwayForNow // a rejected status may have been a 429 or 5xx
	}
	return fetcher.PageFailing
}

// hasChecks reports whether FourA was given rules by which to fail the page.
func (c apiCall) hasChecks() bool {
	r := c.Request
	if r.Endpoint == fetcher.Browser {
		return r.Options.Get("checkStatus") != nil || r.Options.Get("checkText") != nil
	}
	return r.Options.Validation != nil
}
