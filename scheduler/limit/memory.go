package limit

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"crawld/fetcher"
)

const (
	savedHosts = 64
	// longestCall bounds how long a call of an earlier run may keep its slot.
	longestCall = 4 * time.Minute
)

// memory is what survives a restart, as JSON.
type memory struct {
	Account *savedBreaker                   `json:"account,omitempty"`
	Meters  map[fetcher.Endpoint]savedMeter `json:"pools,omitempty"`
	Auto    *savedEvidence                  `json:"auto,omitempty"`
}

// savedEvidence holds the latest hosts that auto trusts to stay shallow.
type savedEvidence struct {
	Trusted depth            `json:"trusted"`
	Hosts   map[string]depth `json:"hosts"`
}

type savedMeter struct {
	Breaker     *savedBreaker `json:"gate,omitempty"`
	Concurrency *savedCeiling `json:"concurrency,omitempty"`
	PerMinute   *savedCeiling `json:"per_minute,omitempty"`
	Price       price         `json:"price,omitzero"`
	CallTime    time.Duration `json:"call_ns,omitempty"`
	// ByAuto counts auto's calls against the quota of the UTC day Day.
	ByAuto int   `json:"by_auto,omitempty"`
	Day    int64 `json:"day,omitempty"`
}

// savedCeiling holds only while the settings that it was learned under do.
type savedCeiling struct {
	Learned    int     `json:"learned"`
	Configured int     `json:"configured,omitempty"`
	Share      float64 `json:"share,omitempty"`
}

type savedBreaker struct {
	Reason      string        `json:"reason"`
	Until       time.Time     `json:"until"`
	Wait        time.Duration `json:"wait_ns"`
	ResetsAt    time.Time     `json:"resets_at,omitzero"`
	Stop        bool          `json:"stop,omitempty"`
	NeedsAnswer bool          `json:"needs_answer,omitempty"`
}

// Memory returns what must survive a restart, and whether it differs from what
// the last call returned. The caller must not change the bytes.
func (g *Governor) Memory() (state []byte, changed bool) {
	if !g.dirty {
		return g.memory, false
	}
	g.dirty = false
	kept := memory{Account: g.account.saved(), Meters: map[fetcher.Endpoint]savedMeter{}, Auto: g.evidence.saved()}
	for _, m := range g.foura {
		saved := savedMeter{
			Breaker:     m.breaker.saved(),
			Concurrency: g.savedCeiling(m.slots.learned, m.slots.configured),
			PerMinute:   g.savedCeiling(m.rate.learned, m.rate.configured),
			Price:       m.price,
			CallTime:    m.callTime.saved,
		}
		if m.quota.perDay > 0 && m.quota.byAuto > 0 {
			saved.ByAuto, saved.Day = m.quota.byAuto, g.budget.day
		}
		if saved != (savedMeter{}) {
			kept.Meters[m.endpoint] = saved
		}
	}
	state, err := json.Marshal(kept)
	if err != nil || bytes.Equal(state, g.memory) || len(g.memory) == 0 && string(state) == "{}" {
		return g.memory, false
	}
	g.memory = state
	return state, true
}

func (g *Governor) savedCeiling(learned, configured int) *savedCeiling {
	if learned <= 0 || configured > 0 && learned >= configured {
		return nil
	}
	return &savedCeiling{learned, configured, g.cfg.Share}
}

// saved leaves a rejected key out, since a restart may bring another.
func (b *breaker) saved() *savedBreaker {
	if !b.tripped || b.reason == ReasonKeyRejected {
		return nil
	}
	s := &savedBreaker{b.reason, b.wallUntil.UTC(), b.wait, b.resetsAt.UTC(), b.stop, b.needsAnswer}
	if s.ResetsAt.Year() > 9999 {
		s.ResetsAt = time.Time{} // JSON cannot standstill it
	}
	return s
}

func (e *evidence) saved() *savedEvidence {
	if e.trusted() == toBrowser {
		return nil
	}
	s := &savedEvidence{e.trusted(), map[string]depth{}}
	for _, host := range slices.Backward(e.hosts.Keys()) {
		if d := e.predicted(host); d < toBrowser {
			if s.Hosts[host] = d; len(s.Hosts) == savedHosts {
				break
			}
		}
	}
	return s
}

func (e *evidence) restore(s *savedEvidence) {
	if s == nil {
		return
	}
	e.trust = byDepth{}.extend(s.Trusted, enoughTrust, enoughTrust)
	e.recent = byDepth{}.extend(s.Trusted, lookBack, lookBack)
	for host, d := range s.Hosts {
		e.hosts.Add(host, byDepth{}.extend(d, hostProof, hostProof))
	}
}

// Restore takes up where an earlier run ended. Call it before the first Start.
// Memory that cannot be read is ignored.
func (g *Governor) Restore(past Past, now time.Time) {
	g.advance(now)
	g.budget.creditsToday = past.CreditsToday
	for _, m := range g.foura {
		m.quota.used = past.CallsToday[m.endpoint]
	}
	g.memory = slices.Clone(past.Memory)
	g.restoreMemory(readMemory(past.Memory))
	for _, call := range past.Recent {
		g.restoreCall(call)
	}
	g.announceAll()
}

func readMemory(state []byte) (kept memory) {
	if json.Unmarshal(state, &kept) != nil {
		return memory{}
	}
	return kept
}

func (g *Governor) restoreMemory(kept memory) {
	g.restoreBreaker(&g.account, kept.Account)
	for _, m := range g.foura {
		saved := kept.Meters[m.endpoint]
		g.restoreBreaker(&m.breaker, saved.Breaker)
		m.slots.learned = g.stillLearned(saved.Concurrency, m.slots.configured)
		m.slots.width, m.slots.probeAt = m.slots.ceiling(), g.now+probeInterval
		m.rate.learned = g.stillLearned(saved.PerMinute, m.rate.configured)
		m.rate.probeAt = g.now + probeInterval
		m.told.slots, m.told.perMinute = m.slots.learned, m.rate.learned
		m.price = saved.Price
		took := min(max(saved.CallTime, 0), longestCall)
		m.callTime = callTime{mean: took, saved: took}
		if saved.Day == g.budget.day && saved.ByAuto > 0 {
			m.quota.byAuto = saved.ByAuto
			m.quota.used += saved.ByAuto
		}
	}
	g.evidence.restore(kept.Auto)
}

func (g *Governor) stillLearned(saved *savedCeiling, configured int) int {
	if saved == nil {
		return 0
	}
	if now := g.savedCeiling(saved.Learned, configured); now == nil || *now != *saved {
		return 0
	}
	return saved.Learned
}

// restoreBreaker never waits longer than the order did, whatever the clock says now.
func (g *Governor) restoreBreaker(b *breaker, s *savedBreaker) {
	if s == nil || s.Reason == "" {
		return
	}
	wait := min(max(s.Wait, 0), longestQuotaWait)
	*b = breaker{
		trip:    trip{s.Reason, wait, s.Stop, s.ResetsAt, s.NeedsAnswer},
		tripped: true, strikes: 1, since: g.now,
		until: g.now + max(g.until(s.Until, wait+time.Second), 0), wallUntil: s.Until,
	}
}

// restoreCall books a call as late as it can have been made, but never in the
// future, where a clock that was set back would put it.
func (g *Governor) restoreCall(call PastCall) {
	m := g.meter(call.Endpoint)
	if m == g.direct {
		return
	}
	sent := call.StartedAt
	if call.SentBy.After(sent) {
		sent = call.SentBy
	}
	started := g.now + min(g.until(sent, time.Hour), 0)
	timeout := g.now + g.until(call.HeldUntil, longestCall)
	usualEnd := timeout
	if m.callTime.mean > 0 {
		usualEnd = min(started+m.callTime.usualEnd(), timeout)
	}
	book := func(m *meter, at tick, calls int) {
		if calls > 0 {
			m.rate.add(at, calls)
		}
		if timeout > g.now {
			m.slots.lost = append(m.slots.lost, lostCall{usualEnd, timeout})
		}
	}
	book(m, started, 1)
	if m == g.auto {
		// Its sub-calls came at unknown times after its start.
		calls, _ := ladderUse(call.Rung, call.SubCalls)
		for i, n := range calls {
			book(g.foura[i], min(started+time.Minute, g.now), n)
		}
	}
}
