package fetcher

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
)

const testKey = "pk_live_0123456789abcdef"

func serve(t testing.TB, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func newClient(t testing.TB, config Config) *Client {
	t.Helper()
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func directClient(t testing.TB) *Client { return newClient(t, Config{AllowPrivate: true}) }

func request(t testing.TB, spec Spec) *Request {
	t.Helper()
	r, err := NewRequest(spec)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func get(t testing.TB, url string) *Request { return request(t, Spec{URL: url, Endpoint: Direct}) }

func fetch(t testing.TB, client *Client, r *Request) Result {
	result := client.Fetch(t.Context(), r)
	t.Cleanup(result.Release)
	return result
}

// flagsOf lists the result's flags that are set, in the order of its fields.
func flagsOf(result Result) string {
	var names []string
	for field, value := range reflect.ValueOf(result).Fields() {
		if value.Kind() == reflect.Bool && value.Bool() && field.Name != "Decoded" {
			names = append(names, field.Name)
		}
	}
	return strings.Join(names, " ")
}

// expect checks the outcome, every flag, and that the error mentions cause.
func expect(t *testing.T, got Result, outcome Outcome, flags, cause string) {
	t.Helper()
	if got.Outcome != outcome || flagsOf(got) != flags || !strings.Contains(got.Error, cause) || (got.Error == "") != (outcome == Success) {
		t.Fatalf("got %s [%s] %q, want %s [%s] with %q", got.Outcome, flagsOf(got), got.Error, outcome, flags, cause)
	}
	if (got.Refusal != nil) != (outcome == RateLimit) {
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
	g.Client = newClient(t, Config{BaseURL: base + "/api/", APIKey: testKey})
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
