package foura

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/internal/body"
	"crawld/fetcher/internal/call"
	"crawld/fetcher/weburl"
)

func TestBrokenBuffersAreRefused(t *testing.T) {
	for _, numbers := range []string{"256", "1,", ",1", "1,,2", "1 2", "-1", "1.5", `"a"`} {
		if got, err := parseAnswer([]byte(`{"data":{"type":"Buffer","data":[`+numbers+`]}}`), nil, true); err == nil {
			t.Errorf("[%s] reads as %q", numbers, got.page.body)
		}
	}
}

func TestAValueOfAnUnforeseenTypeCountsAsAbsent(t *testing.T) {
	got, err := parseAnswer([]byte(`{"code":7,"meta":[],"error":false,"defense":{"solved":"no"},"cookies":{},"retryAfter":"soon",
		"headers":[3,null,{"n":1,"a b":"c","x":["1",2,"3\n4"]}],"status":"200","data":"a"}`), nil, false)
	if err != nil || got.Status != 200 || got.Error != "" || got.Defense.unsolved() || got.RetryAfter.given || fmt.Sprint(got.Hops) != "[{0 map[X:[1 3 4]]}]" {
		t.Errorf("got %+v and error %v", got, err)
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(200, false, `{"status":200,"data":"a\ud83d\ude00","headers":[{"result":{"code":302},"location":"/b","set-cookie":["a=b"]},{}]}`)
	f.Add(200, true, `{"status":200,"data":{"type":"Buffer","data":[0,200]}}`)
	f.Add(200, false, `{"status":200,"body":{"a":1},"session":{"proxy":"a","cookies":[{"name":"a","expires":-1}]}}`)
	f.Add(429, false, `{"error":"x","reason":"plan_limit_rate","retry_after_seconds":"-1","request":{"a":1}}`)
	setup := call.Setup{Config: fetcher.Config{}.WithDefaults(), Budget: body.NewBudget(1 << 30)}
	f.Fuzz(func(t *testing.T, status int, binary bool, data string) {
		r := &fetcher.Request{URL: "https://shop.test/a", Endpoint: fetcher.Single, Method: http.MethodGet, Binary: binary, Session: new(fetcher.Session)}
		got := setup.Run(t.Context(), r, "pk_live_0123456789abcdef", func(shared *call.Call) { apiCall{shared, new(Client)}.readAnswer(status, nil, []byte(data)) })
		defer got.Release()
		if got.Outcome == "" || (got.Outcome == fetcher.Success) != (got.Error == "") || (got.Outcome == fetcher.RateLimit) != (got.Refusal != nil) {
			t.Fatalf("inconsistent result %+v", got)
		}
		if got.Outcome == fetcher.Success && (got.Status != http.StatusOK || got.Body == nil || got.RawAnswer != nil) || got.Refusal != nil && got.Refusal.Wait < 0 {
			t.Fatalf("impossible result %+v", got)
		}
	})
}

func FuzzOptions(f *testing.F) {
	f.Add(`{"timeout_ms":5,"validate":{"status":{"accept":[404]}},"x\n":[1]}`, `{"A":["b"]}`)
	f.Add(`{"cookies":[{"name":"a","value":"b"}],"exitClass":"premium","proxy":"a"}`, `{"cookie":"a=b"}`)
	target, _ := weburl.Wire("https://shop.test/")
	f.Fuzz(func(t *testing.T, options, headers string) {
		r, err := fetcher.NewRequest(fetcher.Spec{Options: options, Headers: headers})
		if err != nil {
			return
		}
		for _, r.Endpoint = range []fetcher.Endpoint{fetcher.Single, fetcher.Proxy, fetcher.Browser, fetcher.Auto} {
			if sent := (apiCall{Call: &call.Call{Request: r, Target: target}}).encodeRequest(); !json.Valid(sent) {
				t.Fatalf("%s gets broken JSON: %s", r.Endpoint, sent)
			}
			if deadline := r.Deadline(); deadline <= 15*time.Second || deadline > 195*time.Second {
				t.Fatalf("%s has deadline %s", r.Endpoint, deadline)
			}
		}
	})
}
