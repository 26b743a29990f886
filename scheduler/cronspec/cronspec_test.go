package cronspec

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const layout = "2006-01-02T15:04"

func TestNext(t *testing.T) {
	const berlin = "CRON_TZ=Europe/Berlin " // changes at 01:00 UTC on 28 March and 31 October 2027
	for _, c := range []struct{ expr, times string }{
		{"@daily", "2027-01-02T06:00 2027-01-03T00:00 2027-01-04T00:00"},
		{" 0  2\t* * MON ", "2027-01-02T06:00 2027-01-04T02:00"},
		{"0 2 * * 7", "2027-01-02T06:00 2027-01-03T02:00 2027-01-10T02:00"},
		{"0 2 * * 1-7", "2027-01-01T06:00 2027-01-02T02:00 2027-01-03T02:00 2027-01-04T02:00"},
		{"0 2 * * 6,7", "2027-01-01T06:00 2027-01-02T02:00 2027-01-03T02:00 2027-01-09T02:00"},
		{"0 2 * * Mon-7/3", "2027-01-02T06:00 2027-01-03T02:00 2027-01-04T02:00 2027-01-07T02:00"},
		{"0 2 * * 2-7/2", "2027-01-02T06:00 2027-01-05T02:00"},
		{"0 0 29 2 *", "2027-01-02T06:00 2028-02-29T00:00 2032-02-29T00:00"},
		{berlin + "@every 90m", "2027-03-28T00:00 2027-03-28T01:30 2027-03-28T03:00"},
		{berlin + "0 2 * * *", "2027-03-27T01:00 2027-03-28T01:00 2027-03-29T00:00"},
		{berlin + "30 2 * * *", "2027-03-27T01:30 2027-03-28T01:00 2027-03-29T00:30"},
		{berlin + "0 3 * * *", "2027-03-27T02:00 2027-03-28T01:00 2027-03-29T01:00"},
		{berlin + "0 2 * * *", "2027-10-30T00:00 2027-10-31T00:00 2027-11-01T01:00"},
		{berlin + "30 2 * * *", "2027-10-30T00:30 2027-10-31T00:30 2027-11-01T01:30"},
		{berlin + "30 2 * * *", "2027-10-31T01:10 2027-11-01T01:30"},
		{berlin + "30 * * * *", "2027-03-28T00:30 2027-03-28T01:30 2027-03-28T02:30"},
		{berlin + "@hourly", "2027-10-30T23:00 2027-10-31T00:00 2027-10-31T01:00 2027-10-31T02:00"},
		{berlin + "*/20 * * * *", "2027-03-28T00:40 2027-03-28T01:00 2027-03-28T01:20"},
		{berlin + "*/20 0-6 * * *", "2027-10-31T00:40 2027-10-31T01:00 2027-10-31T01:20"},
		{berlin + "0 12 * * *", "2040-12-30T11:00 2040-12-31T11:00 2041-01-01T11:00"},
		{"TZ=America/Santiago @daily", "2027-09-04T04:00 2027-09-05T04:00 2027-09-06T03:00"},
	} {
		s, err := Parse(c.expr)
		if err != nil {
			t.Fatal(err)
		}
		times := strings.Fields(c.times)
		at, _ := time.Parse(layout, times[0])
		for _, want := range times[1:] {
			// The zone of the argument must not matter.
			if at = s.Next(at.In(time.FixedZone("", 5*3600))); at.Format(layout) != want {
				t.Errorf("%s: got %v, want %s", c.expr, at, want)
				break
			}
		}
	}
}

func TestDailyRunsOnceEveryDayOfTheYear(t *testing.T) {
	zones := []string{"Europe/Berlin", "America/New_York", "America/Havana", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Kathmandu"}
	rapid.Check(t, func(t *rapid.T) {
		expr := fmt.Sprintf("CRON_TZ=%s %d %d * * *",
			rapid.SampledFrom(zones).Draw(t, "zone"), rapid.IntRange(0, 59).Draw(t, "minute"), rapid.IntRange(0, 23).Draw(t, "hour"))
		s, err := Parse(expr)
		if err != nil {
			t.Fatal(err)
		}
		noon := time.Date(rapid.IntRange(2025, 2045).Draw(t, "year"), 1, 1, 12, 0, 0, 0, s.zone)
		at := noon.Add(-12*time.Hour - time.Second)
		for day := range 367 {
			if at = s.Next(at); at.In(s.zone).YearDay() != noon.AddDate(0, 0, day).YearDay() {
				t.Fatalf("%s: run %d is at %v", expr, day, at.In(s.zone))
			}
		}
	})
}

func TestParseNamesTheFault(t *testing.T) {
	for expr, want := range map[string]string{
		"":                      "five fields",
		"CRON_TZ=Europe/Berlin": "five fields",
		"TZ=UTC TZ=UTC":         "five fields",
		"TZ=":                   "unknown time zone",
		"TZ=Local @daily":       "unknown time zone",
		"CRON_TZ=Mars @daily":   "unknown time zone",
		"0 0 30 2 *":            "never fires",
		"* * * * * *":           "5 fields",
		"61 * * * *":            "above maximum",
		"0 0 * * 1-8":           "above maximum",
		"@every -1h":            "at least 1s",
		"@every":                "descriptor",
	} {
		if _, err := Parse(expr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", expr, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"CRON_TZ=Europe/Berlin */5 2 1-3 JAN ?", "@every 1h", "TZ="} {
		f.Add(seed)
	}
	now := time.Date(2027, 10, 31, 0, 59, 59, 5, time.UTC)
	f.Fuzz(func(t *testing.T, expr string) {
		if s, err := Parse(expr); err == nil && !s.Next(now).After(now) {
			t.Fatalf("%q next fires at %v", expr, s.Next(now))
		}
	})
}

func BenchmarkNext(b *testing.B) {
	s, _ := Parse("CRON_TZ=Europe/Berlin 30 2 * * *")
	for at := time.Date(2027, 3, 27, 12, 0, 0, 0, time.UTC); b.Loop(); {
		s.Next(at)
	}
}
