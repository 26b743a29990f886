package direct

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	socks "golang.org/x/net/proxy"

	"crawld/fetcher/internal/call"
	"crawld/fetcher/internal/lenient"
)

// route makes a transport's connections, through the outbound proxy if there is one.
// net/http could do so itself, but would leave no place above TLS to tidy an answer.
type route struct {
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
	proxy   *url.URL
	tls     *tls.Config
	issuers *lenient.Issuers
}

var errProxyLogin = errors.New("it answered 407, so check the login in direct's proxy setting")

var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// forwards reports whether proxy reads requests of that scheme, and does not just tunnel them.
func forwards(proxy *url.URL, scheme string) bool {
	return proxy != nil && scheme != "https" && !isSOCKS(proxy)
}

func isSOCKS(proxy *url.URL) bool { return strings.HasPrefix(proxy.Scheme, "socks") }

// dialPlain connects for an http URL.
func (r route) dialPlain(ctx context.Context, _, address string) (conn net.Conn, err error) {
	if forwards(r.proxy, "http") {
		conn, err = r.dialProxy(ctx)
	} else {
		conn, err = r.reach(ctx, address)
	}
	if err != nil {
		return nil, err
	}
	return lenient.NewConn(conn), nil
}

// dialTLS connects for an https URL.
func (r route) dialTLS(ctx context.Context, _, address string) (net.Conn, error) {
	config := r.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address)
	ctx, cancel := context.WithTimeout(ctx, 2*call.ConnectTimeout)
	defer cancel()
	conn, err := r.issuers.Handshake(ctx, config, func() (net.Conn, error) { return r.reach(ctx, address) })
	switch {
	case err != nil && err == ctx.Err(): //nolint:errorlint // a dial's own timeout has better words
		return nil, errors.New("the TLS handshake timed out")
	case err != nil:
		return nil, err
	case conn.ConnectionState().NegotiatedProtocol == "h2":
		return conn, nil
	}
	return lenient.NewConn(conn), nil
}

// reach gives a stream of bytes to address.
func (r route) reach(ctx context.Context, address string) (net.Conn, error) {
	if r.proxy == nil {
		return r.dial(ctx, "tcp", address)
	}
	conn, err := r.dialProxy(ctx)
	if err != nil {
		return nil, &net.OpError{Op: "proxyconnect", Net: "tcp", Err: err}
	}
	_ = conn.SetDeadline(time.Now().Add(call.ConnectTimeout)) // fails only if conn is closed
	if isSOCKS(r.proxy) {
		err = r.askSOCKS(conn, address)
	} else {
		err = r.askTunnel(conn, address)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	_ = conn.SetDeadline(time.Time{})
	return conn, nil
}

func (r route) dialProxy(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, call.ConnectTimeout)
	defer cancel()
	dial := func() (net.Conn, error) {
		return r.dial(ctx, "tcp", net.JoinHostPort(r.proxy.Hostname(), cmp.Or(r.proxy.Port(), proxyPorts[r.proxy.Scheme])))
	}
	if r.proxy.Scheme != "https" {
		return dial()
	}
	return lenient.Handshake(ctx, &tls.Config{ServerName: r.proxy.Hostname(), RootCAs: r.tls.RootCAs}, dial)
}

func (r route) askTunnel(conn net.Conn, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if r.proxy.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+call.BasicAuth(r.proxy.User))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// Nothing is read ahead, since a TLS server waits to be spoken to.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, lenient.MaxHeadSize)), request) //nolint:bodyclose // its body is the tunnel
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusProxyAuthRequired:
		return errProxyLogin
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("the outbound proxy answered %.80s", response.Status)
	}
	return nil
}

// dialled offers a connection that is open already.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

func (r route) askSOCKS(conn net.Conn, address string) error {
	dialer, err := socks.FromURL(r.proxy, dialled{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", address)
	}
	return err
}

// isProxyFault reports whether the outbound proxy would fail so whatever the target.
func isProxyFault(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return errors.Is(err, errProxyLogin) ||
		ok && (failed.Op == "proxyconnect" || failed.Op == "socks connect" && strings.Contains(failed.Err.Error(), "authentication"))
}
