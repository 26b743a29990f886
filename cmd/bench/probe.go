package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// probe serves the page sets where nginx cannot: it notes when each request
// arrives, and answers on every 127.x.y.z address but on no other interface.
type probe struct {
	http.Server
	site *site
	port int

	mu       sync.Mutex
	arrivals map[string][]time.Time // by set
}

// startProbe listens on port, or on a free one if that is 0.
func (b *bench) startProbe(port int) (*probe, error) {
	config := net.ListenConfig{Control: func(_, _ string, conn syscall.RawConn) error {
		var bindErr error
		err := conn.Control(func(fd uintptr) { bindErr = syscall.BindToDevice(int(fd), "lo") })
		return errors.Join(err, bindErr)
	}}
	listener, err := config.Listen(b.ctx, "tcp4", ":"+strconv.Itoa(port))
	if err != nil {
		return nil, err
	}
	p := &probe{site: b.site, port: listener.Addr().(*net.TCPAddr).Port, arrivals: map[string][]time.Time{}}
	p.Handler = p
	go func() { _ = p.Serve(listener) }() // until Close
	return p, nil
}

// origin is the nth host's. The first is 127.0.0.1.
func (p *probe) origin(n int) string {
	return fmt.Sprintf("http://127.%d.%d.%d:%d", n/250/250, n/250%250, n%250+1, p.port)
}

func (p *probe) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	set, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	page, ok := p.site.pages[set+"/"+path.Base(r.URL.Path)]
	if !ok {
		http.NotFound(w, r)
		return
	}
	p.mu.Lock()
	p.arrivals[set] = append(p.arrivals[set], time.Now())
	p.mu.Unlock()
	w.Header().Set("Content-Type", "text/html")
	_, _ = w.Write(page) // the client reports a broken connection
}

// seen returns when each request for the set arrived, in order.
func (p *probe) seen(set pageSet) []time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.arrivals[set.name]
}

// await waits for the daemon's request for the set that has n before it, and returns when it arrived.
func (p *probe) await(daemon *process, set pageSet, n int) (time.Time, error) {
	if err := daemon.until("a request", func() (bool, error) { return len(p.seen(set)) > n, nil }); err != nil {
		return time.Time{}, err
	}
	return p.seen(set)[n], nil
}
