package sandbox

import (
	"context"
	"time"

	"crawld/fetcher/foura/sandbox/gateway"
)

// call is one API call on its way through the plan. Its methods fail with
// refused, or with the context's error once the caller has hung up.
type call struct {
	*Server
	luck
	ctx      context.Context
	endpoint string
	req      *request
	slots    []gateway.Slot
	credits  int           // work done, billed or not
	hungUp   bool          // the caller left before the answer
	undone   time.Duration // how much work was left then
}

type refused struct{ *gateway.Refusal }

func (r refused) Error() string { return string(r.Reason) }

func (c *call) take(service gateway.Service) error {
	slot, refusal := c.account.admit(service)
	if refusal != nil {
		return refused{refusal}
	}
	c.slots = append(c.slots, slot)
	return nil
}

// work spends the time that loading got takes, and turns got into a failure
// if that is more than timeout. A failure that came in time keeps its own words.
func (c *call) work(service gateway.Service, got *loaded, timeout time.Duration) error {
	o := &c.options
	latency := [...]time.Duration{o.SingleLatency, o.ProxyLatency, o.BrowserLatency}[service]
	took := got.Delay + time.Duration(float64(latency)*(1+o.LatencyJitter*(2*c.random.Float64()-1)))
	if took > timeout && (got.Failure == "" || got.Delay > timeout) {
		*got = failed("Operation timed out after " + timeout.String())
	}
	took = min(took, timeout)
	got.took = took
	if took <= 0 {
		return nil
	}
	due := time.Now().Add(took)
	select {
	case <-time.After(took):
		return nil
	case <-c.ctx.Done():
		c.hungUp, c.undone = true, time.Until(due)
		return c.ctx.Err()
	}
}

// settle reports a backend's work, and bills it if it succeeded.
func (c *call) settle(service gateway.Service, got *loaded, success bool) {
	price := c.prices.Load().of(service, got.solved)
	c.credits += price
	if !success {
		price = 0
	}
	c.account.update(func(now time.Time) {
		c.account.gateway.Charge(service, int64(price), int64(got.Body.Len()), now)
	})
}

func (c *call) release(after time.Duration) {
	if len(c.slots) > 0 {
		c.account.release(c.slots, after)
		c.slots = nil
	}
}

// finish runs just before the answer is written, so that without a release
// lag the slot is free by the time the caller sees it.
func (c *call) finish() {
	after := c.upTo(c.options.ReleaseLag)
	if !c.options.FreeOnHangUp {
		after += c.undone
	}
	c.release(after)
	c.account.update(func(now time.Time) {
		if c.hungUp {
			c.account.totals.HungUp++
		} else {
			c.account.totals.LastAnswer = now
		}
	})
}
