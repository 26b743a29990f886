package limit

import (
	"time"

	"crawld/fetcher"
)

const (
	shortestWait = 250 * time.Millisecond
	cooldownWait = 30 * time.Second
	// Longer waits than these are not believed: a probe goes out instead.
	longestPlanWait     = 5 * time.Minute
	longestPlatformWait = time.Hour
	longestQuotaWait    = 25 * time.Hour
	// farResetProbe is how often a quota that returns later than that is tried,
	// so that a top-up is noticed.
	farResetProbe = 6 * time.Hour
	// midnightDoubt is how far FourA's 00:00 UTC may lag behind ours.
	midnightDoubt = 10 * time.Minute
)

// refused acts on a refusal by FourA, and returns when its job may go again.
// After a stop that is at once: the breaker keeps the job back, and may be lifted early.
func (g *Governor) refused(c *Call, f *fetcher.Refusal) tick {
	m := c.meter
	if f.Cooldown {
		wait := cooldownWait
		if f.Wait > 0 {
			wait = min(f.Wait, longestPlanWait)
		}
		m.ramp.restart()
		return g.trip(&m.breaker, c, trip{reason: ReasonCooldown, wait: wait})
	}
	switch f.Reason {
	case fetcher.PlanFeature, fetcher.PlanPremium:
		return g.now
	case fetcher.PlanConcurrency:
		return g.tooMany(c, f)
	case fetcher.PlanRate:
		m.rate.refused(m.breaker.isFresh(c), g.stated(m, f), g.now)
		m.ramp.restart()
		return g.pause(&m.breaker, c, f, longestPlanWait)
	case fetcher.PlanCredits, fetcher.PlanBandwidth:
		g.stopForQuota(&g.account, c, f, f.ResetsAt)
		return g.now
	case fetcher.PlanBrowserDaily:
		g.stopForDay(c, f)
		return g.now
	}
	if f.Source == fetcher.SourcePlatform {
		return g.platformRefused(c, f)
	}
	// A limit that we do not know may concern this one job, so others go first.
	if g.until(f.ResetsAt, time.Hour) > 0 {
		g.stopForQuota(&m.breaker, c, f, f.ResetsAt)
		return g.now + time.Minute
	}
	until := g.pause(&m.breaker, c, f, longestPlatformWait)
	return until + (until - g.now)
}

// stated is our share of the ceiling that a refusal names. One of auto names no endpoint.
func (g *Governor) stated(m *meter, f *fetcher.Refusal) int {
	if f.Ceiling <= 0 || f.Source != fetcher.SourcePlan || m == g.auto {
		return 0
	}
	return max(g.cfg.part(f.Ceiling), 1)
}

// waitFor is the wait that a refusal asks for. Refusals without end lengthen
// it, so that they cannot add up to a cooldown.
func waitFor(f *fetcher.Refusal, strikes int, longest time.Duration) time.Duration {
	if !f.HasWait && f.Wait == 0 {
		return backoff(time.Second, time.Minute, strikes)
	}
	return min(max(f.Wait, shortestWait, backoff(100*time.Millisecond, 15*time.Second, strikes)), longest)
}

func (g *Governor) pause(b *breaker, c *Call, f *fetcher.Refusal, longest time.Duration) tick {
	reason := string(f.Reason)
	return g.trip(b, c, trip{
		reason: reason, wait: waitFor(f, b.nextStrike(c, reason), longest),
		needsAnswer: f.Reason == fetcher.PlatformDisabled,
	})
}

// tooMany narrows the endpoint. One with nothing left in flight is paused instead.
func (g *Governor) tooMany(c *Call, f *fetcher.Refusal) tick {
	m := c.meter
	until := g.now + g.jittered(waitFor(f, 1, longestPlanWait))
	if m.slots.inFlight == 0 {
		until = g.pause(&m.breaker, c, f, longestPlanWait)
	}
	g.narrow(c, f, until)
	return until
}

func (g *Governor) narrow(c *Call, f *fetcher.Refusal, until tick) {
	m := c.meter
	fresh := c.number > m.narrowedAfter
	if fresh {
		m.narrowedAfter = g.calls
	}
	if m.slots.refused(fresh, g.stated(m, f), until-g.now, g.now) && g.now-m.told.narrowedAt > probeInterval {
		m.told.narrowedAt = g.now
		g.emit(m, EventNarrowed, string(f.Reason), time.Time{})
	}
}

func (g *Governor) platformRefused(c *Call, f *fetcher.Refusal) tick {
	b := &c.meter.breaker
	if f.Service == "api" || f.Service == "" && f.Reason == fetcher.PlatformDisabled {
		b = &g.account
	} else if f.Reason == fetcher.PlatformUnavailable {
		until := g.unavailable(c, f)
		return until + (until - g.now)
	}
	for _, m := range g.foura {
		if b == &g.account || m == c.meter {
			m.ramp.restart()
		} else if string(m.endpoint) == f.Service {
			g.pause(&m.breaker, c, f, longestPlatformWait)
		}
	}
	until := g.pause(b, c, f, longestPlatformWait)
	if f.Reason == fetcher.PlatformCapacity && c.meter.slots.inFlight > 0 {
		g.narrow(c, f, until)
	}
	return until
}

// stopForQuota stops until the quota returns, or tries now and then if that
// time is unknown or has passed.
func (g *Governor) stopForQuota(b *breaker, c *Call, f *fetcher.Refusal, resetsAt time.Time) {
	order := trip{reason: string(f.Reason), stop: true}
	if order.wait = g.until(resetsAt, longestQuotaWait); order.wait > 0 {
		order.resetsAt = resetsAt
	} else if order.wait = f.Wait; order.wait <= 0 {
		order.wait = backoff(time.Minute, 30*time.Minute, b.nextStrike(c, order.reason))
	}
	if order.wait >= longestQuotaWait {
		order.wait = farResetProbe
	}
	g.trip(b, c, order)
}

// stopForDay stops the browser endpoint, and the one whose call was refused.
func (g *Governor) stopForDay(c *Call, f *fetcher.Refusal) {
	resetsAt := f.ResetsAt
	if resetsAt.IsZero() && g.wall.Unix()%secondsPerDay >= int64(midnightDoubt/time.Second) {
		resetsAt = g.midnight()
	}
	browser := g.meter(fetcher.Browser)
	g.stopForQuota(&browser.breaker, c, f, resetsAt)
	if c.meter != browser {
		g.stopForQuota(&c.meter.breaker, c, f, resetsAt)
	}
}

func (g *Governor) keyRejected(c *Call) {
	if c.number > g.keySetAfter {
		wait := backoff(time.Minute, 15*time.Minute, g.account.nextStrike(c, ReasonKeyRejected))
		g.trip(&g.account, c, trip{reason: ReasonKeyRejected, wait: wait, stop: true})
	}
}
