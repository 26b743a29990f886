package sandbox

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"crawld/fetcher/foura/sandbox/web"
)

func TestFaultsByHostNameAndByRate(t *testing.T) {
	for _, test := range []struct {
		fault           Fault
		endpoint, extra string
		want            values
		billed          int64
	}{
		{ConnReset, "single", "", values{"status": 0, "data": "", "error": containing("reset")}, 0},
		{TimesOut, "single", "", values{"status": 0, "error": containing("timed out")}, 0},
		{TimesOut, "browser", "", values{"status": nil, "error": containing("timed out")}, 0},
		{BotWall, "single", "", values{"status": 403, "error": nil, "defense.solved": false}, 0},
		{BotWall, "proxy", "", values{"status": nil, "attemptReport.defense": 8}, 0},
		{BotWall, "auto", "", values{"status": 502, "meta.rung": "fail"}, 0},
		{StubPage, "single", `,"validate":{"data":{"accept":["price"]}}`, values{"status": 200, "error": dataRejected}, 0},
		{StubPage, "browser", `,"checkText":"price"`, values{"status": 200, "error": containing("checkText")}, 0},
		{WAFPage, "browser", "", values{"status": 202, "error": nil, "defense": nil, "headers.x-amzn-waf-action": "challenge"}, 0},
		{StuckBrowser, "browser", "", values{"status": nil, "body": nil, "error": containing("after 30s: the sandbox challenge did not complete")}, 0},
		{StuckBrowser, "auto", "", values{"status": 200, "error": nil}, 4},
		{NoExit, "proxy", "", values{"status": nil, "attemptReport.noResponse": 8}, 0},
		{NoExit, "auto", "", values{"status": 200, "meta.rung": "browser"}, 5},
		{AutoDown, "auto", "", values{"HTTP": 200, "status": 503, "meta.rung": "fail", "meta.credits": 0, "X-FourA-Credits": "0"}, 0},
		{AutoDown, "single", "", values{"status": 200}, 2},
	} {
		t.Run(string(test.fault)+" on "+test.endpoint, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := inProcess(t, Options{ChallengeWait: time.Minute, BrowserLatency: time.Second})
				c.get(test.endpoint, "https://"+string(test.fault)+".example/product/1", test.extra).want(test.want)
				c.control("fault/" + string(test.fault) + "/1")
				c.get(test.endpoint, shop+"/product/1", test.extra).want(test.want)
				c.wantBilled(2 * test.billed)
			})
		})
	}
}

func TestCountryCanRunOutOfExits(t *testing.T) {
	c := inProcess(t, Options{Faults: map[Fault]float64{NoCountry: 1}})
	c.get("proxy", shop, "").want(values{"status": 200})
	c.call("proxy", `{"request":{"method":"GET","url":"https://a.example/"},"exitCountries":["DE"]}`).want(values{"code": "no_eligible_proxy"})
}

func TestDeadExitStaysDead(t *testing.T) {
	c := inProcess(t, Options{})
	newExit := func() string { return `,"proxy":` + c.get("proxy", shop, "").json("proxy") }
	first, second := newExit(), newExit()
	dead := values{"HTTP": 200, "error": containing("handshake")}
	c.get("single", "https://dead-exit.example/", "").want(values{"status": 200})
	c.get("single", "https://dead-exit.example/", first).want(dead)
	c.get("browser", shop, first).want(dead)
	c.get("single", shop, second).want(values{"status": 200})

	c.get("auto", shop, "")
	c.control("kill-exits")
	c.get("single", shop, second).want(dead)
	c.get("auto", shop, "").want(values{"meta.rung": "proxy", "meta.credits": 6})
	c.get("single", shop, newExit()).want(values{"status": 200})
}

func TestSeedDecidesWhichCallsFailInAnyOrder(t *testing.T) {
	var urls []string
	for n := range 200 {
		urls = append(urls, fmt.Sprintf("%s/product/%d", shop, n%100))
	}
	struck := func(seed uint64) (failed []string) {
		c := inProcess(t, Options{Seed: seed, Faults: map[Fault]float64{ConnReset: 0.25}})
		for _, url := range urls {
			if c.get("single", url, "").at("error") != nil {
				failed = append(failed, url)
			}
		}
		slices.Sort(failed)
		return failed
	}
	first := struck(1)
	slices.Reverse(urls)
	if len(first) < 30 || len(first) > 70 {
		t.Errorf("%d of 200 calls failed, want about 50", len(first))
	}
	if !slices.Equal(first, struck(1)) || slices.Equal(first, struck(2)) {
		t.Error("want the same calls to fail with the same seed, and others with another")
	}
}

type slowGreeter struct{}

func (slowGreeter) Serve(v *web.Visit) web.Page {
	return web.Page{Status: http.StatusOK, Body: web.Body{Head: "hello " + v.URL.Path}, Delay: 9 * time.Second}
}

func TestWebCanBeReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := inProcess(t, Options{Web: slowGreeter{}}), time.Now()
		c.get("auto", shop+"/you", "").want(values{"data": "hello /you"})
		if took := time.Since(start); took != 9*time.Second {
			t.Errorf("the call took %v, want the page's delay of 9s", took)
		}
	})
}
