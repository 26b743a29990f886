package direct

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"crawld/fetcher"
	"crawld/fetcher/internal/lenient"
)

var private = fetcher.Config{AllowPrivate: true}

// serveRaw answers each request on listener with the bytes that answer gives, and
// closes the connection unless they ask to keep it.
func serveRaw(t *testing.T, listener net.Listener, answer func(*http.Request) string) string {
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				for requests, keep := bufio.NewReader(conn), true; keep; {
					request, err := http.ReadRequest(requests)
					if err != nil {
						return
					}
					raw := answer(request)
					_, _ = io.WriteString(conn, raw)
					keep = strings.Contains(raw, "keep-alive")
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func always(raw string) func(*http.Request) string { return func(*http.Request) string { return raw } }

const (
	ok      = "HTTP/1.1 200 OK\r\n"
	chunked = ok + "Transfer-Encoding: chunked\r\n"
	chunks  = "\r\n2\r\npa\r\n2\r\nge\r\n0\r\n\r\n"
	untidy  = ok + "no-cache\r\n\r\npage"
)

func TestUntidyAnswers(t *testing.T) {
	client := newClient(t, private)
	for _, raw := range []string{
		untidy,
		"HTTP/1.1 200 OK\nA: 1\n\npage", "http/1.1 200OK\r\r\n\r\npage", "HTTP/2 200\r\n\r\npage", "HTTP/1.1\r\n\r\npage", "\uFEFF" + ok + "\r\npage",
		"HTTP/1.1 103 Hints\r\nbad\r\n\r\n" + ok + "\r\npage",
		ok + " A: 1\r\nA B: 1\r\n: 1\r\nÜ: 1\r\nC: \x01\x7f\r\n\r\npage",
		ok + "A: " + strings.Repeat("a", 100_000) + "\r\n\r\npage",
		ok + "Content-Length: 4, 4\r\nContent-Length: +4\r\n\r\npage", ok + "Content-Length : 4\r\n\r\npage and more",
		ok + "Content-Length: many\r\n\r\npage", ok + "Content-Length: -1\r\n\r\npage",
		ok + "Transfer-Encoding: identity\r\n\r\npage", "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\npage",
		chunked + "Transfer-Encoding: Chunked\r\n" + chunks, chunked + "Content-Length: 1\r\nContent-Length: 2\r\n" + chunks,
		chunked + "\n4\npage\n0\n\n", chunked + "Trailer: Content-Length\r\n\r\n00000000000000000004 ;a\r\npage\r\n0\r\njunk\r\n\r\n",
	} {
		got := client.Fetch(t.Context(), get("http://"+serveRaw(t, listen(t), always(raw))))
		if got.Cause != fetcher.NoFault || string(got.Body) != "page" {
			t.Errorf("%.100q: got %q, %q", raw, got.Body, got.Error)
		}
		got.Release()
	}
}

func TestAnAnswerCutAnywhereFailsForNow(t *testing.T) {
	client := newClient(t, private)
	for _, raw := range []string{chunked + "junk\r\n" + chunks, ok + "Content-Length : 4, 4\n\npage"} {
		site := "http://" + serveRaw(t, listen(t), func(r *http.Request) string { return raw[:len(r.URL.RawQuery)] })
		for end := range len(raw) {
			if got := client.Fetch(t.Context(), get(site+"/?"+strings.Repeat("a", end))); !got.Cause.Transient() || got.Body != nil {
				t.Errorf("%q: got %s, %q, %q", raw[:end], got.Cause, got.Body, got.Error)
			}
		}
	}
}

func TestFaultsThatWouldComeAgain(t *testing.T) {
	for raw, words := range map[string]string{
		"<html>page":             "status line",
		"HTTP/1.1 20 OK\r\n\r\n": "its status is 20",
		ok + "Content-Length: 4\r\nContent-Length: 2\r\n\r\npage": "several lengths",
		chunked + "\r\n<html>page":                                "not in chunks",
		"HTTP/1.1 501 No\r\n\r\n":                                 "501",
	} {
		expect(t, newClient(t, private), get("http://"+serveRaw(t, listen(t), always(raw))), fetcher.BadPage, words)
	}
}

// countingListener counts the connections that it accepts.
type countingListener struct {
	net.Listener
	accepted atomic.Int32
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	l.accepted.Add(1)
	return conn, err
}

func TestUntidyAnswersShareAConnection(t *testing.T) {
	const keep = "Connection: keep-alive\r\njunk\r\n"
	answers := map[string]string{
		"/head": ok + keep + "Content-Length: 4\r\n\r\n", "/empty": "HTTP/1.1 204 No\r\n" + keep + "\r\n",
		"/chunks": chunked + keep + chunks, "/excess": ok + keep + "Content-Length: 4\r\n\r\npage" + ok + "Content-Length: 5\r\n\r\nwrong",
	}
	listener := &countingListener{Listener: listen(t)}
	site, client := "http://"+serveRaw(t, listener, func(r *http.Request) string { return answers[r.URL.Path] }), newClient(t, private)
	expect(t, client, &fetcher.Request{URL: site + "/head", Endpoint: fetcher.Direct, Method: "HEAD"}, fetcher.NoFault, "")
	expect(t, client, get(site+"/empty"), fetcher.NoFault, "")
	for _, path := range []string{"/chunks", "/chunks", "/excess", "/chunks"} {
		expect(t, client, get(site+path), fetcher.NoFault, "page")
	}
	if got := listener.accepted.Load(); got != 2 {
		t.Errorf("%d connections, want a second only after the excess", got)
	}
}

func TestSeveralContentTypes(t *testing.T) {
	for given, want := range map[string]string{
		"text/plain\r\nContent-Type: text/html":               "text/html",
		"text/html; charset=gbk\r\nContent-Type: text/html":   "text/html; charset=gbk",
		"text/html; charset=gbk, text/html;charset=big5, */*": "text/html;charset=big5",
		`text/html; a="b,c/d"`:                                `text/html; a="b,c/d"`,
	} {
		site := "http://" + serveRaw(t, listen(t), always(ok+"Content-Type: "+given+"\r\n\r\n"))
		if got := expect(t, newClient(t, private), get(site), fetcher.NoFault, "").Header.Get("Content-Type"); got != want {
			t.Errorf("%q: got %q", given, got)
		}
	}
}

func TestFormsOfRedirect(t *testing.T) {
	const found, html = "HTTP/1.1 302 Found\r\n", ok + "Content-Type: text/html\r\n\r\n"
	meta := func(content string) string { return `<META content="` + content + `" HTTP-EQUIV = Refresh>` }
	article := strings.Repeat("word ", 200)
	for raw, want := range map[string]string{
		found + "Location: /\xe9 b?\xe9\r\n\r\n":                "/%E9%20b?%E9",
		found + "Location:\r\nLocation : \\a\r\n":               "/a",
		found + "Refresh: 0;/a\r\n\r\n":                         "/a",
		ok + "Refresh: 0; url=/\xe9\r\n\r\n":                    "/%C3%A9",
		html + meta("0; URL='/it's'"):                           "/it's",
		html + article + meta(".5, a?b&amp;c"):                  "/a?b&c",
		html + "<base href=/b/>" + meta("5;url=a") + "Moved":    "/b/a",
		html + meta("1;/a") + meta("0;/b"):                      "/b",
		html + "<meta charset=cp1251>" + meta("0;/\xe4?\xe4"):   "/%D0%B4?%E4",
		html + meta("5;url=/a") + article:                       "",
		html + meta("600;url=/a"):                               "",
		html + meta("0") + meta("0;url=/#top"):                  "",
		html + meta("0;url=javascript:go()"):                    "",
		html + "<noscript>" + meta("0;/a") + "</noscript>":      "",
		html + "<!--" + meta("0;/a") + "-->":                    "",
		ok + "Content-Type: text/plain\r\n\r\n" + meta("0;/a"):  "",
		"HTTP/1.1 404 No\r\nRefresh: 0;/a\r\n\r\n":              "",
		ok + "Cf-Mitigated: challenge\r\nRefresh: 0;/a\r\n\r\n": "",
		ok + "Content-Length: 9\r\nRefresh: 0;/a\r\n\r\ncut":    "",
	} {
		site := "http://" + serveRaw(t, listen(t), always(raw))
		got, to := newClient(t, private).Fetch(t.Context(), get(site)), ""
		if got.Next != nil {
			to = strings.TrimPrefix(got.Next.URL, site)
		}
		if to != want {
			t.Errorf("%.120q leads to %q, want %q", raw, to, want)
		}
		got.Release()
	}
}

func TestARefreshIsARedirect(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := map[string]string{"/form": "/page", "/a": "/b", "/b": "/a"}[r.URL.Path]; to != "" {
			w.Header().Set("Refresh", "0; url="+to)
			w.Header().Set("Set-Cookie", "seen=1")
		}
		fmt.Fprint(w, r.Method, r.URL.Path, r.Header["Cookie"])
	}))
	defer server.Close()
	client := newClient(t, private)
	first := expect(t, client, &fetcher.Request{URL: server.URL + "/form", Endpoint: fetcher.Direct, Method: "PUT", Body: []byte("a")}, fetcher.Redirected, "")
	expect(t, client, first.Next, fetcher.NoFault, "GET/page[seen=1]")

	r := get(server.URL + "/a")
	for range 2 {
		r = expect(t, client, r, fetcher.Redirected, "").Next
	}
	expect(t, client, r, fetcher.BadPage, "redirect loop")

	stay, err := fetcher.NewRequest(fetcher.Spec{URL: server.URL + "/a", Endpoint: fetcher.Direct, Options: `{"followRedirects":0}`})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, client, stay, fetcher.NoFault, "GET/a")
}

func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{untidy, chunked + chunks, ok + "Content-Length: 4\r\n a\r\n\r\npage"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		ours, theirs := net.Pipe()
		defer ours.Close()
		go func() {
			_, _ = io.WriteString(theirs, raw)
			theirs.Close()
		}()
		tidied := bufio.NewReader(lenient.NewConn(ours))
		if _, err := tidied.Peek(1); err != nil {
			return
		}
		response, err := http.ReadResponse(tidied, nil)
		if err != nil {
			t.Fatalf("net/http refuses the tidied headers: %v", err)
		}
		response.Body.Close()
	})
}
