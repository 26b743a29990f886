// Package words writes counts and times for people.
package words

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"
)

// NoBatch stands for the name of the jobs without a batch.
const NoBatch = "(no batch)"

// Number groups a number's digits.
func Number(n int) string { return humanize.Comma(int64(n)) }

// Plural counts a noun whose plural ends in s.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Span gives a length of time in its two largest units.
func Span(seconds float64) string {
	const day = 24 * 60 * 60
	switch s := int64(math.Ceil(max(0, seconds))); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %02ds", s/60, s%60)
	case s < day:
		return fmt.Sprintf("%dh %02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd %dh", s/day, s/3600%24)
	}
}

// Millis gives the length of a call.
func Millis(ms int64) string {
	if ms < 1000 {
		return fmt.Sprintf("%dms", ms)
	}
	return fmt.Sprintf("%.1fs", float64(ms)/1000)
}

// Until gives the end of a wait, and how far off it is.
func Until(t, now time.Time) string {
	layout := time.TimeOnly
	if t.Sub(now) > 12*time.Hour {
		layout = "2006-01-02 15:04"
	}
	return fmt.Sprintf("until %s UTC (in %s)", t.UTC().Format(layout), Span(t.Sub(now).Seconds()))
}
