// Package cronspec reads cron expressions and says when they next fire.
package cronspec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // CRON_TZ works on machines without a zone database

	"github.com/robfig/cron/v3"
)

const allHours = 1<<24 - 1

// Schedule is a parsed expression. The zero Schedule never fires.
type Schedule struct {
	// clock works on UTC alone, because the library skips and doubles runs when
	// clocks change. Next hands it wall-clock readings dressed as UTC.
	clock cron.Schedule
	zone  *time.Location

	catchesUp bool // a time that the clocks jump over fires at the jump
	repeats   bool // a time that the clocks show twice fires twice
}

// Parse reads five fields, "@every DURATION" or a name such as "@daily". Times
// are UTC unless the expression starts with "CRON_TZ=ZONE".
func Parse(expr string) (Schedule, error) {
	s, err := parse(strings.Fields(expr))
	if err != nil {
		return Schedule{}, fmt.Errorf("cron expression %.100q: %w", expr, err)
	}
	return s, nil
}

func parse(fields []string) (Schedule, error) {
	zone, fields, err := cutZone(fields)
	if err != nil {
		return Schedule{}, err
	}
	// The library panics on a further zone that nothing follows.
	if len(fields) == 0 || strings.Contains(fields[0], "=") {
		return Schedule{}, errors.New(`want five fields such as "0 2 * * *", "@daily" or "@every 1h"`)
	}
	if len(fields) == 5 {
		fields[4] = withoutSeven(fields[4])
	}
	clock, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return Schedule{}, err
	}
	spec, ok := clock.(*cron.SpecSchedule)
	if !ok {
		// The library would quietly turn "@every -1h" into every second.
		if every, _ := time.ParseDuration(fields[1]); every < time.Second {
			return Schedule{}, errors.New("@every takes at least 1s")
		}
		return Schedule{clock: clock, zone: time.UTC}, nil
	}
	spec.Location = time.UTC
	if spec.Next(time.Unix(0, 0)).IsZero() {
		return Schedule{}, errors.New("it never fires: no date and time match")
	}
	hourly := spec.Hour&allHours == allHours
	return Schedule{clock: spec, zone: zone, catchesUp: !hourly, repeats: hourly || fields[0][0] == '*'}, nil
}

var weekdayNumbers = strings.NewReplacer("sun", "0", "mon", "1", "tue", "2", "wed", "3", "thu", "4", "fri", "5", "sat", "6")

// throughSeven matches weekdays that end at 7, and gives their start and step.
var throughSeven = regexp.MustCompile(`^(?:0*([0-7])-)?0*7(?:/0*([1-9]\d{0,8}))?$`)

// withoutSeven rewrites a field of weekdays so that Sunday is 0, since the library knows no 7.
func withoutSeven(field string) string {
	var days []string
	for item := range strings.SplitSeq(field, ",") {
		match := throughSeven.FindStringSubmatch(weekdayNumbers.Replace(strings.ToLower(item)))
		if match == nil {
			days = append(days, item)
			continue
		}
		first, _ := strconv.Atoi(cmp.Or(match[1], "7"))
		step, _ := strconv.Atoi(cmp.Or(match[2], "1"))
		for day := first; day <= 7; day += step {
			days = append(days, strconv.Itoa(day%7))
		}
	}
	return strings.Join(days, ",")
}

func cutZone(fields []string) (*time.Location, []string, error) {
	if len(fields) == 0 {
		return time.UTC, fields, nil
	}
	name, found := strings.CutPrefix(strings.TrimPrefix(fields[0], "CRON_"), "TZ=")
	if !found {
		return time.UTC, fields, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, nil, fmt.Errorf("unknown time zone %.100q: want a name such as Europe/Berlin", name)
	}
	return zone, fields[1:], nil
}

// Next gives the first run later than after, in UTC, or the zero time if there is
// none within five years.
//
// A time of day runs once on the days when clocks change: at the jump if it is
// skipped, and the first time round if it is repeated. Hourly and every-N-minute
// schedules keep their rhythm.
func (s Schedule) Next(after time.Time) time.Time {
	if s.clock == nil {
		return time.Time{}
	}
	after = after.UTC()
	for p := s.periodAt(after); ; {
		wall := s.clock.Next(after.Add(p.offset))
		if wall.IsZero() {
			return wall
		}
		run := wall.Add(-p.offset)
		if p.end.IsZero() || run.Before(p.end) {
			if s.repeats || !run.Before(p.repeatsUntil) {
				return run
			}
			after = run
			continue
		}
		change, next := p.end, s.periodAt(p.end)
		if s.catchesUp && run.Before(change.Add(next.offset-p.offset)) {
			return change
		}
		after, p = change.Add(-time.Second), next
	}
}

// period is a stretch of time in which a zone's clocks do not change.
type period struct {
	offset       time.Duration
	repeatsUntil time.Time // before this, the clocks show what the last period showed too
	end          time.Time // zero if they never change again
}

func (s Schedule) periodAt(t time.Time) period {
	start, end := t.In(s.zone).ZoneBounds()
	if !end.IsZero() && !end.After(t) {
		// On the last day of a leap year, ZoneBounds can name an end that has passed.
		end = t.Add(24 * time.Hour)
	}
	offset := s.offsetAt(t)
	setBack := s.offsetAt(start.Add(-time.Second)) - offset
	return period{offset: offset, repeatsUntil: start.Add(setBack), end: end.UTC()}
}

func (s Schedule) offsetAt(t time.Time) time.Duration {
	_, seconds := t.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}
