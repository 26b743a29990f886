package export

import (
	"encoding/json"

	"crawld/fetcher/weburl"
	"crawld/store/report"
)

// redact removes the user names and passwords of URLs, and a session's cookies.
func redact(r *report.ExportRow) {
	r.URL, r.FinalURL = weburl.Redact(r.URL), weburl.Redact(r.FinalURL)
	r.Error, r.Headers, r.Extracted = weburl.RedactText(r.Error), weburl.RedactText(r.Headers), weburl.RedactText(r.Extracted)
	if r.InSession && r.Headers != "" {
		headers := parseHeaders(r.Headers)
		delete(headers, "set-cookie")
		encoded, _ := json.Marshal(headers) // cannot fail for strings
		r.Headers = string(encoded)
	}
}

// parseHeaders reads results.headers; what is unreadable counts as absent.
func parseHeaders(text string) map[string]string {
	headers := map[string]string{}
	if json.Unmarshal([]byte(text), &headers) != nil || headers == nil {
		return map[string]string{}
	}
	return headers
}
