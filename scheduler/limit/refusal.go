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
// After a stop that is at once: the gate holds the job, and may be lifted early.
func (g *Governor) refused(c *Call, f *fetcher.Refusal) tick {
	p := c.pool
	if f.Cooldown {
		wait := cooldownWait
		if f.Wait > 0 {
			wait = min(f.Wait, longestPlanWait)
		}
		p.ramp.restart()
		return g.close(&p.gate, c, closure{reason: ReasonCooldown, wait: wait})
	}
	switch f.Reason {
	case fetcher.PlanFeature, fetcher.PlanPremium:
		return g.now
	case fetcher.PlanConcurrency:
		return g.tooMany(c, f)
	case fetcher.PlanRate:
		p.rate.refused(p.gate.isFresh(c), g.stated(p, f), g.now)
		p.ramp.restart()
		return g.pause(&p.gate, c, f, longestPlanWait)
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
		g.stopForQuota(&p.gate, c, f, f.ResetsAt)
		return g.now + time.Minute
	}
	until := g.pause(&p.gate, c, f, longestPlatformWait)
	return until + (until - g.now)
}

// stated is our share of the ceiling that a refusal names. One of auto names no pool.
func (g *Governor) stated(p *pool, f *fetcher.Refusal) int {
	if f.Ceiling <= 0 || f.Source != fetcher.SourcePlan || p == g.auto {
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

func (g *Governor) pause(t *gate, c *Call, f *fetcher.Refusal, longest time.Duration) tick {
	reason := string(f.Reason)
	return g.close(t, c, closure{
		reason: reason, wait: waitFor(f, t.nextStrike(c, reason), longest),
		needsAnswer: f.Reason == fetcher.PlatformDisabled,
	})
}

// tooMany narrows the pool. One with nothing left running is paused instead.
func (g *Governor) tooMany(c *Call, f *fetcher.Refusal) tick {
	p := c.pool
	until := g.now + g.jittered(waitFor(f, 1, longestPlanWait))
	if p.slots.inFlight == 0 {
		until = g.pause(&p.gate, c, f, longestPlanWait)
	}
	g.narrow(c, f, until)
	return until
}

func (g *Governor) narrow(c *Call, f *fetcher.Refusal, until tick) {
	p := c.pool
	fresh := c.number > p.narrowedAfter
	if fresh {
		p.narrowedAfter = g.calls
	}
	if p.slots.refused(fresh, g.stated(p, f), until-g.now, g.now) && g.now-p.told.narrowedAt > probeInterval {
		p.told.narrowedAt = g.now
		g.emit(p, EventNarrowed, string(f.Reason), time.Time{})
	}
}

func (g *Governor) platformRefused(c *Call, f *fetcher.Refusal) tick {
	t := &c.pool.gate
	if f.Service == "api" || f.Service == "" && f.Reason == fetcher.PlatformDisabled {
		t = &g.account
	} else if f.Reason == fetcher.PlatformUnavailable {
		until := g.unavailable(c, f)
		return until + (until - g.now)
	}
	for _, p := range g.foura {
		if t == &g.account || p == c.pool {
			p.ramp.restart()
		} else if string(p.endpoint) == f.Service {
			g.pause(&p.gate, c, f, longestPlatformWait)
		}
	}
	until := g.pause(t, c, f, longestPlatformWait)
	if f.Reason == fetcher.PlatformCapacity && c.pool.slots.inFlight > 0 {
		g.narrow(c, f, until)
	}
	return until
}

// stopForQuota stops until the quota returns, or tries now and then if that
// time is unknown or has passed.
func (g *Governor) stopForQuota(t *gate, c *Call, f *fetcher.Refusal, resetsAt time.Time) {
	order := closure{reason: string(f.Reason), stop: true}
	if order.wait = g.until(resetsAt, longestQuotaWait); order.wait > 0 {
		order.resetsAt = resetsAt
	} else if order.wait = f.Wait; order.wait <= 0 {
		order.wait = backoff(time.Minute, 30*time.Minute, t.nextStrike(c, order.reason))
	}
	if order.wait >= longestQuotaWait {
		order.wait = farResetProbe
	}
	g.close(t, c, order)
}

// stopForDay stops the browser pool, and the one whose call was refused.
func (g *Governor) stopForDay(c *Call, f *fetcher.Refusal) {
	resetsAt := f.ResetsAt
	if resetsAt.IsZero() && g.wall.Unix()%secondsPerDay >= int64(midnightDoubt/time.Second) {
		resetsAt = g.midnight()
	}
	browser := g.pool(fetcher.Browser)
	g.stopForQuota(&browser.gate, c, f, resetsAt)
	if c.pool != browser {
		g.stopForQuota(&c.pool.gate, c, f, resetsAt)
	}
}

func (g *Governor) keyRejected(c *Call) {
	if c.number > g.keySetAfter {
		wait := backoff(time.Minute, 15*time.Minute, g.account.nextStrike(c, ReasonKeyRejected))
		g.close(&g.account, c, closure{reason: ReasonKeyRejected, wait: wait, stop: true})
	}
}
