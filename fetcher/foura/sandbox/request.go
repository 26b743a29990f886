package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	maxRedirects = 20
	standard     = "standard"
	premium      = "premium"
)

// request is the body of a call to any endpoint, with its defaults filled in.
type request struct {
	raw   json.RawMessage
	given []string // the fields that the caller set, nested ones too

	method    string
	url       *url.URL
	header    http.Header
	data      string
	timeout   time.Duration // of one page load; on auto, of all
	redirects int
	unblocker bool
	rules     rules
	proxy     string
	exit      exit // what proxy names

	tryJSON, returnBuffer bool
	browserFamily, os     string
	profile               string

	rotationTimeout time.Duration
	maxTries        int
	ignoreProxies   []string
	exitCountries   []string
	exitClass       string

	cookies     []cookie
	userAgent   string
	checkStatus int
	checkText   string

	returnSession, forceProxy bool
}

// shape is the fields that a JSON object may and must have.
type shape struct {
	required []string
	optional []string
	special  map[string]field // optional fields that differ from their namesakes in fields
}

type endpoint struct {
	name     string
	shape    shape
	defaults request
	run      func(*call) (*answer, error)
}

var (
	// fetchFields may stand in a single call and in a proxy call's request.
	fetchFields = strings.Fields(`headers data unblocker timeout_ms connect_timeout_ms accept_timeout_ms
		server_response_timeout_ms dns_cache_timeout_sec followRedirects tryJsonData returnBuffer
		browser os version profile validate`)

	singleEndpoint = endpoint{
		name:     "single",
		shape:    shape{required: []string{"method", "url"}, optional: slices.Concat(fetchFields, []string{"proxy"})},
		defaults: request{timeout: 15 * time.Second, unblocker: true},
		run:      (*call).single,
	}
	proxyEndpoint = endpoint{
		name: "proxy",
		shape: shape{
			required: []string{"request"},
			optional: strings.Fields("maxTries ignoreProxies exitCountries exitClass"),
			special: map[string]field{
				"request":    shape{required: []string{"method", "url"}, optional: fetchFields}.read,
				"timeout_ms": milliseconds(1, 120_000, func(r *request) *time.Duration { return &r.rotationTimeout }),
			},
		},
		defaults: request{timeout: 15 * time.Second, unblocker: true, rotationTimeout: 45 * time.Second, maxTries: 5},
		run:      (*call).proxy,
	}
	browserEndpoint = endpoint{
		name: "browser",
		shape: shape{
			required: []string{"url"},
			optional: strings.Fields("cookies userAgent proxy timeout_ms checkStatus checkText unblocker"),
			special:  map[string]field{"headers": readHeaderObject},
		},
		defaults: request{method: http.MethodGet, timeout: 30 * time.Second, unblocker: true, redirects: maxRedirects},
		run:      (*call).browser,
	}
	autoEndpoint = endpoint{
		name: "auto",
		shape: shape{
			required: []string{"url"},
			optional: strings.Fields("method headers data validate returnSession forceProxy ignoreProxies followRedirects exitClass"),
			special:  map[string]field{"timeout_ms": milliseconds(5000, 180_000, loadTimeout)},
		},
		defaults: request{
			method: http.MethodGet, timeout: 120 * time.Second, unblocker: true, redirects: 5,
			maxTries: 5, returnSession: true, forceProxy: true,
		},
		run: (*call).auto,
	}

	// Only auto is attested without its trailing slash.
	endpoints = map[string]*endpoint{
		"/api/single/": &singleEndpoint, "/api/proxy/": &proxyEndpoint, "/api/browser/": &browserEndpoint,
		"/api/auto/": &autoEndpoint, "/api/auto": &autoEndpoint,
	}
)

func (e *endpoint) parse(body []byte) (*request, error) {
	req := e.defaults
	req.raw = body
	return &req, e.shape.read(&req, body)
}

// read goes through a map because decoding into a struct would accept a name
// in the wrong letter case.
func (s shape) read(req *request, raw json.RawMessage) error {
	var object map[string]json.RawMessage
	if json.Unmarshal(raw, &object) != nil {
		return errors.New("want a JSON object")
	}
	for _, name := range s.required {
		if object[name] == nil {
			return fmt.Errorf("%s is required", name)
		}
	}
	for name, value := range object {
		read := s.special[name]
		if read == nil && (slices.Contains(s.required, name) || slices.Contains(s.optional, name)) {
			read = fields[name]
		}
		if read == nil {
			return fmt.Errorf("%q is not a field here", name)
		}
		if string(value) == "null" {
			return fmt.Errorf("%s must not be null", name)
		}
		if err := read(req, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		req.given = append(req.given, name)
	}
	return nil
}
