package sandbox

import (
	"fmt"

	"crawld/fetcher/foura/sandbox/gateway"
)

func (c *call) browser() (*answer, error) {
	if err := c.take(gateway.Browser); err != nil {
		return nil, err
	}
	req := c.req
	got := c.load(req, visitor{browser: true, session: session{Proxy: req.exit.id, Cookies: req.cookies, UserAgent: req.userAgent}})
	if err := c.work(gateway.Browser, &got, req.timeout); err != nil {
		return nil, err
	}
	a := &answer{Error: got.failure}
	if got.failure == "" {
		a = &answer{
			Status: &got.Status, Headers: flatHeaders(got.Header), Error: req.failedCheck(&got), Defense: got.defense(),
			Cookies: got.session.Cookies, UserAgent: got.session.UserAgent,
			exitClassHeader: req.exit.classOnReuse(), pageField: "body", page: got.Body, encoding: parsedIfJSON(&got),
		}
	}
	c.settle(gateway.Browser, &got, a.Error == "" && req.rules.success(&got))
	return a, nil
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
