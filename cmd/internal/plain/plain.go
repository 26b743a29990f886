// Package plain makes users' and fetched text safe to show in a terminal.
package plain

import (
	"strings"
	"unicode"
)

// Line replaces control and text-direction characters, line breaks included.
func Line(text string) string { return strings.Map(visible, text) }

// Text is Line, but keeps line breaks.
func Text(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' {
			return r
		}
		return visible(r)
	}, text)
}

func visible(r rune) rune {
	if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
		return unicode.ReplacementChar
	}
	return r
}
