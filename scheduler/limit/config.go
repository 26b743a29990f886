package limit

import (
	"fmt"
	"math"

	"crawld/fetcher"
)

// Plan holds one endpoint's ceilings as FourA shows them. Zero means not
// configured, so the ceiling is learned. Auto's Concurrency is an upper bound,
// 4 by default. For direct only Concurrency matters.
type Plan struct {
	Concurrency, PerMinute, PerDay int
}

// Config is all that the operator says about limits.
type Config struct {
	Plans map[fetcher.Endpoint]Plan
	// Share is this daemon's part of the account's ceilings; 0 means all.
	Share float64
	// CreditsPerDay caps spending per UTC day; 0 means no cap.
	CreditsPerDay int
}

const (
	defaultAutoSlots   = 4
	defaultDirectSlots = 128
)

// Validate reports the first setting that cannot work.
func (c Config) Validate() error {
	if !(c.Share >= 0 && c.Share <= 1) {
		return fmt.Errorf("foura.share is %v: it must be above 0 and at most 1", c.Share)
	}
	if c.CreditsPerDay < 0 {
		return fmt.Errorf("foura.credits_per_day is %d: it must be 0 (no cap) or more", c.CreditsPerDay)
	}
	for _, e := range fetcher.Endpoints {
		table := "foura." + string(e)
		if e == fetcher.Direct {
			table = string(e)
		}
		plan := c.Plans[e]
		for _, ceiling := range []struct {
			key   string
			value int
		}{{"concurrency", plan.Concurrency}, {"per_minute", plan.PerMinute}, {"per_day", plan.PerDay}} {
			if ceiling.value < 0 {
				return fmt.Errorf("%s.%s is %d: it must not be negative", table, ceiling.key, ceiling.value)
			}
			if ceiling.value > 0 && isPlanned(e) && c.part(ceiling.value) == 0 {
				return fmt.Errorf("foura.share = %v rounds %s.%s = %d down to 0: raise the share",
					c.Share, table, ceiling.key, ceiling.value)
			}
		}
	}
	return nil
}

// isPlanned reports whether the account has ceilings of its own for e.
func isPlanned(e fetcher.Endpoint) bool {
	return e != fetcher.Auto && e != fetcher.Direct
}

// part is this daemon's share of a ceiling, rounded down.
func (c Config) part(ceiling int) int {
	if c.Share == 0 || c.Share == 1 {
		return ceiling
	}
	// The nudge keeps 0.29 of 100 from coming out as 28.
	return int(math.Floor(float64(ceiling)*c.Share + 1e-9))
}

// own is e's plan as it applies to this daemon.
func (c Config) own(e fetcher.Endpoint) Plan {
	plan := c.Plans[e]
	switch e {
	case fetcher.Direct:
		if plan.Concurrency == 0 {
			plan.Concurrency = defaultDirectSlots
		}
		return Plan{Concurrency: plan.Concurrency}
	case fetcher.Auto:
		if plan.Concurrency == 0 {
			plan.Concurrency = defaultAutoSlots
		}
		return plan
	default:
		return Plan{c.part(plan.Concurrency), c.part(plan.PerMinute), c.part(plan.PerDay)}
	}
}
