// Package client makes calls on every endpoint, by picking the wire for each.
package client

import (
	"context"

	"crawld/fetcher"
	"crawld/fetcher/direct"
	"crawld/fetcher/foura"
	"crawld/fetcher/internal/body"
	"crawld/fetcher/internal/call"
)

// bodyBudget is what large bodies may hold together. The process needs about
// four times as much: the caller adds a compressed copy, and the collector
// lets the heap double.
const bodyBudget = 128 << 20

// Client is safe for concurrent use.
type Client struct {
	budget *body.Budget
	direct *direct.Client
	fourA  *foura.Client
}

// New returns a client. It makes no connection until the first Fetch.
func New(config fetcher.Config) (*Client, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	return withBudget(config, body.NewBudget(bodyBudget)), nil
}

func withBudget(config fetcher.Config, budget *body.Budget) *Client {
	setup := call.Setup{Config: config.WithDefaults(), Budget: budget}
	return &Client{budget: budget, direct: direct.New(setup), fourA: foura.New(setup)}
}

// SetKey changes the API key for the calls that start from now on.
func (c *Client) SetKey(key string) { c.fourA.SetKey(key) }

// Close drops the idle connections. Calls in flight go on.
func (c *Client) Close() {
	c.direct.Close()
	c.fourA.Close()
}

// Fetch makes one HTTP exchange on r.Endpoint and classifies it. Cancelling ctx
// ends it as Cancelled. The caller must Release the result: large bodies wait for
// the memory of earlier ones.
func (c *Client) Fetch(ctx context.Context, r *fetcher.Request) fetcher.Result {
	if r.Endpoint == fetcher.Direct {
		return c.direct.Fetch(ctx, r)
	}
	return c.fourA.Fetch(ctx, r)
}

// Follow is Fetch, but goes on through redirects at once, whatever robots.txt
// or a host's limits would say.
func (c *Client) Follow(ctx context.Context, r *fetcher.Request) fetcher.Result {
	result := c.Fetch(ctx, r)
	for result.Next != nil {
		result = c.Fetch(ctx, result.Next)
	}
	return result
}
