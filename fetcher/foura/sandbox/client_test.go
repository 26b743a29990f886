package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

// client calls a sandbox over loopback or, on a fake clock, through its handler.
type client struct {
	*Server
	t    *testing.T
	base string
	send func(*http.Request) (*http.Response, error)
	key  string
}

func overHTTP(t *testing.T, options Options) *client {
	s := New(options)
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return &client{s, t, server.URL, server.Client().Do, "pk_live_test"}
}

func inProcess(t *testing.T, options Options) *client {
	s := New(options)
	return &client{s, t, "", func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		s.ServeHTTP(recorder, r)
		return recorder.Result(), nil
	}, "pk_live_test"}
}

type reply struct {
	t      *testing.T
	code   int
	header http.Header
	raw    []byte
}

func (c *client) do(ctx context.Context, method, path, body string) reply {
	c.t.Helper()
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-API-Key", c.key)
	response, err := c.send(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Fatal(err)
	}
	return reply{c.t, response.StatusCode, response.Header, raw}
}

func (c *client) call(endpoint, body string) reply {
	c.t.Helper()
	return c.do(c.t.Context(), http.MethodPost, "/api/"+endpoint+"/", body)
}

// get fetches url through endpoint; extra is further fields, each after a comma.
func (c *client) get(endpoint, url, extra string) reply {
	c.t.Helper()
	form := map[string]string{"single": `{"method":"GET","url":%q%s}`, "proxy": `{"request":{"method":"GET","url":%q%s}}`}[endpoint]
	if form == "" {
		form = `{"url":%q%s}`
	}
	return c.call(endpoint, fmt.Sprintf(form, url, extra))
}

func (c *client) control(path string) reply {
	c.t.Helper()
	return c.do(c.t.Context(), http.MethodPost, "/sandbox/"+path, "")
}

func (c *client) page(url string) string {
	c.t.Helper()
	body, err := c.Body(url)
	if err != nil {
		c.t.Fatal(err)
	}
	return string(body)
}

// at returns the value at a dotted path in the body, or nil. "HTTP" is the
// status code, and any other path with a capital first is a header.
func (r reply) at(path string) any {
	r.t.Helper()
	if path == "HTTP" {
		return r.code
	}
	if path[0] <= 'Z' {
		return r.header.Get(path)
	}
	var value any
	if err := json.Unmarshal(r.raw, &value); err != nil {
		r.t.Fatalf("%v in %.300s", err, r.raw)
	}
	for key := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		object, _ := value.(map[string]any)
		value = object[key]
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			value = list[i]
		}
	}
	if number, ok := value.(float64); ok {
		return int(number)
	}
	return value
}

// json returns the value at path, ready to be sent back.
func (r reply) json(path string) string {
	text, _ := json.Marshal(r.at(path))
	return string(text)
}

type (
	values     map[string]any
	containing string
)

func (r reply) want(want values) reply {
	r.t.Helper()
	for path, expected := range want {
		got := r.at(path)
		text, _ := got.(string)
		if part, ok := expected.(containing); ok && strings.Contains(text, string(part)) {
			continue
		}
		if !reflect.DeepEqual(got, expected) {
			r.t.Errorf("%s = %.200q, want %.200q, in %.400s", path, fmt.Sprint(got), fmt.Sprint(expected), r.raw)
		}
	}
	return r
}

func (c *client) wantRejection(cause string) {
	c.t.Helper()
	if got := c.Stats().LastRejection; !strings.Contains(got, cause) {
		c.t.Errorf("last rejection = %q, want %q in it", got, cause)
	}
}

func (c *client) wantBilled(credits int64) {
	c.t.Helper()
	if got := c.Stats().CreditsBilled; got != credits {
		c.t.Errorf("credits billed = %d, want %d", got, credits)
	}
}
