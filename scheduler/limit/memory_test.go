package limit_test

import (
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
)

// taught returns the memory of a governor that has learned 3 slots and is in a cooldown.
func taught(t testing.TB) (*rig, []byte) {
	r := newRig(t, limit.Config{})
	r.call(fetcher.Single, refusal(fetcher.Refusal{Reason: fetcher.PlanConcurrency, Ceiling: 3}))
	r.call(fetcher.Proxy, refusal(fetcher.Refusal{Reason: fetcher.PlanRate, Cooldown: true}))
	state, changed := r.Memory()
	if !changed {
		t.Fatal("nothing to remember")
	}
	return r, state
}

func TestMemoryDoesNotChangeWhileIdle(t *testing.T) {
	fresh := newRig(t, limit.Config{})
	fresh.Configure(limit.Config{}, noon)
	r, _ := taught(t)
	for _, r := range []*rig{fresh, r} {
		for range 100 {
			r.wait(time.Hour)
			r.halted()
			if state, changed := r.Memory(); changed {
				t.Fatalf("memory changed to %s", state)
			}
		}
	}
}

func TestANewSettingReplacesWhatWasLearned(t *testing.T) {
	_, state := taught(t)
	for configured, want := range map[int]int{0: 3, 20: 20} {
		r := newRig(t, plans(limit.Plan{Concurrency: configured}))
		r.Restore(limit.Past{Memory: state}, r.now)
		if got := r.Status(fetcher.Single, r.now).Concurrency; got != want {
			t.Errorf("configured %d: %d slots after a restart, want %d", configured, got, want)
		}
	}
}

func TestAClockSetBackBetweenRunsLengthensNothing(t *testing.T) {
	_, state := taught(t)
	r := newRig(t, plans(limit.Plan{Concurrency: 1, PerMinute: 1}))
	r.wait(-1000 * time.Hour)
	r.Restore(limit.Past{Memory: state, Recent: []limit.PastCall{
		{Endpoint: fetcher.Single, StartedAt: noon, SentBy: noon, HeldUntil: noon.Add(time.Minute)},
	}}, r.now)
	if waited := r.call(fetcher.Proxy, success); waited < 30*time.Second || waited > 31*time.Second {
		t.Errorf("the cooldown lasted %v", waited)
	}
	if waited := r.call(fetcher.Single, success); waited > 4*time.Minute {
		t.Errorf("a call from the future held its slot for %v more", waited)
	}
}

func TestMoreOpenLeasesThanSlots(t *testing.T) {
	r := newRig(t, plans(limit.Plan{Concurrency: 2}))
	var past limit.Past
	for i := range 6 {
		past.Recent = append(past.Recent, limit.PastCall{
			Endpoint: fetcher.Auto, StartedAt: noon, SentBy: noon, HeldUntil: noon.Add(time.Duration(10+i) * time.Second),
		})
	}
	r.Restore(past, r.now)
	if waited := r.call(fetcher.Browser, success); waited != 14*time.Second {
		t.Errorf("the first call waited %v, want 14s, when only one lease can still be running", waited)
	}
}

func TestAutoEvidenceAndItsBrowserCallsSurvive(t *testing.T) {
	cfg := plans(limit.Plan{Concurrency: 1})
	cfg.Plans[fetcher.Browser] = limit.Plan{Concurrency: 1, PerDay: 2}
	first := newRig(t, cfg)
	first.call(fetcher.Auto, &fetcher.Result{Outcome: fetcher.Success, Rung: "browser", SubCalls: 2})
	for range 60 {
		first.call(fetcher.Auto, &fetcher.Result{Outcome: fetcher.Success, Rung: "cache", SubCalls: 1})
	}
	state, _ := first.Memory()
	r := newRig(t, cfg)
	r.Restore(limit.Past{Memory: state}, r.now)
	if len(r.fill(fetcher.Auto, 1, 0)) != 1 || r.Check(fetcher.Single, r.now).OK || !r.Check(fetcher.Proxy, r.now).OK {
		t.Errorf("an auto call must reserve single alone, given %s", state)
	}
	r.call(fetcher.Browser, success)
	if s := r.Status(fetcher.Browser, r.now); s.Reason != limit.ReasonPerDay {
		t.Errorf("after auto's browser call and one more: %+v", s)
	}
}

// Whatever the memory holds, every pool starts a call within two days.
func FuzzRestore(f *testing.F) {
	_, state := taught(f)
	f.Add(state)
	f.Add([]byte("not JSON"))
	f.Add([]byte(`{"account":{"reason":"x","until":"9999-01-01T00:00:00Z","wait_ns":9000000000000000000,"stop":true},
		"pools":{"single":{"concurrency":{"learned":-4},"per_minute":{"learned":1}}},"auto":{"trusted":-9,"hosts":{"a.example":99}}}`))
	f.Fuzz(func(t *testing.T, state []byte) {
		r := newRig(t, limit.Config{})
		r.Restore(limit.Past{Memory: state}, r.now)
		for _, e := range fetcher.Endpoints {
			r.call(e, success)
			r.Demand(e, false, r.now)
		}
	})
}
