package client

import (
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
)

func TestRequestsOnTheWire(t *testing.T) {
	const everything = `{"timeout_ms":150000,"attempt_timeout_ms":9000,"maxTries":8,"exitCountries":["DE"],"profile":"p1","ignoreProxies":["x1"],
		"validate":{"data":{"accept":["ok"]}},"checkText":"ok","forceProxy":false,"geoHint":1,"offload_large":true,"os":null}`
	const shared = `"method":"GET","url":"https://shop.test/a","followRedirects":10,"headers":[["x-b","1"],["X-A","2"],["X-A","3"]],
		"validate":{"data":{"accept":["ok"]}},"geoHint":1`
	for endpoint, want := range map[fetcher.Endpoint]string{
		fetcher.Single:  `{` + shared + `,"timeout_ms":120000,"profile":"p1"}`,
		fetcher.Proxy:   `{"timeout_ms":120000,"maxTries":8,"exitCountries":["DE"],"ignoreProxies":["x1"],"request":{` + shared + `,"timeout_ms":9000,"profile":"p1"}}`,
		fetcher.Auto:    `{` + shared + `,"timeout_ms":150000,"ignoreProxies":["x1"],"forceProxy":false}`,
		fetcher.Browser: `{"url":"https://shop.test/a#f","timeout_ms":120000,"headers":{"x-b":"1","X-A":"2, 3"},"checkText":"ok","geoHint":1}`,
	} {
		t.Run(string(endpoint), func(t *testing.T) {
			g := newGateway(t, reply{body: `{"status":200,"data":"ok"}`})
			r := request(t, fetcher.Spec{
				URL:     "https://shop.test/a#f",
				Headers: `{"x-b":"1","X-A":["2","3"],"Connection":"close"}`, Options: everything,
			})
			r.Endpoint = endpoint
			expect(t, fetch(t, g.Client, r), fetcher.Success, "", "")
			equal(t, "path", g.path, "/api/"+string(endpoint)+"/")
			equal(t, "key", g.header.Get("X-API-Key"), testKey)
			equalJSON(t, g.sent, want)
		})
	}
}

func TestAPostGoesThroughOneExitUnlessItMayBeResent(t *testing.T) {
	g := newGateway(t, reply{body: `{"status":200,"data":""}`})
	for resend, tries := range map[bool]string{false: "1", true: "8"} {
		r := request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Proxy, Method: "POST", Options: `{"maxTries":8}`, Resend: resend})
		fetch(t, g.Client, r)
		equalJSON(t, g.sent, `{"maxTries":`+tries+`,"request":{"method":"POST","url":"`+shopURL+`","followRedirects":10}}`)
		equal(t, "Supports(auto)", r.Supports(fetcher.Auto), resend)
	}
}

func TestExitClassGoesToAuto(t *testing.T) {
	g := newGateway(t, reply{body: `{"status":200,"data":""}`})
	fetch(t, g.Client, request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Auto, Options: `{"exitClass":"standard"}`}))
	equalJSON(t, g.sent, `{"method":"GET","url":"`+shopURL+`","followRedirects":10,"exitClass":"standard"}`)
}

func TestURLAndBodyReachFourAAsWritten(t *testing.T) {
	g := newGateway(t, reply{body: `{"status":200,"data":""}`})
	fetch(t, g.Client, request(t, fetcher.Spec{URL: "https://u:p@shop.test/{ts}/a|b c?b=2&k=%252fx", Endpoint: fetcher.Single, Method: "post", Body: []byte(`{"q":"é"}`)}))
	equalJSON(t, g.sent, `{"method":"POST","url":"https://u:p@shop.test/{ts}/a|b%20c?b=2&k=%252fx","data":"{\"q\":\"é\"}","followRedirects":10}`)
}

func TestWhatTheSchedulerAsksOfARequest(t *testing.T) {
	r := request(t, fetcher.Spec{
		Endpoint: fetcher.Proxy, Fallback: []fetcher.Endpoint{fetcher.Single}, Method: "patch", Headers: `{"X-A":"1"}`,
		Options: `{"exitClass":"premium","exitCountries":["DE"],"maxTries":3,"geoHint":1,"validate":{}}`,
	})
	equal(t, "Repeatable", r.Repeatable(), false)
	equal(t, "Supports(browser)", r.Supports(fetcher.Browser), false)
	equal(t, "Deadline", r.Deadline(), 60*time.Second)
	equal(t, "Features", strings.Join(r.Features(), " "), "exitClass=premium exitCountries geoHint")

	g := newGateway(t, reply{body: `{"status":200,"data":"` + strings.Repeat("a", 3<<20) + `"}`})
	robots := fetch(t, g.Client, r.ForRobots("https://shop.test/robots.txt"))
	expect(t, robots, fetcher.Success, "", "")
	equal(t, "robots.txt size", len(robots.Body), 500<<10)
	equalJSON(t, g.sent, `{"exitClass":"premium","exitCountries":["DE"],"maxTries":3,"request":{"method":"GET","url":"https://shop.test/robots.txt","followRedirects":10}}`)

	r.Endpoint = fetcher.Browser
	equal(t, "endpoint for robots.txt", r.ForRobots("").Endpoint, fetcher.Single)
	expect(t, fetch(t, g.Client, r), fetcher.ClientError, "bad request, Unsent", "only GET")
	r.Endpoint = fetcher.Direct
	equal(t, "features on direct", len(r.Features()), 0)
}
