package fetcher

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The longest waits that are believed. A quota can be a month away; nothing else should be.
const (
	maxHostWait  = 24 * time.Hour
	maxFourAWait = time.Hour
	maxQuotaWait = 32 * 24 * time.Hour
)

// parseRetryAfter reads Retry-After, in seconds or as a date, clamped from 0 to longest.
func parseRetryAfter(header http.Header, now time.Time, longest time.Duration) (wait time.Duration, given bool) {
	value := strings.TrimSpace(header.Get("Retry-After"))
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(seconds) {
		return clampWait(seconds, longest), true
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	// The server's date is by its own clock, which may be wrong.
	if serverNow, err := http.ParseTime(header.Get("Date")); err == nil {
		now = serverNow
	}
	return clampWait(until.Sub(now).Seconds(), longest), true
}

func clampWait(seconds float64, longest time.Duration) time.Duration {
	return time.Duration(min(max(seconds, 0), longest.Seconds()) * float64(time.Second))
}
