package e2e

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"crawld/fetcher/foura/sandbox"
)

const apiKey = "pk_trial_0f9a7c31d5e2"

// treePages is how many pages the links from /tree/NAME/1 reach.
const treePages = 200

// site serves pages, and FourA's API under /api/, and counts the calls for each URL.
type site struct {
	*httptest.Server
	routes *http.ServeMux
	foura  *sandbox.Server
	// open lets the calls under /gate/ answer; until then they wait.
	open func()

	mu    sync.Mutex
	calls map[string]int
}

var targetOfCall = regexp.MustCompile(`"url":\s*"([^"]*)"`)

func newSite(t *testing.T) *site {
	gate := make(chan struct{})
	s := &site{
		routes: http.NewServeMux(), calls: map[string]int{}, open: sync.OnceFunc(func() { close(gate) }),
		foura: sandbox.New(sandbox.Options{APIKey: apiKey, SingleLatency: 10 * time.Millisecond, PageSize: 2048, Products: 10}),
	}
	s.routes.Handle("/api/", s.foura)
	s.routes.HandleFunc("/page/", func(w http.ResponseWriter, r *http.Request) { writePage(w, r) })
	s.routes.HandleFunc("/page/slow/", func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(20 * time.Millisecond)
		writePage(w, r)
	})
	s.routes.HandleFunc("/gate/", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-gate:
			writePage(w, r)
		case <-r.Context().Done():
		}
	})
	s.routes.HandleFunc("/noise/{kib}/", func(w http.ResponseWriter, r *http.Request) {
		kib, _ := strconv.ParseInt(r.PathValue("kib"), 10, 64)
		w.Header().Set("Content-Type", "application/octet-stream")
		if !r.URL.Query().Has("chunked") {
			w.Header().Set("Content-Length", fmt.Sprint(kib<<10))
		}
		_, _ = io.CopyN(w, noise(), kib<<10)
	})
	s.routes.HandleFunc("/tree/{name}/{n}", func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.PathValue("n"))
		writePage(w, r, 1, min(2*n, treePages), min(2*n+1, treePages))
	})
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

// noise never ends and does not compress.
func noise() io.Reader { return rand.NewChaCha8([32]byte{}) }

func writePage(w http.ResponseWriter, r *http.Request, links ...int) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprintf(w, "<h1>%s</h1>", r.URL.Path)
	for _, link := range links {
		fmt.Fprintf(w, `<a href="%d">more</a>`, link)
	}
}

func (s *site) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	url := s.URL + r.URL.Path
	if strings.HasPrefix(r.URL.Path, "/api/") {
		target := targetOfCall.FindSubmatch(body)
		if target == nil {
			return // the caller died while sending
		}
		url = string(target[1])
	}
	s.mu.Lock()
	s.calls[url]++
	s.mu.Unlock()
	s.routes.ServeHTTP(w, r)
}

// seen returns how many calls have arrived for each URL.
func (s *site) seen() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.calls)
}

func (s *site) total() (calls int) {
	for _, n := range s.seen() {
		calls += n
	}
	return calls
}

func (r *rig) awaitCalls(n int) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(n, " calls"), func() bool { return r.site.total() >= n })
}

func (r *rig) expectCalls(n int) {
	r.t.Helper()
	if got := r.site.total(); got != n {
		r.t.Errorf("the site saw %d calls, want %d", got, n)
	}
}
