package direct

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"crawld/fetcher"
	"crawld/fetcher/internal/call"
	"crawld/fetcher/internal/guard"
)

// newTransports returns the transport for most requests, and one that
// never sends a request twice. net/http resends only over HTTP/2 and on reused
// connections, so the second has neither.
func newTransports(config fetcher.Config, proxy *url.URL) (pooled, once *http.Transport) {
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
	if proxy != nil {
		pooled.Proxy, once.Proxy = http.ProxyURL(proxy), http.ProxyURL(proxy)
		pooled.OnProxyConnectResponse, once.OnProxyConnectResponse = checkTunnel, checkTunnel
	}
	call.ForbidResends(pooled)
	return pooled, once
}

var errProxyLogin = errors.New("it answered 407, so check the login in direct's proxy setting")

func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
	if response.StatusCode == http.StatusProxyAuthRequired {
		return errProxyLogin
	}
	return nil
}

// isProxyFault reports whether the outbound proxy would fail so whatever the target.
func isProxyFault(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return errors.Is(err, errProxyLogin) ||
		ok && (failed.Op == "proxyconnect" || failed.Op == "socks connect" && strings.Contains(failed.Err.Error(), "authentication"))
}
