package client

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"crawld/fetcher"
)

func TestSessionThroughFourA(t *testing.T) {
	g := newGateway(t, reply{body: `{"error":"blocked","status":403,"proxy":"burnt"}`})
	session := new(fetcher.Session)
	call := func(endpoint fetcher.Endpoint, url string) fetcher.Result {
		r := request(t, fetcher.Spec{URL: url, Endpoint: endpoint})
		r.Session = session
		return fetch(t, g.Client, r)
	}
	call(fetcher.Proxy, shopURL)
	g.answerWith(reply{body: `{"status":200,"data":"a","headers":[{"set-cookie":"hop=secret1"}],"session":{"proxy":"secret-exit","userAgent":"UA/1","cookies":[
		{"name":"wide","value":"secret2","domain":".shop.test","path":"/","expires":-1},
		{"name":"old","value":"x","domain":"shop.test","expires":5.5},{"name":"ad","value":"x","domain":".ads.test"}]}}`})
	equal(t, "Set-Cookie", call(fetcher.Auto, shopURL).Header.Get("Set-Cookie"), "hop=[removed]")

	saved, changed := session.Save()
	equal(t, "changed", changed, true)
	session, err := fetcher.LoadSession(saved)
	if err != nil {
		t.Fatal(err)
	}
	g.answerWith(reply{body: `{"status":200,"data":"a","proxy":"later","userAgent":"UA/2"}`})
	call(fetcher.Single, shopURL)
	equalJSON(t, g.sent, `{"method":"GET","url":"`+shopURL+`","followRedirects":10,"proxy":"secret-exit","headers":[["User-Agent","UA/1"],["Cookie","hop=secret1; wide=secret2"]]}`)
	call(fetcher.Browser, "https://www.shop.test/")
	equalJSON(t, g.sent, `{"url":"https://www.shop.test/","proxy":"secret-exit","userAgent":"UA/1","cookies":[{"name":"wide","value":"secret2","domain":".shop.test"}]}`)
	call(fetcher.Proxy, "https://other.test/")
	equalJSON(t, g.sent, `{"request":{"method":"GET","url":"https://other.test/","followRedirects":10,"headers":[["User-Agent","UA/1"]]}}`)
	_, changed = session.Save()
	equal(t, "changed by later answers", changed, false)

	for _, status := range []int{200, 400} {
		g.answerWith(reply{status: status, body: `{"error":"Invalid proxy value secret-exit"}`})
		expect(t, call(fetcher.Single, shopURL), fetcher.ClientError, "exit gone, Unsent", "Invalid proxy value [removed]")
	}

	g.answerWith(reply{body: `{"error":"Operation timed out","status":0}`})
	expect(t, call(fetcher.Single, shopURL), fetcher.ApplicationFail, "exit silent", "timed out")

	var shown strings.Builder
	fmt.Fprintf(&shown, "%v %+v %#v", session, session, session)
	slog.New(slog.NewJSONHandler(&shown, nil)).Info("call", "session", session)
	if strings.Contains(shown.String(), "secret") {
		t.Errorf("the session shows as %s", &shown)
	}
}

func TestSessionSendsAReturnedProfileBack(t *testing.T) {
	g := newGateway(t, reply{body: `{"status":200,"data":"a","profile":"p7"}`})
	session := new(fetcher.Session)
	sends := func(endpoint fetcher.Endpoint, options string) bool {
		r := request(t, fetcher.Spec{URL: shopURL, Endpoint: endpoint, Options: options})
		r.Session = session
		fetch(t, g.Client, r)
		return strings.Contains(g.sent, `"profile":"p7"`)
	}
	equal(t, "at first", sends(fetcher.Proxy, ""), false)
	equal(t, "on proxy", sends(fetcher.Proxy, ""), true)
	equal(t, "on single", sends(fetcher.Single, ""), true)
	equal(t, "on auto", sends(fetcher.Auto, ""), false)
	equal(t, "beside the job's own choice", sends(fetcher.Single, `{"os":"Windows 10"}`), false)
	equal(t, "without unblocker", sends(fetcher.Single, `{"unblocker":false}`), false)
}

func TestSessionOnDirectIsACookieJar(t *testing.T) {
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if name := r.URL.RawQuery; name != "" {
			w.Header().Set("Set-Cookie", name+"=1")
		}
		fmt.Fprint(w, len(r.Cookies()))
	})
	client, session := directClient(t), new(fetcher.Session)
	call := func(url string) fetcher.Result {
		r := get(t, url)
		r.Session = session
		return fetch(t, client, r)
	}
	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() { call(fmt.Sprint(site, "/?c", i)) })
	}
	calls.Wait()
	equal(t, "cookies sent", string(call(site).Body), "8")
	equal(t, "cookies sent without the session", string(fetch(t, client, get(t, site)).Body), "0")
}

func TestAutosCachedCookiesReplaceNoneOfTheSessions(t *testing.T) {
	g := newGateway(t, reply{body: `{"status":200,"data":"a","headers":[{"set-cookie":"login=new; Path=/"}],"meta":{"rung":"cache"},
		"session":{"cookies":[{"name":"login","value":"old"},{"name":"clearance","value":"c"}]}}`})
	r := request(t, fetcher.Spec{URL: shopURL, Endpoint: fetcher.Auto})
	r.Session = new(fetcher.Session)
	fetch(t, g.Client, r)
	fetch(t, g.Client, r)
	equal(t, "the cookies sent in "+g.sent, strings.Contains(g.sent, `"login=new; clearance=c"`), true)
}
