package fetcher

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"crawld/fetcher/weburl"
)

func TestMistakesInAJobAreNamed(t *testing.T) {
	for _, tc := range []struct {
		spec Spec
		want string
	}{
		{Spec{Options: `{"timeout":5}`}, "did you mean timeout_ms"},
		{Spec{Options: `{"timeoutMs":5}`}, "did you mean timeout_ms"},
		{Spec{Options: `{"max_tries":5}`}, "did you mean maxTries"},
		{Spec{Options: `{"exitCountry":"DE"}`}, "did you mean exitCountries"},
		{Spec{Options: `{"porxy":"a"}`}, "did you mean proxy"},
		{Spec{Options: `{"OS":"iOS"}`}, "did you mean os"},
		{Spec{Options: `{"data":"a"}`}, "body column"},
		{Spec{Options: `{"request":{}}`}, "flat"},
		{Spec{Options: `[1]`}, "JSON object"},
		{Spec{Options: `{"maxTries":91}`}, "from 1 to 90"},
		{Spec{Options: `{"followRedirects":true}`}, "from 0 to 20"},
		{Spec{Options: `{"timeout_ms":"5"}`}, "whole number"},
		{Spec{Options: `{"exitCountries":["de"]}`}, "upper-case"},
		{Spec{Options: `{"proxy":"http://u:hunter2@"}`}, "proxy URL"},
		{Spec{Options: `{"validate":{"data":{"acept":["a"]}}}`}, `"acept"`},
		{Spec{Options: `{"validate":{"data":{"accept":"a"}}}`}, "wrong type"},
		{Spec{Options: `{"validate":{"status":{"fail":[7]}}}`}, "100 to 599"},
		{Spec{Endpoint: Single, Options: `{"exitCountries":["DE"]}`}, "works only on proxy"},
		{Spec{Endpoint: Direct, Options: `{"proxy":"abc"}`}, "works only on single, browser"},
		{Spec{Endpoint: Browser, Options: `{"followRedirects":0}`}, "works only on"},
		{Spec{Endpoint: Auto, Options: `{"timeout_ms":200000}`}, "at most 180000"},
		{Spec{Endpoint: Browser, Method: "post"}, "only GET"},
		{Spec{Endpoint: Single, Method: "PUT", Body: []byte{0xff}}, "UTF-8"},
		{Spec{Method: "GET /"}, "method"},
		{Spec{Headers: `{"Authorization: hunter2":"x"}`}, `"Authorization"`},
		{Spec{Headers: `{"X-A":"hunter2\r\nX-B: c"}`}, "line break"},
		{Spec{Headers: `{"X-A":1}`}, "must be a string"},
		{Spec{Headers: `[["a","b"]]`}, "JSON object"},
		{Spec{Headers: strings.Repeat(" ", MaxHeadersSize+1)}, "the limit is"},
		{Spec{Body: make([]byte, MaxRequestBodySize+1)}, "the limit is"},
	} {
		_, err := NewRequest(tc.spec)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80s%.80s: error %v, want %q and no secret", tc.spec.Options, tc.spec.Headers, err, tc.want)
		}
	}
}

func TestRequestsOnTheWire(t *testing.T) {
	const everything = `{"timeout_ms":150000,"attempt_timeout_ms":9000,"maxTries":8,"exitCountries":["DE"],"profile":"p1","ignoreProxies":["x1"],
		"validate":{"data":{"accept":["ok"]}},"checkText":"ok","forceProxy":false,"geoHint":1,"offload_large":true,"os":null}`
	const shared = `"method":"GET","url":"https://shop.test/a","followRedirects":10,"headers":[["x-b","1"],["X-A","2"],["X-A","3"]],
		"validate":{"data":{"accept":["ok"]}},"geoHint":1`
	for endpoint, want := range map[Endpoint]string{
		Single:  `{` + shared + `,"timeout_ms":120000,"profile":"p1"}`,
		Proxy:   `{"timeout_ms":120000,"maxTries":8,"exitCountries":["DE"],"ignoreProxies":["x1"],"request":{` + shared + `,"timeout_ms":9000,"profile":"p1"}}`,
		Auto:    `{` + shared + `,"timeout_ms":150000,"ignoreProxies":["x1"],"forceProxy":false}`,
		Browser: `{"url":"https://shop.test/a#f","timeout_ms":120000,"headers":{"x-b":"1","X-A":"2, 3"},"checkText":"ok","geoHint":1}`,
	} {
		t.Run(string(endpoint), func(t *testing.T) {
			g := newGateway(t, reply{body: `{"status":200,"data":"ok"}`})
			r := request(t, Spec{
				URL: "https://shop.test/a#f", Endpoint: Single, Fallback: []Endpoint{Proxy, Browser},
				Headers: `{"x-b":"1","X-A":["2","3"],"Connection":"close"}`, Options: everything,
			})
			r.Endpoint = endpoint
			expect(t, fetch(t, g.Client, r), Success, "", "")
			equal(t, "path", g.path, "/api/"+string(endpoint)+"/")
			equal(t, "key", g.header.Get("X-API-Key"), testKey)
			equalJSON(t, g.sent, want)
		})
	}
}

func TestURLAndBodyReachFourAAsWritten(t *testing.T) {
	g := newGateway(t, reply{body: `{"status":200,"data":""}`})
	fetch(t, g.Client, request(t, Spec{URL: "https://u:p@shop.test/{ts}/a|b c?b=2&k=%252fx", Endpoint: Single, Method: "post", Body: []byte(`{"q":"é"}`)}))
	equalJSON(t, g.sent, `{"method":"POST","url":"https://u:p@shop.test/{ts}/a|b%20c?b=2&k=%252fx","data":"{\"q\":\"é\"}","followRedirects":10}`)
}

func TestWhatTheSchedulerAsksOfARequest(t *testing.T) {
	r := request(t, Spec{
		Endpoint: Proxy, Fallback: []Endpoint{Single}, Method: "patch", Headers: `{"X-A":"1"}`,
		Options: `{"exitClass":"premium","exitCountries":["DE"],"maxTries":3,"proxy":"http://u:p@exit.test","geoHint":1,"validate":{}}`,
	})
	equal(t, "Repeatable", r.Repeatable(), false)
	equal(t, "Supports(browser)", r.Supports(Browser), false)
	equal(t, "Deadline", r.Deadline(), 60*time.Second)
	equal(t, "Features", strings.Join(r.Features(), " "), "exitClass=premium exitCountries geoHint")

	g := newGateway(t, reply{body: `{"status":200,"data":"` + strings.Repeat("a", 3<<20) + `"}`})
	robots := fetch(t, g.Client, r.ForRobots("https://shop.test/robots.txt"))
	expect(t, robots, Success, "", "")
	equal(t, "robots.txt size", len(robots.Body), 500<<10)
	equalJSON(t, g.sent, `{"exitClass":"premium","exitCountries":["DE"],"maxTries":3,"request":{"method":"GET","url":"https://shop.test/robots.txt","followRedirects":10}}`)

	r.Endpoint = Browser
	equal(t, "endpoint for robots.txt", r.ForRobots("").Endpoint, Single)
	expect(t, fetch(t, g.Client, r), ClientError, "Unsent", "only GET")
	r.Endpoint = Direct
	equal(t, "features on direct", len(r.Features()), 0)
}

func TestConfigMistakesAreNamed(t *testing.T) {
	for want, config := range map[string]Config{
		"must be https": {BaseURL: "http://api.test/api"},
		"no user":       {BaseURL: "https://u:hunter2@api.test"},
		"auto path":     {AutoPath: "@other.test/"},
		"API key":       {APIKey: "hunter2\nx"},
		"max_body":      {MaxBody: -1},
		"proxy must":    {Proxy: "ftp://u:hunter2@proxy.test"},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error %v, want %q and no secret", err, want)
		}
	}
}

func FuzzOptions(f *testing.F) {
	f.Add(`{"timeout_ms":5,"validate":{"status":{"accept":[404]}},"x\n":[1]}`, `{"A":["b"]}`)
	f.Add(`{"cookies":[{"name":"a","value":"b"}],"exitClass":"premium","proxy":"a"}`, `{"cookie":"a=b"}`)
	target, _ := weburl.Wire("https://shop.test/")
	f.Fuzz(func(t *testing.T, options, headers string) {
		r, err := NewRequest(Spec{Options: options, Headers: headers})
		if err != nil {
			return
		}
		for _, r.Endpoint = range onFourA {
			if sent := (&call{request: r, target: target}).encodeRequest(); !json.Valid(sent) {
				t.Fatalf("%s gets broken JSON: %s", r.Endpoint, sent)
			}
			if deadline := r.Deadline(); deadline <= grace || deadline > 195*time.Second {
				t.Fatalf("%s has deadline %s", r.Endpoint, deadline)
			}
		}
	})
}
