package simulation

import (
	"time"

	"crawld/fetcher"
	"crawld/fetcher/foura/sandbox/gateway"
)

// link is the way between a daemon and the gateway. Each time is a maximum.
type link struct {
	there, back time.Duration
	// release is how long after its answer has arrived a slot may still be held.
	release time.Duration
	// One call in slowEvery must open a connection first, which takes up to slow.
	slowEvery int
	slow      time.Duration
}

var (
	nearby = link{there: 5 * ms, back: ms, release: 5 * ms}
	// rough is a busy machine and a gateway behind TLS.
	rough = link{there: 20 * ms, back: 5 * ms, release: 5 * ms, slowEvery: 50, slow: 250 * ms}
	local = link{there: ms / 10, back: ms / 10}
)

// fault answers a call in the gateway's place, or returns nil.
type fault func(e fetcher.Endpoint, j *job) *fetcher.Result

// ladder lists the steps that an auto call to a host takes, and names its rung.
// The services of one step run at once.
type ladder func(host string) (rung string, steps [][]gateway.Service)

var (
	services = map[fetcher.Endpoint]gateway.Service{
		fetcher.Single: gateway.Single, fetcher.Proxy: gateway.Proxy, fetcher.Browser: gateway.Browser,
	}
	prices = [gateway.NumServices]int{2, 4, 10}
)

// fetch carries one call to FourA and its answer back.
func (w *world) fetch(e fetcher.Endpoint, j *job, answer func(*fetcher.Result)) {
	there := w.upTo(w.link.there)
	if w.link.slowEvery > 0 && w.random.IntN(w.link.slowEvery) == 0 {
		there += w.upTo(w.link.slow)
	}
	c := &call{w: w, back: w.upTo(w.link.back), answer: answer}
	w.after(there, func() {
		if w.fault != nil {
			if r := w.fault(e, j); r != nil {
				w.after(c.back, func() { answer(r) })
				return
			}
		}
		if e == fetcher.Auto {
			c.rung, c.steps = w.ladder(j.host)
		} else {
			c.steps = [][]gateway.Service{{services[e]}}
		}
		c.step()
	})
}

type call struct {
	w      *world
	back   time.Duration
	answer func(*fetcher.Result)
	rung   string
	steps  [][]gateway.Service
	result fetcher.Result
}

func (c *call) step() {
	w := c.w
	if len(c.steps) == 0 {
		c.result.Rung = c.rung
		c.reply(fetcher.Success)
		return
	}
	took := time.Duration(float64(w.callTime) * (1 + w.spread*(2*w.random.Float64()-1)))
	for _, s := range c.steps[0] {
		slot, refusal := w.gateway.Admit(s, w.now())
		if refusal != nil {
			c.result.Refusal, c.result.SubCalls = translate(refusal), 0
			c.reply(fetcher.RateLimit)
			return
		}
		c.result.SubCalls++
		c.result.Credits += prices[s]
		c.result.CreditsBilled += prices[s]
		w.gateway.Charge(s, int64(prices[s]), 0, w.now())
		held := took
		if len(c.steps) == 1 {
			held += c.back + w.upTo(w.link.release)
		}
		w.after(held, func() { w.gateway.Release(slot, w.now()) })
	}
	c.steps = c.steps[1:]
	w.after(took, c.step)
}

func (c *call) reply(outcome fetcher.Outcome) {
	c.result.Outcome = outcome
	c.w.after(c.back, func() { c.answer(&c.result) })
}

func translate(r *gateway.Refusal) *fetcher.Refusal {
	f := &fetcher.Refusal{
		Source: fetcher.SourcePlan, Reason: fetcher.Reason(r.Reason), Wait: r.RetryAfter, HasWait: r.RetryAfter > 0,
		ResetsAt: r.ResetsAt, Cooldown: r.Cooldown, Ceiling: r.Limit, InFlight: r.InFlight,
	}
	if r.Reason.Platform() {
		f.Source, f.Service = fetcher.SourcePlatform, r.Scope
	}
	return f
}
