package sandbox

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
)

const shop = "https://shop.example"

func TestKey(t *testing.T) {
	c := overHTTP(t, Options{APIKey: "pk_live_test"})
	c.get("single", shop, "").want(values{"HTTP": 200})
	c.key = "pk_live_other"
	c.get("single", shop, "").want(values{"HTTP": 401, "error": "Invalid API key", "X-FourA-Request-Id": containing("-"), "X-FourA-Credits": ""})
	c.key = ""
	c.get("auto", shop, "").want(values{"HTTP": 401, "error": containing("Missing API key")})
}

func TestOnlyAutoWorksWithoutItsSlash(t *testing.T) {
	c := overHTTP(t, Options{})
	c.do(t.Context(), http.MethodPost, "/api/auto", `{"url":"https://a.example/"}`).want(values{"HTTP": 200})
	c.do(t.Context(), http.MethodPost, "/api/browser", `{"url":"https://a.example/"}`).want(values{"HTTP": 404})
	c.do(t.Context(), http.MethodGet, "/api/browser/", "").want(values{"HTTP": 405})
}

func TestWrongShapesAreRejected(t *testing.T) {
	c := overHTTP(t, Options{})
	for _, bad := range []struct{ endpoint, extra, cause string }{
		{"single", `,"headers":{"A":"b"}`, "headers: want a list"},
		{"single", `,"headers":[["A","b\r\nC: d"]]`, "not a valid header"},
		{"single", `,"followRedirects":true`, "followRedirects: want an integer"},
		{"single", `,"followredirects":1`, "followredirects"},
		{"single", `,"timeout_ms":120001`, "from 0 to 120000"},
		{"single", `,"maxTries":2`, "maxTries"},
		{"single", `,"data":[1]`, "data: want"},
		{"single", `,"validate":null`, "validate must not be null"},
		{"single", `,"validate":{"body":{}}`, "validate: want"},
		{"single", `,"browser":"Lynx"`, "browser: want one of"},
		{"proxy", `,"proxy":"abc"`, `request: "proxy"`},
		{"proxy", `,"maxTries":2`, `request: "maxTries"`},
		{"browser", `,"headers":[["A","b"]]`, "headers: want an object"},
		{"browser", `,"method":"GET"`, "method"},
		{"browser", `,"validate":{}`, "validate"},
		{"browser", `,"cookies":[{"value":"1"}]`, "cookies: want"},
		{"auto", `,"returnBuffer":true`, "returnBuffer"},
		{"auto", `,"timeout_ms":4999`, "from 5000"},
	} {
		c.get(bad.endpoint, shop, bad.extra).want(values{"HTTP": 400, "error": "Invalid request body format", "detail": nil})
		c.wantRejection(bad.cause)
	}
	const inner = `{"request":{"method":"GET","url":"https://a.example/"},`
	for _, bad := range []struct{ endpoint, body, cause string }{
		{"single", `{"url":"https://a.example/"}`, "method is required"},
		{"single", `{"method":"GET","url":"ftp://a.example/"}`, "url: want"},
		{"single", `{"method":`, "JSON object"},
		{"proxy", `{"method":"GET","url":"https://a.example/"}`, "request is required"},
		{"proxy", inner + `"timeout_ms":0}`, "from 1"},
		{"proxy", inner + `"validate":{}}`, "validate"},
		{"proxy", inner + `"exitCountries":["de"]}`, "upper-case"},
	} {
		c.call(bad.endpoint, bad.body).want(values{"HTTP": 400, "detail": nil})
		c.wantRejection(bad.cause)
	}
	if stats := c.Stats(); stats.Rejected != stats.Calls || stats.CreditsBilled != 0 {
		t.Errorf("stats = %+v, want every call rejected and none billed", stats)
	}
}

func TestPrivateTargetIsRejected(t *testing.T) {
	c := overHTTP(t, Options{})
	c.get("proxy", c.base, "").want(values{"HTTP": 400, "error": containing("private or reserved IP")})
}

func TestCheckPublic(t *testing.T) {
	for host, public := range map[string]bool{
		"shop.example": true, "notlocalhost": true, "203.0.113.7": true,
		"LOCALHOST": false, "::1": false, "::ffff:10.0.0.1": false, "100.64.0.1": false, "0.0.0.0": false, "fe80::1": false,
	} {
		if err := checkPublic(host); (err == nil) != public {
			t.Errorf("checkPublic(%q) = %v", host, err)
		}
	}
}

func TestOptionsAsFlags(t *testing.T) {
	parse := func(args string) (Options, error) {
		var cli struct {
			Sandbox struct{ Options } `cmd:""`
		}
		_, err := kong.Must(&cli).Parse(strings.Fields("sandbox " + args))
		return cli.Sandbox.Options, err
	}
	got, err := parse("--single-slots 2 --minute weighted --gated exitCountries,/browser/ --auto-refusal-in-200 --fault no-exit=0.5 --price-proxy 9")
	if err != nil || got.SingleSlots != 2 || len(got.Gated) != 2 || got.Faults[NoExit] != 0.5 || got.Prices.Proxy != 9 || got.SingleLatency != 100*time.Millisecond {
		t.Errorf("options = %+v, %v", got, err)
	}
	for _, args := range []string{"--page-size=-1", "--gated nonsense", "--latency-jitter 2", "--mode down", "--products 50001", "--fault rain=1", "--fault no-exit=2", "--price-single=-1"} {
		if _, err := parse(args); err == nil {
			t.Errorf("%s was accepted", args)
		}
	}
	if got := Defaults(); got.SingleSlots != 50 || got.Mode != Up {
		t.Errorf("Defaults() = %+v", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"method":"GET","url":"https://a.example/{ts}","headers":[["A","b"]],"data":{},"validate":{"status":{"accept":[404]}}}`)
	f.Add(`{"request":{"method":"GET","url":"https://a.example/"},"exitCountries":["DE"]}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, endpoint := range endpoints {
			if req, err := endpoint.parse([]byte(body)); err == nil && (req.url == nil || req.method == "" || req.timeout <= 0) {
				t.Errorf("%s accepted %q as %+v", endpoint.name, body, req)
			}
		}
	})
}
