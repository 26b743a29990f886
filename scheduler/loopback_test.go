package scheduler

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/client"
)

// onLoopback returns a world that makes real calls, on the real clock.
func onLoopback(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t)
	client, err := client.New(fetcher.Config{AllowPrivate: true})
	w.must(err)
	t.Cleanup(client.Close)
	w.client, w.cfg.Robots = client, true
	return w
}

// server keeps a line for each request: its target, and the credentials and condition sent.
type server struct {
	*httptest.Server
	mu    sync.Mutex
	lines []string
}

func serve(t *testing.T, routes map[string]http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		fields := []string{r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("Cookie"), r.Header.Get("If-None-Match")}
		s.lines = append(s.lines, strings.Join(slices.DeleteFunc(fields, func(f string) bool { return f == "" }), "+"))
		s.mu.Unlock()
		if route := routes[r.URL.Path]; route != nil {
			route(out, r)
		} else {
			http.NotFound(out, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// take returns the lines since it was last called, sorted.
func (s *server) take() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := slices.Sorted(slices.Values(s.lines))
	s.lines = nil
	return strings.Join(lines, " ")
}

func text(body string) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, body) }
}

func sendTo(url string) http.HandlerFunc {
	return http.RedirectHandler(url, http.StatusFound).ServeHTTP
}

func TestRealRedirectsObeyRobotsAndDropCredentials(t *testing.T) {
	w := onLoopback(t)
	other := serve(t, map[string]http.HandlerFunc{"/robots.txt": text("User-agent: *\nDisallow: /private"), "/open": text("page")})
	home := serve(t, map[string]http.HandlerFunc{
		"/open": sendTo(other.URL + "/open"), "/private": sendTo(other.URL + "/private"), "/loop": sendTo("/loop"),
		"/": func(out http.ResponseWriter, r *http.Request) {
			if _, err := r.Cookie("seen"); err != nil {
				http.SetCookie(out, &http.Cookie{Name: "seen", Value: "1"})
				http.Redirect(out, r, "/", http.StatusFound)
			}
		},
	})
	w.cfg.DirectHost.Concurrency = 1
	w.exec(`INSERT INTO jobs (url, headers) SELECT ? || value, '{"Authorization":"secret","Cookie":"a=b"}'
		FROM json_each('["/open", "/private", "/loop", "/?b=2&a=1&k=%252fx"]')`, home.URL)
	w.drain()
	w.expect(`SELECT outcome, error LIKE '%robots.txt%', error LIKE '%loop%' FROM results ORDER BY job_id`,
		"success|| blocked|1|0 application_fail|0|1 success||")
	w.equal("the other host saw", other.take(), "/open /robots.txt")
	w.check(strings.Contains(home.take(), "/?b=2&a=1&k=%252fx+secret+a=b"), "the URL was not sent as written")
}

func TestNotModifiedKeepsTheBodyAndStillReadsIt(t *testing.T) {
	w := onLoopback(t)
	var version atomic.Int64
	s := serve(t, map[string]http.HandlerFunc{
		"/child": text("child"),
		"/": func(out http.ResponseWriter, r *http.Request) {
			out.Header().Set("Etag", fmt.Sprintf(`"v%d"`, version.Load()))
			out.Header().Set("Content-Type", "text/html")
			page := fmt.Sprintf("<meta charset=windows-1251><h1>\xc4\xe0 %d</h1><a href=/child>child</a>", version.Load())
			http.ServeContent(out, r, "", time.Unix(1e9, 0), strings.NewReader(page))
		},
	})
	for i, want := range []string{"/ /child /robots.txt", `/+"v0" /child`, `/+"v1" /child`} {
		version.Store(int64(min(i, 1)))
		w.exec(`INSERT INTO jobs (url, depth, extract) VALUES (?, 1, '{"h":"h1"}')`, s.URL+"/")
		w.drain()
		w.equal("the server saw", s.take(), want)
	}
	w.expect(`SELECT status, changed, extracted ->> 'h', size FROM results JOIN stored_pages USING (job_id) WHERE parent_id IS NULL`,
		"200||Да 0|64 200|1|Да 1|64 304|0|Да 1|64")
	w.expect(`SELECT count(*) FROM bodies`, "3")
}

func TestSessionCookiesSurviveARestartAndStayOnTheirHost(t *testing.T) {
	w := onLoopback(t)
	w.cfg.Robots = false
	s := serve(t, map[string]http.HandlerFunc{"/page": text("page"), "/login": func(out http.ResponseWriter, _ *http.Request) {
		http.SetCookie(out, &http.Cookie{Name: "id", Value: "secret"})
	}})
	w.exec(`INSERT INTO jobs (url, method, session) VALUES (?1 || '/login', 'POST', 's'), (?1 || '/page', NULL, 's')`, s.URL)
	w.drain()
	w.restart()
	w.exec(`INSERT INTO jobs (url, session) VALUES (?1 || '/page?later', 's'), (?1 || '/page?none', NULL),
		(replace(?1, '127.0.0.1', 'localhost') || '/page?elsewhere', 's')`, s.URL)
	w.drain()
	w.equal("the server saw", s.take(), "/login /page+id=secret /page?elsewhere /page?later+id=secret /page?none")
	w.expect(`SELECT count(*) FROM results WHERE headers LIKE '%secret%'`, "0")
}

func TestAHeldWriteLockLosesNoResult(t *testing.T) {
	w := onLoopback(t)
	w.cfg.Robots = false
	arrived, locked := make(chan struct{}), make(chan struct{})
	s := serve(t, map[string]http.HandlerFunc{"/": func(http.ResponseWriter, *http.Request) {
		close(arrived)
		<-locked
	}})
	w.exec(`INSERT INTO jobs (url) VALUES (?)`, s.URL+"/")
	w.start()
	<-arrived
	w.exec(`BEGIN IMMEDIATE`)
	close(locked)
	w.pass(700 * time.Millisecond) // longer than the daemon waits for the lock at one go
	w.exec(`COMMIT`)
	w.drain()
	w.expect(`SELECT state, attempts FROM results`, "done|1")
}
