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
	// longestCall bounds how long a call of an earlier run may hold its slot.
	longestCall = 4 * time.Minute
)

// memory is what survives a restart, as JSON.
type memory struct {
	Account *savedGate                     `json:"account,omitempty"`
	Pools   map[fetcher.Endpoint]savedPool `json:"pools,omitempty"`
	Auto    *savedEvidence                 `json:"auto,omitempty"`
}

// savedEvidence holds the latest hosts that auto trusts to stay shallow.
type savedEvidence struct {
	Trusted depth            `json:"trusted"`
	Hosts   map[string]depth `json:"hosts"`
}

type savedPool struct {
	Gate        *savedGate    `json:"gate,omitempty"`
	Concurrency *savedCeiling `json:"concurrency,omitempty"`
	PerMinute   *savedCeiling `json:"per_minute,omitempty"`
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

type savedGate struct {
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
	m := memory{Account: g.account.saved(), Pools: map[fetcher.Endpoint]savedPool{}, Auto: g.evidence.saved()}
	for _, p := range g.foura {
		saved := savedPool{
			Gate:        p.gate.saved(),
			Concurrency: g.savedCeiling(p.slots.learned, p.slots.configured),
			PerMinute:   g.savedCeiling(p.rate.learned, p.rate.configured),
		}
		if p.quota.perDay > 0 && p.quota.byAuto > 0 {
			saved.ByAuto, saved.Day = p.quota.byAuto, g.day
		}
		if saved != (savedPool{}) {
			m.Pools[p.endpoint] = saved
		}
	}
	state, err := json.Marshal(m)
	if err != nil || bytes.Equal(state, g.memory) || g.memory == nil && string(state) == "{}" {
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
func (t *gate) saved() *savedGate {
	if !t.closed || t.reason == ReasonKeyRejected {
		return nil
	}
	s := &savedGate{t.reason, t.wallUntil.UTC(), t.wait, t.resetsAt.UTC(), t.stop, t.needsAnswer}
	if s.ResetsAt.Year() > 9999 {
		s.ResetsAt = time.Time{} // JSON cannot hold it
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
	e.credit = byDepth{}.extend(s.Trusted, enoughCredit, enoughCredit)
	e.recent = byDepth{}.extend(s.Trusted, lookBack, lookBack)
	for host, d := range s.Hosts {
		e.hosts.Add(host, byDepth{}.extend(d, hostProof, hostProof))
	}
}

// Restore takes up where an earlier run ended. Call it before the first Start.
// Memory that cannot be read is ignored.
func (g *Governor) Restore(past Past, now time.Time) {
	g.advance(now)
	g.credits.spent = past.CreditsToday
	for _, p := range g.foura {
		p.quota.used = past.CallsToday[p.endpoint]
	}
	for _, call := range past.Recent {
		g.restoreCall(call)
	}
	var m memory
	if json.Unmarshal(past.Memory, &m) == nil {
		g.memory = slices.Clone(past.Memory)
		g.restoreMemory(m)
	}
	g.announceAll()
}

func (g *Governor) restoreMemory(m memory) {
	g.restoreGate(&g.account, m.Account)
	for _, p := range g.foura {
		saved := m.Pools[p.endpoint]
		g.restoreGate(&p.gate, saved.Gate)
		p.slots.learned = g.stillLearned(saved.Concurrency, p.slots.configured)
		p.slots.width, p.slots.probeAt = p.slots.ceiling(), g.now+probeInterval
		p.rate.learned = g.stillLearned(saved.PerMinute, p.rate.configured)
		p.rate.probeAt = g.now + probeInterval
		p.told.slots, p.told.perMinute = p.slots.learned, p.rate.learned
		if saved.Day == g.day && saved.ByAuto > 0 {
			p.quota.byAuto = saved.ByAuto
			p.quota.used += saved.ByAuto
		}
	}
	g.evidence.restore(m.Auto)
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

// restoreGate never waits longer than the order did, whatever the clock says now.
func (g *Governor) restoreGate(t *gate, s *savedGate) {
	if s == nil || s.Reason == "" {
		return
	}
	wait := min(max(s.Wait, 0), longestQuotaWait)
	*t = gate{
		closure: closure{s.Reason, wait, s.Stop, s.ResetsAt, s.NeedsAnswer},
		closed:  true, strikes: 1, since: g.now,
		until: g.now + max(g.until(s.Until, wait+time.Second), 0), wallUntil: s.Until,
	}
}

// restoreCall books a call as late as it can have been made, but never in the
// future, where a clock that was set back would put it.
func (g *Governor) restoreCall(call PastCall) {
	p := g.pool(call.Endpoint)
	if p == g.direct {
		return
	}
	sent := call.StartedAt
	if call.SentBy.After(sent) {
		sent = call.SentBy
	}
	started := g.now + min(g.until(sent, time.Hour), 0)
	held := g.now + g.until(call.HeldUntil, longestCall)
	book := func(p *pool, at tick, calls int) {
		if calls > 0 {
			p.rate.add(at, calls)
		}
		if held > g.now {
			p.slots.hold(held)
		}
	}
	book(p, started, 1)
	if p == g.auto {
		// Its sub-calls came at unknown times after its start.
		calls, _ := ladderUse(call.Rung, call.SubCalls)
		for i, n := range calls {
			book(g.foura[i], min(started+time.Minute, g.now), n)
		}
	}
}
