package foura

import (
	"bytes"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"crawld/fetcher/internal/call"
)

var (
	replacementChar = []byte("\uFFFD")
	declaredCharset = regexp.MustCompile(`(?i)(?:charset|<\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)`)
	lateCharset     = regexp.MustCompile(`(?i)<meta[^<>]*charset\s*=\s*["']?([\w-]+)`)
	namesUTF8       = regexp.MustCompile(`(?i)^utf[-_]?8$`)
	textualType     = regexp.MustCompile(`(?i)^\s*$|text/|json|[/+]xml|script|yaml|csv|urlencoded`)
)

// isDamaged reports whether FourA lost bytes in sending a body as text. Its
// decoder leaves U+FFFD for each sequence that is not UTF-8, but a sound page
// may hold a few of those too.
func isDamaged(header http.Header, text []byte) bool {
	if !utf8.Valid(text) {
		return true
	}
	contentType := header.Get("Content-Type")
	lost := bytes.Count(text, replacementChar)
	if lost == 0 && (strings.HasPrefix(contentType, "text/") || textualType.MatchString(contentType)) {
		return false
	}
	// Replacing or recoding bytes changes the length.
	length, err := strconv.Atoi(header.Get("Content-Length"))
	lengthKnown := err == nil && header.Get("Content-Encoding") == ""
	if lengthKnown && length == len(text) {
		return false
	}
	if !textualType.MatchString(contentType) || bytes.IndexByte(text, 0) >= 0 {
		return lost > 0 || lengthKnown
	}
	// In a legacy charset, most characters outside ASCII are lost and some survive by chance.
	if survived := countNonASCII(text) - lost; survived > 4*lost {
		return false
	}
	const metaWithin, fewest, sparsest = 2048, 16, 200
	declared := declaredCharset.FindStringSubmatch(contentType + " " + string(call.CutBytes(text, metaWithin)))
	if declared == nil {
		declared = lateCharset.FindStringSubmatch(string(text))
	}
	if declared != nil && !namesUTF8.MatchString(declared[1]) {
		return true
	}
	return lost >= fewest && lost*sparsest >= len(text)
}

func countNonASCII(text []byte) (count int) {
	for _, b := range text {
		if b >= utf8.RuneSelf && utf8.RuneStart(b) {
			count++
		}
	}
	return count
}
