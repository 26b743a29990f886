package e2e

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var bigPages = flag.Bool("big-pages", false, "run the trial of 128 slots on 30 MiB pages, which writes 8 GB")

// host starts a server with a port, and so a host's limits, of its own.
func host(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func refusing(retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

func sendRaw(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, text)
			if text == "" {
				_ = conn.(*net.TCPConn).SetLinger(0)
			}
			conn.Close()
		}
	}
}

func drip(w http.ResponseWriter, r *http.Request) {
	for r.Context().Err() == nil {
		fmt.Fprint(w, ".")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(50 * time.Millisecond)
	}
}

// sendBomb unpacks to 10 GiB.
func sendBomb(w http.ResponseWriter, _ *http.Request) {
	var member bytes.Buffer
	packer := gzip.NewWriter(&member)
	_, _ = packer.Write(make([]byte, 1<<20))
	packer.Close()
	w.Header().Set("Content-Encoding", "gzip")
	_, _ = w.Write(bytes.Repeat(member.Bytes(), 10<<10))
}

func TestHostileServersEndInAClearOutcome(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings{"direct.max_body": `"1MiB"`})
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	const soon = `{"timeout_ms": 1000}`
	cases := []struct{ name, url, options, says string }{
		{"endless body", host(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, noise()) }), "", "max_body"},
		{"compression bomb", host(t, sendBomb), "", "max_body"},
		{"dripping body", host(t, drip), soon, "timed out"},
		{"no answer", host(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), soon, "timed out"},
		{"huge headers", host(t, sendRaw("HTTP/1.1 200 OK\r\nX: "+strings.Repeat("x", 1<<20)+"\r\n\r\n")), "", "headers"},
		{"redirect loop", host(t, http.RedirectHandler("/again", http.StatusFound).ServeHTTP), "", "redirect"},
		{"bad certificate", untrusted.URL, "", "certificate"},
		{"reset", host(t, sendRaw("")), "", "reset"},
		{"cut short", host(t, sendRaw("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf")), "", "short"},
		{"not HTTP", host(t, sendRaw("SSH-2.0-OpenSSH\r\n\r\n")), "", "malformed"},
		{"429 for ever", host(t, refusing("")), "", "gave up after 2 attempts"},
		{"negative Retry-After", host(t, refusing("-30")), "", "gave up after 2 attempts"},
	}
	daemon := r.start()
	for _, c := range cases {
		r.sqlOn(r.inbox, fmt.Sprintf(`INSERT INTO jobs (url, options, batch, max_attempts) VALUES ('%s', '%s', '%s', 2)`, c.url, c.options, c.name))
	}
	r.sqlOn(r.inbox, `INSERT INTO jobs (url, batch) VALUES ('`+host(t, refusing("315360000"))+`', 'years')`)
	r.feed("/page/", 20)
	r.await(`SELECT DISTINCT batch FROM waiting`, "years")
	for _, c := range cases {
		result := r.sql(`SELECT state, outcome, attempts, error FROM results WHERE batch = '` + c.name + `'`)
		t.Logf("%s: %s", c.name, result)
		mustContain(t, result, "failed|", c.says)
	}
	r.await(`SELECT reason, round((julianday(until) - julianday()) * 24) FROM waiting`, "retry|24.0")
	r.expect(`SELECT count(*) FROM results WHERE state = 'done'`, "20")
	daemon.stop()
	r.audit()
}

func TestAFewBrokenURLsDoNotPauseTheirHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings{"direct.host_concurrency": "1"})
	r.site.routes.HandleFunc("/reset/", sendRaw(""))
	r.crawld("init")
	// The retries of every fifth job come together, with no good answer between them.
	r.sqlOn(r.inbox, `INSERT INTO jobs (url, max_attempts)
		SELECT '`+r.site.URL+`' || iif(value % 5, '/page/', '/reset/') || value, 2 FROM generate_series(1, 20)`)
	r.spawn("run", "--drain").exits(exitJobsFailed)
	r.expect(`SELECT state, count(*) FROM jobs GROUP BY state`, "done|16\nfailed|4")
	r.expect(`SELECT reason FROM events WHERE kind = 'host_paused'`, "")
}

func TestAnAPIThatAnswersInHTMLFailsNoJob(t *testing.T) {
	t.Parallel()
	api := host(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<html>Log in to the guest network</html>")
	})
	r := newRig(t, settings{"foura.base_url": strconv.Quote(api)})
	daemon := r.start()
	r.sqlOn(r.inbox, `INSERT INTO jobs (url, endpoint, max_attempts) VALUES ('https://shop.example/', 'single', 1)`)
	r.await(`SELECT outcome, error LIKE '%JSON%', raw_answer FROM attempts WHERE id = 1`, "service_error|1|<html>Log in to the guest network</html>")
	daemon.stop()
	r.expect(`SELECT state FROM jobs`, "queued")
}

func TestInputPastALimitFailsWithoutACall(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.crawld("init")
	r.sqlOn(r.inbox, fmt.Sprintf(`INSERT INTO jobs (url, headers, options, body, method) VALUES
		('%s' || hex(zeroblob(17000)), NULL, NULL, NULL, NULL),
		('%[1]s', json_object('X', hex(zeroblob(33000))), NULL, NULL, NULL),
		('%[1]s', NULL, json_object('validate', hex(zeroblob(132000))), NULL, NULL),
		('%[1]s', NULL, NULL, zeroblob(9000000), 'POST')`, r.site.URL+"/page/"))
	r.spawn("run", "--drain").exits(exitJobsFailed)
	r.expect(`SELECT count(*) FROM results WHERE outcome = 'client_error' AND error GLOB '*[0-9] bytes*'`, "4")
	r.expectCalls(0)
}

func TestBigPagesStayUnderOneGiB(t *testing.T) {
	if !*bigPages {
		t.Skip("give -big-pages")
	}
	for name, path := range map[string]string{"with a length": "/noise/30720/", "chunked": "/noise/30720/?chunked="} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, settings{"direct.host_concurrency": "128"})
			daemon := r.start()
			r.feed(path, 128)
			r.await(`SELECT count(*) FROM results`, "128")
			daemon.stop()
			r.expect(`SELECT count(*), min(size) FROM stored_pages; SELECT max(peak_in_flight) FROM usage`, fmt.Sprint("128|", 30<<20, "\n128"))
			peak := daemon.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
			if runtime.GOOS == "linux" {
				peak <<= 10
			}
			t.Logf("peak resident memory: %d MiB", peak>>20)
			if peak >= 1<<30 {
				t.Error("that is over 1 GiB")
			}
		})
	}
}
