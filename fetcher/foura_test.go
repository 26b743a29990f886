package fetcher

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"crawld/fetcher/internal/body"
	"crawld/fetcher/weburl"
)

const (
	shopURL       = "https://shop.test/a"
	cloudflare    = `<html><title>Just a moment...</title><script>window._cf_chl_opt={}</script>`
	requiresPrice = `{"validate":{"data":{"accept":["price"]}}}`
)

func TestAnswersInsideHTTP200(t *testing.T) {
	for name, tc := range map[string]struct {
		endpoint           Endpoint
		options, answer    string
		outcome            Outcome
		flags, cause, page string
		status, billed     int
	}{
		"text":                 {answer: `{"status":200,"data":"a\n\u00e9","total_time":"0.1","error":""}`, outcome: Success, status: 200, page: "a\né", billed: 4},
		"browser's body":       {endpoint: Browser, answer: `{"status":200,"headers":{"a":"b"},"body":"hi"}`, outcome: Success, status: 200, page: "hi", billed: 4},
		"parsed JSON":          {endpoint: Auto, answer: `{"data": {"status":404, "n":1.10},"status":200,"meta":{"solved":false}}`, outcome: Success, status: 200, page: `{"status":404, "n":1.10}`, billed: 4},
		"a page like a Buffer": {answer: `{"status":200,"data":{"type":"Buffer","data":[1]}}`, outcome: Success, status: 200, page: `{"type":"Buffer","data":[1]}`, billed: 4},
		"Buffer":               {options: `{"returnBuffer":true}`, answer: `{"status":200,"data":{"type":"Buffer","data":[0, 255,104]}}`, outcome: Success, status: 200, page: "\x00\xffh", billed: 4},
		"Buffer, reordered":    {options: `{"returnBuffer":true}`, answer: `{"status":200,"data": {"data": [ 1 ,2 ], "type":"Buffer"}}`, outcome: Success, status: 200, page: "\x01\x02", billed: 4},
		"accepted 404":         {options: `{"validate":{"status":{"accept":[404]}}}`, answer: `{"status":404,"data":"x"}`, outcome: Success, status: 404, page: "x", billed: 4},
		"201":                  {answer: `{"status":201,"data":"x"}`, outcome: ApplicationFail, status: 201, page: "x"},
		"204":                  {answer: `{"status":204,"data":""}`, outcome: ApplicationFail, status: 204},
		"403":                  {answer: `{"status":403,"data":"no"}`, outcome: ApplicationFail, flags: "Rejected", status: 403, page: "no"},
		"502":                  {answer: `{"status":502}`, outcome: ApplicationFail, flags: "Transient", status: 502},
		"DNS failure":          {answer: `{"error":"Could not resolve host","status":0,"headers":[],"data":"","total_time":null}`, outcome: ApplicationFail, flags: "Transient Unreachable", cause: "resolve"},
		"timeout mid-body":     {options: requiresPrice, answer: `{"error":"Operation timed out","status":200,"data":"par"}`, outcome: ApplicationError, flags: "Transient", status: 200},
		"impossible profile":   {answer: `{"error":"No profile matches","status":0}`, outcome: ClientError, flags: "Unsent"},
		"error as an object":   {answer: `{"error":{"code":"x"},"status":200,"data":"a"}`, outcome: ApplicationError, flags: "Transient", status: 200, page: "a"},
		"validate":             {options: requiresPrice, answer: `{"error":"Validation failed","status":200,"data":"x"}`, outcome: ApplicationError, flags: "Rejected", status: 200, page: "x"},
		"validate on a 404":    {options: requiresPrice, answer: `{"error":"Validation failed","status":404}`, outcome: ApplicationFail, status: 404},
		"validate on a 429":    {options: requiresPrice, answer: `{"error":"Validation failed","status":429}`, outcome: ApplicationFail, flags: "Transient", status: 429},
		"browser, on a 500":    {endpoint: Browser, options: requiresPrice, answer: `{"status":500}`, outcome: ApplicationFail, flags: "Transient", status: 500},
		"a 429 in status.fail": {options: `{"validate":{"status":{"fail":[429]}}}`, answer: `{"error":"Validation failed","status":429}`, outcome: ApplicationFail, flags: "Transient Rejected", status: 429},
		"challenge as 503":     {options: requiresPrice, answer: `{"error":"Validation failed","status":503,"data":"` + cloudflare + `"}`, outcome: ApplicationFail, flags: "Transient Rejected", status: 503, page: cloudflare},
		"validate on browser":  {endpoint: Browser, options: requiresPrice, answer: `{"status":200,"body":"x"}`, outcome: ApplicationError, flags: "Rejected", cause: "data.accept", status: 200, page: "x", billed: 4},
		"browser check":        {endpoint: Browser, options: `{"checkText":"a"}`, answer: `{"error":"checkText not found","status":200,"body":"x"}`, outcome: ApplicationError, flags: "Rejected", status: 200, page: "x"},
		"browser timeout":      {endpoint: Browser, answer: `{"error":"Timeout"}`, outcome: ApplicationFail, flags: "Transient Unreachable"},
		"unsolved":             {answer: `{"status":200,"data":"x","defense":{"solved":false}}`, outcome: ApplicationError, flags: "Rejected", cause: "challenge", status: 200, page: "x", billed: 4},
		"unnoticed challenge":  {endpoint: Auto, answer: `{"status":200,"data":"` + cloudflare + `"}`, outcome: ApplicationError, flags: "Rejected", cause: "Cloudflare", status: 200, page: cloudflare, billed: 4},
		"out of tries":         {endpoint: Proxy, answer: `{"error":"maxTry","attemptReport":{"total":5,"defense":3,"noResponse":2,"summary":"3 blocked"}}`, outcome: ApplicationFail, flags: "Transient Rejected", cause: "3 blocked"},
		"own rule too strict":  {endpoint: Proxy, answer: `{"error":"maxTry","attemptReport":{"total":5,"contentRejected":5}}`, outcome: ApplicationFail, flags: "Rejected"},
		"statuses rejected":    {endpoint: Proxy, answer: `{"error":"maxTry","attemptReport":{"total":5,"statusRejected":5}}`, outcome: ApplicationFail, flags: "Transient Rejected"},
		"no exit answered":     {endpoint: Proxy, answer: `{"error":"maxTry","attemptReport":{"total":5,"noResponse":5}}`, outcome: ApplicationFail, flags: "Transient Unreachable"},
		"no eligible exit":     {endpoint: Proxy, answer: `{"error":"none","code":"no_eligible_proxy"}`, outcome: ApplicationFail, flags: "Transient Unsent"},
		"auto gave up":         {endpoint: Auto, answer: `{"error":"gave up","status":200,"attempts":9,"meta":{"rung":"fail"}}`, outcome: ApplicationFail, flags: "Transient Rejected", billed: 4},
		"HTML":                 {answer: `<html>`, outcome: ServiceError, flags: "Raw Transient", page: "<html>", billed: 4},
		"cut JSON":             {answer: `{"status":200,"data":"ab`, outcome: ServiceError, flags: "Raw Transient", page: `{"status":200,"data":"ab`, billed: 4},
		"200 without a page":   {answer: `{"status":200}`, outcome: ServiceError, flags: "Raw Transient", page: `{"status":200}`, billed: 4},
		"bad Buffer":           {options: `{"returnBuffer":true}`, answer: `{"status":200,"data":{"data":[256]}}`, outcome: ServiceError, flags: "Raw Transient", page: `{"status":200,"data":{"data":[256]}}`, billed: 4},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGateway(t, reply{body: tc.answer})
			got := fetch(t, g.Client, request(t, Spec{URL: shopURL, Endpoint: cmp.Or(tc.endpoint, Single), Options: tc.options}))
			expect(t, got, tc.outcome, tc.flags, tc.cause)
			equal(t, "status", got.Status, tc.status)
			equal(t, "page", string(got.Body), tc.page)
			equal(t, "billed", got.CreditsBilled, tc.billed)
			equal(t, "credits", got.Credits, 4)
			equal(t, "request id", got.RequestID, "id-1")
			equal(t, "calls", g.calls, 1)
		})
	}
}

func TestHopsGiveFinalURLHeadersAndHostWait(t *testing.T) {
	g := newGateway(t, reply{body: `{"status":429,"data":"","meta":{"rung":"cache","attempts":2},"headers":[
		{"result":{"code":301},"location":"//www.shop.test/b/"},{"result":{"code":302},"location":["c?d"]},
		{"result":{"version":"HTTP/2","code":429},"retry-after":"7","set-cookie":["x=1","y=2"]}]}`})
	got := fetch(t, g.Client, request(t, Spec{URL: shopURL, Endpoint: Auto}))
	expect(t, got, ApplicationFail, "Transient", "429")
	equal(t, "final URL", got.FinalURL, "https://www.shop.test/b/c?d")
	equal(t, "headers", fmt.Sprint(got.Header), "map[Retry-After:[7] Set-Cookie:[x=1 y=2]]")
	equal(t, "host wait", got.HostWait, 7*time.Second)
	equal(t, "meta", fmt.Sprint(got.Rung, got.SubCalls), "cache2")
}

func TestRefusals(t *testing.T) {
	const envelope = `"service":"api","retryAfter":2,"current":{"concurrency":11,"rpm":5},"limits":{"maxConcurrency":10,"maxRpm":90}}`
	plan := func(reason Reason, r Refusal) Refusal { r.Source, r.Reason = SourcePlan, reason; return r }
	platform := func(reason Reason, r Refusal) Refusal { r.Source, r.Reason = SourcePlatform, reason; return r }
	for name, tc := range map[string]struct {
		reply reply
		flags string
		want  Refusal
	}{
		"concurrency": {
			reply{429, nil, `{"error":"x","reason":"plan_limit_concurrency","limit":50,"in_flight":51,"retry_after_seconds":1,"retryAfter":9}`},
			"Transient Unsent", plan(PlanConcurrency, Refusal{Ceiling: 50, InFlight: 51, Wait: time.Second, HasWait: true}),
		},
		"cooldown, and the header's wait wins": {
			reply{429, map[string]string{"Retry-After": "0"}, `{"reason":"plan_limit_rate","cooldown":true,"retry_after_seconds":30}`},
			"Transient Unsent", plan(PlanRate, Refusal{Cooldown: true, HasWait: true}),
		},
		"credits": {
			reply{429, nil, `{"reason":"plan_limit_credits","resets_at":"2020-03-01T00:00:00.000Z","retry_after_seconds":864000}`},
			"Transient Unsent", plan(PlanCredits, Refusal{ResetsAt: time.Date(2020, 3, 1, 0, 0, 0, 0, time.UTC), Wait: 240 * time.Hour, HasWait: true}),
		},
		"header alone":    {reply{403, map[string]string{"X-FourA-Limit": "plan_limit_premium"}, `no`}, "Raw Unsent", plan(PlanPremium, Refusal{})},
		"inside HTTP 200": {reply{200, nil, `{"error":"x","reason":"plan_limit_new"}`}, "Transient", plan("plan_limit_new", Refusal{})},
		"years":           {reply{429, nil, `{"reason":"plan_limit_rate","retry_after_seconds":1e30}`}, "Transient Unsent", plan(PlanRate, Refusal{Wait: time.Hour, HasWait: true})},
		"platform rate": {
			reply{429, nil, `{"error":"Rate limit exceeded",` + envelope},
			"Transient Unsent", platform(PlatformRate, Refusal{Service: "api", Ceiling: 90, Wait: 2 * time.Second, HasWait: true}),
		},
		"capacity": {
			reply{503, nil, `{"error":"Service at capacity",` + envelope},
			"Transient Unsent", platform(PlatformCapacity, Refusal{Service: "api", Ceiling: 10, InFlight: 11, Wait: 2 * time.Second, HasWait: true}),
		},
		"disabled": {
			reply{503, nil, `{"error":"Service disabled",` + envelope},
			"Transient Unsent", platform(PlatformDisabled, Refusal{Service: "api", Wait: 2 * time.Second, HasWait: true}),
		},
		"unavailable": {reply{503, nil, `{"error":"Backend service unavailable","detail":"<html>"}`}, "Transient", platform(PlatformUnavailable, Refusal{})},
		"HTML 503":    {reply{503, nil, `<html>`}, "Raw Transient", platform(PlatformUnavailable, Refusal{})},
	} {
		t.Run(name, func(t *testing.T) {
			got := fetch(t, newGateway(t, tc.reply).Client, request(t, Spec{URL: shopURL, Endpoint: Single}))
			expect(t, got, RateLimit, tc.flags, string(tc.want.Reason))
			tc.want.Detail = tc.reply.body
			equal(t, "refusal", *got.Refusal, tc.want)
			equal(t, "target status", got.Status, 0)
		})
	}
}

func TestOtherStatusesFromFourA(t *testing.T) {
	for _, tc := range []struct {
		reply        reply
		outcome      Outcome
		flags, cause string
	}{
		{reply{400, nil, `{"error":"Invalid request body format"}`}, ClientError, "Unsent", "body format"},
		{reply{401, nil, `{"error":"Invalid API key"}`}, ClientError, "Unsent KeyRejected", "Invalid API key"},
		{reply{403, nil, `{"error":"no\u001b[2J\n"}`}, ClientError, "Unsent", "no [2J "},
		{reply{500, nil, `{"error":"oops"}`}, ServiceError, "Transient", "oops"},
		{reply{502, nil, `<html>`}, ServiceError, "Raw Transient", "502"},
	} {
		expect(t, fetch(t, newGateway(t, tc.reply).Client, request(t, Spec{URL: shopURL, Endpoint: Single})), tc.outcome, tc.flags, tc.cause)
	}
}

func TestLostAnswersAreBilledAndNotResent(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			fmt.Fprint(w, `{"status":200,"data":"a"}`)
			return
		}
		hangUp(w, "")
	}))
	client, r := newClient(t, Config{BaseURL: server.URL}), request(t, Spec{URL: shopURL, Endpoint: Proxy})
	expect(t, fetch(t, client, r), ClientError, "Unsent KeyRejected", "FOURA_API_KEY")
	client.SetKey(testKey + "\n")
	expect(t, fetch(t, client, r), Success, "", "")

	lost := fetch(t, client, r)
	expect(t, lost, ServiceFail, "Transient", "no answer from FourA")
	equal(t, "billed", lost.CreditsBilled, 4)
	equal(t, "calls", calls.Load(), 2)

	server.Close()
	unsent := fetch(t, client, r)
	expect(t, unsent, ServiceFail, "Transient Unsent", "refused")
	equal(t, "billed", unsent.CreditsBilled, 0)
}

func TestKeyDoesNotFollowARedirect(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	g := newGateway(t, reply{status: 307, header: map[string]string{"Location": elsewhere}})
	expect(t, fetch(t, g.Client, request(t, Spec{URL: shopURL, Endpoint: Single})), ServiceError, "Transient Unsent", "base_url")
}

func TestSecretsStayOutOfResults(t *testing.T) {
	const said = testKey + ` secret-token secret-cookie secret-proxy via http://user:secret-other@exit.test`
	const echo = `"request":{"data":"secret-echo","headers":[["a","b"]]}`
	r := request(t, Spec{
		URL: "https://me:secret-login@shop.test/", Endpoint: Single, Options: `{"proxy":"http://u:secret-proxy@exit.test"}`,
		Headers: `{"Authorization":"Bearer secret-token","Cookie":"a=1; sid=secret-cookie"}`,
	})
	for _, canned := range []reply{
		{200, nil, `{"error":"` + said + ` secret-login",` + echo + `}`},
		{200, nil, `{` + echo + `,"note":"` + said + `"}`},
		{200, nil, `{"note":"` + said + `",` + echo[:30]},
		{200, nil, `{"status":200,"data":"` + testKey + `","headers":[{"x":"` + testKey + `"}]}`},
		{429, nil, `{"error":"` + said + `",` + echo + `}`},
		{502, nil, `<pre>` + said},
	} {
		got := fetch(t, newGateway(t, canned).Client, r)
		shown := fmt.Sprint(got.Error, string(got.Body), got.Header, got.Refusal)
		if strings.Contains(shown, "secret-") || strings.Contains(shown, testKey) || !strings.Contains(shown, removed) {
			t.Errorf("answer %s\nshows %s", canned.body, shown)
		}
	}
}

func textAnswer(contentType, page string) string {
	quoted, _ := json.Marshal(page)
	return fmt.Sprintf(`{"status":200,"headers":[{"content-type":%q}],"data":%s}`, contentType, quoted)
}

func TestDamagedTextIsNoSuccess(t *testing.T) {
	filler := strings.Repeat("<p>plain</p>", 100)
	for name, tc := range map[string]struct {
		contentType, page string
		damaged           bool
	}{
		"image":                   {"image/png", "\x89PNG\r\n", true},
		"untyped binary":          {"", "\x00\x01\xfe", true},
		"windows-1251 in meta":    {"text/html", `<meta charset="windows-1251">` + filler + "\xcf\xf0\xe8", true},
		"latin-1 in the header":   {"text/html; charset=ISO-8859-1", filler + "caf\xe9", true},
		"undeclared legacy":       {"text/html", filler + strings.Repeat("\xcf\xf0\xe8 ", 20), true},
		"a genuine U+FFFD":        {"text/html; charset=utf-8", filler + "\uFFFD", false},
		"many among much Unicode": {"text/html", strings.Repeat("Привет, мир \uFFFD", 50), false},
		"text sent as a download": {"application/octet-stream", "é,b\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGateway(t, reply{body: textAnswer(tc.contentType, tc.page)})
			onSingle := fetch(t, g.Client, request(t, Spec{URL: shopURL, Endpoint: Single}))
			if !tc.damaged {
				expect(t, onSingle, Success, "", "")
				equal(t, "Decoded", onSingle.Decoded, true)
				return
			}
			expect(t, onSingle, ApplicationError, "Transient Damaged", "returnBuffer")
			equal(t, "body", len(onSingle.Body), 0)
			expect(t, fetch(t, g.Client, request(t, Spec{URL: shopURL, Endpoint: Auto})), ApplicationError, "Damaged", "")
			// Asking a third time would not help.
			expect(t, fetch(t, g.Client, request(t, Spec{URL: shopURL + ".pdf", Endpoint: Single})), ApplicationError, "Damaged", "")
		})
	}
}

func bufferAnswer(file []byte) string {
	return `{"status":200,"data":{"type":"Buffer","data":` + strings.ReplaceAll(fmt.Sprintf("%d", file), " ", ",") + `}}`
}

func TestAnyFileArrivesIntactAsABuffer(t *testing.T) {
	g := newGateway(t, reply{})
	byName, forced := request(t, Spec{URL: shopURL + ".PNG?v=1", Endpoint: Proxy}), request(t, Spec{URL: shopURL, Endpoint: Single})
	forced.Binary = true
	rapid.Check(t, func(t *rapid.T) {
		file := rapid.SliceOf(rapid.Byte()).Draw(t, "file")
		g.answerWith(reply{body: bufferAnswer(file)})
		for _, r := range []*Request{byName, forced} {
			got := g.Fetch(t.Context(), r)
			if got.Outcome != Success || got.Decoded || !bytes.Equal(got.Body, file) || !strings.Contains(g.sent, `"returnBuffer":true`) {
				t.Fatalf("sent %s, got %+v", g.sent, got)
			}
			got.Release()
		}
	})
}

func TestBrokenBuffersAreRefused(t *testing.T) {
	for _, numbers := range []string{"256", "1,", ",1", "1,,2", "1 2", "-1", "1.5", `"a"`} {
		if got, err := parseAnswer([]byte(`{"data":{"type":"Buffer","data":[`+numbers+`]}}`), nil, true); err == nil {
			t.Errorf("[%s] reads as %q", numbers, got.page)
		}
	}
}

func TestMaxBodyHoldsThroughFourA(t *testing.T) {
	for _, size := range []int{101, 2 << 20} {
		r := request(t, Spec{URL: shopURL, Endpoint: Single})
		r.MaxBody = 100
		got := fetch(t, newGateway(t, reply{body: textAnswer("text/html", strings.Repeat("a", size))}).Client, r)
		expect(t, got, ApplicationError, "", "max_body")
		equal(t, "body", len(got.Body), 0)
		equal(t, "billed", got.CreditsBilled, 4)
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(200, false, `{"status":200,"data":"a\ud83d\ude00","headers":[{"result":{"code":302},"location":"/b","set-cookie":["a=b"]},{}]}`)
	f.Add(200, true, bufferAnswer([]byte{0, 200}))
	f.Add(200, false, `{"status":200,"body":{"a":1},"session":{"proxy":"a","cookies":[{"name":"a","expires":-1}]}}`)
	f.Add(429, false, `{"error":"x","reason":"plan_limit_rate","retry_after_seconds":"-1","request":{"a":1}}`)
	client := newClient(f, Config{})
	target, _ := weburl.Wire(shopURL)
	f.Fuzz(func(t *testing.T, status int, binary bool, data string) {
		r := &Request{URL: shopURL, Endpoint: Single, Method: http.MethodGet, Binary: binary, Session: new(Session)}
		c := &call{client: client, request: r, key: testKey, target: target, maxBody: 1 << 20, memory: &body.Account{Budget: client.budget}}
		defer c.memory.Close()
		c.result.FinalURL = shopURL
		c.readAnswer(context.Background(), status, nil, []byte(data))
		c.removeSecrets()
		got := c.result
		if got.Outcome == "" || (got.Outcome == Success) != (got.Error == "") || (got.Outcome == RateLimit) != (got.Refusal != nil) {
			t.Fatalf("inconsistent result %+v", got)
		}
		if got.Outcome == Success && (got.Status != http.StatusOK || got.Body == nil || got.Raw) || got.Refusal != nil && got.Refusal.Wait < 0 {
			t.Fatalf("impossible result %+v", got)
		}
	})
}
