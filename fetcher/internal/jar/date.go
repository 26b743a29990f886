package jar

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// dateParts are tried in this order on each token of a date. Each takes the first token that fits.
var dateParts = [...]*regexp.Regexp{
	regexp.MustCompile(`^(\d\d?:\d\d?:\d\d?)(?:\D|$)`),
	regexp.MustCompile(`^(\d\d?)(?:\D|$)`),
	regexp.MustCompile(`(?i)^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`),
	regexp.MustCompile(`^(\d{2,4})(?:\D|$)`),
}

var dateToken = regexp.MustCompile(`[[:alnum:]:]+`)

// parseDate reads an Expires attribute by section 5.1.1 of RFC 6265, which
// takes the parts in any order and ignores the rest, time zone included.
func parseDate(text string) (date time.Time, ok bool) {
	var found [len(dateParts)]string
	for _, token := range dateToken.FindAllString(text, -1) {
		for i, part := range dateParts {
			if match := part.FindStringSubmatch(token); match != nil && found[i] == "" {
				found[i] = match[1]
				break
			}
		}
	}
	year, err := strconv.Atoi(found[3])
	switch {
	case err != nil, 100 <= year && year <= 1600:
		return date, false
	case year < 70:
		year += 2000
	case year < 100:
		year += 1900
	}
	date, err = time.Parse("15:4:5 2 Jan 2006", fmt.Sprint(strings.Join(found[:3], " "), " ", year))
	return date, err == nil
}
