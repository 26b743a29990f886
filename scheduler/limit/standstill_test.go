package limit_test

import (
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
)

var serviceError = &fetcher.Result{Outcome: fetcher.ServiceError}

func TestAPausedEndpointStopsAutoWhateverItsEvidence(t *testing.T) {
	for _, e := range fetcher.Endpoints[:3] {
		r := newRig(t, plans(limit.Plan{Concurrency: 4}))
		for range 200 {
			r.call(fetcher.Auto, &fetcher.Result{Outcome: fetcher.Success, Rung: "cache", SubCalls: 1})
		}
		r.SetPaused(e, true, r.now)
		r.Resume(fetcher.Auto, r.now)
		if n := len(r.fill(e, 1, time.Hour)) + len(r.fill(fetcher.Auto, 1, time.Hour)); n != 0 {
			t.Errorf("%d calls start while %s is paused", n, e)
		}
		if s := r.Status(fetcher.Auto, r.now); s.State != limit.Stopped || s.Reason != "needs_"+string(e) || !s.ResumesAt.IsZero() {
			t.Errorf("auto while %s is paused: %+v", e, s)
		}
		r.SetPaused(e, false, r.now)
		if waited := r.call(fetcher.Auto, success); waited > time.Second {
			t.Errorf("auto waited %v after %s was resumed", waited, e)
		}
	}
}

func TestTenMinutesOfTroubleAreAStopWhateverItsSymptoms(t *testing.T) {
	disabled := refusal(fetcher.Refusal{Reason: fetcher.PlatformDisabled, Service: "single"})
	for name, results := range map[string][]*fetcher.Result{
		"outage": {serviceError}, "disabled": {disabled}, "both in turn": {serviceError, disabled},
	} {
		r := newRig(t, plans(limit.Plan{Concurrency: 4}))
		for i := 0; r.now.Sub(noon) < 20*time.Minute; i++ {
			probe := r.fill(fetcher.Single, 1, 61*time.Second)
			if len(probe) == 0 {
				t.Fatalf("%s: no probe within a minute", name)
			}
			lasted, stopped := r.now.Sub(noon), r.Status(fetcher.Single, r.now).State == limit.Stopped
			if stopped && lasted < 10*time.Minute || !stopped && lasted > 11*time.Minute {
				t.Fatalf("%s: stopped is %t during a probe after %v", name, stopped, lasted)
			}
			r.Finish(probe[0], results[i%len(results)], r.now)
		}
		r.call(fetcher.Single, success)
		if r.halted() != nil {
			t.Errorf("%s: %v are halted after a success", name, r.halted())
		}
	}
}

func TestOneHostsFailuresAreNoOutageWhileAnotherIsServed(t *testing.T) {
	for name, c := range map[string]struct {
		after  time.Duration
		hosts  []string
		result *fetcher.Result
		want   limit.State
	}{
		"one other host":      {0, []string{"b", "b", "b", "b"}, serviceError, limit.Running},
		"its 503s":            {0, []string{"b", "b"}, refusal(fetcher.Refusal{Reason: fetcher.PlatformUnavailable}), limit.Running},
		"the served host":     {0, []string{"a.example", "a.example", "a.example"}, serviceError, limit.Paused},
		"two hosts":           {0, []string{"b", "b", "c"}, serviceError, limit.Paused},
		"none served of late": {5 * time.Second, []string{"b", "b", "b"}, serviceError, limit.Paused},
		"no connection":       {0, []string{"b", "b", "b"}, &fetcher.Result{Outcome: fetcher.ServiceFail, Unsent: true}, limit.Paused},
	} {
		r := newRig(t, plans(limit.Plan{Concurrency: 4}))
		r.call(fetcher.Single, success)
		r.wait(c.after)
		for _, host := range c.hosts {
			r.Finish(r.Start(fetcher.Single, host, r.now), c.result, r.now)
		}
		if got := r.Status(fetcher.Single, r.now).State; got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

// crashed restarts with all four slots lost, after calls that took this long.
func crashed(t *testing.T, took time.Duration) *rig {
	cfg := plans(limit.Plan{Concurrency: 4})
	first := newRig(t, cfg)
	if took > 0 {
		call := first.fill(fetcher.Single, 1, 0)[0]
		first.Finish(call, success, noon.Add(took))
	}
	var past limit.Past
	past.Memory, _ = first.Memory()
	for range 4 {
		past.Recent = append(past.Recent, limit.PastCall{Endpoint: fetcher.Single, StartedAt: noon, HeldUntil: noon.Add(time.Minute)})
	}
	r := newRig(t, cfg)
	r.Restore(past, r.now)
	return r
}

func TestAfterACrashOneCallGoesWhenLostOnesUsuallyHaveEnded(t *testing.T) {
	const s = time.Second
	for took, want := range map[time.Duration]time.Duration{s / 10: s, s: 3 * s, 30 * s: 60 * s, 0: 60 * s} {
		r := crashed(t, took)
		r.fill(fetcher.Single, 1, 0)
		if bound := r.Status(fetcher.Single, r.now).Bound; bound != limit.BoundLostCalls {
			t.Errorf("calls of %v: bound by %q", took, bound)
		}
		if waited := r.call(fetcher.Single, success); waited != want {
			t.Errorf("calls of %v: the first waited %v, want %v", took, waited, want)
		}
		if n := len(r.fill(fetcher.Single, 9, s)); n != 4 {
			t.Errorf("calls of %v: %d follow the first, want 4", took, n)
		}
	}
}

func TestARefusedProbeFreesNoLostSlot(t *testing.T) {
	r := crashed(t, time.Second)
	r.call(fetcher.Single, refusal(fetcher.Refusal{Reason: fetcher.PlanConcurrency, Ceiling: 4, Wait: time.Second}))
	if n := len(r.fill(fetcher.Single, 4, 30*time.Second)); n != 1 {
		t.Errorf("%d calls follow a refused probe, want one more probe", n)
	}
}
