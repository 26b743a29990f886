package direct

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/internal/call"
	"crawld/fetcher/internal/guard"
	"crawld/fetcher/internal/lenient"
)

const issuerTimeout = 10 * time.Second

// newTransports returns the transport for most requests, and one that
// never sends a request twice. net/http resends only over HTTP/2 and on reused
// connections, so the second has neither.
func newTransports(config fetcher.Config, proxy *url.URL, issuers *lenient.Issuers) (pooled, once *http.Transport) {
	dialer := &net.Dialer{Timeout: call.ConnectTimeout}
	if proxy == nil && !config.AllowPrivate {
		dialer.Control = guard.Control
	}
	dial := config.Dial
	if dial == nil {
		dial = dialer.DialContext
	}
	idleConns := max(256, 2*config.Concurrency)
	pooled, once = call.NewTransport(idleConns), call.NewTransport(idleConns)
	once.DisableKeepAlives, once.ForceAttemptHTTP2, once.HTTP2 = true, false, nil
	once.DialContext = dial

	// MaxIdleConns does not close HTTP/2 connections, so a crawl over many hosts
	// would keep one to each until it timed out.
	var dials atomic.Int64
	pooled.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if dials.Add(1)%int64(4*idleConns) == 0 {
			pooled.CloseIdleConnections()
		}
		return dial(ctx, network, address)
	}
	for _, transport := range []*http.Transport{pooled, once} {
		transport.Proxy = forwarder(proxy)
		call.ForbidResends(transport)
		lenient.AllowOldTLS(transport.TLSClientConfig)
		way := route{dial: transport.DialContext, proxy: proxy, tls: transport.TLSClientConfig, issuers: issuers}
		transport.DialContext, transport.DialTLSContext = way.dialPlain, way.dialTLS
		transport.ReadBufferSize = 0 // the route's connections have a buffer of their own
	}
	return pooled, once
}

// forwarder tells net/http which requests to address to a proxy. How to get there is the route's affair.
func forwarder(proxy *url.URL) func(*http.Request) (*url.URL, error) {
	return func(r *http.Request) (via *url.URL, err error) {
		if forwards(proxy, r.URL.Scheme) {
			via = &url.URL{Scheme: "http", User: proxy.User, Host: proxy.Host}
		}
		return via, nil
	}
}

// downloadIssuer fetches a missing certificate as it would a page, so the address guard applies.
func (c *Client) downloadIssuer(address string) (file []byte, transient bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), issuerTimeout)
	defer cancel()
	got := c.Fetch(ctx, &fetcher.Request{URL: address, Endpoint: fetcher.Direct, Method: http.MethodGet, MaxBody: lenient.MaxIssuerSize})
	for got.Next != nil && strings.HasPrefix(got.Next.URL, "http:") {
		got = c.Fetch(ctx, got.Next)
	}
	defer got.Release()
	if got.Cause != fetcher.NoFault {
		return nil, got.Cause.Transient(), errors.New(got.Error)
	}
	return bytes.Clone(got.Body), false, nil
}
