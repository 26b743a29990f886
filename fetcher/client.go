package fetcher

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"crawld/fetcher/internal/body"
	"crawld/fetcher/internal/guard"
	"crawld/fetcher/weburl"
)

// bodyBudget is what large bodies may hold together. The process needs about
// four times as much: the caller adds a compressed copy, and the collector
// lets the heap double.
const bodyBudget = 128 << 20

// Client makes calls on every endpoint. It is safe for concurrent use.
type Client struct {
	config Config
	key    atomic.Pointer[string]
	budget *body.Budget

	// direct keeps connections alive. directOnce is for requests that must not
	// be sent twice.
	direct, directOnce, fourA *http.Transport
	// proxy is direct's outbound proxy. With one, names stands in for the guard on dialling.
	proxy *url.URL
	names *guard.Names
	// plainHeader is shared by every direct request that adds none of its own.
	plainHeader http.Header
}

// New returns a client. It makes no connection until the first Fetch.
func New(config Config) (*Client, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	c := &Client{config: config.withDefaults(), budget: body.NewBudget(bodyBudget)}
	c.SetKey(config.APIKey)
	c.config.APIKey = ""
	c.proxy, _ = config.proxyURL() // validated above
	if c.proxy != nil && !config.AllowPrivate {
		c.names = guard.NewNames(net.DefaultResolver.LookupNetIP)
	}
	c.direct, c.directOnce = newDirectTransports(c.config, c.proxy)
	c.fourA = newFourATransport()
	c.plainHeader = http.Header{
		"User-Agent":      {c.config.UserAgent},
		"Accept":          {"*/*"},
		"Accept-Encoding": {body.Encodings},
	}
	return c, nil
}

// SetKey changes the API key for the calls that start from now on.
func (c *Client) SetKey(key string) { c.key.Store(new(strings.TrimSpace(key))) }

// Close drops the idle connections. Calls in flight go on.
func (c *Client) Close() {
	c.direct.CloseIdleConnections()
	c.fourA.CloseIdleConnections()
}

// call is the state of one Fetch.
type call struct {
	client  *Client
	request *Request
	key     string
	target  *url.URL
	maxBody int
	result  Result
	// memory holds the body, and watch times the exchange under way.
	memory *body.Account
	watch  *watchdog
}

// Fetch makes one call on r.Endpoint and classifies it; through FourA that is
// exactly one API call. Cancelling ctx ends it as Interrupted. The caller must
// Release the result: large bodies wait for the memory of earlier ones.
func (c *Client) Fetch(ctx context.Context, r *Request) Result {
	call := &call{
		client: c, request: r, key: *c.key.Load(),
		maxBody: int(min(cmp.Or(max(r.MaxBody, 0), c.config.MaxBody), largestMaxBody)),
		memory:  &body.Account{Budget: c.budget},
	}
	call.result.FinalURL = r.URL
	call.run(ctx)
	call.removeSecrets()
	if call.result.Body == nil {
		call.memory.Close()
	} else {
		call.result.memory = call.memory
	}
	return call.result
}

func (c *call) run(ctx context.Context) {
	defer func() {
		// One odd answer must not take down the other calls in flight.
		if cause := recover(); cause != nil {
			c.result.Body, c.result.Refusal = nil, nil
			c.fail(ServiceError, fmt.Sprintf("internal error in crawld: %v", cause))
		}
	}()
	err := c.request.obstacle(c.request.Endpoint)
	if err == nil {
		c.target, err = weburl.Wire(c.request.URL)
	}
	switch {
	case err != nil:
		c.fail(ClientError, err.Error())
		c.result.Unsent = true
	case c.request.Endpoint == Direct:
		c.fetchDirect(ctx)
	default:
		c.fetchThroughFourA(ctx)
	}
}

func (c *call) fail(outcome Outcome, cause string) {
	c.result.Outcome, c.result.Error = outcome, cause
}

// interrupted ends the call if its caller has given up on it.
func (c *call) interrupted(ctx context.Context) bool {
	if ctx.Err() == nil {
		return false
	}
	c.fail(Interrupted, "the call was cancelled before its answer was read")
	c.result.Transient = true
	return true
}
