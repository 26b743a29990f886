package call

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"crawld/fetcher/internal/body"
)

// lateConn hears of its peer's close only once it has written again, as when the
// two cross on the network.
type lateConn struct {
	*net.TCPConn
	wrote chan struct{}
}

func (c lateConn) Write(data []byte) (int, error) {
	n, err := c.TCPConn.Write(data)
	c.wrote <- struct{}{}
	return n, err
}

func (c lateConn) Read(data []byte) (int, error) {
	<-c.wrote
	return c.TCPConn.Read(data)
}

func TestAConnectionClosedWhileIdleIsRedialled(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	transport := NewTransport(1)
	defer transport.CloseIdleConnections()
	transport.DialContext = func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := net.Dial(network, address)
		if err != nil {
			return nil, err
		}
		return lateConn{conn.(*net.TCPConn), make(chan struct{}, 8)}, nil
	}
	ForbidResends(transport)
	for i := range int32(3) {
		request, _ := http.NewRequest(http.MethodGet, server.URL, nil)
		c := &Call{caller: t.Context(), memory: new(body.Account)}
		response, err := c.Send(transport, request, time.Minute)
		if err != nil || requests.Load() != i+1 {
			t.Fatalf("call %d: error %v, and the server has seen %d", i+1, err, requests.Load())
		}
		response.Body.Close()
		server.CloseClientConnections()
	}
}
