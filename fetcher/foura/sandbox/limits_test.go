package sandbox

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"crawld/fetcher/foura/sandbox/gateway"
)

func TestRefusalsOnTheWire(t *testing.T) {
	for name, test := range map[string]struct {
		options  Options
		endpoint string
		before   int // calls made first
		want     values
	}{
		"concurrency": {Options{SingleSlots: 2, Neighbour: 2}, "single", 0, values{
			"HTTP": 429, "X-FourA-Limit": "plan_limit_concurrency", "limit": 2, "in_flight": 3, "Retry-After": "1", "X-FourA-Credits": "", "service": nil,
		}},
		"rate":      {Options{ProxyPerMinute: 1}, "proxy", 1, values{"reason": "plan_limit_rate", "retry_after_seconds": 60, "limit": nil}},
		"weighted":  {Options{SinglePerMinute: 1, Minute: "weighted"}, "single", 1, values{"Retry-After": "120"}},
		"cooldown":  {Options{SinglePerMinute: 1}, "single", 3, values{"cooldown": true, "retry_after_seconds": 30}},
		"daily":     {Options{BrowserPerDay: 1}, "browser", 1, values{"reason": "plan_limit_browser_daily", "Retry-After": "", "resets_at": nil}},
		"credits":   {Options{Credits: 4, ResetsIn: time.Hour}, "single", 2, values{"reason": "plan_limit_credits", "resets_at": "2000-01-01T01:00:00.000Z"}},
		"bandwidth": {Options{Bandwidth: 10}, "single", 1, values{"reason": "plan_limit_bandwidth"}},
		"field":     {Options{Gated: []string{"method"}}, "proxy", 0, values{"HTTP": 403, "reason": "plan_limit_feature"}},
		"endpoint":  {Options{Gated: []string{"/browser/"}}, "browser", 0, values{"HTTP": 403, "X-FourA-Limit": "plan_limit_feature"}},
		"platform": {Options{APIPerMinute: 1}, "browser", 1, values{
			"HTTP": 429, "error": "Rate limit exceeded", "service": "api", "retryAfter": 5, "current.rpm": 1, "limits.maxRpm": 1, "reason": nil,
		}},
		"capacity":    {Options{PlatformSlots: 1, ReleaseLag: time.Second}, "single", 1, values{"HTTP": 503, "error": "Service at capacity"}},
		"release lag": {Options{SingleSlots: 1, ReleaseLag: time.Second}, "single", 1, values{"reason": "plan_limit_concurrency"}},
		"sub-call":    {Options{SingleSlots: 1, Neighbour: 1}, "auto", 1, values{"HTTP": 429, "reason": "plan_limit_concurrency", "service": nil}},
		"two at once": {Options{ProxySlots: 1, AutoDoubleEvery: 1, AutoRefusalIn200: true}, "auto", 0, values{"HTTP": 200, "reason": "plan_limit_concurrency"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := inProcess(t, test.options)
				for range test.before {
					c.get(test.endpoint, shop, "")
				}
				c.get(test.endpoint, shop, "").want(test.want)
				time.Sleep(time.Second)
				for name, service := range c.Stats().Services {
					if service.InFlight != 0 {
						t.Errorf("%s still has %d in flight", name, service.InFlight)
					}
				}
			})
		})
	}
}

func TestNoPremium(t *testing.T) {
	c := overHTTP(t, Options{NoPremium: true})
	const body = `{"request":{"method":"GET","url":"https://a.example/"},"exitClass":`
	c.call("proxy", body+`"premium"}`).want(values{"HTTP": 403, "reason": "plan_limit_premium"})
	c.call("proxy", body+`"standard"}`).want(values{"status": 200})
}

func TestHangingUp(t *testing.T) {
	for free, code := range map[bool]int{false: 429, true: 200} {
		synctest.Test(t, func(t *testing.T) {
			c := inProcess(t, Options{SingleSlots: 1, FreeOnHangUp: free})
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			c.do(ctx, http.MethodPost, "/api/single/", `{"method":"GET","url":"https://a.example/slow?ms=5000"}`)
			c.wantBilled(0)
			time.Sleep(3 * time.Second)
			c.get("single", shop, "").want(values{"HTTP": code})
			time.Sleep(2 * time.Second)
			c.get("single", shop, "").want(values{"HTTP": 200})
		})
	}
}

func TestExitLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := inProcess(t, Options{ExitLifetime: time.Minute})
		exit := `,"proxy":` + c.get("proxy", shop, "").json("proxy")
		time.Sleep(59 * time.Second)
		c.get("browser", shop, exit).want(values{"HTTP": 200})
		time.Sleep(time.Second)
		c.get("browser", shop, exit).want(values{"HTTP": 400})
	})
}

func TestStatsMeasureUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := inProcess(t, Options{SingleSlots: 2, SingleLatency: 2 * time.Second})
		for range 3 {
			go c.get("single", shop, "")
		}
		time.Sleep(3 * time.Second)
		c.get("single", shop, "")
		stats := c.Stats()
		single := stats.Services["single"]
		if single.BusySlotSeconds != 6 || single.PeakInFlight != 2 || !slices.Equal(single.AdmittedPerSecond, []int{2, 0, 0, 1}) ||
			stats.LastAnswer.Sub(stats.FirstCall) != 5*time.Second {
			t.Errorf("stats = %+v", stats)
		}
		c.do(t.Context(), http.MethodGet, "/sandbox/stats", "").
			want(values{"calls": 4, "refusals.plan_limit_concurrency": 1, "credits_billed": 6, "services.single.admitted": 3})
	})
}

func TestControls(t *testing.T) {
	c := overHTTP(t, Options{SingleSlots: 1})
	for _, step := range []struct {
		control string
		want    values
	}{
		{"mode/maintenance", values{"HTTP": 503, "error": "Service disabled", "retryAfter": 60}},
		{"mode/outage", values{"HTTP": 503, "error": "Backend service unavailable", "retryAfter": nil}},
		{"mode/bad-gateway", values{"HTTP": 502, "Content-Type": "text/html"}},
		{"mode/up", values{"HTTP": 200}},
		{"neighbour/single/1", values{"HTTP": 429}},
	} {
		c.control(step.control).want(values{"HTTP": 200})
		c.get("single", shop, "").want(step.want)
	}
	c.SetPlan(gateway.Plan{Single: gateway.Ceilings{Slots: 2}})
	c.get("single", shop, "").want(values{"HTTP": 200})
	c.control("mode/down").want(values{"HTTP": 400})
	c.control("neighbour/auto/1").want(values{"HTTP": 400})
}
