package limit_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
)

var (
	noon    = time.Date(2027, 3, 2, 12, 0, 0, 0, time.UTC)
	success = &fetcher.Result{Outcome: fetcher.Success, Credits: 2, CreditsBilled: 2}
)

// rig is a governor and its clock.
type rig struct {
	*limit.Governor
	t   testing.TB
	now time.Time
}

func plans(plan limit.Plan) limit.Config {
	return limit.Config{Plans: map[fetcher.Endpoint]limit.Plan{
		fetcher.Single: plan, fetcher.Proxy: plan, fetcher.Browser: plan,
	}}
}

func newRig(t testing.TB, cfg limit.Config) *rig { return &rig{limit.New(cfg, 1), t, noon} }

func (r *rig) wait(d time.Duration) { r.now = r.now.Add(d) }

// fill starts up to most calls, for as long as they may start within patience.
func (r *rig) fill(e fetcher.Endpoint, most int, patience time.Duration) (calls []*limit.Call) {
	for end := r.now.Add(patience); len(calls) < most; {
		r.Demand(e, true, r.now)
		switch v := r.Check(e, r.now); {
		case v.OK:
			calls = append(calls, r.Start(e, "a.example", r.now))
		case v.RetryAt.IsZero() || v.RetryAt.After(end):
			return calls
		case !v.RetryAt.After(r.now):
			r.t.Fatalf("RetryAt %v is not after now, %v", v.RetryAt, r.now)
		default:
			r.now = v.RetryAt
		}
	}
	return calls
}

// call makes one call as soon as it may, and returns how long it had to wait.
func (r *rig) call(e fetcher.Endpoint, result *fetcher.Result) time.Duration {
	r.t.Helper()
	began := r.now
	calls := r.fill(e, 1, 48*time.Hour)
	if len(calls) == 0 {
		r.t.Fatalf("%s starts no call: %+v", e, r.Status(e, r.now))
	}
	waited := r.now.Sub(began)
	r.wait(10 * time.Millisecond)
	r.Finish(calls[0], result, r.now)
	return waited
}

func (r *rig) halted() (halted []fetcher.Endpoint) {
	for _, e := range fetcher.Endpoints {
		if r.Status(e, r.now).State != limit.Running {
			halted = append(halted, e)
		}
	}
	return halted
}

func refusal(f fetcher.Refusal) *fetcher.Result {
	f.HasWait = f.HasWait || f.Wait > 0
	switch {
	case strings.HasPrefix(string(f.Reason), "plan_"):
		f.Source = fetcher.SourcePlan
	case f.Source == "":
		f.Source = fetcher.SourcePlatform
	}
	return &fetcher.Result{Outcome: fetcher.RateLimit, Cause: fetcher.Refused, Refusal: &f}
}

func TestWhatEachAnswerHaltsAndForHowLong(t *testing.T) {
	const s, year = time.Second, 365 * 24 * time.Hour
	var (
		browser = []fetcher.Endpoint{fetcher.Browser, fetcher.Auto}
		all     = fetcher.Endpoints[:4]
	)
	for name, c := range map[string]struct {
		result *fetcher.Result
		halted []fetcher.Endpoint
		state  limit.State
		wait   time.Duration
	}{
		"rate":               {refusal(fetcher.Refusal{Reason: fetcher.PlanRate, Wait: 7 * s}), browser, limit.Paused, 7 * s},
		"rate, wait 0":       {refusal(fetcher.Refusal{Reason: fetcher.PlanRate, HasWait: true}), browser, limit.Paused, s / 4},
		"rate, no wait":      {refusal(fetcher.Refusal{Reason: fetcher.PlanRate}), browser, limit.Paused, s},
		"rate, absurd wait":  {refusal(fetcher.Refusal{Reason: fetcher.PlanRate, Wait: math.MaxInt64}), browser, limit.Paused, 300 * s},
		"cooldown":           {refusal(fetcher.Refusal{Reason: fetcher.PlanRate, Cooldown: true}), browser, limit.Paused, 30 * s},
		"slots, none ours":   {refusal(fetcher.Refusal{Reason: fetcher.PlanConcurrency, Wait: s}), browser, limit.Paused, s},
		"daily":              {refusal(fetcher.Refusal{Reason: fetcher.PlanBrowserDaily}), browser, limit.Stopped, 12 * time.Hour},
		"credits":            {refusal(fetcher.Refusal{Reason: fetcher.PlanCredits, ResetsAt: noon.Add(90 * s)}), all, limit.Stopped, 90 * s},
		"credits, far reset": {refusal(fetcher.Refusal{Reason: fetcher.PlanCredits, ResetsAt: noon.Add(year)}), all, limit.Stopped, 6 * time.Hour},
		"credits, old reset": {refusal(fetcher.Refusal{Reason: fetcher.PlanCredits, ResetsAt: noon.Add(-s)}), all, limit.Stopped, 60 * s},
		"bandwidth, no time": {refusal(fetcher.Refusal{Reason: fetcher.PlanBandwidth}), all, limit.Stopped, 60 * s},
		"unknown plan limit": {refusal(fetcher.Refusal{Reason: "plan_limit_new", Wait: 9 * s}), browser, limit.Paused, 9 * s},
		"platform":           {refusal(fetcher.Refusal{Reason: fetcher.PlatformRate, Service: "browser", Wait: 5 * s}), browser, limit.Paused, 5 * s},
		"platform, api":      {refusal(fetcher.Refusal{Reason: fetcher.PlatformCapacity, Service: "api", Wait: 2 * s}), all, limit.Paused, 2 * s},
		"maintenance":        {refusal(fetcher.Refusal{Reason: fetcher.PlatformDisabled, Wait: 60 * s}), all, limit.Paused, 60 * s},
		"long maintenance":   {refusal(fetcher.Refusal{Reason: fetcher.PlatformDisabled, Wait: year}), all, limit.Stopped, time.Hour},
		"rejected key":       {&fetcher.Result{Outcome: fetcher.ClientError, Cause: fetcher.KeyRejected}, all, limit.Stopped, 60 * s},
		"feature":            {refusal(fetcher.Refusal{Reason: fetcher.PlanFeature, Wait: 9 * s}), nil, limit.Running, 0},
		"premium":            {refusal(fetcher.Refusal{Reason: fetcher.PlanPremium}), nil, limit.Running, 0},
		"the target's 429":   {&fetcher.Result{Outcome: fetcher.ApplicationFail, Cause: fetcher.Throttled, Status: 429, HostWait: 9 * s}, nil, limit.Running, 0},
		"one 500":            {&fetcher.Result{Outcome: fetcher.ServiceError, Cause: fetcher.ServiceDown}, nil, limit.Running, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, plans(limit.Plan{Concurrency: 10}))
			r.call(fetcher.Browser, c.result)
			if halted, state := r.halted(), r.Status(fetcher.Browser, r.now).State; !slices.Equal(halted, c.halted) || state != c.state {
				t.Errorf("halted %v with browser %s, want %v and %s", halted, state, c.halted, c.state)
			}
			if waited := r.call(fetcher.Browser, success); waited < c.wait-s/50 || waited > c.wait+min(c.wait/4, s/2) {
				t.Errorf("the next call waited %v, want %v and jitter", waited, c.wait)
			}
			if halted := r.halted(); halted != nil {
				t.Errorf("after a success %v are still halted", halted)
			}
		})
	}
}

func TestAWaveOfRefusalsIsOneStepAndEndsWithOneCall(t *testing.T) {
	r := newRig(t, plans(limit.Plan{Concurrency: 8}))
	for _, c := range r.fill(fetcher.Single, 8, time.Second) {
		r.Finish(c, refusal(fetcher.Refusal{Reason: fetcher.PlatformRate}), r.now)
	}
	if wait := r.Status(fetcher.Single, r.now).ResumesAt.Sub(r.now); wait < time.Second || wait > 1250*time.Millisecond {
		t.Errorf("eight refusals pause for %v, want the first step of 1 s", wait)
	}
	r.wait(2 * time.Second)
	probes := r.fill(fetcher.Single, 8, 900*time.Millisecond)
	if len(probes) != 1 {
		t.Fatalf("resumed with %d calls, want 1", len(probes))
	}
	r.Finish(probes[0], success, r.now)
	if n := len(r.fill(fetcher.Single, 9, time.Second)); n != 8 {
		t.Errorf("%d calls follow the probe's success, want 8", n)
	}
	var kinds []string
	for _, e := range r.TakeEvents() {
		kinds = append(kinds, string(e.Endpoint)+" "+e.Kind)
	}
	if want := []string{"single pause", "single resume"}; !slices.Equal(kinds, want) {
		t.Errorf("events %q, want %q", kinds, want)
	}
}

func TestConcurrencyRefusalNarrowsToTheCallsStillInFlight(t *testing.T) {
	r := newRig(t, plans(limit.Plan{Concurrency: 8}))
	calls := r.fill(fetcher.Single, 6, time.Second)
	retryAt := r.Finish(calls[5], refusal(fetcher.Refusal{Reason: fetcher.PlanConcurrency, Ceiling: 8, Wait: 2 * time.Second}), r.now)
	if s := r.Status(fetcher.Single, r.now); s.State != limit.Running || s.Concurrency != 5 || retryAt.Sub(r.now) < 2*time.Second {
		t.Fatalf("status %+v, job due in %v; want 5 slots and 2 s", s, retryAt.Sub(r.now))
	}
	r.Finish(calls[0], success, r.now)
	if n := len(r.fill(fetcher.Single, 8, 1900*time.Millisecond)); n != 1 {
		t.Errorf("%d calls start during the wait, want the 1 that replaces a finished call", n)
	}
	if n := len(r.fill(fetcher.Single, 8, 5*time.Second)); n != 3 {
		t.Errorf("%d calls start after it, want 3", n)
	}
}

func TestStrayRateRefusalsTeachNothing(t *testing.T) {
	r := newRig(t, limit.Config{})
	stray := refusal(fetcher.Refusal{Reason: fetcher.PlanRate, Wait: time.Second})
	for _, result := range []*fetcher.Result{success, success, stray, success, stray, stray, stray, stray} {
		r.call(fetcher.Single, result)
	}
	for range 100 {
		r.call(fetcher.Single, success)
	}
	if s := r.Status(fetcher.Single, r.now); s.PerMinute != 0 || r.now.Sub(noon) > 15*time.Second {
		t.Errorf("100 calls ended after %v with %+v", r.now.Sub(noon), s)
	}
}

func TestARateRefusalThatNamesTheCeilingTeachesIt(t *testing.T) {
	r := newRig(t, limit.Config{Share: 0.5})
	r.call(fetcher.Single, refusal(fetcher.Refusal{Reason: fetcher.PlanRate, Ceiling: 601}))
	if s := r.Status(fetcher.Single, r.now); s.PerMinute != 300 || !s.PerMinuteLearned {
		t.Errorf("status %+v, want a learned share of 300", s)
	}
}

func TestKeys(t *testing.T) {
	r := newRig(t, plans(limit.Plan{Concurrency: 4}))
	r.SetKey(false, r.now)
	if s := r.Status(fetcher.Auto, r.now); s.Reason != limit.ReasonNoKey || !slices.Equal(r.halted(), fetcher.Endpoints[:4]) {
		t.Fatalf("with no key: %+v, halted %v", s, r.halted())
	}
	r.SetKey(true, r.now)
	rejected := &fetcher.Result{Outcome: fetcher.ClientError, Cause: fetcher.KeyRejected}
	calls := r.fill(fetcher.Single, 2, time.Second)
	r.Finish(calls[0], rejected, r.now)
	if s := r.Status(fetcher.Proxy, r.now); s.Reason != limit.ReasonKeyRejected {
		t.Fatalf("with a rejected key: %+v", s)
	}
	r.SetKey(true, r.now)
	r.Finish(calls[1], rejected, r.now)
	if r.halted() != nil {
		t.Errorf("the old key's rejection halts %v under the new key", r.halted())
	}
}

func TestResumeLiftsAStopButNotTheMinute(t *testing.T) {
	r := newRig(t, plans(limit.Plan{Concurrency: 4, PerMinute: 2}))
	r.call(fetcher.Single, success)
	r.call(fetcher.Single, refusal(fetcher.Refusal{Reason: fetcher.PlanCredits, ResetsAt: noon.Add(time.Hour)}))
	r.Resume(fetcher.Single, r.now)
	if waited := r.call(fetcher.Single, success); waited > time.Second {
		t.Errorf("the call after Resume waited %v", waited)
	}
	r.Resume(fetcher.Single, r.now)
	if v := r.Check(fetcher.Single, r.now); v.Bound != limit.BoundMinute {
		t.Errorf("in a full minute: %+v", v)
	}
}

func TestCallsInFlightCountTowardTheCap(t *testing.T) {
	cfg := plans(limit.Plan{Concurrency: 50})
	cfg.CreditsPerDay = 22
	r := newRig(t, cfg)
	r.call(fetcher.Single, success) // shows the price
	calls := r.fill(fetcher.Single, 50, time.Minute)
	if len(calls) != 10 || r.halted() != nil && r.halted()[0] != fetcher.Auto {
		t.Fatalf("%d calls start and %v are halted; want 10, and only auto, which costs more than the cap", len(calls), r.halted())
	}
	r.Finish(calls[0], &fetcher.Result{Outcome: fetcher.ApplicationFail, Cause: fetcher.BadPage}, r.now)
	for _, c := range slices.Concat(calls[1:], r.fill(fetcher.Single, 50, time.Minute)) {
		r.Finish(c, success, r.now)
	}
	if s := r.Status(fetcher.Single, r.now); s.Reason != limit.ReasonCreditsPerDay || !s.ResumesAt.Equal(noon.Add(12*time.Hour)) {
		t.Fatalf("with the cap spent: %+v", s)
	}
	cfg.CreditsPerDay = 24
	r.Configure(cfg, r.now)
	if n := len(r.fill(fetcher.Single, 50, time.Minute)); n != 1 {
		t.Errorf("%d calls start under a cap raised by 2, want 1", n)
	}
}

func TestALostCallKeepsItsSlotForAWhile(t *testing.T) {
	for unsent, want := range map[bool]time.Duration{false: time.Second, true: 0} {
		r := newRig(t, plans(limit.Plan{Concurrency: 1}))
		r.call(fetcher.Single, &fetcher.Result{Outcome: fetcher.ServiceFail, Cause: fetcher.ServiceDown, Unsent: unsent})
		if waited := r.call(fetcher.Single, success); waited != want {
			t.Errorf("unsent %t: the next call waited %v, want %v", unsent, waited, want)
		}
	}
}

func TestDirectKeepsOnlyToItsSlots(t *testing.T) {
	r := newRig(t, limit.Config{Share: 0.5, CreditsPerDay: 1, Plans: map[fetcher.Endpoint]limit.Plan{fetcher.Direct: {Concurrency: 20, PerMinute: 1}}})
	r.SetKey(false, r.now)
	for range 2 {
		calls := r.fill(fetcher.Direct, 99, 0)
		if len(calls) != 20 {
			t.Fatalf("%d calls start at once, want 20", len(calls))
		}
		for _, c := range calls {
			r.Finish(c, refusal(fetcher.Refusal{Source: fetcher.SourceHost, Reason: fetcher.HostRate, Wait: time.Hour}), r.now)
		}
	}
}

func TestValidate(t *testing.T) {
	shared := func(share float64, plan limit.Plan) limit.Config {
		cfg := plans(plan)
		cfg.Share = share
		return cfg
	}
	for want, cfg := range map[string]limit.Config{
		"foura.single.concurrency = 1 down to 0": shared(0.5, limit.Plan{Concurrency: 1}),
		"foura.single.per_day = 9 down to 0":     shared(0.1, limit.Plan{PerDay: 9}),
		"foura.single.per_minute is -1":          shared(1, limit.Plan{PerMinute: -1}),
		"foura.share is 1.5":                     {Share: 1.5},
		"foura.share is NaN":                     {Share: math.NaN()},
		"foura.credits_per_day is -1":            {CreditsPerDay: -1},
	} {
		if err := cfg.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	r := newRig(t, shared(0.29, limit.Plan{Concurrency: 100, PerMinute: 99}))
	if s := r.Status(fetcher.Single, r.now); s.Concurrency != 29 || s.PerMinute != 28 {
		t.Errorf("0.29 of 100 and 99 is %d and %d, want 29 and 28", s.Concurrency, s.PerMinute)
	}
}

// BenchmarkCall is one Check, Start and Finish at 20,000 calls a second, with the minute binding.
func BenchmarkCall(b *testing.B) {
	r := newRig(b, plans(limit.Plan{Concurrency: 500, PerMinute: 1_200_000}))
	b.ReportAllocs()
	for b.Loop() {
		for r.wait(40 * time.Microsecond); !r.Check(fetcher.Single, r.now).OK; {
			r.wait(time.Millisecond)
		}
		r.Finish(r.Start(fetcher.Single, "a.example", r.now), success, r.now)
	}
}
