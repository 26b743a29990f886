package weburl

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// The WHATWG parser takes quadratic time in these two, so it is spared longer ones.
const (
	maxSegments  = 256
	maxAuthority = 512
)

var (
	errReference = errors.New("the link is not a valid URL")
	errIntricate = fmt.Errorf("the URL has more than %d path segments or more than %d bytes before its path", maxSegments, maxAuthority)
)

// Resolve gives the http or https URL that ref means on the page at base, by the
// WHATWG rules and without its fragment. Resolve(u, u) is the canonical form of u.
func Resolve(base, ref string) (URL, error) {
	b, err := NewBase(base)
	if err != nil {
		return URL{}, err
	}
	return b.Resolve(ref)
}

// Base resolves many links of one page. It is not safe for concurrent use.
type Base struct {
	page      URL
	root      string      // page.Text up to the slash that starts its path
	directory string      // page.Text through the last slash of its path
	parsed    *whatwg.Url // nil until a link needs the full parser
}

// NewBase takes an absolute http or https URL.
func NewBase(base string) (*Base, error) {
	if len(base) > MaxLength {
		return nil, errTooLong
	}
	b := &Base{}
	var ok bool
	if b.page, ok = plainAbsolute(base); !ok {
		if isIntricate(base) {
			return nil, errIntricate
		}
		var err error
		if b.page, err = settleParsed(whatwg.Parse(base)); err != nil {
			return nil, err
		}
	}
	p, _ := split(b.page.Text)
	b.root = b.page.Text[:len(b.page.Text)-len(p.rest)]
	path, _, _ := strings.Cut(b.page.Text, "?")
	b.directory = path[:strings.LastIndexByte(path, '/')+1]
	return b, nil
}

// Resolve is like the function Resolve.
func (b *Base) Resolve(ref string) (URL, error) {
	if len(ref) > MaxLength {
		return URL{}, errTooLong
	}
	if u, ok := b.resolvePlain(ref); ok && len(u.Text) <= MaxLength {
		return u, nil
	}
	if hasOtherScheme(ref) {
		return URL{}, errScheme
	}
	if isIntricate(ref) || isIntricate(b.page.Text) {
		return URL{}, errIntricate
	}
	if b.parsed == nil {
		parsed, err := whatwg.Parse(b.page.Text)
		if err != nil {
			return URL{}, errReference
		}
		b.parsed = parsed
	}
	return settleParsed(b.parsed.Parse(ref))
}

// authorityOf matches the many ways of starting a URL with an authority, and that authority.
var authorityOf = regexp.MustCompile(`^[\x00- ]*(?:[a-zA-Z][a-zA-Z0-9+.\t\r\n-]*:|[/\\][\t\r\n]*[/\\])[/\\\t\r\n]*([^/\\]*)`)

func isIntricate(text string) bool {
	if end := strings.IndexAny(text, "?#"); end >= 0 {
		text = text[:end]
	}
	if strings.Count(text, "/")+strings.Count(text, `\`) > maxSegments {
		return true
	}
	if len(text) <= maxAuthority {
		return false
	}
	match := authorityOf.FindStringSubmatch(text)
	return match != nil && len(match[1]) > maxAuthority
}

func settleParsed(u *whatwg.Url, err error) (URL, error) {
	if err != nil {
		return URL{}, errReference
	}
	if scheme := u.Scheme(); scheme != "http" && scheme != "https" {
		return URL{}, errScheme
	}
	return Settle(u.Href(true))
}

var schemeBytes = newByteSet(lower + upper)

func hasOtherScheme(ref string) bool {
	scheme, _, found := strings.Cut(ref, ":")
	return found && scheme != "" && schemeBytes.holds(scheme) &&
		!strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https")
}

// resolvePlain handles the links that need only be joined to the base, which is
// nearly all of them, at a small part of the full parser's cost. It reports false
// whenever in doubt; a fuzz test holds it equal to the parser.
func (b *Base) resolvePlain(ref string) (URL, bool) {
	ref, _, _ = strings.Cut(ref, "#")
	prefix := b.directory
	switch {
	case ref == "":
		return b.page, true
	case strings.HasPrefix(ref, "//"):
		return plainAbsolute(b.root[:strings.IndexByte(b.root, '/')] + ref)
	case ref[0] == '/':
		prefix = b.root
	case ref[0] == '?':
		prefix, _, _ = strings.Cut(b.page.Text, "?")
	case strings.Contains(ref[:authorityEnd(ref)], ":"):
		return plainAbsolute(ref)
	default:
		ref = strings.TrimPrefix(ref, "./")
		for ; strings.HasPrefix(ref, "../"); ref = ref[len("../"):] {
			if len(prefix) > len(b.root)+1 {
				prefix = prefix[:strings.LastIndexByte(prefix[:len(prefix)-1], '/')+1]
			}
		}
	}
	if !isPlainTarget(ref) {
		return URL{}, false
	}
	return URL{Text: prefix + ref, Host: b.page.Host}, true
}

// plainAbsolute accepts a URL that is in canonical form but for a fragment or a missing path.
func plainAbsolute(text string) (URL, bool) {
	text, _, _ = strings.Cut(text, "#")
	p, ok := split(text)
	if !ok || !strings.HasPrefix(text, p.scheme) || p.userinfo != "" || !isPlainHost(p.scheme, p.hostPort) || !isPlainTarget(p.rest) {
		return URL{}, false
	}
	if !strings.HasPrefix(p.rest, "/") {
		text = text[:len(text)-len(p.rest)] + "/" + p.rest
	}
	return URL{Text: text, Host: p.hostPort}, len(text) <= MaxLength
}

var plainBytes = newByteSet(plain)

// isPlainTarget reports whether a path and query have nothing to escape and no
// segment that could be "." or "..".
func isPlainTarget(target string) bool {
	for i := range len(target) {
		c := target[i]
		if !plainBytes[c] {
			return false
		}
		if (c == '.' || c == '%') && (i == 0 || target[i-1] == '/') {
			if rest := target[i:]; c == '.' || strings.HasPrefix(rest, "%2e") || strings.HasPrefix(rest, "%2E") {
				return false
			}
		}
	}
	return true
}
