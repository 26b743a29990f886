package lenient

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"
)

// listItem matches up to a comma that is not in quotes.
var listItem = regexp.MustCompile(`(?:"[^"]*"|[^,])+`)

// SettleContentType replaces several Content-Types with the one that a browser
// uses: the last, with the charset of an earlier one of the same type if it has none.
func SettleContentType(header http.Header) {
	values := header["Content-Type"]
	if len(values) == 0 || len(values) == 1 && !strings.Contains(values[0], ",") {
		return
	}
	var chosen, chosenType string
	for _, item := range listItem.FindAllString(strings.Join(values, ","), -1) {
		item = strings.TrimSpace(item)
		mediaType, parameters, _ := strings.Cut(strings.ToLower(item), ";")
		mediaType = strings.TrimSpace(mediaType)
		namesType := strings.Contains(mediaType, "/") && mediaType != "*/*"
		if namesType && (mediaType != chosenType || strings.Contains(parameters, "charset")) {
			chosen, chosenType = item, mediaType
		}
	}
	if chosen != "" {
		header["Content-Type"] = []string{chosen}
	}
}

// Location gives the first Location that is not empty. Bytes that are not UTF-8
// are escaped, so that the server gets back what it sent.
func Location(header http.Header) string {
	location := cmp.Or(header["Location"]...)
	if utf8.ValidString(location) {
		return location
	}
	var escaped []byte
	for _, c := range []byte(location) {
		if c < utf8.RuneSelf {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		}
	}
	return string(escaped)
}
