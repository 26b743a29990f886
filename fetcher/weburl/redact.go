package weburl

import (
	"regexp"
	"strings"
)

// login matches the two slashes that open a URL, which JSON may escape, and its
// user name and password.
var login = regexp.MustCompile(`((?:^|[:"])(?:\\?/){2})[^/?#\s"]+@`)

// RedactText drops the user name and password of every URL within text, whatever its scheme.
func RedactText(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return login.ReplaceAllString(text, "$1")
}

// Redact drops the user name and password from what was given as a URL. In an
// unusable one they may be anything before the last @.
func Redact(raw string) string {
	at := strings.LastIndexByte(raw, '@')
	if at < 0 {
		return raw
	}
	if settled, err := Settle(raw); err == nil {
		return RedactText(settled.Redacted())
	}
	return "…" + raw[at:]
}
