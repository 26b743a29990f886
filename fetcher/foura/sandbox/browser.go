package sandbox

import (
	"fmt"
	"net/http"
	"time"

	"crawld/fetcher/foura/sandbox/gateway"
	"crawld/fetcher/foura/sandbox/web"
)

func (c *call) browser() (*answer, error) {
	if err := c.take(gateway.Browser); err != nil {
		return nil, err
	}
	req := c.req
	got := c.loadAgain(visitor{browser: true, session: session{Proxy: req.exit.id, Cookies: req.cookies, UserAgent: req.userAgent}})
	c.waitOutChallenge(&got, req.timeout)
	if err := c.work(gateway.Browser, &got, req.timeout); err != nil {
		return nil, err
	}
	a := &answer{Error: got.Failure}
	if got.Failure == "" {
		a = &answer{
			Status: &got.Status, Headers: flatHeaders(got.Header), Error: req.failedCheck(&got),
			Cookies: got.session.Cookies, UserAgent: got.session.UserAgent,
			exitClassHeader: req.exit.classOnReuse(), pageField: "body", page: got.Body, encoding: parsedIfJSON(&got),
		}
	}
	c.settle(gateway.Browser, &got, a.Error == "" && got.Status == http.StatusOK)
	return a, nil
}

// waitOutChallenge turns a challenge that the browser could not clear into the
// error that it gives, which has neither a status nor a page.
func (c *call) waitOutChallenge(got *loaded, timeout time.Duration) {
	if got.Defense != web.Unsolved || !c.req.unblocker {
		return
	}
	wait := min(c.options.ChallengeWait, timeout)
	*got = failed(fmt.Sprintf("Timeout after %.0fs: the %s challenge did not complete from this exit", wait.Seconds(), defenseVendor))
	got.Delay = wait
}

func (r *request) failedCheck(got *loaded) string {
	switch {
	case r.checkStatus != 0 && got.Status != r.checkStatus:
		return fmt.Sprintf("checkStatus failed: expected %d, got %d", r.checkStatus, got.Status)
	case r.checkText != "" && !anyText(got.Body, []string{r.checkText}):
		return "checkText failed: the text is not on the page"
	}
	return ""
}
