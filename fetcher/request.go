package fetcher

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"crawld/fetcher/internal/jar"
)

// The most bytes that NewRequest takes in a job's columns.
const (
	MaxHeadersSize     = 64 << 10
	MaxOptionsSize     = 256 << 10
	MaxRequestBodySize = 8 << 20
)

const (
	maxMethodSize      = 32
	maxRobotsSize      = 500 << 10
	maxDirectTimeoutMS = 3_600_000
	defaultRedirects   = 10
	browserRedirects   = 20
	// grace is how long past its own timeout FourA may take to answer. Hanging
	// up sooner may leave the slot taken and the page billed.
	grace = 15 * time.Second
)

// timeouts holds each endpoint's range and default for timeout_ms.
var timeouts = map[Endpoint]struct{ shortest, usual, longest int }{
	Single:  {1, 15_000, 120_000},
	Proxy:   {1, 45_000, 120_000},
	Browser: {1, 30_000, 120_000},
	Auto:    {5_000, 120_000, 180_000},
	Direct:  {1, int(DefaultTimeout / time.Millisecond), maxDirectTimeoutMS},
}

// Spec is a job's columns.
type Spec struct {
	// URL is already settled. It may be empty when only the form is checked.
	URL string
	// Endpoint is the one that the job names. If it is empty, options and method
	// are not checked against endpoints.
	Endpoint Endpoint
	Fallback []Endpoint
	// Headers and Options are JSON objects, or empty.
	Method, Headers, Options string
	Body                     []byte
	// Resend lets FourA repeat a request that is not Repeatable, such as a POST.
	Resend bool
}

// Condition holds an earlier answer's validators.
type Condition struct {
	// URL is the one that gave them, and the only one that they are sent to.
	// Empty means the request's own.
	URL                string
	ETag, LastModified string
}

// Chain is what a request on direct inherits from the redirects that led to it.
type Chain struct {
	Redirects []Redirect
	// Sent identifies each earlier request, so that a loop is seen at once.
	Sent []string
	// Answers holds the earlier response headers, if validate is to look at them.
	Answers []http.Header
	// Cookies stands in for a session until the chain ends.
	Cookies *Session
	// User is the login from an earlier URL on the same host.
	User *url.Userinfo
}

// Request is one call to make. Fetch does not change it.
type Request struct {
	URL string
	// Endpoint starts as the Spec's, and may be set to any other before Fetch.
	Endpoint Endpoint
	// Method is in upper case.
	Method  string
	Session *Session
	// Condition is used on a direct GET that has no conditional headers of its own.
	Condition Condition
	// Binary asks single and proxy for the raw bytes, whatever the URL suggests.
	Binary bool
	// MaxBody replaces the client's limit unless it is 0.
	MaxBody int64
	// Truncate cuts a body at MaxBody instead of failing, and puts up with damaged text.
	Truncate bool
	// Chain is empty unless the request is a Result's Next.
	Chain Chain

	// Headers, Options and Body are shared between requests, so they are only ever replaced.
	Headers Headers
	Options Options
	Body    []byte

	resend bool
}

// NewRequest checks a job's columns. An error names the mistake and holds no secret.
func NewRequest(spec Spec) (*Request, error) {
	if err := spec.checkSizes(); err != nil {
		return nil, err
	}
	r := &Request{URL: spec.URL, Endpoint: spec.Endpoint, Body: spec.Body, resend: spec.Resend}
	var err error
	if r.Method, err = parseMethod(spec.Method); err != nil {
		return nil, err
	}
	if spec.Headers != "" {
		if r.Headers, err = parseHeaders(spec.Headers); err != nil {
			return nil, err
		}
	}
	if spec.Options != "" {
		if r.Options, err = parseOptions(spec.Options); err != nil {
			return nil, err
		}
	}
	if spec.Endpoint == "" || len(r.Options.list) == 0 && r.Supports(spec.Endpoint) {
		return r, nil
	}
	endpoints := append([]Endpoint{spec.Endpoint}, spec.Fallback...)
	usable := slices.DeleteFunc(endpoints, func(e Endpoint) bool { return !r.Supports(e) })
	if len(usable) == 0 {
		return nil, r.Misfit(spec.Endpoint)
	}
	if err := r.Options.checkFit(usable); err != nil {
		return nil, err
	}
	return r, nil
}

func (s *Spec) checkSizes() error {
	for _, column := range [...]struct {
		name        string
		size, limit int
	}{
		{"method", len(s.Method), maxMethodSize},
		{"headers", len(s.Headers), MaxHeadersSize},
		{"options", len(s.Options), MaxOptionsSize},
		{"body", len(s.Body), MaxRequestBodySize},
	} {
		if column.size > column.limit {
			return fmt.Errorf("%s has %d bytes; the limit is %d", column.name, column.size, column.limit)
		}
	}
	return nil
}

func parseMethod(given string) (string, error) {
	method := strings.ToUpper(strings.TrimSpace(given))
	switch {
	case method == "":
		return http.MethodGet, nil
	case method == http.MethodConnect || !httpguts.ValidHeaderFieldName(method):
		return "", fmt.Errorf("method %q cannot fetch a page: use GET, POST, HEAD or the like", given)
	}
	return method, nil
}

// Repeatable reports whether sending the request twice does no more than sending it once.
func (r *Request) Repeatable() bool {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodPut, http.MethodDelete:
		return true
	}
	return false
}

// OnlyOnce reports whether the request must not reach its target twice.
func (r *Request) OnlyOnce() bool { return !r.Repeatable() && !r.resend }

// Supports reports whether endpoint can send the request, and honour each
// option that changes the page.
func (r *Request) Supports(endpoint Endpoint) bool { return r.Misfit(endpoint) == nil }

// Misfit says why the request does not support endpoint, or returns nil.
func (r *Request) Misfit(endpoint Endpoint) error {
	return cmp.Or(r.Obstacle(endpoint), r.Options.unmet(endpoint))
}

// Obstacle says why endpoint cannot send the request's method and body, or returns nil.
func (r *Request) Obstacle(endpoint Endpoint) error {
	switch {
	case endpoint == Direct:
		return nil
	case !slices.Contains(onFourA, endpoint):
		return fmt.Errorf("unknown endpoint %q", endpoint)
	case endpoint == Browser && r.Method != http.MethodGet:
		return fmt.Errorf("browser can only GET, not %s: use single, proxy or direct", r.Method)
	case endpoint == Browser && len(r.Body) > 0:
		return errors.New("browser cannot send a body: use single, proxy or direct")
	case endpoint == Auto && r.OnlyOnce():
		return fmt.Errorf("auto may send a %s several times: use single, proxy or direct, or allow that with max_attempts above 1", r.Method)
	case !utf8.Valid(r.Body):
		return errors.New("FourA takes a request body only as UTF-8 text: use direct for a binary one")
	}
	return nil
}

// Deadline is the longest that Fetch waits for an answer on r.Endpoint. On
// direct it is for one hop, and assumes DefaultTimeout.
func (r *Request) Deadline() time.Duration {
	ms := r.TimeoutMS()
	if ms == 0 {
		ms = timeouts[r.Endpoint].usual
	}
	return time.Duration(ms)*time.Millisecond + grace
}

// TimeoutMS is timeout_ms within the endpoint's range, or 0 for its default.
func (r *Request) TimeoutMS() int {
	ms := r.Options.Number("timeout_ms", 0)
	if ms == 0 {
		return 0
	}
	bounds := timeouts[r.Endpoint]
	return min(max(ms, bounds.shortest), bounds.longest)
}

// MaxRedirects is how many redirects in a row are followed.
func (r *Request) MaxRedirects() int {
	if r.Endpoint == Direct {
		return r.Options.Number("followRedirects", browserRedirects)
	}
	return r.Options.Number("followRedirects", defaultRedirects)
}

// Features names, in order, what the request would send on r.Endpoint that a
// plan could refuse. It holds no secret.
func (r *Request) Features() []string { return r.optionNames(true) }

// Asks is like Features, but adds the options that no plan is expected to refuse.
func (r *Request) Asks() []string { return r.optionNames(false) }

func (r *Request) optionNames(onlyGated bool) []string {
	var names []string
	for _, given := range r.Options.list {
		if onlyGated && !given.has(gated) || !given.appliesTo(r.Endpoint) {
			continue
		}
		if given.name == "exitClass" {
			given.name += "=" + strings.Trim(string(given.value), `"`)
		}
		names = append(names, given.name)
	}
	if r.SessionExit() != "" {
		names = append(names, "proxy")
	}
	if r.SessionProfile() != "" {
		names = append(names, "profile")
	}
	slices.Sort(names)
	return names
}

// SessionExit is the session's exit id, if the request sends it.
func (r *Request) SessionExit() string {
	if r.Session == nil || r.Endpoint != Single && r.Endpoint != Browser || r.Options.Get("proxy") != nil {
		return ""
	}
	return r.Session.Identity().Exit
}

// SessionProfile is the session's browser profile, if the request sends it.
func (r *Request) SessionProfile() string {
	if r.Session == nil || !slices.Contains(onSingleProxy, r.Endpoint) || string(r.Options.Get("unblocker")) == "false" {
		return ""
	}
	for _, own := range [...]string{"browser", "os", "version", "profile"} {
		if r.Options.Get(own) != nil {
			return ""
		}
	}
	return r.Session.Identity().Profile
}

// ForRobots returns a plain GET for the robots.txt at url that leaves by the same way as r.
func (r *Request) ForRobots(url string) *Request {
	robots := &Request{URL: url, Endpoint: r.Endpoint, Method: http.MethodGet, MaxBody: maxRobotsSize, Truncate: true}
	if r.Endpoint == Browser {
		robots.Endpoint = Single
	}
	for _, given := range r.Options.list {
		if given.has(exitRelated) && given.appliesTo(r.Endpoint) {
			robots.Options.list = append(robots.Options.list, given)
		}
	}
	return robots
}

// BrowserCookie is a cookie as FourA's browser takes it.
type BrowserCookie struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Domain string `json:"domain,omitempty"`
}

// BrowserCookies returns the job's cookies option and the session's cookies
// for target. Where both have a name, the session's is the newer.
func (r *Request) BrowserCookies(target *url.URL) []BrowserCookie {
	var cookies []BrowserCookie
	_ = json.Unmarshal(r.Options.Get("cookies"), &cookies) // absent, or checked by its rule
	held := r.Session.CookiesFor(target)
	cookies = slices.DeleteFunc(cookies, func(own BrowserCookie) bool {
		return slices.ContainsFunc(held, func(newer jar.Cookie) bool { return newer.Name == own.Name })
	})
	for _, cookie := range held {
		cookies = append(cookies, BrowserCookie{Name: cookie.Name, Value: cookie.Value, Domain: cookie.Domain})
	}
	return cookies
}
