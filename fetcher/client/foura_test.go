package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"crawld/fetcher"
)

const (
	shopURL       = "https://shop.test/a"
	cloudflare    = `<html><title>Just a moment...</title><script>window._cf_chl_opt={}</script>`
	requiresPrice = `{"validate":{"data":{"accept":["price"]}}}`
)

func TestAnswersInsideHTTP200(t *testing.T) {
	for name, tc := range map[string]struct {
		endpoint           fetcher.Endpoint
		options, answer    string
		outcome            fetcher.Outcome
		flags, cause, page string
		status, billed     int
	}{
		"text":                   {answer: `{"status":200,"data":"a\n\u00e9","total_time":"0.1","error":""}`, outcome: fetcher.Success, status: 200, page: "a\né", billed: 4},
		"browser's body":         {endpoint: fetcher.Browser, answer: `{"status":200,"headers":{"a":"b"},"body":"hi"}`, outcome: fetcher.Success, status: 200, page: "hi", billed: 4},
		"parsed JSON":            {endpoint: fetcher.Auto, answer: `{"data": {"status":404, "n":1.10},"status":200,"meta":{"solved":false}}`, outcome: fetcher.Success, status: 200, page: `{"status":404, "n":1.10}`, billed: 4},
		"a page like a Buffer":   {answer: `{"status":200,"data":{"type":"Buffer","data":[1]}}`, outcome: fetcher.Success, status: 200, page: `{"type":"Buffer","data":[1]}`, billed: 4},
		"Buffer":                 {options: `{"returnBuffer":true}`, answer: `{"status":200,"data":{"type":"Buffer","data":[0, 255,104]}}`, outcome: fetcher.Success, status: 200, page: "\x00\xffh", billed: 4},
		"Buffer, reordered":      {options: `{"returnBuffer":true}`, answer: `{"status":200,"data": {"data": [ 1 ,2 ], "type":"Buffer"}}`, outcome: fetcher.Success, status: 200, page: "\x01\x02", billed: 4},
		"accepted 404":           {options: `{"validate":{"status":{"accept":[404]}}}`, answer: `{"status":404,"data":"x"}`, outcome: fetcher.Success, status: 404, page: "x", billed: 4},
		"201":                    {answer: `{"status":201,"data":"x"}`, outcome: fetcher.ApplicationFail, status: 201, page: "x"},
		"204":                    {answer: `{"status":204,"data":""}`, outcome: fetcher.ApplicationFail, status: 204},
		"403":                    {answer: `{"status":403,"data":"no"}`, outcome: fetcher.ApplicationFail, flags: "turned away", status: 403, page: "no"},
		"502":                    {answer: `{"status":502}`, outcome: fetcher.ApplicationFail, flags: "page failing", status: 502},
		"DNS failure":            {answer: `{"error":"Could not resolve host","status":0,"headers":[],"data":"","total_time":null}`, outcome: fetcher.ApplicationFail, flags: "no answer", cause: "resolve"},
		"timeout mid-body":       {options: requiresPrice, answer: `{"error":"Operation timed out","status":200,"data":"par"}`, outcome: fetcher.ApplicationError, flags: "page failing", status: 200},
		"impossible profile":     {answer: `{"error":"No profile matches","status":0}`, outcome: fetcher.ClientError, flags: "bad request, Unsent"},
		"error as an object":     {answer: `{"error":{"code":"x"},"status":200,"data":"a"}`, outcome: fetcher.ApplicationError, flags: "page failing", status: 200, page: "a"},
		"validate":               {options: requiresPrice, answer: `{"error":"Validation failed","status":200,"data":"x"}`, outcome: fetcher.ApplicationError, flags: "turned away", status: 200, page: "x"},
		"validate on a 404":      {options: requiresPrice, answer: `{"error":"Validation failed","status":404}`, outcome: fetcher.ApplicationFail, flags: "bad page", status: 404},
		"validate on a 429":      {options: requiresPrice, answer: `{"error":"Validation failed","status":429}`, outcome: fetcher.ApplicationFail, flags: "throttled", status: 429},
		"browser, on a 500":      {endpoint: fetcher.Browser, options: requiresPrice, answer: `{"status":500}`, outcome: fetcher.ApplicationFail, flags: "page failing", status: 500},
		"a 429 in status.fail":   {options: `{"validate":{"status":{"fail":[429]}}}`, answer: `{"error":"Validation failed","status":429}`, outcome: fetcher.ApplicationFail, flags: "turned away for now", status: 429},
		"challenge as 503":       {options: requiresPrice, answer: `{"error":"Validation failed","status":503,"data":"` + cloudflare + `"}`, outcome: fetcher.ApplicationFail, flags: "turned away for now", status: 503, page: cloudflare},
		"validate on browser":    {endpoint: fetcher.Browser, options: requiresPrice, answer: `{"status":200,"body":"x"}`, outcome: fetcher.ApplicationError, flags: "turned away", cause: "data.accept", status: 200, page: "x", billed: 4},
		"browser check":          {endpoint: fetcher.Browser, options: `{"checkText":"a"}`, answer: `{"error":"checkText not found","status":200,"body":"x"}`, outcome: fetcher.ApplicationError, flags: "turned away", status: 200, page: "x"},
		"browser timeout":        {endpoint: fetcher.Browser, answer: `{"error":"Timeout"}`, outcome: fetcher.ApplicationFail, flags: "no answer"},
		"unsolved":               {answer: `{"status":200,"data":"x","defense":{"solved":false}}`, outcome: fetcher.ApplicationError, flags: "turned away", cause: "challenge", status: 200, page: "x", billed: 4},
		"unnoticed challenge":    {endpoint: fetcher.Auto, answer: `{"status":200,"data":"` + cloudflare + `"}`, outcome: fetcher.ApplicationError, flags: "turned away", cause: "Cloudflare", status: 200, page: cloudflare, billed: 4},
		"unsolved, yet the page": {options: requiresPrice, answer: `{"status":200,"data":"price","defense":{"solved":false}}`, outcome: fetcher.Success, status: 200, page: "price", billed: 4},
		"challenge not cleared":  {endpoint: fetcher.Browser, answer: `{"error":"Timeout after 60s: the cloudflare challenge did not complete from this exit"}`, outcome: fetcher.ApplicationFail, flags: "turned away"},
		"a defence's header":     {endpoint: fetcher.Browser, answer: `{"status":202,"headers":{"x-amzn-waf-action":"challenge"},"body":"x"}`, outcome: fetcher.ApplicationFail, flags: "turned away", status: 202, page: "x"},
		"a defence's page":       {endpoint: fetcher.Browser, answer: `{"status":202,"body":"token.awswaf.com"}`, outcome: fetcher.ApplicationFail, flags: "turned away", status: 202, page: "token.awswaf.com"},
		"a cleared defence":      {endpoint: fetcher.Browser, answer: `{"status":200,"headers":{"cf-mitigated":"challenge"},"body":"x"}`, outcome: fetcher.Success, status: 200, page: "x", billed: 4},
		"own proxy is silent":    {options: `{"proxy":"x1"}`, answer: `{"error":"TLS handshake failed","status":0}`, outcome: fetcher.ApplicationFail, flags: "exit silent"},
		"out of tries":           {endpoint: fetcher.Proxy, answer: `{"error":"maxTry","attemptReport":{"total":5,"defense":3,"noResponse":2,"summary":"3 blocked"}}`, outcome: fetcher.ApplicationFail, flags: "turned away for now", cause: "3 blocked"},
		"own rule too strict":    {endpoint: fetcher.Proxy, answer: `{"error":"maxTry","attemptReport":{"total":5,"contentRejected":5}}`, outcome: fetcher.ApplicationFail, flags: "turned away"},
		"statuses rejected":      {endpoint: fetcher.Proxy, answer: `{"error":"maxTry","attemptReport":{"total":5,"statusRejected":5}}`, outcome: fetcher.ApplicationFail, flags: "turned away for now"},
		"no exit answered":       {endpoint: fetcher.Proxy, answer: `{"error":"maxTry","attemptReport":{"total":5,"noResponse":5}}`, outcome: fetcher.ApplicationFail, flags: "route down"},
		"no eligible exit":       {endpoint: fetcher.Proxy, answer: `{"error":"none","code":"no_eligible_proxy"}`, outcome: fetcher.ApplicationFail, flags: "route down, Unsent"},
		"auto gave up":           {endpoint: fetcher.Auto, answer: `{"error":"gave up","status":200,"attempts":9,"meta":{"rung":"fail"}}`, outcome: fetcher.ApplicationFail, flags: "turned away for now", billed: 4},
		"HTML":                   {answer: `<html>`, outcome: fetcher.ServiceError, flags: "service down, Raw", page: "<html>", billed: 4},
		"cut JSON":               {answer: `{"status":200,"data":"ab`, outcome: fetcher.ServiceError, flags: "service down, Raw", page: `{"status":200,"data":"ab`, billed: 4},
		"200 without a page":     {answer: `{"status":200}`, outcome: fetcher.ServiceError, flags: "service down, Raw", page: `{"status":200}`, billed: 4},
		"bad Buffer":             {options: `{"returnBuffer":true}`, answer: `{"status":200,"data":{"data":[256]}}`, outcome: fetcher.ServiceError, flags: "service down, Raw", page: `{"status":200,"data":{"data":[256]}}`, billed: 4},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGateway(t, reply{body: tc.answer})
			got := fetch(t, g.Client, request(t, fetcher.Spec{URL: shopURL, Endpoint: cmp.Or(tc.endpoint, fetcher.Single), Options: tc.options}))
			expect(t, got, tc.outcome, tc.flags, tc.cause)
			equal(t, "status", got.Status, tc.status)
			equal(t, "page", string(got.Body)+string(got.RawAnswer), tc.page)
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
	got := fetch(t, g.Client, request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Auto}))
	expect(t, got, fetcher.ApplicationFail, "throttled", "429")
	equal(t, "final URL", got.FinalURL, "https://www.shop.test/b/c?d")
	equal(t, "redirects", fmt.Sprint(got.Redirects), "[{https://shop.test/a 301} {https://www.shop.test/b/ 302}]")
	equal(t, "headers", fmt.Sprint(got.Header), "map[Retry-After:[7] Set-Cookie:[x=1 y=2]]")
	equal(t, "host wait", got.HostWait, 7*time.Second)
	equal(t, "meta", fmt.Sprint(got.Rung, got.SubCalls), "cache2")
}

func TestRefusals(t *testing.T) {
	const envelope = `"service":"api","retryAfter":2,"current":{"concurrency":11,"rpm":5},"limits":{"maxConcurrency":10,"maxRpm":90}}`
	plan := func(reason fetcher.Reason, r fetcher.Refusal) fetcher.Refusal {
		r.Source, r.Reason = fetcher.SourcePlan, reason
		return r
	}
	platform := func(reason fetcher.Reason, r fetcher.Refusal) fetcher.Refusal {
		r.Source, r.Reason = fetcher.SourcePlatform, reason
		return r
	}
	for name, tc := range map[string]struct {
		reply reply
		flags string
		want  fetcher.Refusal
	}{
		"concurrency": {
			reply{429, nil, `{"error":"x","reason":"plan_limit_concurrency","limit":50,"in_flight":51,"retry_after_seconds":1,"retryAfter":9}`},
			"refused, Unsent", plan(fetcher.PlanConcurrency, fetcher.Refusal{Ceiling: 50, InFlight: 51, Wait: time.Second, HasWait: true}),
		},
		"cooldown, and the header's wait wins": {
			reply{429, map[string]string{"Retry-After": "0"}, `{"reason":"plan_limit_rate","cooldown":true,"retry_after_seconds":30}`},
			"refused, Unsent", plan(fetcher.PlanRate, fetcher.Refusal{Cooldown: true, HasWait: true}),
		},
		"credits": {
			reply{429, nil, `{"reason":"plan_limit_credits","resets_at":"2020-03-01T00:00:00.000Z","retry_after_seconds":864000}`},
			"refused, Unsent", plan(fetcher.PlanCredits, fetcher.Refusal{ResetsAt: time.Date(2020, 3, 1, 0, 0, 0, 0, time.UTC), Wait: 240 * time.Hour, HasWait: true}),
		},
		"header alone":    {reply{403, map[string]string{"X-FourA-Limit": "plan_limit_premium"}, `no`}, "refused, Raw, Unsent", plan(fetcher.PlanPremium, fetcher.Refusal{})},
		"inside HTTP 200": {reply{200, nil, `{"error":"x","reason":"plan_limit_new"}`}, "refused", plan("plan_limit_new", fetcher.Refusal{})},
		"years":           {reply{429, nil, `{"reason":"plan_limit_rate","retry_after_seconds":1e30}`}, "refused, Unsent", plan(fetcher.PlanRate, fetcher.Refusal{Wait: time.Hour, HasWait: true})},
		"platform rate": {
			reply{429, nil, `{"error":"Rate limit exceeded",` + envelope},
			"refused, Unsent", platform(fetcher.PlatformRate, fetcher.Refusal{Service: "api", Ceiling: 90, Wait: 2 * time.Second, HasWait: true}),
		},
		"capacity": {
			reply{503, nil, `{"error":"Service at capacity",` + envelope},
			"refused, Unsent", platform(fetcher.PlatformCapacity, fetcher.Refusal{Service: "api", Ceiling: 10, InFlight: 11, Wait: 2 * time.Second, HasWait: true}),
		},
		"disabled": {
			reply{503, nil, `{"error":"Service disabled",` + envelope},
			"refused, Unsent", platform(fetcher.PlatformDisabled, fetcher.Refusal{Service: "api", Wait: 2 * time.Second, HasWait: true}),
		},
		"unavailable": {reply{503, nil, `{"error":"Backend service unavailable","detail":"<html>"}`}, "refused", platform(fetcher.PlatformUnavailable, fetcher.Refusal{})},
		"HTML 503":    {reply{503, nil, `<html>`}, "refused, Raw", platform(fetcher.PlatformUnavailable, fetcher.Refusal{})},
	} {
		t.Run(name, func(t *testing.T) {
			got := fetch(t, newGateway(t, tc.reply).Client, request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Single}))
			expect(t, got, fetcher.RateLimit, tc.flags, string(tc.want.Reason))
			tc.want.Detail = tc.reply.body
			equal(t, "refusal", *got.Refusal, tc.want)
			equal(t, "target status", got.Status, 0)
		})
	}
}

func TestOtherStatusesFromFourA(t *testing.T) {
	for _, tc := range []struct {
		reply        reply
		outcome      fetcher.Outcome
		flags, cause string
	}{
		{reply{400, nil, `{"error":"Invalid request body format"}`}, fetcher.ClientError, "bad request, Unsent", "body format"},
		{reply{401, nil, `{"error":"Invalid API key"}`}, fetcher.ClientError, "key rejected, Unsent", "Invalid API key"},
		{reply{403, nil, `{"error":"no\u001b[2J\n"}`}, fetcher.ClientError, "bad request, Unsent", "no [2J "},
		{reply{500, nil, `{"error":"oops"}`}, fetcher.ServiceError, "service down", "oops"},
		{reply{502, nil, `<html>`}, fetcher.ServiceError, "service down, Raw", "502"},
	} {
		expect(t, fetch(t, newGateway(t, tc.reply).Client, request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Single})), tc.outcome, tc.flags, tc.cause)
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
	client, r := newClient(t, fetcher.Config{BaseURL: server.URL}), request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Proxy})
	expect(t, fetch(t, client, r), fetcher.ClientError, "key rejected, Unsent", "FOURA_API_KEY")
	client.SetKey(testKey + "\n")
	expect(t, fetch(t, client, r), fetcher.Success, "", "")

	lost := fetch(t, client, r)
	expect(t, lost, fetcher.ServiceFail, "service down", "no answer from FourA")
	equal(t, "billed", lost.CreditsBilled, 4)
	equal(t, "calls", calls.Load(), 2)

	server.Close()
	unsent := fetch(t, client, r)
	expect(t, unsent, fetcher.ServiceFail, "service down, Unsent", "refused")
	equal(t, "billed", unsent.CreditsBilled, 0)
}

func TestAutoThatSpentNothingIsAnOutage(t *testing.T) {
	g := newGateway(t, reply{header: map[string]string{"X-FourA-Credits": "0"}, body: `{"error":"x","status":503,"meta":{"rung":"fail","credits":0}}`})
	got := fetch(t, g.Client, request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Auto}))
	expect(t, got, fetcher.ServiceError, "service down", "spent nothing")
	equal(t, "the target's status", got.Status, 0)
}

func TestKeyDoesNotFollowARedirect(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	g := newGateway(t, reply{status: 307, header: map[string]string{"Location": elsewhere}})
	expect(t, fetch(t, g.Client, request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Single})), fetcher.ServiceError, "service down, Unsent", "base_url")
}

func TestSecretsStayOutOfResults(t *testing.T) {
	const said = testKey + ` secret-token secret-cookie secret-proxy via http://user:secret-other@exit.test`
	const echo = `"request":{"data":"secret-echo","headers":[["a","b"]]}`
	r := request(t, fetcher.Spec{
		URL: "https://me:secret-login@shop.test/", Endpoint: fetcher.Single, Options: `{"proxy":"http://u:secret-proxy@exit.test"}`,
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
		shown := fmt.Sprint(got.Error, string(got.Body), string(got.RawAnswer), got.Header, got.Refusal)
		if strings.Contains(shown, "secret-") || strings.Contains(shown, testKey) || !strings.Contains(shown, "[removed]") {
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
		"late meta":               {"text/html", filler + filler + `<meta charset="windows-1251">` + "\xcf\xf0\xe8", true},
		"latin-1 in the header":   {"text/html; charset=ISO-8859-1", filler + "caf\xe9", true},
		"undeclared legacy":       {"text/html", filler + strings.Repeat("\xcf\xf0\xe8 ", 20), true},
		"a genuine U+FFFD":        {"text/html; charset=utf-8", filler + "\uFFFD", false},
		"many among much Unicode": {"text/html", strings.Repeat("Привет, мир \uFFFD", 50), false},
		"text sent as a download": {"application/octet-stream", "é,b\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGateway(t, reply{body: textAnswer(tc.contentType, tc.page)})
			onSingle := fetch(t, g.Client, request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Single}))
			if !tc.damaged {
				expect(t, onSingle, fetcher.Success, "", "")
				equal(t, "Decoded", onSingle.Decoded, true)
				return
			}
			expect(t, onSingle, fetcher.ApplicationError, "damaged", "returnBuffer")
			equal(t, "body", len(onSingle.Body), 0)
			expect(t, fetch(t, g.Client, request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Auto})), fetcher.ApplicationError, "bad page", "")
			// Asking a third time would not help.
			expect(t, fetch(t, g.Client, request(t, fetcher.Spec{URL: shopURL + ".pdf", Endpoint: fetcher.Single})), fetcher.ApplicationError, "bad page", "")
		})
	}
}

func bufferAnswer(file []byte) string {
	return `{"status":200,"data":{"type":"Buffer","data":` + strings.ReplaceAll(fmt.Sprintf("%d", file), " ", ",") + `}}`
}

func TestAnyFileArrivesIntactAsABuffer(t *testing.T) {
	g := newGateway(t, reply{})
	byName, forced := request(t, fetcher.Spec{URL: shopURL + ".PNG?v=1", Endpoint: fetcher.Proxy}), request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Single})
	forced.Binary = true
	rapid.Check(t, func(t *rapid.T) {
		file := rapid.SliceOf(rapid.Byte()).Draw(t, "file")
		g.answerWith(reply{body: bufferAnswer(file)})
		for _, r := range []*fetcher.Request{byName, forced} {
			got := g.Fetch(t.Context(), r)
			if got.Outcome != fetcher.Success || got.Decoded || !bytes.Equal(got.Body, file) || !strings.Contains(g.sent, `"returnBuffer":true`) {
				t.Fatalf("sent %s, got %+v", g.sent, got)
			}
			got.Release()
		}
	})
}

func TestMaxBodyHoldsThroughFourA(t *testing.T) {
	for _, size := range []int{101, 2 << 20} {
		r := request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Single})
		r.MaxBody = 100
		got := fetch(t, newGateway(t, reply{body: textAnswer("text/html", strings.Repeat("a", size))}).Client, r)
		expect(t, got, fetcher.ApplicationError, "bad page", "max_body")
		equal(t, "body", len(got.Body), 0)
		equal(t, "billed", got.CreditsBilled, 4)
	}
}
