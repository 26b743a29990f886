package sandbox

import (
	"maps"
	"slices"
	"sync"
	"time"

	"crawld/fetcher/foura/sandbox/gateway"
)

// seriesSeconds bounds AdmittedPerSecond in a sandbox that is left running.
const seriesSeconds = 24 * 60 * 60

// Stats is what the sandbox has seen since it started.
type Stats struct {
	Calls         int64            `json:"calls"` // to the four endpoints, whatever the answer
	CallsTo       map[string]int64 `json:"calls_to"`
	Rejected      int64            `json:"rejected"`                 // for a bad key, path or request
	LastRejection string           `json:"last_rejection,omitempty"` // with the cause, which a 400 does not give
	Refused       int64            `json:"refused"`
	Refusals      map[string]int64 `json:"refusals"` // by gateway.Reason, plan_limit_feature, plan_limit_premium or Mode
	Cooldowns     int64            `json:"cooldowns"`
	HungUp        int64            `json:"hung_up"`
	CreditsBilled int64            `json:"credits_billed"`
	FirstCall     time.Time        `json:"first_call,omitzero"`
	LastCall      time.Time        `json:"last_call,omitzero"`
	LastAnswer    time.Time        `json:"last_answer,omitzero"`

	// Services has single, proxy and browser. Auto's sub-calls count there.
	Services map[string]ServiceStats `json:"services"`
}

// ServiceStats is one service's use of the plan.
type ServiceStats struct {
	Admitted        int64                    `json:"admitted"`
	Refusals        map[gateway.Reason]int64 `json:"refusals"`
	InFlight        int                      `json:"in_flight"`
	PeakInFlight    int                      `json:"peak_in_flight"`
	BusySlotSeconds float64                  `json:"busy_slot_seconds"`
	CreditsBilled   int64                    `json:"credits_billed"`
	Bytes           int64                    `json:"bytes"`

	// AdmittedPerSecond counts from FirstCall, for at most a day.
	AdmittedPerSecond []int `json:"admitted_per_second"`
}

// account puts the gateway on the real clock and behind a lock, and counts
// what never reaches it.
type account struct {
	mu        sync.Mutex
	gateway   *gateway.Gateway
	totals    Stats
	perSecond [gateway.NumServices][]int
}

func newAccount(plan gateway.Plan) *account {
	return &account{
		gateway: gateway.New(plan),
		totals:  Stats{CallsTo: map[string]int64{}, Refusals: map[string]int64{}},
	}
}

// update reads the clock under the lock, so that times reach the gateway in order.
func (a *account) update(change func(now time.Time)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(time.Now())
}

func (a *account) countCall(endpoint string) {
	a.update(func(now time.Time) {
		if a.totals.Calls == 0 {
			a.totals.FirstCall = now
		}
		a.totals.LastCall = now
		a.totals.Calls++
		a.totals.CallsTo[endpoint]++
	})
}

func (a *account) countRefusal(reason string) {
	a.update(func(time.Time) {
		a.totals.Refused++
		a.totals.Refusals[reason]++
	})
}

func (a *account) admit(service gateway.Service) (slot gateway.Slot, refusal *gateway.Refusal) {
	a.update(func(now time.Time) {
		slot, refusal = a.gateway.Admit(service, now)
		if second := int(now.Sub(a.totals.FirstCall) / time.Second); refusal == nil && second < seriesSeconds {
			series := &a.perSecond[service]
			for len(*series) <= second {
				*series = append(*series, 0)
			}
			(*series)[second]++
		}
	})
	return slot, refusal
}

func (a *account) release(slots []gateway.Slot, after time.Duration) {
	if after > 0 {
		time.AfterFunc(after, func() { a.release(slots, 0) })
		return
	}
	a.update(func(now time.Time) {
		for _, slot := range slots {
			a.gateway.Release(slot, now)
		}
	})
}

// Stats returns a copy of the totals so far.
func (s *Server) Stats() (stats Stats) {
	a := s.account
	a.update(func(now time.Time) {
		stats = a.totals
		stats.CallsTo, stats.Refusals = maps.Clone(stats.CallsTo), maps.Clone(stats.Refusals)
		stats.Services = map[string]ServiceStats{}
		for service, seen := range a.gateway.Stats(now) {
			stats.Cooldowns += seen.Cooldowns
			stats.CreditsBilled += seen.Credits
			stats.Services[gateway.Service(service).String()] = ServiceStats{
				Admitted: seen.Admitted, Refusals: seen.Refusals,
				InFlight: seen.InFlight, PeakInFlight: seen.PeakInFlight, BusySlotSeconds: seen.Busy.Seconds(),
				CreditsBilled: seen.Credits, Bytes: seen.Bytes,
				AdmittedPerSecond: slices.Clone(a.perSecond[service]),
			}
		}
	})
	return stats
}
