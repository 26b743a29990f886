package fetcher

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"crawld/fetcher/internal/guard"
	"crawld/fetcher/internal/jar"
	"crawld/fetcher/weburl"
)

// maxDrain is the largest redirect body worth reading to keep its connection.
const maxDrain = 16 << 10

// hop is the next request of a direct call. A redirect changes it.
type hop struct {
	url     *url.URL
	method  string
	headers headerList
	body    []byte
	// cookies is the job's session, or else a jar for this call, made at its first redirect.
	cookies   *Session
	condition Condition
	// visited identifies each earlier request, and answers holds their response headers.
	visited []string
	answers []http.Header
}

func (c *call) fetchDirect(ctx context.Context) {
	r := c.request
	next := hop{url: c.target, method: r.Method, headers: r.headers, body: r.body, cookies: r.Session}
	if r.Method == http.MethodGet && !slices.ContainsFunc(r.headers, isConditional) {
		next.condition = r.Condition
	}
	for {
		location := c.exchange(ctx, &next)
		if location == "" || !c.follow(ctx, &next, location) {
			return
		}
	}
}

func isConditional(f headerField) bool {
	name := strings.ToLower(f.name)
	return strings.HasPrefix(name, "if-") || name == "range"
}

// exchange sends one hop. It returns the Location to follow, or else settles the result.
func (c *call) exchange(caller context.Context, h *hop) (location string) {
	timeout := cmp.Or(time.Duration(c.request.timeoutMS())*time.Millisecond, c.client.config.Timeout)
	ctx := c.startExchange(caller, timeout)
	defer c.watch.stop()

	response, err := c.send(ctx, h)
	if err != nil {
		c.result.Status, c.result.Header = 0, nil
		c.result.Unsent = len(h.visited) == 0 && !c.watch.connected.Load()
		c.noAnswer(caller, err)
		return ""
	}
	defer response.Body.Close()
	c.result.Status, c.result.Header = response.StatusCode, response.Header

	location = c.redirectTarget(response)
	if location != "" {
		h.cookies = cmp.Or(h.cookies, new(Session))
		h.visited = append(h.visited, h.identity())
	}
	if h.cookies != nil {
		h.cookies.receive(h.url, response.Header["Set-Cookie"])
	}
	if location != "" || c.request.options.validate != nil {
		h.answers = append(h.answers, response.Header)
	}
	if location != "" {
		if 0 < response.ContentLength && response.ContentLength <= maxDrain {
			_, _ = io.Copy(io.Discard, response.Body) // a failure costs only the connection
		}
		return location
	}
	if hasBody(h.method, response.StatusCode) {
		c.result.Body, err = c.readBody(ctx, response, c.maxBody, c.request.Truncate)
	}
	if err == nil || !c.interrupted(caller) {
		c.judgeDirect(h, err)
	}
	return ""
}

func (c *call) send(ctx context.Context, h *hop) (*http.Response, error) {
	if c.client.names != nil {
		if err := c.client.names.Check(ctx, h.url.Hostname()); err != nil {
			return nil, err
		}
	}
	request := http.Request{Method: h.method, URL: h.url, Header: h.header(c.client.plainHeader), Host: h.headers.get("Host")}
	if c.client.proxy == nil || h.url.Scheme == "https" || strings.HasPrefix(c.client.proxy.Scheme, "socks") {
		request.URL = weburl.OriginForm(h.url)
	}
	setBody(&request, h.body, true)
	transport := c.client.direct
	if !c.request.Repeatable() && h.method != http.MethodGet {
		transport = c.client.directOnce
	}
	return transport.RoundTrip(request.WithContext(ctx))
}

// setBody gives request a body. Only a rewindable one can be resent by the transport.
func setBody(request *http.Request, data []byte, rewindable bool) {
	if len(data) == 0 {
		return
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	request.Body, _ = open()
	request.ContentLength = int64(len(data))
	if rewindable {
		request.GetBody = open
	}
}

// header returns what to send: plain itself, unless the hop adds to it.
func (h *hop) header(plain http.Header) http.Header {
	cookie := h.cookieHeader()
	if len(h.headers) == 0 && cookie == "" && h.condition == (Condition{}) && h.url.User == nil {
		return plain
	}
	header := maps.Clone(plain)
	set := func(name, value string) {
		if value != "" {
			header[name] = []string{value}
		}
	}
	if user := h.url.User; user != nil {
		set("Authorization", "Basic "+basicAuth(user))
	}
	for _, field := range h.headers {
		header.Del(field.name)
	}
	for _, field := range h.headers {
		header.Add(field.name, field.value)
	}
	set("Cookie", cookie)
	set("If-None-Match", h.condition.ETag)
	set("If-Modified-Since", h.condition.LastModified)
	return header
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

func (h *hop) cookieHeader() string {
	return jar.Header(h.headers.get("Cookie"), h.cookies.cookiesFor(h.url))
}

// identity is equal for two hops that the server cannot tell apart.
func (h *hop) identity() string { return h.method + " " + h.url.String() + " " + h.cookieHeader() }

func hasBody(method string, status int) bool {
	return method != http.MethodHead && status >= http.StatusOK && status != http.StatusNoContent && status != http.StatusNotModified
}

// noAnswer settles a call whose last hop got no HTTP answer.
func (c *call) noAnswer(ctx context.Context, err error) {
	if refused, ok := errors.AsType[*guard.Error](err); ok {
		c.fail(Blocked, refused.Error())
		return
	}
	if c.interrupted(ctx) {
		return
	}
	cause, transient := c.explain(err)
	c.fail(ApplicationFail, cause)
	c.result.Transient, c.result.Unreachable = transient, true
}

// judgeDirect settles a call from its final answer. readErr is why it has no body.
func (c *call) judgeDirect(h *hop, readErr error) {
	result, rules := &c.result, c.request.options.validate
	status := result.Status
	if status == http.StatusNotModified && h.condition != (Condition{}) {
		result.Outcome, result.NotModified = Success, true
		return
	}
	acceptable := status/100 == 2 || rules.accepts(status)
	switch {
	case readErr != nil && acceptable:
		cause, transient := c.explain(readErr)
		c.failAnswer(cause)
		result.Transient = transient
	case status == http.StatusTooManyRequests && !acceptable:
		c.failStatus()
		result.Outcome = RateLimit
		result.Refusal = &Refusal{Source: SourceHost, Reason: HostRate, Detail: detailOf(result.Body)}
		result.Refusal.Wait, result.Refusal.HasWait = parseRetryAfter(result.Header, time.Now(), maxHostWait)
	default:
		c.judgePage(acceptable, challengeIn(result.Header, result.Body), rules.violation(status, h.answers, result.Body))
	}
}
