package status

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"
)

const noBatch = "(no batch)"

func number(n int) string { return humanize.Comma(int64(n)) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// span gives a length of time in its two largest units.
func span(seconds float64) string {
	switch s := int64(math.Ceil(max(0, seconds))); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %02ds", s/60, s%60)
	case s < daySeconds:
		return fmt.Sprintf("%dh %02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd %dh", s/daySeconds, s/3600%24)
	}
}

func millis(ms int64) string {
	if ms < 1000 {
		return fmt.Sprintf("%dms", ms)
	}
	return fmt.Sprintf("%.1fs", float64(ms)/1000)
}

func until(t, now time.Time) string {
	layout := time.TimeOnly
	if t.Sub(now) > 12*time.Hour {
		layout = "2006-01-02 15:04"
	}
	return fmt.Sprintf("until %s UTC (in %s)", t.UTC().Format(layout), span(t.Sub(now).Seconds()))
}
