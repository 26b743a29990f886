package gateway

import (
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

// send makes n calls that end at once, and returns how many got in and the last refusal.
func send(g *Gateway, s Service, n int, now time.Time) (admitted int, last *Refusal) {
	for range n {
		slot, refusal := g.Admit(s, now)
		if refusal != nil {
			last = refusal
			continue
		}
		g.Release(slot, now)
		admitted++
	}
	return admitted, last
}

func expect(t *testing.T, g *Gateway, s Service, now time.Time, want *Refusal) {
	t.Helper()
	if _, got := send(g, s, 1, now); !reflect.DeepEqual(got, want) {
		t.Fatalf("%s at %s: refusal = %+v, want %+v", s, now.Format(time.TimeOnly), got, want)
	}
}

func TestSlotsAreSharedWithTheNeighbourButNotBetweenServices(t *testing.T) {
	g := New(Plan{Single: Ceilings{Slots: 3}})
	g.SetNeighbour(Single, 1)
	first, _ := g.Admit(Single, noon)
	g.Admit(Single, noon)
	expect(t, g, Single, noon, &Refusal{Reason: Concurrency, RetryAfter: time.Second, Limit: 3, InFlight: 4})
	expect(t, g, Proxy, noon, nil)
	g.Release(first, noon.Add(time.Second))
	expect(t, g, Single, noon.Add(time.Second), nil)

	got := g.Stats(noon.Add(3 * time.Second))[Single]
	want := ServiceStats{Admitted: 3, Refusals: map[Reason]int64{Concurrency: 1}, InFlight: 1, PeakInFlight: 2, Busy: 4 * time.Second}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("stats = %+v, want %+v", got, want)
	}
}

// fits recounts the minute from every call ever admitted.
func fits(plan Plan, admitted []time.Time, now time.Time) bool {
	start := now.Add(-plan.Phase).Truncate(time.Minute).Add(plan.Phase)
	used := time.Minute // a whole call weighs one minute
	for _, at := range admitted {
		switch {
		case plan.Counting == ExactLog && now.Sub(at) < time.Minute, plan.Counting == Weighted && !at.Before(start):
			used += time.Minute
		case plan.Counting == Weighted && !at.Before(start.Add(-time.Minute)):
			used += time.Minute - now.Sub(start)
		}
	}
	return used <= time.Duration(plan.Single.PerMinute)*time.Minute
}

func TestMinuteAgreesWithARecountAndItsWaitsAreTrue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan := Plan{
			Single:   Ceilings{PerMinute: rapid.IntRange(1, 12).Draw(t, "ceiling")},
			Counting: rapid.SampledFrom([]Counting{ExactLog, Weighted}).Draw(t, "counting"),
			Phase:    time.Duration(rapid.IntRange(0, 59_999).Draw(t, "phase")) * time.Millisecond,
		}
		g, now := New(plan), noon
		var admitted []time.Time
		for _, gap := range rapid.SliceOfN(rapid.IntRange(0, 130_000), 50, 200).Draw(t, "gaps") {
			now = now.Add(time.Duration(gap) * time.Millisecond)
			_, refusal := send(g, Single, 1, now)
			if refusal != nil && refusal.Cooldown {
				continue
			}
			if (refusal == nil) != fits(plan, admitted, now) {
				t.Fatalf("at %v: refusal = %+v, and a recount disagrees", now, refusal)
			}
			if refusal == nil {
				admitted = append(admitted, now)
				continue
			}
			wait := refusal.RetryAfter
			if wait > 120*time.Second || !fits(plan, admitted, now.Add(wait)) || fits(plan, admitted, now.Add(wait-time.Second)) {
				t.Fatalf("at %v: %v is not the shortest wait that works", now, wait)
			}
		}
	})
}

func TestCooldown(t *testing.T) {
	g := New(Plan{Single: Ceilings{PerMinute: 10}})
	send(g, Single, 10, noon)
	late := noon.Add(50 * time.Second)
	if _, last := send(g, Single, 20, late); last.Cooldown {
		t.Fatal("cooldown at exactly twice the ceiling")
	}
	cooling := &Refusal{Reason: Rate, Cooldown: true, RetryAfter: 30 * time.Second}
	expect(t, g, Single, late, cooling)
	expect(t, g, Proxy, late, nil)
	expect(t, g, Single, late.Add(29*time.Second), cooling) // although the minute is empty by now
	expect(t, g, Single, late.Add(30*time.Second), nil)
	if got := g.Stats(late)[Single]; got.Cooldowns != 1 || got.Refused() != 22 {
		t.Errorf("stats = %+v, want 1 cooldown and 22 refusals", got)
	}
}

func TestBrowserQuotaEndsAtMidnightUTC(t *testing.T) {
	g := New(Plan{BrowserPerDay: 2})
	send(g, Browser, 2, noon)
	midnight := noon.Add(12 * time.Hour).In(time.FixedZone("east", 7200))
	expect(t, g, Browser, midnight.Add(-time.Millisecond), &Refusal{Reason: BrowserDaily})
	expect(t, g, Browser, midnight, nil)
}

func TestBillingPeriod(t *testing.T) {
	february := time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		plan Plan
		want Reason
		end  time.Time
	}{
		{Plan{Credits: 4}, Credits, february},
		{Plan{Bandwidth: 200, ResetsAt: noon.Add(time.Hour)}, Bandwidth, noon.Add(time.Hour)},
	} {
		g := New(c.plan)
		g.Charge(Single, 2, 100, noon)
		expect(t, g, Proxy, noon, nil)
		g.Charge(Single, 2, 100, noon)
		expect(t, g, Proxy, noon, &Refusal{Reason: c.want, ResetsAt: c.end, RetryAfter: c.end.Sub(noon)})
		expect(t, g, Proxy, c.end, nil)
	}
}

func TestPlatformLimitsComeFirstAndAPISpansServices(t *testing.T) {
	g := New(Plan{Single: Ceilings{Slots: 1}, API: Ceilings{PerMinute: 2}, Platform: [NumServices]Ceilings{Single: {Slots: 1}}})
	g.Admit(Single, noon)
	expect(t, g, Single, noon, &Refusal{
		Reason: PlatformCapacity, RetryAfter: 2 * time.Second, Scope: "single", Current: Ceilings{1, 1}, Limits: Ceilings{Slots: 1},
	})
	expect(t, g, Proxy, noon, nil)
	expect(t, g, Single, noon, &Refusal{
		Reason: PlatformRate, RetryAfter: 5 * time.Second, Scope: "api", Current: Ceilings{1, 2}, Limits: Ceilings{PerMinute: 2},
	})
}

func TestUpgradeKeepsTheCount(t *testing.T) {
	for _, counting := range []Counting{ExactLog, Weighted} {
		g := New(Plan{Single: Ceilings{PerMinute: 10}, Counting: counting})
		send(g, Single, 12, noon)
		g.SetPlan(Plan{Single: Ceilings{PerMinute: 15}, Counting: counting}, noon)
		if admitted, _ := send(g, Single, 10, noon); admitted != 5 {
			t.Errorf("counting %d: admitted %d after the upgrade, want 5", counting, admitted)
		}
	}
}

func BenchmarkAdmit(b *testing.B) {
	g, now := New(Plan{Single: Ceilings{Slots: 500, PerMinute: 30_000}, Counting: Weighted}), noon
	for b.Loop() {
		now = now.Add(2 * time.Millisecond)
		send(g, Single, 1, now)
	}
}
