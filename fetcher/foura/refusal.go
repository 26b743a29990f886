package foura

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/internal/call"
)

// The longest waits that are believed. A quota can be a month away; nothing else should be.
const (
	maxWait      = time.Hour
	maxQuotaWait = 32 * 24 * time.Hour
)

// refused settles a call that FourA turned away.
func (c apiCall) refused(said string, data []byte) {
	result, refusal := &c.Result, c.Result.Refusal
	c.Fail(fetcher.RateLimit, fetcher.Refused, fmt.Sprintf("%s (%s)", said, refusal.Reason))
	refusal.Detail = call.DetailOf(data)
	// A backend that fell over, or auto's earlier steps, may have reached the target.
	result.Unsent = refusal.Reason != fetcher.PlatformUnavailable && result.Credits == 0 && result.SubCalls == 0
}

// planLimit returns the plan limit that an answer of any status names, or "".
func planLimit(header http.Header, got *answer) fetcher.Reason {
	for _, reason := range [...]string{header.Get("X-Foura-Limit"), got.Reason} {
		if strings.HasPrefix(reason, "plan_limit_") && plainName.MatchString(reason) {
			return fetcher.Reason(reason)
		}
	}
	return ""
}

// plainName matches what is fit to store and show as a name.
var plainName = regexp.MustCompile(`^[\w.-]{1,64}$`)

// refusalIn returns the refusal that an answer is, or nil.
func refusalIn(status int, header http.Header, got *answer, now time.Time) *fetcher.Refusal {
	refusal := fetcher.Refusal{
		Source: fetcher.SourcePlatform, Reason: planLimit(header, got),
		Ceiling: int(got.Limit), InFlight: int(got.InFlight), Cooldown: got.Cooldown, Service: got.Service,
	}
	refusal.ResetsAt, _ = time.Parse(time.RFC3339, got.ResetsAt) // zero if unreadable
	words, longest := strings.ToLower(string(got.Error)), maxWait
	switch {
	case refusal.Reason != "":
		refusal.Source = fetcher.SourcePlan
		if refusal.Reason != fetcher.PlanConcurrency && refusal.Reason != fetcher.PlanRate {
			longest = maxQuotaWait
		}
	case status == http.StatusTooManyRequests:
		refusal.Reason, refusal.Ceiling = fetcher.PlatformRate, int(got.Limits.MaxRPM)
	case status != http.StatusServiceUnavailable:
		return nil
	case strings.Contains(words, "capacity"):
		refusal.Reason, refusal.Ceiling, refusal.InFlight = fetcher.PlatformCapacity, int(got.Limits.MaxConcurrency), int(got.Current.Concurrency)
	case strings.Contains(words, "disabled"):
		refusal.Reason = fetcher.PlatformDisabled
	default:
		refusal.Reason = fetcher.PlatformUnavailable
	}

	refusal.Wait, refusal.HasWait = call.ParseRetryAfter(header, now, longest)
	for _, seconds := range [...]number{got.RetryAfterSeconds, got.RetryAfter} {
		if !refusal.HasWait && seconds.given {
			refusal.Wait, refusal.HasWait = call.ClampWait(seconds.value, longest), true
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
