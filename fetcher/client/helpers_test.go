package client

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"

	"crawld/fetcher"
)

const testKey = "pk_live_0123456789abcdef"

func serve(t testing.TB, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func newClient(t testing.TB, config fetcher.Config) *Client {
	t.Helper()
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func directClient(t testing.TB) *Client { return newClient(t, fetcher.Config{AllowPrivate: true}) }

func request(t testing.TB, spec fetcher.Spec) *fetcher.Request {
	t.Helper()
	r, err := fetcher.NewRequest(spec)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func get(t testing.TB, url string) *fetcher.Request {
	return request(t, fetcher.Spec{URL: url, Endpoint: fetcher.Direct})
}

func fetch(t testing.TB, client *Client, r *fetcher.Request) fetcher.Result {
	result := client.Follow(t.Context(), r)
	t.Cleanup(result.Release)
	return result
}

// flagsOf lists the result's cause, unless it is NoFault, and the facts beside it.
func flagsOf(result fetcher.Result) string {
	var names []string
	add := func(name string, set bool) {
		if set {
			names = append(names, name)
		}
	}
	add(result.Cause.String(), result.Cause != fetcher.NoFault)
	add("Raw", result.RawAnswer != nil)
	add("NotModified", result.NotModified())
	add("Unsent", result.Unsent)
	return strings.Join(names, ", ")
}

// expect checks the outcome, every flag, and that the error mentions cause.
func expect(t *testing.T, got fetcher.Result, outcome fetcher.Outcome, flags, cause string) {
	t.Helper()
	if got.Outcome != outcome || flagsOf(got) != flags || !strings.Contains(got.Error, cause) || (got.Error == "") != (outcome == fetcher.Success) {
		t.Fatalf("got %s [%s] %q, want %s [%s] with %q", got.Outcome, flagsOf(got), got.Error, outcome, flags, cause)
	}
	if (got.Refusal != nil) != (outcome == fetcher.RateLimit) {
		t.Fatalf("Refusal = %+v on outcome %s", got.Refusal, outcome)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %.300v, want %.300v", what, any(got), any(want))
	}
}

func equalJSON(t *testing.T, got, want string) {
	t.Helper()
	var gotValue, wantValue any
	if err := json.Unmarshal([]byte(want), &wantValue); err != nil {
		t.Fatal(err)
	}
	if json.Unmarshal([]byte(got), &gotValue) != nil || !reflect.DeepEqual(gotValue, wantValue) {
		t.Errorf("sent %s\nwant %s", got, want)
	}
}

// reply is a canned HTTP answer.
type reply struct {
	status int
	header map[string]string
	body   string
}

func (r reply) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	for name, value := range r.header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(max(r.status, http.StatusOK))
	_, _ = io.WriteString(w, r.body)
}

// gateway stands in for FourA with a canned reply, and remembers the calls.
type gateway struct {
	*Client
	mu         sync.Mutex
	reply      reply
	calls      int
	path, sent string
	header     http.Header
}

func newGateway(t testing.TB, canned reply) *gateway {
	g := &gateway{reply: canned}
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.calls, g.path, g.sent, g.header = g.calls+1, r.URL.Path, string(sent), r.Header
		w.Header().Set("X-FourA-Request-Id", "id-1")
		if g.reply.status <= http.StatusOK {
			w.Header().Set("X-FourA-Credits", "4")
		}
		g.reply.ServeHTTP(w, r)
	})
	g.Client = newClient(t, fetcher.Config{BaseURL: base + "/api/", APIKey: testKey})
	return g
}

func (g *gateway) answerWith(canned reply) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reply = canned
}

// hangUp writes raw bytes in place of an HTTP answer and closes the connection.
func hangUp(w http.ResponseWriter, raw string) {
	conn, _, _ := http.NewResponseController(w).Hijack()
	_, _ = io.WriteString(conn, raw)
	conn.Close()
}
