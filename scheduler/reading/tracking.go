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
	// urlInText matches a URL with parameters among other words, as in Markdown.
	urlInText = regexp.MustCompile(`https?://[^\s"'()<>]*[?;][^\s"'()<>]*`)
)

// withoutTracking takes out of the URLs in a value what only tracks a visitor, as a crawl does to tell its pages apart.
func withoutTracking(value json.RawMessage) json.RawMessage {
	if !bytes.ContainsAny(value, "?;(") {
		return value
	}
	return jsonString.ReplaceAllFunc(value, func(quoted []byte) []byte {
		text := Value{JSON: quoted}.String()
		urls := urlInText
		if wholeURL.MatchString(text) && !strings.Contains(text, "](") {
			urls = wholeURL
		}
		if clean := urls.ReplaceAllStringFunc(text, untracked); clean != text {
			return JSON(clean)
		}
		return quoted
	})
}

func untracked(url string) string {
	address, _, _ := strings.Cut(url, "#")
	return weburl.URL{Text: address}.Identity("") + url[len(address):]
}
