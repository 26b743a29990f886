package limit_test

import (
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
)

func costing(credits int) *fetcher.Result {
	return &fetcher.Result{Outcome: fetcher.Success, Credits: credits, CreditsBilled: credits}
}

func capped(t *testing.T, credits int) *rig {
	cfg := plans(limit.Plan{Concurrency: 50})
	cfg.CreditsPerDay = credits
	return newRig(t, cfg)
}

// spend makes calls at one price, as many at once as may start, until none may.
func (r *rig) spend(e fetcher.Endpoint, price int) (spent int) {
	for {
		calls := r.fill(e, 50, 10*time.Second)
		if len(calls) == 0 {
			return spent
		}
		for _, c := range calls {
			r.Finish(c, costing(price), r.now)
			spent += price
		}
	}
}

func TestTheCapHoldsAtWhateverPriceTheDayBrings(t *testing.T) {
	for _, e := range fetcher.Endpoints[:4] {
		r := capped(t, 1000)
		for _, price := range []int{10, 190, 1, 50} {
			if spent := r.spend(e, price); spent > 1000 || spent <= 1000-max(price, e.UsualPrice()) {
				t.Errorf("%s at %d credits a call spent %d of 1000", e, price, spent)
			}
			r.wait(24 * time.Hour)
		}
	}
}

func TestOnlyUnderACapDoesTheFirstCallGoAlone(t *testing.T) {
	for credits, want := range map[int]int{0: 50, 1000: 1} {
		if n := len(capped(t, credits).fill(fetcher.Proxy, 50, time.Minute)); n != want {
			t.Errorf("cap %d: %d calls start, want %d", credits, n, want)
		}
	}
	for name, c := range map[string]struct {
		first *fetcher.Result
		want  int
	}{
		"a failure that names a price": {&fetcher.Result{Outcome: fetcher.ApplicationFail, Credits: 4}, 50},
		"a success that names none":    {&fetcher.Result{Outcome: fetcher.Success}, 50},
		"a lost answer":                {&fetcher.Result{Outcome: fetcher.ServiceFail, CreditsBilled: 4}, 1},
	} {
		r := capped(t, 1000)
		r.call(fetcher.Proxy, c.first)
		if n := len(r.fill(fetcher.Proxy, 50, time.Minute)); n != c.want {
			t.Errorf("after %s %d calls start, want %d", name, n, c.want)
		}
	}
}

func TestADearCallRaisesWhatThoseInFlightReserve(t *testing.T) {
	r := capped(t, 800)
	r.call(fetcher.Auto, costing(2))
	calls := r.fill(fetcher.Auto, 4, time.Minute)
	r.Finish(calls[0], costing(190), r.now)
	if n := len(r.fill(fetcher.Auto, 4, time.Minute)); n != 0 {
		t.Errorf("%d calls start with 192 spent and three in flight at 190, of 800", n)
	}
}

func TestAPriceAboveTheCapIsTriedAgainTheNextDay(t *testing.T) {
	r := capped(t, 100)
	r.call(fetcher.Auto, costing(190))
	if waited := r.call(fetcher.Auto, costing(2)); waited.Round(time.Minute) != 12*time.Hour {
		t.Errorf("the next call waited %v, want until midnight", waited)
	}
}

func TestThePriceIsTheDearestReportedAndSurvives(t *testing.T) {
	first := capped(t, 200)
	for _, credits := range []int{4, 10, 6} {
		first.call(fetcher.Proxy, costing(credits))
	}
	state, _ := first.Memory()
	r := capped(t, 200)
	r.Restore(limit.Past{Memory: state, CreditsToday: 20}, r.now)
	for e, want := range map[fetcher.Endpoint]int{fetcher.Proxy: 10, fetcher.Single: 2, fetcher.Direct: 0} {
		if got, remembered := r.Price(e), limit.RememberedPrice(state, e); got != want || remembered != want {
			t.Errorf("%s costs %d, and %d by the memory alone; want %d", e, got, remembered, want)
		}
	}
	if n := len(r.fill(fetcher.Proxy, 50, time.Minute)); n != 18 {
		t.Errorf("%d calls start after the restart, want 18", n)
	}
}
