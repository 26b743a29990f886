package fetcher

import "time"

// Source says who refused a call.
type Source string

// The sources of a refusal.
const (
	SourcePlan     Source = "plan"
	SourcePlatform Source = "platform"
	SourceHost     Source = "host"
)

// Reason says which limit refused a call. FourA may add plan reasons.
type Reason string

// The known reasons.
const (
	PlanConcurrency  Reason = "plan_limit_concurrency"
	PlanRate         Reason = "plan_limit_rate"
	PlanBrowserDaily Reason = "plan_limit_browser_daily"
	PlanCredits      Reason = "plan_limit_credits"
	PlanBandwidth    Reason = "plan_limit_bandwidth"
	PlanPremium      Reason = "plan_limit_premium"
	PlanFeature      Reason = "plan_limit_feature"

	PlatformRate        Reason = "platform_rate"        // 429 "Rate limit exceeded"
	PlatformCapacity    Reason = "platform_capacity"    // 503 "Service at capacity"
	PlatformDisabled    Reason = "platform_disabled"    // 503 "Service disabled"
	PlatformUnavailable Reason = "platform_unavailable" // 503 "Backend service unavailable", or any other 503

	HostRate Reason = "host_rate" // a 429 on direct
)

// Refusal is all that was said when a call was turned away. Zero means not said.
type Refusal struct {
	Source Source
	Reason Reason
	// Wait is Retry-After, else retry_after_seconds, else retryAfter. It is
	// never negative; HasWait tells "Retry-After: 0" from silence.
	Wait    time.Duration
	HasWait bool
	// ResetsAt is when a spent quota returns.
	ResetsAt time.Time
	Cooldown bool
	// Ceiling is the limit that was met, and InFlight the calls that FourA
	// counted as running, the refused one included.
	Ceiling  int
	InFlight int
	// Service is the platform limit's scope: an endpoint, or "api" for all.
	Service string
	// Detail is the refusal's body as it came, cut to a few KiB, without secrets.
	Detail string
}
