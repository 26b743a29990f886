package direct

import (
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
	"testing"

	"crawld/fetcher"
	"crawld/fetcher/internal/body"
	"crawld/fetcher/internal/call"
	"crawld/fetcher/internal/guard"
	"crawld/fetcher/weburl"
)

func newClient(t *testing.T, config fetcher.Config) *Client {
	client := New(call.Setup{Config: config.WithDefaults(), Budget: body.NewBudget(1 << 20)})
	t.Cleanup(client.Close)
	return client
}

// expect fetches r, and checks the cause and that the page or the error holds text.
func expect(t *testing.T, client *Client, r *fetcher.Request, cause fetcher.Cause, text string) fetcher.Result {
	t.Helper()
	got := client.Fetch(t.Context(), r)
	t.Cleanup(got.Release)
	if got.Cause != cause || !strings.Contains(string(got.Body)+got.Error, text) {
		t.Fatalf("got %s with %q and %q, want %s with %q", got.Cause, got.Body, got.Error, cause, text)
	}
	return got
}

func get(url string) *fetcher.Request {
	return &fetcher.Request{URL: url, Endpoint: fetcher.Direct, Method: "GET"}
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	trusting, roots := newClient(t, fetcher.Config{AllowPrivate: true}), x509.NewCertPool()
	roots.AddCert(server.Certificate())
	trusting.pooled.TLSClientConfig.RootCAs, trusting.once.TLSClientConfig.RootCAs = roots, roots
	expect(t, trusting, get(server.URL), fetcher.NoFault, "HTTP/2.0")
	expect(t, trusting, &fetcher.Request{URL: server.URL, Endpoint: fetcher.Direct, Method: "POST"}, fetcher.NoFault, "HTTP/1.1")

	plain := httptest.NewServer(nil)
	defer plain.Close()
	for text, url := range map[string]string{"certificate": server.URL, "does not speak TLS": strings.Replace(plain.URL, "http:", "https:", 1)} {
		if got := expect(t, newClient(t, fetcher.Config{AllowPrivate: true}), get(url), fetcher.BadPage, text); !got.Unsent || got.Outcome != fetcher.ApplicationFail {
			t.Errorf("%s: outcome %s, Unsent %t", text, got.Outcome, got.Unsent)
		}
	}
}

func TestCredentialsDoNotGoFromHTTPSToHTTP(t *testing.T) {
	secure, _ := weburl.Wire("https://u:p@shop.test/")
	plain, _ := weburl.Wire("http://shop.test/")
	next := fetcher.Request{Headers: fetcher.Headers{{Name: "X-Token", Value: "t"}}}
	hop{Call: &call.Call{Request: &next, Target: secure}}.reduce(&next, plain)
	if len(next.Headers) > 0 || next.Chain.User != nil {
		t.Errorf("the next request has %v and %v", next.Headers, next.Chain.User)
	}
}

func TestOutboundProxyIsDialledButTargetsAreGuarded(t *testing.T) {
	var proxy *httptest.Server
	proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/in" {
			http.Redirect(w, r, proxy.URL, http.StatusFound)
			return
		}
		fmt.Fprint(w, r.RequestURI, r.Header["Proxy-Authorization"])
	}))
	defer proxy.Close()
	client := newClient(t, fetcher.Config{Proxy: strings.Replace(proxy.URL, "//", "//u:p@", 1)})
	client.names = guard.NewNames(func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("no DNS") })
	expect(t, client, get("http://shop.test/a|b"), fetcher.NoFault, "http://shop.test/a|b[Basic dTpw]")
	inward := expect(t, client, get("http://shop.test/in"), fetcher.Redirected, "302")
	if got := expect(t, client, inward.Next, fetcher.Guarded, "--allow-private"); got.Unsent || got.Outcome != fetcher.Blocked {
		t.Errorf("after a redirect: outcome %s, Unsent %t", got.Outcome, got.Unsent)
	}
}
