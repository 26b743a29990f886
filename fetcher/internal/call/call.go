// Package call is what the two wires share: the state of one call, its HTTP
// exchange, the judging of a page and the removal of secrets.
package call

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"crawld/fetcher"
	"crawld/fetcher/internal/body"
	"crawld/fetcher/weburl"
)

// Setup is what the calls on one wire have in common.
type Setup struct {
	// Config has its defaults filled in.
	Config fetcher.Config
	Budget *body.Budget
}

// Call is the state of one Fetch. Its own goroutine alone uses it.
type Call struct {
	Request *fetcher.Request
	// Target is the request's URL as it goes on the wire.
	Target  *url.URL
	MaxBody int
	// Key is the API key, if the call sends one.
	Key    string
	Result fetcher.Result

	// caller is the context of Fetch, and exchange that within the timeout.
	caller, exchange context.Context
	watch            *watchdog
	memory           *body.Account
}

// Run checks r, lets wire settle the result, and returns that fit to store.
func (s *Setup) Run(ctx context.Context, r *fetcher.Request, key string, wire func(*Call)) fetcher.Result {
	c := &Call{
		Request: r, Key: key, caller: ctx,
		MaxBody: int(min(cmp.Or(max(r.MaxBody, 0), s.Config.MaxBody), fetcher.LargestMaxBody)),
		memory:  &body.Account{Budget: s.Budget},
	}
	c.Result.FinalURL, c.Result.Redirects = r.URL, r.Chain.Redirects
	c.run(wire)
	if c.watch != nil {
		c.watch.stop()
	}
	c.Result.Unsent = c.Result.Unsent && len(r.Chain.Redirects) == 0
	c.removeSecrets(s.Config.Proxy)
	if c.Result.Body == nil {
		c.memory.Close()
	} else {
		c.Result.Attach(c.memory)
	}
	return c.Result
}

func (c *Call) run(wire func(*Call)) {
	defer func() {
		// One odd answer must not take down the other calls in flight.
		if cause := recover(); cause != nil {
			c.Result.Body, c.Result.Refusal, c.Result.Next = nil, nil, nil
			c.Fail(fetcher.ServiceError, fetcher.BadPage, fmt.Sprintf("internal error in crawld: %v", cause))
		}
	}()
	err := c.Request.Obstacle(c.Request.Endpoint)
	if err == nil {
		c.Target, err = weburl.Wire(c.Request.URL)
	}
	if err != nil {
		c.FailUnsent(fetcher.ClientError, fetcher.BadRequest, err.Error())
		return
	}
	wire(c)
}

// Fail settles the call as a failure.
func (c *Call) Fail(outcome fetcher.Outcome, cause fetcher.Cause, words string) {
	c.Result.Outcome, c.Result.Cause, c.Result.Error = outcome, cause, words
}

// FailUnsent is Fail for a request that cannot have reached its target.
func (c *Call) FailUnsent(outcome fetcher.Outcome, cause fetcher.Cause, words string) {
	c.Fail(outcome, cause, words)
	c.Result.Unsent = true
}

// Abandoned reports whether the caller has given up on the call.
func (c *Call) Abandoned() bool { return c.caller.Err() != nil }

// FailAbandoned settles a call that its caller gave up on.
func (c *Call) FailAbandoned() {
	c.Fail(fetcher.Interrupted, fetcher.Cancelled, "the call was cancelled before its answer was read")
}

// Redirect notes that FinalURL answered with status, and moves it on to location.
func (c *Call) Redirect(status int, location string) (*url.URL, error) {
	result := &c.Result
	result.Redirects = append(slices.Clip(result.Redirects), fetcher.Redirect{URL: weburl.Redact(result.FinalURL), Status: status})
	next, err := weburl.Resolve(result.FinalURL, location)
	if err != nil {
		return nil, err
	}
	wire, err := weburl.Wire(next.Text)
	if err == nil {
		result.FinalURL = next.Text
	}
	return wire, err
}
