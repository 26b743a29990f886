package fetcher

import (
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// refused settles a call that FourA turned away.
func (c *call) refused(said string, data []byte) {
	result, refusal := &c.result, c.result.Refusal
	c.fail(RateLimit, fmt.Sprintf("%s (%s)", said, refusal.Reason))
	refusal.Detail = detailOf(data)
	result.Transient = refusal.Reason != PlanFeature && refusal.Reason != PlanPremium
	// A backend that fell over, or auto's earlier steps, may have reached the target.
	result.Unsent = refusal.Reason != PlatformUnavailable && result.Credits == 0 && result.SubCalls == 0
}

// planLimit returns the plan limit that an answer of any status names, or "".
func planLimit(header http.Header, got *answer) Reason {
	for _, reason := range [...]string{header.Get("X-Foura-Limit"), string(got.refusal.Reason)} {
		if strings.HasPrefix(reason, "plan_limit_") && plainName.MatchString(reason) {
			return Reason(reason)
		}
	}
	return ""
}

// plainName matches what is fit to store and show as a name.
var plainName = regexp.MustCompile(`^[\w.-]{1,64}$`)

// refusalIn returns the refusal that an answer is, or nil.
func refusalIn(status int, header http.Header, got *answer, now time.Time) *Refusal {
	refusal := got.refusal
	refusal.Source, refusal.Reason = SourcePlatform, planLimit(header, got)
	limits, longest := got.platformLimits, maxFourAWait
	switch {
	case refusal.Reason != "":
		refusal.Source = SourcePlan
		if refusal.Reason != PlanConcurrency && refusal.Reason != PlanRate {
			longest = maxQuotaWait
		}
	case status == http.StatusTooManyRequests:
		refusal.Reason, refusal.Ceiling = PlatformRate, limits.perMinute
	case status != http.StatusServiceUnavailable:
		return nil
	case containsFold(got.failure, "capacity"):
		refusal.Reason, refusal.Ceiling, refusal.InFlight = PlatformCapacity, limits.concurrency, limits.running
	case containsFold(got.failure, "disabled"):
		refusal.Reason = PlatformDisabled
	default:
		refusal.Reason = PlatformUnavailable
	}

	refusal.Wait, refusal.HasWait = parseRetryAfter(header, now, longest)
	for _, seconds := range got.waits {
		if !refusal.HasWait && !math.IsNaN(seconds) {
			refusal.Wait, refusal.HasWait = clampWait(seconds, longest), true
		}
	}
	if latest := now.Add(maxQuotaWait); refusal.ResetsAt.After(latest) {
		refusal.ResetsAt = latest
	}
	if !plainName.MatchString(refusal.Service) {
		refusal.Service = ""
	}
	return &refusal
}
