package gateway

import "time"

// Reason says which limit refused a call.
type Reason string

// A plan's reasons are spelled as on the wire. The platform's have no name
// there: they are the 429 "Rate limit exceeded" and the 503 "Service at capacity".
const (
	Concurrency      Reason = "plan_limit_concurrency"
	Rate             Reason = "plan_limit_rate"
	BrowserDaily     Reason = "plan_limit_browser_daily"
	Credits          Reason = "plan_limit_credits"
	Bandwidth        Reason = "plan_limit_bandwidth"
	PlatformRate     Reason = "platform_rate"
	PlatformCapacity Reason = "platform_capacity"
)

// Platform reports whether the limit is the platform's and not the plan's.
func (r Reason) Platform() bool { return r == PlatformRate || r == PlatformCapacity }

// Refusal holds what a refused caller is told, and nothing more: a Rate
// refusal does not reveal the ceiling, and BrowserDaily names no time.
type Refusal struct {
	Reason     Reason
	RetryAfter time.Duration // whole seconds; 0 is not given

	Cooldown bool      // Rate only
	Limit    int       // Concurrency only
	InFlight int       // Concurrency only; counts the refused call
	ResetsAt time.Time // Credits and Bandwidth only

	// Platform refusals only.
	Scope   string // a service's name, or "api" for the limit across all
	Current Ceilings
	Limits  Ceilings
}

// wholeSeconds rounds a wait in nanoseconds up, so that it is never too short.
func wholeSeconds(wait int64) time.Duration {
	return max(time.Second, (time.Duration(wait) + time.Second - 1).Truncate(time.Second))
}
