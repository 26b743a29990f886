// Package web generates the pages that the sandbox pretends to fetch. Every
// host has the same small shop, and a host's name says whom it keeps out.
package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Visit is one request as it reaches a host.
type Visit struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   string
	At     time.Time

	Exit    string // the exit's id; empty is FourA's own address
	Profile string // the browser profile that was asked for; empty is the default
	Browser bool   // runs scripts
	Solver  bool   // tries to clear bot challenges
	Trusted bool   // passes every guard and leaves no trace
}

// Page is a host's answer.
type Page struct {
	Status  int
	Failure string // why there is no answer; with it, only Delay counts
	Header  http.Header
	Body    Body
	Delay   time.Duration
	Defense Defense
}

// Body is a page's bytes in three pieces. Filler and Tail are ASCII that needs
// no escaping in a JSON string, so most of a large page is only ever copied.
type Body struct{ Head, Filler, Tail string }

// String returns the whole body.
func (b Body) String() string { return b.Head + b.Filler + b.Tail }

// Len returns the body's size in bytes.
func (b Body) Len() int { return len(b.Head) + len(b.Filler) + len(b.Tail) }

// Config sizes the shop.
type Config struct {
	PageSize   int           // product pages are padded to this many bytes
	Products   int           // products that links and the sitemap reach; 0 is 100
	PriceEvery time.Duration // how often prices under /sale change; 0 is a minute
}

// Site answers visits to any host. It is safe for concurrent use.
type Site struct {
	config Config
	prose  prose

	mu     sync.Mutex
	visits *simplelru.LRU[string, int]
}

// New returns a site whose pages depend on config and the visit alone, apart
// from /flaky and /count, which count their visits.
func New(config Config) *Site {
	config.Products = cmp.Or(config.Products, 100)
	config.PriceEvery = cmp.Or(config.PriceEvery, time.Minute)
	visits, _ := simplelru.NewLRU[string, int](100_000, nil) // fails only on a size below 1
	return &Site{config: config, prose: newProse(config.PageSize), visits: visits}
}

// Serve answers one visit, without following redirects.
func (s *Site) Serve(v *Visit) Page {
	page := s.guard(v)
	if v.Method == http.MethodHead {
		page.Body = Body{}
	}
	return page
}

func (s *Site) route(v *Visit) Page {
	section, rest, _ := strings.Cut(strings.TrimPrefix(v.URL.Path, "/"), "/")
	argument, _, _ := strings.Cut(rest, "/")
	n, _ := strconv.Atoi(argument)
	switch section {
	case "":
		return s.home(v)
	case "robots.txt":
		return robots(v)
	case "sitemap.xml":
		return s.sitemap(v)
	case "status":
		return statusPage(n)
	case "redirect":
		if n > 1 {
			return redirect(fmt.Sprintf("/redirect/%d", n-1))
		}
		return redirect("/product/1")
	case "redirect-to":
		return redirect(v.URL.Query().Get("url"))
	case "slow":
		page := s.product(v)
		page.Delay = time.Duration(queryInt(v, "ms", 5000)) * time.Millisecond
		return page
	case "busy":
		page := statusPage(http.StatusTooManyRequests)
		page.Header.Set("Retry-After", strconv.Itoa(queryInt(v, "wait", 2)))
		return page
	case "flaky":
		if !v.Trusted && s.countVisit(v) <= n {
			return statusPage(http.StatusServiceUnavailable)
		}
	case "count":
		return htmlPage(http.StatusOK, strconv.Itoa(s.countVisit(v)))
	case "set-cookie":
		return setCookies(v)
	case "echo":
		return echo(v)
	case "download":
		return file(v, fileKind{"application/octet-stream", "\x00\xff\xfe"})
	}
	extension := strings.ToLower(path.Ext(v.URL.Path))
	if kind, ok := fileKinds[extension]; ok {
		return file(v, kind)
	}
	if extension == ".json" {
		return jsonPage(s.item(v))
	}
	return s.product(v)
}

func (s *Site) countVisit(v *Visit) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := v.URL.String()
	visits, _ := s.visits.Get(key)
	if v.Trusted {
		return visits
	}
	s.visits.Add(key, visits+1)
	return visits + 1
}

func queryInt(v *Visit, name string, fallback int) int {
	if n, err := strconv.ParseUint(v.URL.Query().Get(name), 10, 31); err == nil {
		return int(n)
	}
	return fallback
}
