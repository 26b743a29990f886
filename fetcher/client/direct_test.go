package client

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/internal/call"
)

func TestDirectAnswers(t *testing.T) {
	for name, tc := range map[string]struct {
		reply           reply
		method, options string
		outcome         fetcher.Outcome
		flags           string
		wait            time.Duration
	}{
		"200":              {reply: reply{body: "a"}, outcome: fetcher.Success},
		"202":              {reply: reply{status: 202}, outcome: fetcher.Success},
		"HEAD":             {reply: reply{header: map[string]string{"Content-Length": "99999999999"}}, method: "HEAD", outcome: fetcher.Success},
		"unasked 206":      {reply: reply{status: 206, body: "par"}, outcome: fetcher.ApplicationError, flags: "bad page"},
		"unasked 304":      {reply: reply{status: 304}, outcome: fetcher.ApplicationFail, flags: "bad page"},
		"403":              {reply: reply{status: 403, body: "no"}, outcome: fetcher.ApplicationFail, flags: "turned away"},
		"404":              {reply: reply{status: 404}, options: requiresPrice, outcome: fetcher.ApplicationFail, flags: "bad page"},
		"408":              {reply: reply{status: 408}, outcome: fetcher.ApplicationFail, flags: "page failing"},
		"429":              {reply: reply{429, map[string]string{"Retry-After": "3"}, "slow"}, outcome: fetcher.RateLimit, flags: "throttled", wait: 3 * time.Second},
		"429, negative":    {reply: reply{429, map[string]string{"Retry-After": "-3"}, ""}, outcome: fetcher.RateLimit, flags: "throttled"},
		"503, years":       {reply: reply{503, map[string]string{"Retry-After": "99999999999999999999"}, ""}, outcome: fetcher.ApplicationFail, flags: "throttled", wait: 24 * time.Hour},
		"503, date":        {reply: reply{503, map[string]string{"Date": "Mon, 01 Jan 2001 00:00:00 GMT", "Retry-After": "Mon, 01 Jan 2001 00:02:00 GMT"}, ""}, outcome: fetcher.ApplicationFail, flags: "throttled", wait: 2 * time.Minute},
		"challenge page":   {reply: reply{body: cloudflare}, outcome: fetcher.ApplicationError, flags: "turned away"},
		"challenge header": {reply: reply{202, map[string]string{"x-amzn-waf-action": "challenge"}, ""}, outcome: fetcher.ApplicationError, flags: "turned away"},
		"article on one":   {reply: reply{body: "<title>On bot checks</title>Just a moment... _cf_chl_opt"}, outcome: fetcher.Success},
		"validate passes":  {reply: reply{404, map[string]string{"X-Shop": "Open"}, "price"}, options: `{"validate":{"status":{"accept":[404]},"headers":{"accept":{"shop":"open"}},"data":{"accept":["x","price"]}}}`, outcome: fetcher.Success},
		"data.fail":        {reply: reply{body: "captcha"}, options: `{"validate":{"data":{"fail":["captcha"]}}}`, outcome: fetcher.ApplicationError, flags: "turned away"},
		"headers.fail":     {reply: reply{}, options: `{"validate":{"headers":{"fail":{"date":""}}}}`, outcome: fetcher.ApplicationError, flags: "turned away"},
		"status.accept":    {reply: reply{}, options: `{"validate":{"status":{"accept":[201]}}}`, outcome: fetcher.ApplicationError, flags: "turned away"},
		"redirects off":    {reply: reply{302, map[string]string{"Location": "/b"}, "moved"}, options: `{"followRedirects":0}`, outcome: fetcher.ApplicationFail, flags: "bad page"},
	} {
		t.Run(name, func(t *testing.T) {
			got := fetch(t, directClient(t), request(t, fetcher.Spec{URL: serve(t, tc.reply.ServeHTTP), Endpoint: fetcher.Direct, Method: tc.method, Options: tc.options}))
			expect(t, got, tc.outcome, tc.flags, "")
			equal(t, "status", got.Status, cmp.Or(tc.reply.status, 200))
			equal(t, "body", string(got.Body), tc.reply.body)
			equal(t, "wait", got.HostWait, tc.wait)
		})
	}
}

func TestTargetIsSentByteForByte(t *testing.T) {
	site := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
	for _, target := range []string{"/?b=2&a=1&k=%252fx", "/a|b/%2F?x=a,b"} {
		equal(t, "target", string(fetch(t, directClient(t), get(t, site+target+"#f")).Body), target)
	}
}

func TestBrokenServers(t *testing.T) {
	raw := func(answer string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { hangUp(w, answer) }
	}
	endless := func(chunk string, pause time.Duration) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			for ; r.Context().Err() == nil; time.Sleep(pause) {
				_, _ = io.WriteString(w, chunk)
				http.NewResponseController(w).Flush()
			}
		}
	}
	const quick = `{"timeout_ms":300}`
	for name, tc := range map[string]struct {
		handler               http.HandlerFunc
		outcome               fetcher.Outcome
		flags, cause, options string
	}{
		"short of Content-Length": {raw("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc"), fetcher.ApplicationError, "page failing", "cut short", ""},
		"no last chunk":           {raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n"), fetcher.ApplicationError, "page failing", "cut short", ""},
		"declared too large":      {raw("HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n"), fetcher.ApplicationError, "bad page", "max_body", ""},
		"not gzip":                {raw("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\nthis is plain text"), fetcher.ApplicationError, "bad page", "gzip", ""},
		"hangs up":                {raw(""), fetcher.ApplicationFail, "no answer", "closed", ""},
		"not HTTP":                {raw("SSH-2.0\r\n"), fetcher.ApplicationFail, "bad page", "malformed", ""},
		"switches protocols":      {raw("HTTP/1.1 101 Go\r\nUpgrade: x\r\nConnection: upgrade\r\n\r\n"), fetcher.ApplicationFail, "bad page", "101", ""},
		"huge headers":            {raw("HTTP/1.1 200 OK\r\nX: " + strings.Repeat("a", 2*call.MaxResponseHeaderSize)), fetcher.ApplicationFail, "bad page", "headers are larger", ""},
		"unusable Location":       {raw("HTTP/1.1 302 Found\r\nLocation: file:///a\r\n\r\n"), fetcher.ApplicationFail, "bad page", "unusable URL", ""},
		"endless":                 {endless(strings.Repeat("a", 1<<16), 0), fetcher.ApplicationError, "bad page", "max_body", ""},
		"dripping":                {endless("a", 5*time.Millisecond), fetcher.ApplicationError, "page failing", "timed out after 300ms", quick},
		"silent":                  {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, fetcher.ApplicationFail, "no answer", "timed out", quick},
	} {
		t.Run(name, func(t *testing.T) {
			client := newClient(t, fetcher.Config{AllowPrivate: true, MaxBody: 1 << 20})
			got := fetch(t, client, request(t, fetcher.Spec{URL: serve(t, tc.handler), Endpoint: fetcher.Direct, Options: tc.options}))
			expect(t, got, tc.outcome, tc.flags, tc.cause)
			equal(t, "has a body", got.Body != nil, false)
			equal(t, "budget in use", client.budget.Used(), 0)
		})
	}
}

func TestCancellingInterrupts(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	site := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	expect(t, directClient(t).Fetch(ctx, get(t, site)), fetcher.Interrupted, "cancelled", "cancelled")
}

func TestPostIsNeverResent(t *testing.T) {
	var posts atomic.Int32
	site, client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts.Add(1)
			hangUp(w, "")
		}
	}), directClient(t)
	expect(t, fetch(t, client, get(t, site)), fetcher.Success, "", "") // leaves a connection to reuse
	post := request(t, fetcher.Spec{URL: site, Endpoint: fetcher.Direct, Method: "POST", Headers: `{"Idempotency-Key":"1"}`, Body: []byte("a")})
	expect(t, fetch(t, client, post), fetcher.ApplicationFail, "no answer", "closed")
	equal(t, "POSTs", posts.Load(), 1)
}

func TestGetIsNotResentOnAReusedConnection(t *testing.T) {
	for name, drop := range map[string]func(*net.TCPConn){"closed": func(*net.TCPConn) {}, "reset": func(conn *net.TCPConn) { _ = conn.SetLinger(0) }} {
		var dropped atomic.Int32
		site, client := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/drop" {
				dropped.Add(1)
				conn, _, _ := http.NewResponseController(w).Hijack()
				drop(conn.(*net.TCPConn))
				conn.Close()
			}
		}), directClient(t)
		expect(t, fetch(t, client, get(t, site)), fetcher.Success, "", "") // leaves a connection to reuse
		expect(t, fetch(t, client, get(t, site+"/drop")), fetcher.ApplicationFail, "no answer", "closed")
		equal(t, "requests on a connection that is "+name, dropped.Load(), 1)
	}
}

func TestARangeThatWasAskedForSucceeds(t *testing.T) {
	r := request(t, fetcher.Spec{URL: serve(t, reply{status: 206, body: "pa"}.ServeHTTP), Endpoint: fetcher.Direct, Headers: `{"range":"bytes=0-1"}`})
	expect(t, fetch(t, directClient(t), r), fetcher.Success, "", "")
}

func TestRedirects(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.Method, "|", string(sent), "|", r.Header["Authorization"], r.Header["Cookie"], r.Header["X-Token"], r.Header["Accept-Language"])
	}
	other := serve(t, echo)
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch to, moved := map[string]string{"/near": "/echo", "/far": other, "/loop": "/back", "/back": "/loop", "/on": "/on?" + r.URL.RawQuery + "x"}[r.URL.Path]; {
		case moved:
			http.Redirect(w, r, to, http.StatusFound)
		case r.URL.Path == "/keep":
			http.Redirect(w, r, "/echo", http.StatusTemporaryRedirect)
		case r.URL.Path == "/" && len(r.Cookies()) < 2:
			w.Header().Set("Set-Cookie", "seen=1")
			http.Redirect(w, r, "/", http.StatusFound)
		default:
			echo(w, r)
		}
	})
	post := func(path string) fetcher.Result {
		return fetch(t, directClient(t), request(t, fetcher.Spec{
			URL: strings.Replace(site, "//", "//u:p@", 1) + path, Endpoint: fetcher.Direct, Method: "POST", Body: []byte("b"),
			Headers: `{"Cookie":"c=1","X-Token":"t","Accept-Language":"de"}`,
		}))
	}
	equal(t, "same host", string(post("/near").Body), "GET||[Basic dTpw] [c=1] [t] [de]")
	equal(t, "307", string(post("/keep").Body), "POST|b|[Basic dTpw] [c=1] [t] [de]")
	equal(t, "to itself with a cookie", string(post("/").Body), "GET||[Basic dTpw] [c=1; seen=1] [t] [de]")
	far := post("/far")
	equal(t, "other host", string(far.Body), "GET||[] [] [] [de]")
	equal(t, "final URL", strings.TrimSuffix(far.FinalURL, "/"), other)
	expect(t, post("/loop"), fetcher.ApplicationFail, "bad page", "redirect loop: sent back to "+site)
	expect(t, post("/on"), fetcher.ApplicationFail, "bad page", "more than 20 redirects")
}

func TestOneFetchIsOneHop(t *testing.T) {
	var hits atomic.Int32
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		if to := map[string]string{"/a": "/b", "/b": "/c"}[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusSeeOther)
		}
	})
	client := directClient(t)
	first := client.Fetch(t.Context(), request(t, fetcher.Spec{URL: site + "/a", Endpoint: fetcher.Direct, Method: "POST"}))
	expect(t, first, fetcher.ApplicationFail, "redirected", "303")
	equal(t, "next", first.Next.Method+" "+first.Next.URL, "GET "+site+"/b")
	equal(t, "final URL", first.FinalURL, site+"/b")
	equal(t, "requests", hits.Load(), 1)

	last := fetch(t, client, first.Next)
	expect(t, last, fetcher.Success, "", "")
	equal(t, "redirects", fmt.Sprint(last.Redirects), fmt.Sprintf("[{%s/a 303} {%[1]s/b 303}]", site))
	equal(t, "the first result's redirects", len(first.Redirects), 1)
}

func TestLoginsStayOutOfHeadersAndRedirects(t *testing.T) {
	site := serve(t, reply{status: 302, header: map[string]string{"Location": "ftp://ann:s3cret@files.test/a"}}.ServeHTTP)
	got := fetch(t, directClient(t), get(t, strings.Replace(site, "//", "//ann:s3cret@", 1)))
	expect(t, got, fetcher.ApplicationFail, "bad page", "unusable URL")
	equal(t, "Location", got.Header.Get("Location"), "ftp://files.test/a")
	equal(t, "redirects", fmt.Sprint(got.Redirects), "[{"+site+" 302}]")
}

func TestValidatorsGoOnlyToTheirURL(t *testing.T) {
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/latest" {
			http.Redirect(w, r, "/v2", http.StatusFound)
			return
		}
		w.Header().Set("ETag", `"same"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("page"))
	})
	for gaveIt, want := range map[string]string{"": "", site + "/v1": "", site + "/v2": "NotModified"} {
		r := get(t, site+"/latest")
		r.Condition = fetcher.Condition{URL: gaveIt, ETag: `"same"`}
		expect(t, fetch(t, directClient(t), r), fetcher.Success, want, "")
	}
}

func TestConditionalRequests(t *testing.T) {
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"new"`)
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader("page"))
	})
	client, r := directClient(t), get(t, site)
	r.Condition = fetcher.Condition{ETag: `"old"`, LastModified: time.Unix(1e9, 0).UTC().Format(http.TimeFormat)}
	changed := fetch(t, client, r)
	expect(t, changed, fetcher.Success, "", "")
	r.Condition.ETag = changed.Header.Get("ETag")
	expect(t, fetch(t, client, r), fetcher.Success, "NotModified", "")

	own := request(t, fetcher.Spec{URL: site, Endpoint: fetcher.Direct, Headers: `{"If-None-Match":"\"mine\""}`})
	own.Condition = r.Condition
	equal(t, "body under the job's own condition", string(fetch(t, client, own).Body), "page")
}

func TestAddressGuard(t *testing.T) {
	site := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the guard let a call through") })
	for _, method := range []string{"GET", "POST"} {
		for _, url := range []string{site, strings.Replace(site, "127.0.0.1", "localhost", 1)} {
			got := fetch(t, newClient(t, fetcher.Config{}), request(t, fetcher.Spec{URL: url, Endpoint: fetcher.Direct, Method: method}))
			expect(t, got, fetcher.Blocked, "guarded, Unsent", "--allow-private")
		}
	}
}

func TestOutboundProxyFaultsAreTheRoutes(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	site := serve(t, reply{}.ServeHTTP)
	for _, proxy := range []string{closed.URL, serve(t, reply{status: 407}.ServeHTTP)} {
		for _, url := range []string{site, strings.Replace(site, "http:", "https:", 1)} {
			got := fetch(t, newClient(t, fetcher.Config{Proxy: proxy, AllowPrivate: true}), get(t, url))
			expect(t, got, fetcher.ApplicationFail, "route down, Unsent", "outbound proxy")
		}
	}
}
