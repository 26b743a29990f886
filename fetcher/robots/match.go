package robots

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"crawld/fetcher/weburl"
)

// Allows reports whether an absolute URL may be fetched, and if not, the line
// that forbids it, such as "Disallow: /private".
func (r *Rules) Allows(url string) (ok bool, rule string) {
	if r == nil || len(r.rules) == 0 {
		return true, ""
	}
	target := pathAndQuery(url)
	if target == "/robots.txt" {
		return true, ""
	}
	loose := loosenQuery(target)
	for i := range r.rules {
		candidate, text := &r.rules[i], target
		if candidate.hasQuery {
			text = loose
		}
		if candidate.matches(text) {
			return candidate.allow, candidate.line
		}
	}
	return true, ""
}

// pathAndQuery gives the part of url that rules apply to, normalized.
func pathAndQuery(url string) string {
	// A server reads "/a/../private" as "/private", so the rules must too.
	if strings.Contains(url, "/.") || strings.Contains(url, "/%2") {
		if resolved, err := weburl.Resolve(url, ""); err == nil {
			url = resolved.Text
		}
	}
	url, _, _ = strings.Cut(url, "#")
	_, rest, _ := strings.Cut(url, "://")
	start := strings.IndexAny(rest, "/?")
	switch {
	case start < 0:
		return "/"
	case rest[start] == '?':
		return "/" + normalize(rest[start:])
	}
	return normalize(rest[start:])
}

type rule struct {
	prefix   string
	pieces   []string // the text after each "*"
	anchored bool     // ends with "$"
	hasQuery bool
	allow    bool
	rank     int    // higher wins: the longer pattern, then Allow
	line     string // empty for Allow
}

func newRule(pattern string, allow bool) rule {
	r := rule{allow: allow, hasQuery: strings.Contains(pattern, "?"), rank: 2 * len(loosenQuery(normalize(pattern)))}
	if allow {
		r.rank++
	} else {
		r.line = fmt.Sprintf("Disallow: %.200s", strings.Map(printable, pattern))
	}
	// The copy lets go of the file, of which pattern is a part.
	pattern, r.anchored = strings.CutSuffix(strings.Clone(loosenQuery(pattern)), "$")
	pieces := strings.Split(pattern, "*")
	for i, piece := range pieces {
		pieces[i] = normalize(piece)
	}
	r.prefix, r.pieces = pieces[0], pieces[1:]
	return r
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return unicode.ReplacementChar
}

// matches takes each piece at its earliest place, which never rules out a
// match, so there is no backtracking.
func (r *rule) matches(target string) bool {
	rest, ok := strings.CutPrefix(target, r.prefix)
	if !ok {
		return false
	}
	for i, piece := range r.pieces {
		if r.anchored && i == len(r.pieces)-1 {
			return strings.HasSuffix(rest, piece)
		}
		if _, rest, ok = strings.Cut(rest, piece); !ok {
			return false
		}
	}
	return !r.anchored || rest == ""
}

// keptEscaped are the bytes that mean something else in a URL once decoded. "*"
// and "$" are absent because an escape is how a rule names them literally.
const keptEscaped = ":/?#[]@!&'()+,;=%"

// normalize gives all spellings of a path the same bytes.
func normalize(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c != '%' {
			out = append(out, c)
			continue
		}
		if i+2 < len(text) {
			if decoded, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c = byte(decoded)
				i += 2
			}
		}
		if strings.IndexByte(keptEscaped, c) >= 0 {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

var queryEscapes = strings.NewReplacer("%3A", ":", "%3a", ":", "%2F", "/", "%2f", "/")

// loosenQuery makes "?a=https://b" and "?a=https%3A%2F%2Fb" alike, as in the
// examples of RFC 9309, section 2.2.2.
func loosenQuery(text string) string {
	path, query, _ := strings.Cut(text, "?")
	if !strings.Contains(query, "%") {
		return text
	}
	return path + "?" + queryEscapes.Replace(query)
}
