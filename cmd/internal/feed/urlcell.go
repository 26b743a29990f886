package feed

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"crawld/fetcher/weburl"
)

// secondURL matches a URL after a space, or after a separator that is not in a query.
var secondURL = regexp.MustCompile(`(?i)(\s|^[^?#]*[,;|]|^https?://)https?://`)

// settleCell is weburl.Settle, but also refuses what would pass as a URL and
// yet is hardly what was meant. Fetching it would waste a call.
func settleCell(cell string) (weburl.URL, error) {
	cell = trim(cell)
	settled, err := weburl.Settle(cell)
	switch hidden := strings.IndexFunc(cell, isHiddenMark); {
	case hashValue.MatchString(cell):
		err = fmt.Errorf("%.40s stands where the URL should be: fill the cell, or delete the row", cell)
	case strings.Count(cell, "://") > 1 && secondURL.MatchString(cell):
		err = errors.New("there are two URLs here, or http:// twice: give each URL a row of its own")
	case err != nil:
	case !strings.Contains(cell, "/") && !namesSite(cell):
		err = errors.New("this does not look like a site's name: if it is one, start it with https://")
	case hidden >= 0:
		err = fmt.Errorf("the URL has an invisible character (%U) inside it: type it again", []rune(cell[hidden:])[0])
	case strings.HasSuffix(cell, "…"):
		err = errors.New("the URL ends in …, so it was cut short for display: copy the link's address instead")
	case strings.HasSuffix(cell, "_x000D_"):
		err = errors.New("the URL ends in _x000D_, which is how Excel writes a line break: remove that")
	}
	return settled, err
}

// isHiddenMark leaves out the joiners, which are part of words in some scripts.
func isHiddenMark(r rune) bool {
	return r > unicode.MaxASCII && (r == '\u200B' || r == '\uFEFF' || r == '\u00AD' || unicode.Is(unicode.Bidi_Control, r))
}
