package reading

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"crawld/fetcher/weburl"
)

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// wholeURL matches a text that is one URL, which may be relative, with parameters or a session in it.
	wholeURL = regexp.MustCompile(`^\S*(?:[?;]\S+=|/\(S\()\S*$`)
)

// withoutTracking takes out of the URLs in a value what only tracks a visitor, as a crawl does to tell its pages apart.
func withoutTracking(value json.RawMessage) json.RawMessage {
	if !bytes.ContainsAny(value, "?;(") {
		return value
	}
	return jsonString.ReplaceAllFunc(value, func(quoted []byte) []byte {
		text := Value{JSON: quoted}.String()
		if !wholeURL.MatchString(text) {
			return quoted
		}
		address, _, _ := strings.Cut(text, "#")
		return JSON(weburl.URL{Text: address}.Identity("") + text[len(address):])
	})
}
