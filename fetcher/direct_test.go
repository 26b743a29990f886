package fetcher

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"crawld/fetcher/internal/guard"
	"crawld/fetcher/weburl"
)

func TestDirectAnswers(t *testing.T) {
	for name, tc := range map[string]struct {
		reply           reply
		method, options string
		outcome         Outcome
		flags           string
		wait            time.Duration
	}{
		"200":              {reply: reply{body: "a"}, outcome: Success},
		"202":              {reply: reply{status: 202}, outcome: Success},
		"HEAD":             {reply: reply{header: map[string]string{"Content-Length": "99999999999"}}, method: "HEAD", outcome: Success},
		"unasked 304":      {reply: reply{status: 304}, outcome: ApplicationFail},
		"403":              {reply: reply{status: 403, body: "no"}, outcome: ApplicationFail, flags: "Rejected"},
		"404":              {reply: reply{status: 404}, options: requiresPrice, outcome: ApplicationFail},
		"408":              {reply: reply{status: 408}, outcome: ApplicationFail, flags: "Transient"},
		"429":              {reply: reply{429, map[string]string{"Retry-After": "3"}, "slow"}, outcome: RateLimit, flags: "Transient", wait: 3 * time.Second},
		"429, negative":    {reply: reply{429, map[string]string{"Retry-After": "-3"}, ""}, outcome: RateLimit, flags: "Transient"},
		"503, years":       {reply: reply{503, map[string]string{"Retry-After": "99999999999999999999"}, ""}, outcome: ApplicationFail, flags: "Transient", wait: 24 * time.Hour},
		"503, date":        {reply: reply{503, map[string]string{"Date": "Mon, 01 Jan 2001 00:00:00 GMT", "Retry-After": "Mon, 01 Jan 2001 00:02:00 GMT"}, ""}, outcome: ApplicationFail, flags: "Transient", wait: 2 * time.Minute},
		"challenge page":   {reply: reply{body: cloudflare}, outcome: ApplicationError, flags: "Rejected"},
		"challenge header": {reply: reply{202, map[string]string{"x-amzn-waf-action": "challenge"}, ""}, outcome: ApplicationError, flags: "Rejected"},
		"article on one":   {reply: reply{body: "<title>On bot checks</title>Just a moment... _cf_chl_opt"}, outcome: Success},
		"validate passes":  {reply: reply{404, map[string]string{"X-Shop": "Open"}, "price"}, options: `{"validate":{"status":{"accept":[404]},"headers":{"accept":{"shop":"open"}},"data":{"accept":["x","price"]}}}`, outcome: Success},
		"data.fail":        {reply: reply{body: "captcha"}, options: `{"validate":{"data":{"fail":["captcha"]}}}`, outcome: ApplicationError, flags: "Rejected"},
		"headers.fail":     {reply: reply{}, options: `{"validate":{"headers":{"fail":{"date":""}}}}`, outcome: ApplicationError, flags: "Rejected"},
		"status.accept":    {reply: reply{}, options: `{"validate":{"status":{"accept":[201]}}}`, outcome: ApplicationError, flags: "Rejected"},
		"redirects off":    {reply: reply{302, map[string]string{"Location": "/b"}, "moved"}, options: `{"followRedirects":0}`, outcome: ApplicationFail},
	} {
		t.Run(name, func(t *testing.T) {
			got := fetch(t, directClient(t), request(t, Spec{URL: serve(t, tc.reply.ServeHTTP), Endpoint: Direct, Method: tc.method, Options: tc.options}))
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
		outcome               Outcome
		flags, cause, options string
	}{
		"short of Content-Length": {raw("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc"), ApplicationError, "Transient", "cut short", ""},
		"no last chunk":           {raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n"), ApplicationError, "Transient", "cut short", ""},
		"declared too large":      {raw("HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n"), ApplicationError, "", "max_body", ""},
		"not gzip":                {raw("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\nthis is plain text"), ApplicationError, "", "gzip", ""},
		"hangs up":                {raw(""), ApplicationFail, "Transient Unreachable", "closed", ""},
		"not HTTP":                {raw("SSH-2.0\r\n"), ApplicationFail, "Transient Unreachable", "malformed", ""},
		"switches protocols":      {raw("HTTP/1.1 101 Go\r\nUpgrade: x\r\nConnection: upgrade\r\n\r\n"), ApplicationFail, "", "101", ""},
		"huge headers":            {raw("HTTP/1.1 200 OK\r\nX: " + strings.Repeat("a", 2*MaxResponseHeaderSize)), ApplicationFail, "Unreachable", "headers are larger", ""},
		"unusable Location":       {raw("HTTP/1.1 302 Found\r\nLocation: file:///a\r\n\r\n"), ApplicationFail, "", "unusable URL", ""},
		"endless":                 {endless(strings.Repeat("a", 1<<16), 0), ApplicationError, "", "max_body", ""},
		"dripping":                {endless("a", 5*time.Millisecond), ApplicationError, "Transient", "timed out after 300ms", quick},
		"silent":                  {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, ApplicationFail, "Transient Unreachable", "timed out", quick},
	} {
		t.Run(name, func(t *testing.T) {
			client := newClient(t, Config{AllowPrivate: true, MaxBody: 1 << 20})
			got := fetch(t, client, request(t, Spec{URL: serve(t, tc.handler), Endpoint: Direct, Options: tc.options}))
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
	expect(t, directClient(t).Fetch(ctx, get(t, site)), Interrupted, "Transient", "cancelled")
}

func serveTLS(t *testing.T, handler http.HandlerFunc) (url string, trusting *Client) {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	trusting, roots := directClient(t), x509.NewCertPool()
	roots.AddCert(server.Certificate())
	trusting.direct.TLSClientConfig.RootCAs, trusting.directOnce.TLSClientConfig.RootCAs = roots, roots
	return server.URL, trusting
}

func TestTLS(t *testing.T) {
	site, trusting := serveTLS(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) })
	equal(t, "protocol", string(fetch(t, trusting, get(t, site)).Body), "HTTP/2.0")
	equal(t, "protocol of a POST", string(fetch(t, trusting, request(t, Spec{URL: site, Endpoint: Direct, Method: "POST"})).Body), "HTTP/1.1")
	expect(t, fetch(t, directClient(t), get(t, site)), ApplicationFail, "Unsent Unreachable", "certificate")
	plain := strings.Replace(serve(t, reply{}.ServeHTTP), "http:", "https:", 1)
	expect(t, fetch(t, trusting, get(t, plain)), ApplicationFail, "Unsent Unreachable", "does not speak TLS")
}

func TestPostIsNeverResent(t *testing.T) {
	var posts atomic.Int32
	site, client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts.Add(1)
			hangUp(w, "")
		}
	}), directClient(t)
	expect(t, fetch(t, client, get(t, site)), Success, "", "") // leaves a connection to reuse
	post := request(t, Spec{URL: site, Endpoint: Direct, Method: "POST", Headers: `{"Idempotency-Key":"1"}`, Body: []byte("a")})
	expect(t, fetch(t, client, post), ApplicationFail, "Transient Unreachable", "closed")
	equal(t, "POSTs", posts.Load(), 1)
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
	post := func(path string) Result {
		return fetch(t, directClient(t), request(t, Spec{
			URL: strings.Replace(site, "//", "//u:p@", 1) + path, Endpoint: Direct, Method: "POST", Body: []byte("b"),
			Headers: `{"Cookie":"c=1","X-Token":"t","Accept-Language":"de"}`,
		}))
	}
	equal(t, "same host", string(post("/near").Body), "GET||[Basic dTpw] [c=1] [t] [de]")
	equal(t, "307", string(post("/keep").Body), "POST|b|[Basic dTpw] [c=1] [t] [de]")
	equal(t, "to itself with a cookie", string(post("/").Body), "GET||[Basic dTpw] [c=1; seen=1] [t] [de]")
	far := post("/far")
	equal(t, "other host", string(far.Body), "GET||[] [] [] [de]")
	equal(t, "final URL", strings.TrimSuffix(far.FinalURL, "/"), other)
	expect(t, post("/loop"), ApplicationFail, "", "redirect loop: sent back to "+site)
	expect(t, post("/on"), ApplicationFail, "", "more than 10 redirects")
}

func TestCredentialsDoNotGoFromHTTPSToHTTP(t *testing.T) {
	secure, _ := weburl.Wire("https://u:p@shop.test/")
	plain, _ := weburl.Wire("http://shop.test/")
	h := hop{url: secure, headers: headerList{{"X-Token", "t"}}}
	h.redirect(http.StatusFound, plain)
	equal(t, "headers", len(h.header(http.Header{})), 0)
}

func TestBeforeHopStopsOrDelaysOffTheClock(t *testing.T) {
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			http.Redirect(w, r, "/slow", http.StatusFound)
		case "/slow":
			http.Redirect(w, r, "/denied", http.StatusFound)
		default:
			t.Error("the denied page was fetched")
		}
	})
	denied := errors.New("disallowed by robots.txt")
	r := request(t, Spec{URL: site, Endpoint: Direct, Options: `{"timeout_ms":500}`})
	r.BeforeHop = func(_ context.Context, next weburl.URL) error {
		if next.Text == site+"/denied" {
			return denied
		}
		time.Sleep(550 * time.Millisecond)
		return nil
	}
	got := fetch(t, directClient(t), r)
	expect(t, got, Blocked, "", denied.Error())
	equal(t, "Stopped", got.Stopped, denied)

	r.BeforeHop = func(context.Context, weburl.URL) error { panic("boom") }
	expect(t, fetch(t, directClient(t), r), ServiceError, "", "boom")
}

func TestConditionalRequests(t *testing.T) {
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"new"`)
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader("page"))
	})
	client, r := directClient(t), get(t, site)
	r.Condition = Condition{ETag: `"old"`, LastModified: time.Unix(1e9, 0).UTC().Format(http.TimeFormat)}
	changed := fetch(t, client, r)
	expect(t, changed, Success, "", "")
	r.Condition.ETag = changed.Header.Get("ETag")
	expect(t, fetch(t, client, r), Success, "NotModified", "")

	own := request(t, Spec{URL: site, Endpoint: Direct, Headers: `{"If-None-Match":"\"mine\""}`})
	own.Condition = r.Condition
	equal(t, "body under the job's own condition", string(fetch(t, client, own).Body), "page")
}

func TestAddressGuard(t *testing.T) {
	site := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the guard let a call through") })
	for _, method := range []string{"GET", "POST"} {
		for _, url := range []string{site, strings.Replace(site, "127.0.0.1", "localhost", 1)} {
			got := fetch(t, newClient(t, Config{}), request(t, Spec{URL: url, Endpoint: Direct, Method: method}))
			expect(t, got, Blocked, "Unsent", "--allow-private")
		}
	}
}

func TestOutboundProxyIsDialledButTargetsAreGuarded(t *testing.T) {
	var proxy string
	proxy = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/in" {
			http.Redirect(w, r, proxy, http.StatusFound)
			return
		}
		fmt.Fprint(w, r.RequestURI, r.Header["Proxy-Authorization"])
	})
	client := newClient(t, Config{Proxy: strings.Replace(proxy, "//", "//u:p@", 1)})
	client.names = guard.NewNames(func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("no DNS") })
	equal(t, "request", string(fetch(t, client, get(t, "http://shop.test/a|b")).Body), "http://shop.test/a|b[Basic dTpw]")
	expect(t, fetch(t, client, get(t, "http://shop.test/in")), Blocked, "", "--allow-private")
}
