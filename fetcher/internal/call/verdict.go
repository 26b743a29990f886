package call

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"crawld/fetcher"
)

// JudgePage settles a call from the target's complete answer, alike on every
// endpoint. challenge names the bot check that the page is, and violation the
// validate rule that it breaks.
func (c *Call) JudgePage(acceptable bool, challenge, violation string) {
	said := StatusText(c.Result.Status)
	switch {
	case challenge != "":
		c.TurnAway(fmt.Sprintf("%s with an unsolved challenge page (%s)", said, challenge))
	case violation != "":
		c.FailCheck(fmt.Sprintf("%s, and validate failed: %s", said, violation))
	case acceptable:
		c.Result.Outcome = fetcher.Success
		if c.Result.Status == http.StatusNotModified {
			c.Result.Body = []byte{} // it answers no Condition, so no earlier page stands for it
		}
	default:
		c.FailAnswer(said)
	}
}

// FailAnswer fails a call that the target answered, for the cause that its status implies.
func (c *Call) FailAnswer(words string) {
	status, outcome := c.Result.Status, fetcher.ApplicationFail
	if status == http.StatusOK || c.Request.Endpoint == fetcher.Direct && status/100 == 2 {
		outcome = fetcher.ApplicationError
	}
	c.Fail(outcome, causeOf(status), words)
	if c.Result.Cause == fetcher.Throttled {
		c.Result.HostWait, _ = ParseRetryAfter(c.Result.Header, time.Now(), MaxHostWait)
	}
}

func causeOf(status int) fetcher.Cause {
	switch {
	case status == http.StatusForbidden:
		return fetcher.TurnedAway
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		return fetcher.Throttled
	case status == http.StatusNotImplemented, status == http.StatusHTTPVersionNotSupported:
		return fetcher.BadPage
	case status == http.StatusRequestTimeout, status >= 500:
		return fetcher.PageFailing
	}
	return fetcher.BadPage
}

// TurnAway fails a call that another endpoint might get through, unless the page is simply gone.
func (c *Call) TurnAway(words string) {
	c.FailAnswer(words)
	switch result := &c.Result; {
	case result.Cause.Transient():
		result.Cause = fetcher.TurnedAwayForNow
	case result.Status != http.StatusNotFound && result.Status != http.StatusGone:
		result.Cause = fetcher.TurnedAway
	}
}

// FailCheck fails a page that the job's own rules turned down. The error page of a busy
// or broken host lacks what they accept too, and is no reason to pay for another endpoint.
func (c *Call) FailCheck(words string) {
	result := &c.Result
	if causeOf(result.Status).Transient() && !c.Request.Options.Validation.Forbids(result.Status, result.Header, result.Body) {
		c.FailAnswer(words)
	} else {
		c.TurnAway(words)
	}
}

// StatusText puts the target's status into words.
func StatusText(status int) string {
	return strings.TrimSpace(fmt.Sprintf("the target answered %d %s", status, http.StatusText(status)))
}

// HasBody reports whether HTTP gives such an answer a body.
func HasBody(method string, status int) bool {
	return method != http.MethodHead && status >= http.StatusOK && status != http.StatusNoContent && status != http.StatusNotModified
}

// IsRedirect reports whether a browser follows the Location of such an answer.
func IsRedirect(status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}
