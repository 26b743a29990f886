package export

import (
	"encoding/json"
	"regexp"
	"strings"

	"crawld/fetcher/weburl"
	"crawld/store/report"
)

var (
	userInText = regexp.MustCompile(`(?i)([a-z]://)[^/?#\s"]*@`)
	// In an unusable URL there is no telling where a password ends.
	throughLastAt = regexp.MustCompile(`(?s)^(\s*[a-zA-Z]+://)?.*@`)
)

// redact removes the user names and passwords of URLs, and a session's cookies.
func redact(r *report.ExportRow) {
	r.URL, r.FinalURL = redactURL(r.URL), redactURL(r.FinalURL)
	r.Error, r.Headers, r.Extracted = redactText(r.Error), redactText(r.Headers), redactText(r.Extracted)
	if r.InSession && r.Headers != "" {
		headers := parseHeaders(r.Headers)
		delete(headers, "set-cookie")
		encoded, _ := json.Marshal(headers) // cannot fail for strings
		r.Headers = string(encoded)
	}
}

func redactURL(url string) string {
	if !strings.Contains(url, "@") {
		return url
	}
	if settled, err := weburl.Settle(url); err == nil {
		return settled.Redacted()
	}
	return throughLastAt.ReplaceAllString(url, "$1")
}

func redactText(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return userInText.ReplaceAllString(text, "$1")
}

// parseHeaders reads results.headers; what is unreadable counts as absent.
func parseHeaders(text string) map[string]string {
	headers := map[string]string{}
	if json.Unmarshal([]byte(text), &headers) != nil || headers == nil {
		return map[string]string{}
	}
	return headers
}
