// Package direct fetches from the target itself. One Fetch is one HTTP exchange:
// a redirect comes back as the request to make next.
package direct

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"crawld/fetcher"
	"crawld/fetcher/internal/body"
	"crawld/fetcher/internal/call"
	"crawld/fetcher/internal/guard"
	"crawld/fetcher/internal/lenient"
	"crawld/fetcher/weburl"
)

// acceptPages asks for HTML first, as a browser does. Some sites give nothing else a page.
const acceptPages = "text/html,application/xhtml+xml,*/*;q=0.8"

const rememberedHosts = 1024

// Client makes direct calls. It is safe for concurrent use.
type Client struct {
	setup call.Setup
	// pooled keeps connections alive. once is for requests that must not be sent twice.
	pooled, once *http.Transport
	// wantsHTTP1 holds the hosts that offer HTTP/2 but turn requests on it away.
	wantsHTTP1 *lru.Cache[string, struct{}]
	// proxy is the outbound proxy. With one, names stands in for the guard on dialling.
	proxy *url.URL
	names *guard.Names
	// plainHeader is shared by every request that adds none of its own.
	plainHeader http.Header
}

// New returns a client for a valid config.
func New(setup call.Setup) *Client {
	config := setup.Config
	c := &Client{setup: setup, plainHeader: http.Header{
		"User-Agent":      {config.UserAgent},
		"Accept":          {acceptPages},
		"Accept-Encoding": {body.Encodings},
	}}
	c.wantsHTTP1, _ = lru.New[string, struct{}](rememberedHosts) // fails only for a size below 1
	c.proxy, _ = config.ProxyURL()
	if c.proxy != nil && !config.AllowPrivate {
		c.names = guard.NewNames(net.DefaultResolver.LookupNetIP)
	}
	c.pooled, c.once = newTransports(config, c.proxy, lenient.NewIssuers(c.downloadIssuer))
	return c
}

// Close drops the idle connections.
func (c *Client) Close() { c.pooled.CloseIdleConnections() }

// Fetch sends r and classifies the answer.
func (c *Client) Fetch(ctx context.Context, r *fetcher.Request) fetcher.Result {
	return c.setup.Run(ctx, r, "", func(shared *call.Call) { hop{shared, c}.fetch(ctx) })
}

// hop is one direct call.
type hop struct {
	*call.Call
	client *Client
}

func (h hop) fetch(ctx context.Context) {
	r, result := h.Request, &h.Result
	cookie := cookieHeader(r, h.Target)
	response, err := h.send(ctx, cookie)
	if err != nil {
		h.noAnswer(err)
		return
	}
	defer response.Body.Close()
	result.Status, result.Header = response.StatusCode, response.Header
	lenient.SettleContentType(result.Header)
	if location := lenient.Location(result.Header); call.IsRedirect(result.Status) && location != "" && r.MaxRedirects() > 0 {
		drain(response)
		h.redirect(location, cookie)
		return
	}
	if call.HasBody(r.Method, result.Status) {
		result.Body, err = h.ReadBody(response, h.MaxBody, r.Truncate)
	}
	if location := h.refresh(); location != "" {
		result.Body = nil
		h.redirect(location, cookie)
		return
	}
	if cookies := jarOf(r); cookies != nil {
		cookies.Receive(h.Target, result.Header["Set-Cookie"])
	}
	h.judge(err)
}

func (h hop) send(ctx context.Context, cookie string) (*http.Response, error) {
	r, client := h.Request, h.client
	timeout := cmp.Or(time.Duration(r.TimeoutMS())*time.Millisecond, client.setup.Config.Timeout)
	if client.names != nil {
		lookup, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if err := client.names.Check(lookup, h.Target.Hostname()); err != nil {
			h.Result.Unsent = true
			return nil, err
		}
	}
	request := http.Request{Method: r.Method, URL: h.Target, Header: h.header(cookie), Host: r.Headers.Get("Host")}
	if !h.forwarded() {
		request.URL = weburl.OriginForm(h.Target)
	}
	call.SetBody(&request, r.Body, true)
	if !r.Repeatable() || client.wantsHTTP1.Contains(h.Target.Host) {
		return h.Send(client.once, &request, timeout)
	}
	response, err := h.Send(client.pooled, &request, timeout)
	if err != nil && strings.Contains(err.Error(), "HTTP_1_1_REQUIRED") {
		client.wantsHTTP1.Add(h.Target.Host, struct{}{}) // for the job's next attempt
	}
	return response, err
}

// forwarded reports whether an outbound proxy reads the request, and does not just tunnel it.
func (h hop) forwarded() bool { return forwards(h.client.proxy, h.Target.Scheme) }

// noAnswer settles a call that got no HTTP answer.
func (h hop) noAnswer(err error) {
	if refused, ok := errors.AsType[*guard.Error](err); ok {
		h.Fail(fetcher.Blocked, fetcher.Guarded, refused.Error())
		return
	}
	switch words, transient := h.Explain(err); {
	case h.Abandoned():
		h.FailAbandoned()
	case isProxyFault(err):
		h.Fail(fetcher.ApplicationFail, fetcher.RouteDown, "the outbound proxy cannot be used: "+words)
	case transient:
		h.Fail(fetcher.ApplicationFail, fetcher.NoAnswer, words)
	default:
		h.Fail(fetcher.ApplicationFail, fetcher.BadPage, words)
	}
}

// judge settles a call from its answer. readErr is why that has no body.
func (h hop) judge(readErr error) {
	result, rules := &h.Result, h.Request.Options.Validation
	status := result.Status
	acceptable := status/100 == 2 || rules.Accepts(status)
	switch {
	case readErr != nil && h.Abandoned():
		h.FailAbandoned()
	case status == http.StatusNotModified && h.conditional():
		result.Outcome = fetcher.Success
	case status == http.StatusProxyAuthRequired && h.forwarded():
		result.Status, result.Header, result.Body = 0, nil, nil
		h.FailUnsent(fetcher.ApplicationFail, fetcher.RouteDown, "the outbound proxy cannot be used: "+errProxyLogin.Error())
	case status == http.StatusPartialContent && h.Request.Headers.Get("Range") == "" && !rules.Accepts(status):
		h.FailAnswer(call.StatusText(status) + ", though the whole page was asked for")
	case readErr != nil && acceptable:
		words, transient := h.Explain(readErr)
		h.FailAnswer(words)
		result.Cause = fetcher.BadPage
		if transient {
			result.Cause = fetcher.PageFailing
		}
	case status == http.StatusTooManyRequests && !acceptable:
		h.FailAnswer(call.StatusText(status))
		result.Outcome = fetcher.RateLimit
		result.Refusal = &fetcher.Refusal{Source: fetcher.SourceHost, Reason: fetcher.HostRate, Detail: call.DetailOf(result.Body)}
		result.Refusal.Wait, result.Refusal.HasWait = call.ParseRetryAfter(result.Header, time.Now(), call.MaxHostWait)
	default:
		answers := append(slices.Clip(h.Request.Chain.Answers), result.Header)
		h.JudgePage(acceptable, call.ChallengeIn(status, result.Header, result.Body), rules.Violation(status, answers, result.Body))
	}
}
