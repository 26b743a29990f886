package selector

import (
	"regexp"
	"strings"

	"crawld/fetcher/page"
)

// These know only the usual spellings. Any other says nothing about an element, which is safe.
var (
	plainName      = regexp.MustCompile(`^([#.]?)([-\w]+)$`)
	plainAttribute = regexp.MustCompile(`^\[([-\w]+)(?:[~|^$*]?=(?:([-\w]+)|"([!#-\[\]-~]*)"|'([!-&(-\[\]-~]*)'))?\]$`)
	// looksInside takes any escape in a pseudo-class for the name of one that does.
	looksInside = regexp.MustCompile(`(?is)^:(?:has|contains|matches|empty|.*\\)`)
)

// describe says what the simple selectors of a compound, as they are written, require of an element.
func describe(simple []string) (s page.Sought) {
	for _, written := range simple {
		if m := plainAttribute.FindStringSubmatch(written); m != nil && s.Part == "" {
			s.Attribute, s.Part = strings.ToLower(m[1]), m[2]+m[3]+m[4]
		}
		switch m := plainName.FindStringSubmatch(written); {
		case m == nil:
		case m[1] == "#":
			s.Attribute, s.Part = "id", m[2]
		case m[1] == ".":
			s.Attribute, s.Part = "class", m[2]
		default:
			s.Tag = strings.ToLower(m[2])
		}
	}
	return s
}
