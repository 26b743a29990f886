package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"crawld/fetcher/foura/sandbox"
	"crawld/fetcher/foura/sandbox/web"
)

// fourAHost is never looked up: every connection is in memory.
const fourAHost = "localhost"

// network is the sites and FourA. It notes each call in the history.
type network struct {
	// mu guards the history's calls and settings, the pages, and the shares below.
	mu    sync.Mutex
	h     *history
	fourA *sandbox.Server
	// These shares of calls fail: at the outbound proxy, and at FourA for faultySite, or for any if that is nil.
	routeFaults, serviceFaults float64
	faultySite                 *site
	asked                      map[string]int
	serving                    sync.WaitGroup
}

func newNetwork(h *history) *network {
	n, plan := &network{h: h, asked: map[string]int{}}, h.plan
	n.fourA = sandbox.New(sandbox.Options{
		Web: n, Seed: h.seed, Credits: int64(plan.quota), ResetsIn: midnight,
		SingleSlots: plan.slots, ProxySlots: plan.slots, BrowserSlots: plan.slots,
		SinglePerMinute: plan.perMinute, ProxyPerMinute: plan.perMinute,
		Prices:        sandbox.Prices{Single: plan.prices["single"], Proxy: plan.prices["proxy"], Browser: plan.prices["browser"]},
		SingleLatency: 50 * time.Millisecond, ProxyLatency: 200 * time.Millisecond, BrowserLatency: time.Second, LatencyJitter: 0.5,
	})
	return n
}

func (n *network) setRouteFaults(share float64) {
	n.fourA.SetFault(sandbox.NoExit, share)
	n.fourA.SetFault(sandbox.AutoDown, share)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.routeFaults = either(n.h.settings.outboundProxy, share, 0)
}

func (n *network) setServiceFaults(share float64, only *site) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.serviceFaults, n.faultySite = share, only
}

// begin notes a call. Its luck depends on its URL's calls so far, and not on their order among others.
func (n *network) begin(endpoint, url string, life int) (c *call, luck dice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	url = strings.TrimSuffix(url, trackingTag)
	p := n.h.pages[url]
	if p == nil {
		panic("a call for a URL that nothing names: " + url)
	}
	c = &call{span: span{clock(), never}, endpoint: endpoint, url: url, page: p, site: p.siteOf(url), life: life, settings: n.h.settings}
	n.h.calls = append(n.h.calls, c)
	n.asked[url]++
	hash := fnv.New64()
	fmt.Fprint(hash, url, n.asked[url])
	luck = dice{rand.New(rand.NewPCG(n.h.seed, hash.Sum64()))}
	share := n.routeFaults
	if endpoint != "direct" {
		share = either(n.faultySite == nil || n.faultySite == c.site, n.serviceFaults, 0)
	}
	c.refused = luck.Float64() < share
	return c, luck
}

func (n *network) update(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

func (n *network) serveDirect(w http.ResponseWriter, r *http.Request, life int) {
	c, luck := n.begin("direct", "http://"+r.Host+r.URL.Path, life)
	_, _ = io.Copy(io.Discard, r.Body)
	a := answer{status: http.StatusProxyAuthRequired}
	if !c.refused {
		n.update(func() {
			a = c.page.serve(visit{c.url, r.Header, "direct"})
			c.answers = append(c.answers, a.status)
		})
	}
	time.Sleep(c.site.latency/2 + luck.upTo(c.site.latency))
	n.update(func() { c.to = clock() })
	if a.status == silence {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), a.header)
	w.WriteHeader(a.status)
	_, _ = io.WriteString(w, a.body)
}

// serveFourA passes a call to the sandbox, which finishes and bills it even if the caller dies.
func (n *network) serveFourA(w http.ResponseWriter, r *http.Request, life int) {
	var asked struct {
		URL     string
		Request struct{ URL string }
	}
	body, _ := io.ReadAll(r.Body)
	if json.Unmarshal(body, &asked) != nil {
		return // the caller died while sending it
	}
	c, luck := n.begin(path.Base(r.URL.Path), cmp.Or(asked.URL, asked.Request.URL), life)
	r.Body = io.NopCloser(bytes.NewReader(body))
	got := httptest.NewRecorder()
	if c.refused {
		http.Error(got, `{"error":"Internal error"}`, http.StatusInternalServerError)
	} else {
		n.fourA.ServeHTTP(got, r.WithContext(context.WithoutCancel(r.Context())))
	}
	time.Sleep(1 + luck.upTo(time.Millisecond))
	n.update(func() {
		c.to, c.refused, c.limit = clock(), got.Code != http.StatusOK, got.Header().Get("X-FourA-Limit")
		c.credits, _ = strconv.Atoi(got.Header().Get("X-FourA-Credits"))
	})
	maps.Copy(w.Header(), got.Header())
	w.WriteHeader(got.Code)
	_, _ = w.Write(got.Body.Bytes())
}

// Serve is the web as the sandbox finds it.
func (n *network) Serve(v *web.Visit) web.Page {
	n.mu.Lock()
	defer n.mu.Unlock()
	url, by := strings.TrimSuffix(v.URL.String(), trackingTag), either(v.Browser, "browser", either(v.Exit != "", "proxy", "single"))
	p := n.h.pages[url]
	a := p.serve(visit{url, v.Header, by})
	for _, c := range slices.Backward(n.h.calls) {
		if (c.page == p || c.page.aliasOf == p) && c.to == never && c.endpoint != "direct" && (c.from == clock() || c.endpoint == "auto") {
			c.answers = append(c.answers, a.status)
			break
		}
	}
	if a.status == silence {
		return web.Page{Failure: "Recv failure: Connection reset by peer", Delay: p.site.latency}
	}
	return web.Page{Status: a.status, Header: a.header, Body: web.Body{Head: a.body}, Delay: p.site.latency}
}

// cable is one daemon's connection to the network.
type cable struct {
	server *http.Server
	conns  chan net.Conn
	cut    chan struct{}
}

// connect lays a cable for the daemon's nth life.
func (n *network) connect(life int) *cable {
	c := &cable{conns: make(chan net.Conn), cut: make(chan struct{})}
	c.server = &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.serving.Add(1)
		defer n.serving.Done()
		either(r.Host == fourAHost, n.serveFourA, n.serveDirect)(w, r, life)
	})}
	go c.server.Serve(c) //nolint:errcheck // closing the server ends it
	return c
}

func (c *cable) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case c.conns <- far:
		return near, nil
	case <-c.cut:
		return nil, errors.New("the cable is cut")
	}
}

func (c *cable) Accept() (net.Conn, error) {
	select {
	case conn := <-c.conns:
		return conn, nil
	case <-c.cut:
		return nil, net.ErrClosed
	}
}

func (c *cable) Close() error {
	close(c.cut)
	return nil
}

func (c *cable) Addr() net.Addr { return &net.TCPAddr{} }
