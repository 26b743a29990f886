package call

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"crawld/fetcher/internal/body"
	"crawld/fetcher/internal/lenient"
)

// MaxResponseHeaderSize is the most bytes of headers that an answer may have.
const MaxResponseHeaderSize = lenient.MaxHeadSize

// ConnectTimeout bounds a dial, and a TLS handshake.
const ConnectTimeout = 20 * time.Second

const (
	idleTimeout = 45 * time.Second
	// streamWindow is what HTTP/2 buffers, outside the budget, for a body that waits for memory.
	streamWindow = 1 << 20
)

// NewTransport returns a transport that keeps up to idleConns connections alive.
func NewTransport(idleConns int) *http.Transport {
	return &http.Transport{
		DialContext:            (&net.Dialer{Timeout: ConnectTimeout}).DialContext,
		TLSClientConfig:        &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(idleConns)},
		TLSHandshakeTimeout:    ConnectTimeout,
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

// SetBody gives request a body. Only a rewindable one can be resent by the transport.
func SetBody(request *http.Request, data []byte, rewindable bool) {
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

// Send makes the call's one HTTP exchange, and notes if it got no connection.
// timeout covers the body too.
func (c *Call) Send(transport *http.Transport, request *http.Request, timeout time.Duration) (*http.Response, error) {
	c.exchange, c.watch = startWatchdog(c.caller, timeout)
	c.memory.Clock = c.watch
	response, err := transport.RoundTrip(request.WithContext(c.exchange))
	c.Result.Unsent = err != nil && c.watch.lastTry.Load() == nil
	return response, err
}

// ReadBody returns a response's whole body without its content encoding. With
// truncate, one past limit is cut there.
func (c *Call) ReadBody(response *http.Response, limit int, truncate bool) ([]byte, error) {
	if response.ContentLength > int64(limit) && !truncate {
		return nil, body.ErrTooLarge
	}
	data, err := c.memory.Read(c.exchange, response.Body, response.ContentLength, limit)
	cut := truncate && errors.Is(err, body.ErrTooLarge)
	if encodings := response.Header["Content-Encoding"]; len(encodings) > 0 && len(data) > 0 && (err == nil || cut) {
		data, err = c.memory.Decode(c.exchange, strings.Join(encodings, ","), limit)
		cut = cut && len(data) > 0 || truncate && errors.Is(err, body.ErrTooLarge)
	}
	if err != nil && !cut {
		return nil, err
	}
	return data, nil
}

// Explain puts a failed exchange into words, and says whether it may work later.
func (c *Call) Explain(err error) (words string, transient bool) {
	certificate, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case errors.Is(err, body.ErrTooLarge):
		return c.TooLarge(), false
	case c.watch != nil && c.watch.expired.Load():
		return fmt.Sprintf("timed out after %s", c.watch.timeout), true
	case badCertificate:
		return "bad TLS certificate: " + certificate.Err.Error(), false
	case notTLS:
		return "the server does not speak TLS on this port", false
	case lenient.RefusesTLS(err):
		return "no secure connection can be agreed with the server: " + err.Error(), false
	case errors.Is(err, lenient.ErrMalformed):
		return err.Error()[strings.Index(err.Error(), lenient.ErrMalformed.Error()):], false
	case errors.Is(err, body.ErrEncoding):
		return err.Error(), errors.Is(err, io.ErrUnexpectedEOF)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "the answer was cut short: the connection closed before its end", true
	case errors.Is(err, io.EOF):
		return "the server closed the connection without an answer", true
	case errors.Is(err, lenient.ErrHeadTooLarge), strings.Contains(err.Error(), "headers exceeded"), strings.Contains(err.Error(), "header list larger"):
		// net/http has no error value for these.
		return lenient.ErrHeadTooLarge.Error(), false
	}
	return err.Error(), true
}

// DeriveBody replaces what ReadBody returned with what build appends to a buffer
// with room for size bytes. The old body stays if build fails.
func (c *Call) DeriveBody(size int, build func(room []byte) error) error {
	return c.memory.Derive(c.caller, size, build)
}

// TooLarge is the error for a body past the limit.
func (c *Call) TooLarge() string {
	return fmt.Sprintf("the body is larger than max_body (%d bytes)", c.MaxBody)
}
