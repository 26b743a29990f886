package fetcher

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"crawld/fetcher/internal/body"
	"crawld/fetcher/internal/guard"
)

// MaxResponseHeaderSize is the most bytes of headers that an answer may have.
const MaxResponseHeaderSize = 256 << 10

const (
	connectTimeout = 20 * time.Second
	idleTimeout    = 45 * time.Second
	// streamWindow is what HTTP/2 buffers, outside the budget, for a body that waits for memory.
	streamWindow   = 1 << 20
	fourAIdleConns = 1024
)

func newTransport(idleConns int) *http.Transport {
	return &http.Transport{
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:        &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(idleConns)},
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxIdleConns:           idleConns,
		MaxIdleConnsPerHost:    idleConns,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: MaxResponseHeaderSize,
		// A 16 KB page arrives in one read.
		ReadBufferSize: 32 << 10,
		// Without pings, every later call would be sent down a dead connection.
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow, SendPingTimeout: 30 * time.Second},
	}
}

func newFourATransport() *http.Transport {
	transport := newTransport(fourAIdleConns)
	transport.Proxy = func(r *http.Request) (proxy *url.URL, err error) {
		if r.URL.Scheme != "https" {
			return proxy, nil // a proxy would see the key
		}
		return http.ProxyFromEnvironment(r)
	}
	return transport
}

// newDirectTransports returns the transport for most requests, and one that
// never sends a request twice. net/http resends only over HTTP/2 and on reused
// connections, so the second has neither.
func newDirectTransports(config Config, proxy *url.URL) (pooled, once *http.Transport) {
	dialer := &net.Dialer{Timeout: connectTimeout}
	if proxy == nil && !config.AllowPrivate {
		dialer.Control = guard.Control
	}
	idleConns := max(256, 2*config.Concurrency)
	pooled, once = newTransport(idleConns), newTransport(idleConns)
	once.DisableKeepAlives, once.ForceAttemptHTTP2, once.HTTP2 = true, false, nil
	once.DialContext = dialer.DialContext

	// MaxIdleConns does not close HTTP/2 connections, so a crawl over many hosts
	// would keep one to each until it timed out.
	var dials atomic.Int64
	pooled.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if dials.Add(1)%int64(4*idleConns) == 0 {
			pooled.CloseIdleConnections()
		}
		return dialer.DialContext(ctx, network, address)
	}
	if proxy != nil {
		pooled.Proxy, once.Proxy = http.ProxyURL(proxy), http.ProxyURL(proxy)
	}
	return pooled, once
}

// watchdog bounds one HTTP exchange, and notes whether it got a connection.
type watchdog struct {
	timeout, left time.Duration
	since         time.Time
	timer         *time.Timer
	cancel        context.CancelFunc
	trace         httptrace.ClientTrace

	expired, connected atomic.Bool
}

// startExchange starts the clock on an exchange, which must use the returned
// context and end with c.watch.stop.
func (c *call) startExchange(ctx context.Context, timeout time.Duration) context.Context {
	w := &watchdog{timeout: timeout, left: timeout, since: time.Now()}
	ctx, w.cancel = context.WithCancel(ctx)
	w.timer = time.AfterFunc(timeout, func() {
		w.expired.Store(true)
		w.cancel()
	})
	w.trace.GotConn = func(httptrace.GotConnInfo) { w.connected.Store(true) }
	c.watch, c.memory.Clock = w, w
	return httptrace.WithClientTrace(ctx, &w.trace)
}

func (w *watchdog) Pause() {
	w.timer.Stop()
	w.left -= time.Since(w.since)
}

func (w *watchdog) Resume() {
	w.since = time.Now()
	w.timer.Reset(w.left)
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel()
}

// readBody returns a response's whole body without its content encoding. With
// truncate, one past limit is cut there.
func (c *call) readBody(ctx context.Context, response *http.Response, limit int, truncate bool) ([]byte, error) {
	if response.ContentLength > int64(limit) && !truncate {
		return nil, body.ErrTooLarge
	}
	data, err := c.memory.Read(ctx, response.Body, response.ContentLength, limit)
	cut := truncate && errors.Is(err, body.ErrTooLarge)
	if encodings := response.Header["Content-Encoding"]; len(encodings) > 0 && len(data) > 0 && (err == nil || cut) {
		data, err = c.memory.Decode(ctx, strings.Join(encodings, ","), limit)
		cut = cut && len(data) > 0 || truncate && errors.Is(err, body.ErrTooLarge)
	}
	if err != nil && !cut {
		return nil, err
	}
	return data, nil
}

// explain puts a failed exchange into words, and says whether it may work later.
func (c *call) explain(err error) (cause string, transient bool) {
	certificate, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case errors.Is(err, body.ErrTooLarge):
		return c.tooLarge(), false
	case c.watch.expired.Load():
		return fmt.Sprintf("timed out after %s", c.watch.timeout), true
	case badCertificate:
		return "bad TLS certificate: " + certificate.Err.Error(), false
	case notTLS:
		return "the server does not speak TLS on this port", false
	case errors.Is(err, body.ErrEncoding):
		return err.Error(), errors.Is(err, io.ErrUnexpectedEOF)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "the answer was cut short: the connection closed before its end", true
	case errors.Is(err, io.EOF):
		return "the server closed the connection without an answer", true
	case strings.Contains(err.Error(), "headers exceeded"), strings.Contains(err.Error(), "header list larger"):
		// net/http has no error value for these.
		return fmt.Sprintf("the response headers are larger than the limit of %d bytes", MaxResponseHeaderSize), false
	}
	return err.Error(), true
}

func (c *call) tooLarge() string {
	return fmt.Sprintf("the body is larger than max_body (%d bytes)", c.maxBody)
}
