package sandbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestEveryEndpointServesThePage(t *testing.T) {
	c := overHTTP(t, Options{PageSize: 4000})
	page := c.page(shop + "/product/7")
	if len(page) != 4000 {
		t.Errorf("the page has %d bytes, want 4000", len(page))
	}
	c.get("single", shop+"/product/7", "").want(values{"status": 200, "data": page, "headers.0.result.code": 200, "X-FourA-Credits": "2"})
	c.get("proxy", shop+"/product/7", "").want(values{"data": page, "proxy": containing(""), "X-FourA-Credits": "4"})
	c.get("browser", shop+"/product/7", "").want(values{"body": page, "data": nil, "headers.content-type": containing("html"), "X-FourA-Credits": "5"})
	c.get("auto", shop+"/product/7", `,"returnSession":false`).want(values{"data": page, "meta.rung": "proxy", "session": nil})
	c.wantBilled(15)
}

func TestRedirects(t *testing.T) {
	c := overHTTP(t, Options{})
	url, page := shop+"/redirect/2", c.page(shop+"/product/1")
	c.get("single", url, "").want(values{"status": 302, "error": nil, "headers.0.location": "/redirect/1"})
	c.get("single", url, `,"followRedirects":1`).want(values{"status": 0, "error": containing("redirects")})
	c.wantBilled(0)
	c.get("single", url, `,"followRedirects":2`).want(values{"data": page, "headers.1.result.code": 302, "headers.2.result.code": 200})
	c.get("auto", url, "").want(values{"data": page})
	c.get("browser", url, "").want(values{"body": page})
}

func TestBinaryNeedsReturnBuffer(t *testing.T) {
	c := overHTTP(t, Options{})
	for _, path := range []string{"/a.png", "/b.pdf", "/c.zip", "/download/9"} {
		c.get("single", shop+path, "").want(values{"data": containing("\uFFFD")})
		var got struct{ Data struct{ Data []byte } }
		reply := c.get("proxy", shop+path, `,"returnBuffer":true`).want(values{"data.type": "Buffer", "data.data.0": int(c.page(shop + path)[0])})
		if err := json.Unmarshal(reply.raw, &got); err != nil || string(got.Data.Data) != c.page(shop+path) {
			t.Errorf("%s did not arrive intact: %v", path, err)
		}
	}
}

func TestJSONIsParsedUnaskedOnBrowserAndAuto(t *testing.T) {
	c := overHTTP(t, Options{})
	url, sku := shop+"/item.json", containing("SKU-")
	c.get("single", url, "").want(values{"data": c.page(url)})
	c.get("single", url, `,"tryJsonData":true`).want(values{"data.sku": sku})
	c.get("single", shop, `,"tryJsonData":true`).want(values{"data": c.page(shop)})
	c.get("browser", url, "").want(values{"body.sku": sku})
	c.get("auto", url, "").want(values{"data.sku": sku})
}

func TestValidate(t *testing.T) {
	for _, test := range []struct {
		path, rules string
		err         any
		billed      int64
	}{
		{"/status/404", `{}`, nil, 0},
		{"/status/404", `{"status":{"accept":[404]}}`, nil, 2},
		{"/", `{"status":{"fail":[200]}}`, statusRejected, 0},
		{"/", `{"headers":{"accept":{"content-TYPE":"HTML"}}}`, nil, 2},
		{"/", `{"headers":{"fail":{"type":"html"}}}`, headersRejected, 0},
		{"/", `{"data":{"accept":["nope","Product"]}}`, nil, 2},
		{"/", `{"data":{"accept":["PRODUCT"]}}`, dataRejected, 0},
		{"/", `{"data":{"fail":["Product"]}}`, dataRejected, 0},
	} {
		c := overHTTP(t, Options{})
		c.get("single", shop+test.path, `,"validate":`+test.rules).want(values{"error": test.err, "data": c.page(shop + test.path), "X-FourA-Credits": "2"})
		c.wantBilled(test.billed)
	}
}

func TestFailuresInsideHTTP200(t *testing.T) {
	c := overHTTP(t, Options{})
	c.get("single", "https://no-such-host.example/", "").want(values{"HTTP": 200, "status": 0, "headers": []any{}, "data": "", "error": containing("resolve")})
	c.get("single", shop+"/slow", `,"timeout_ms":1`).want(values{"status": 0, "error": containing("timed out")})
	c.get("single", shop, `,"browser":"Safari","os":"Android"`).want(values{"status": 0, "error": containing("profile")})
	c.get("single", shop+"/busy?wait=7", "").want(values{"HTTP": 200, "status": 429, "headers.0.retry-after": "7", "Retry-After": ""})
	c.get("browser", shop+"/slow", `,"timeout_ms":1`).want(values{"status": nil, "error": containing("timed out")})
	c.get("browser", shop, `,"checkText":"nope"`).want(values{"status": 200, "error": containing("checkText")})
	c.get("proxy", shop+"/status/404", "").want(values{"status": 404, "error": nil})
	c.get("proxy", shop, `,"validate":{"data":{"accept":["nope"]}}`).want(values{
		"status": nil, "error": "Download maxTry limit reached", "request.request.url": shop, "attemptReport.contentRejected": 8,
	})
	c.call("proxy", `{"request":{"method":"GET","url":"https://a.example/"},"exitCountries":["AQ"]}`).
		want(values{"code": "no_eligible_proxy", "details.exitCountries.0": "AQ"})
	c.wantBilled(0)
}

func TestEchoShowsWhatArrived(t *testing.T) {
	c := overHTTP(t, Options{})
	c.call("single", `{"method":"PUT","url":"https://a.example/echo","headers":[["X-A","1"],["Cookie","k=v"]],"data":{"n":1},"tryJsonData":true}`).
		want(values{"data.method": "PUT", "data.headers.x-a": "1", "data.cookies.k": "v", "data.body": `{"n":1}`, "data.exit": ""})
	c.get("browser", shop+"/echo", `,"userAgent":"me","cookies":[{"name":"a","value":"1"},{"name":"b","value":"2","domain":"other.example"}]`).
		want(values{"body.userAgent": "me", "body.cookies": map[string]any{"a": "1"}})
	c.get("single", shop+"/set-cookie?a=1&b=2", "").want(values{"headers.0.set-cookie.1": "b=2; Path=/"})
}

func TestExitIsReusableUntilStale(t *testing.T) {
	c := overHTTP(t, Options{})
	const url = "https://needs-proxy.example/echo"
	c.get("single", url, "").want(values{"status": 403})
	first := c.call("proxy", `{"request":{"method":"GET","url":"`+url+`"},"exitClass":"premium","exitCountries":["DE"]}`).
		want(values{"status": 200, "exitClass": "premium", "exitCountry": "DE"})
	reuse := `,"tryJsonData":true,"proxy":` + first.json("proxy")
	c.get("single", url, reuse).want(values{"data.exit": first.at("proxy"), "X-FourA-Exit-Class": "premium"})
	c.control("expire-exits")
	c.get("single", url, reuse).want(values{"HTTP": 400, "error": containing("proxy value " + first.json("proxy"))})
}

func TestClearanceNeedsCookieExitAndUserAgent(t *testing.T) {
	c := overHTTP(t, Options{})
	const url = "https://needs-browser.example/product/1"
	c.get("single", "https://challenge.example/", "").want(values{"status": 200, "defense.solved": false, "error": nil})
	c.get("proxy", url, "").want(values{"attemptReport.defense": 8})
	c.get("browser", url, `,"unblocker":false`).want(values{"status": 403})
	c.wantBilled(0)
	c.get("browser", url, "").want(values{"body": c.page(url), "cookies.0.name": "clearance", "defense": nil, "X-FourA-Credits": "10"})

	auto := c.get("auto", url, "").want(values{"meta.rung": "browser", "meta.solved": true, "meta.attempts": 2, "meta.credits": 14})
	cookie := fmt.Sprintf(`["Cookie","clearance=%s"]`, auto.at("session.cookies.0.value"))
	agent := `["User-Agent",` + auto.json("session.userAgent") + `]`
	exit := `,"proxy":` + auto.json("session.proxy")
	for extra, status := range map[string]int{
		`,"headers":[` + cookie + `,` + agent + `]` + exit: 200,
		`,"headers":[` + cookie + `,` + agent + `]`:        403,
		`,"headers":[` + cookie + `]` + exit:               403,
		`,"headers":[` + agent + `]` + exit:                403,
	} {
		c.get("single", url, extra).want(values{"status": status})
	}
}

func TestAutoRemembersWhatWorked(t *testing.T) {
	c := overHTTP(t, Options{})
	const url = "https://needs-browser.example/"
	c.get("auto", url, "")
	c.get("auto", url, "").want(values{"meta.rung": "cache", "X-FourA-Credits": "2", "data": c.page(url)})
	c.ExpireExits()
	c.get("auto", url, "").want(values{"meta.rung": "browser"})
	c.get("auto", shop, `,"forceProxy":false`).want(values{"meta.rung": "probe"})
	c.get("auto", "https://needs-js.example/p", `,"validate":{"data":{"accept":["price"]}}`).want(values{"meta.rung": "browser"})
}

func TestAutoCanFailAtACost(t *testing.T) {
	c := overHTTP(t, Options{})
	c.get("auto", "https://blocks-all.example/", "").
		want(values{"HTTP": 200, "status": 502, "error": containing("No step"), "meta.rung": "fail", "data": nil, "X-FourA-Credits": "18"})
	c.wantBilled(0)
	c.get("auto", shop, `,"validate":{"data":{"accept":["nope"]}}`).want(values{"status": 200, "meta.rung": "fail", "X-FourA-Credits": "18"})
	c.wantBilled(10) // the two browser steps got a 200
}

func TestExitClassOnAuto(t *testing.T) {
	c := overHTTP(t, Options{})
	c.get("auto", shop, `,"exitClass":"premium"`).want(values{"exitClass": "premium", "meta.exitClass": "premium"})
	c.get("auto", shop, `,"exitClass":"standard"`).want(values{"exitClass": "standard", "meta.rung": "proxy"})
	// The first round visits nine times: eight tries on proxy, then the browser.
	c.get("auto", "https://a.example/flaky/9", "").want(values{"status": 200, "exitClass": "premium"})
	c.get("auto", "https://b.example/flaky/9", `,"exitClass":"standard"`).want(values{"status": 200, "exitClass": "standard"})
}

func TestReturnedProfileCanBeSentBack(t *testing.T) {
	c := overHTTP(t, Options{})
	const url = "https://needs-profile.example/"
	c.get("single", url, "").want(values{"status": 403})
	profile := `,"profile":` + c.get("proxy", url, "").want(values{"status": 200}).json("profile")
	c.get("single", url, profile).want(values{"status": 200})
	c.get("proxy", url, profile).want(values{"status": 200, "profile": nil})
	c.get("proxy", shop, `,"os":"Windows 10"`).want(values{"status": 200, "profile": nil})
	c.get("single", shop, `,"os":"Plan 9"`).want(values{"status": 0, "error": containing("profile")})
}

func TestProxyAndAutoRepeatAPost(t *testing.T) {
	c := overHTTP(t, Options{})
	const reject = `,"validate":{"data":{"accept":["nope"]}}`
	for i, test := range []struct{ endpoint, body, arrivals string }{
		{"proxy", `{"maxTries":1,"request":{"method":"POST","url":%q` + reject + `}}`, "1"},
		{"proxy", `{"maxTries":10,"request":{"method":"POST","url":%q` + reject + `}}`, "18"},
		{"proxy", `{"request":{"method":"POST","url":%q}}`, "2"},
		{"auto", `{"method":"POST","url":%q` + reject + `}`, "16"},
	} {
		url := fmt.Sprintf("%s/count/%d", shop, i)
		c.call(test.endpoint, fmt.Sprintf(test.body, url))
		if got := c.page(url); got != test.arrivals {
			t.Errorf("%s arrived %s times, want %s", test.body, got, test.arrivals)
		}
	}
}

func TestPrices(t *testing.T) {
	c := overHTTP(t, Options{Prices: Prices{Proxy: 10, Solved: 30}})
	c.get("auto", "https://needs-browser.example/", "").want(values{"X-FourA-Credits": "40", "meta.credits": 40})
	c.get("single", shop, "").want(values{"X-FourA-Credits": "2"})
	c.control("price/single/7")
	c.get("single", shop, "").want(values{"X-FourA-Credits": "7"})
	c.wantBilled(30 + 2 + 7)
	c.control("price/auto/7").want(values{"HTTP": 400})
}

func BenchmarkSingle(b *testing.B) {
	s := New(Options{PageSize: 16384})
	for n := 0; b.Loop(); n++ {
		body := fmt.Sprintf(`{"method":"GET","url":"https://shop.example/product/%d","followRedirects":10}`, n)
		request, _ := http.NewRequest(http.MethodPost, "/api/single/", strings.NewReader(body))
		request.Header = http.Header{"Content-Type": {"application/json"}, "X-Api-Key": {"k"}}
		s.ServeHTTP(&httptest.ResponseRecorder{}, request)
	}
	if stats := s.Stats(); stats.CreditsBilled != 2*stats.Calls {
		b.Fatalf("not every call succeeded: %+v", stats)
	}
}
