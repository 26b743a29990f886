package call

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// MaxHostWait is the longest wait that a target is believed to mean.
const MaxHostWait = 24 * time.Hour

// ParseRetryAfter reads Retry-After, in seconds or as a date, clamped from 0 to longest.
func ParseRetryAfter(header http.Header, now time.Time, longest time.Duration) (wait time.Duration, given bool) {
	value := strings.TrimSpace(header.Get("Retry-After"))
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(seconds) {
		return ClampWait(seconds, longest), true
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	// The server's date is by its own clock, which may be wrong.
	if serverNow, err := http.ParseTime(header.Get("Date")); err == nil {
		now = serverNow
	}
	return ClampWait(until.Sub(now).Seconds(), longest), true
}

// ClampWait turns seconds into a wait from 0 to longest.
func ClampWait(seconds float64, longest time.Duration) time.Duration {
	return time.Duration(min(max(seconds, 0), longest.Seconds()) * float64(time.Second))
}
