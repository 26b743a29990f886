package fetcher

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// judgePage settles a call from the target's complete answer, alike on every
// endpoint. challenge names the bot check that the page is, and violation the
// validate rule that it breaks.
func (c *call) judgePage(acceptable bool, challenge, violation string) {
	switch {
	case challenge != "":
		c.reject(fmt.Sprintf("%s with an unsolved challenge page (%s)", statusText(c.result.Status), challenge))
	case violation != "":
		c.failCheck(fmt.Sprintf("%s, and validate failed: %s", statusText(c.result.Status), violation))
	case acceptable:
		c.result.Outcome = Success
	default:
		c.failStatus()
	}
}

// failAnswer fails a call that the target answered, and notes what its status implies.
func (c *call) failAnswer(cause string) {
	result, status := &c.result, c.result.Status
	c.fail(ApplicationFail, cause)
	if status == http.StatusOK || c.request.Endpoint == Direct && status/100 == 2 {
		result.Outcome = ApplicationError
	}
	result.Rejected = status == http.StatusForbidden
	result.Transient = status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		result.HostWait, _ = parseRetryAfter(result.Header, time.Now(), maxHostWait)
	}
}

func (c *call) failStatus() { c.failAnswer(statusText(c.result.Status)) }

// reject fails a call that another endpoint might get through, unless the page is simply gone.
func (c *call) reject(cause string) {
	c.failAnswer(cause)
	c.result.Rejected = c.result.Status != http.StatusNotFound && c.result.Status != http.StatusGone
}

// failCheck fails a page that the job's own rules turned down. The error page of a busy
// or broken host lacks what they accept too, and is no reason to pay for another endpoint.
func (c *call) failCheck(cause string) {
	c.reject(cause)
	if result := &c.result; result.Transient {
		result.Rejected = c.request.options.validate.forbids(result.Status, result.Header, result.Body)
	}
}

func statusText(status int) string {
	return strings.TrimSpace(fmt.Sprintf("the target answered %d %s", status, http.StatusText(status)))
}
