package feed

import (
	"regexp"
	"strings"
	"time"
)

// The layouts leave no doubt about day and month, as 03/04/2027 would.
var (
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006",
	}
	clockLayouts = []string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", " 3:04 PM", " 3:04:05 PM"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"}

	// schemaTime matches the forms that the schema reads itself.
	schemaTime = regexp.MustCompile(`^([\d.]{9,}|\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?)$`)
)

// respellTime writes a time as the schema takes it. Text that it cannot read
// stays as it is, for the schema to refuse.
func respellTime(text string) string {
	if text == "" || schemaTime.MatchString(text) && strings.Count(text, ".") < 2 {
		return text
	}
	tidy := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	for _, zone := range zoneLayouts {
		for _, date := range dateLayouts {
			for _, clock := range clockLayouts {
				if t, err := time.Parse(date+clock+zone, tidy); err == nil {
					return t.UTC().Format("2006-01-02 15:04:05.999")
				}
			}
		}
	}
	return text
}
