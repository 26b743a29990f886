package notify

import (
	"fmt"
	"strings"
	"unicode"
)

// active holds the characters by which some chat service mentions, links or formats.
// The services escape them in different ways, so none is sent at all.
const active = "@<>&*_~`|[]\\#:"

// inert puts text on one line, with a wide look-alike for each active character.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune(active, r):
			return r - '!' + '！'
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r):
			return -1
		}
		return r
	}, text)
}

// inertURL percent-encodes what a chat service could act on, so that the link still works.
func inertURL(url string) string {
	scheme, rest, _ := strings.Cut(url, "://")
	host, _, _ := strings.Cut(rest, "/")
	var out strings.Builder
	out.WriteString(inert(scheme) + "://")
	for i, c := range []byte(rest) {
		isNeeded := c == '&' && strings.Contains(rest[:i], "?") || c == ':' && i < len(host)
		if c <= ' ' || c > '~' || !isNeeded && strings.IndexByte(active+"()", c) >= 0 {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
