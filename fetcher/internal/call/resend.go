package call

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"crawld/fetcher/internal/lenient"
)

// ForbidResends keeps transport from sending a request again when a reused
// HTTP/1 connection closes unanswered, unless the server cannot have read it.
// It wraps DialContext and Proxy, so those must be set first.
func ForbidResends(transport *http.Transport) {
	dial, proxy := transport.DialContext, transport.Proxy
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &countedConn{Conn: conn}, nil
	}
	// Proxy is the one hook that net/http calls before each try and that may say no.
	transport.Proxy = func(r *http.Request) (via *url.URL, err error) {
		if w, ok := r.Context().Value(watchdogKey{}).(*watchdog); ok {
			if w.lastTry.Load().mayHaveArrived() {
				return nil, io.EOF
			}
			w.lastTry.Store(nil)
		}
		if proxy == nil {
			return via, nil
		}
		return proxy(r)
	}
}

// try is a request's use of one connection.
type try struct {
	// conn is nil on HTTP/2, where the server itself says which requests it did not take.
	conn *countedConn
	// start is where the request begins in all that was written to conn.
	start int64
}

// newTry is called before the request is written.
func newTry(conn net.Conn) *try {
	for {
		switch layer := conn.(type) {
		case *countedConn:
			return &try{layer, layer.written.Load()}
		case *lenient.Conn:
			layer.ExpectAnswer()
			conn = layer.Conn
		case *tls.Conn:
			if layer.ConnectionState().NegotiatedProtocol == "h2" {
				return new(try)
			}
			conn = layer.NetConn()
		default:
			return new(try)
		}
	}
}

// mayHaveArrived judges a try whose connection has closed.
func (t *try) mayHaveArrived() bool {
	return t != nil && t.conn != nil && t.conn.written.Load()-t.conn.undelivered.Load() > t.start
}

// countedConn knows how much of what it wrote can have reached its peer.
type countedConn struct {
	net.Conn
	written, undelivered atomic.Int64
	broken               atomic.Bool
}

func (c *countedConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	c.written.Add(int64(n))
	return n, err
}

func (c *countedConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		c.broken.Store(true)
	}
	return n, err
}

// Close notes what the peer never got. One that closes in good order acknowledges
// all that had come by then; a reset says nothing.
func (c *countedConn) Close() error {
	if !c.broken.Swap(true) {
		c.undelivered.Store(unacknowledged(c.Conn))
	}
	return c.Conn.Close()
}
