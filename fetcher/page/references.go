package page

import (
	"net/url"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"crawld/fetcher/weburl"
)

// Links ignores what comes after this many distinct references on one
// page, or after this many bytes of URLs.
const (
	MaxLinks     = 100_000
	maxLinkBytes = 16 << 20
)

// references gathers a page's URLs as written. They are resolved at the end,
// because <base> also applies to those before it.
type references struct {
	refs []Link
	// seen holds the place of each in refs.
	seen    map[string]int
	base    string
	hasBase bool
}

// spareMaps holds empty maps for seen, which are most of what a page's links would allocate.
var spareMaps = sync.Pool{New: func() any { return map[string]int{} }}

// largestSpare keeps a huge map from being cleared for every small page.
const largestSpare = 500

func newReferences() *references {
	return &references{seen: spareMaps.Get().(map[string]int), refs: make([]Link, 0, 64)}
}

func (r *references) full() bool {
	return len(r.refs) >= MaxLinks
}

// add skips references that are empty or only a fragment: they name no other document.
func (r *references) add(ref string, use Use) {
	ref = strings.TrimFunc(ref, isHTMLSpace)
	if i := strings.IndexByte(ref, '#'); i >= 0 {
		ref = ref[:i+1] // the "#" keeps a space before it from being trimmed
	}
	if ref != "" && ref != "#" && !r.full() {
		r.refs = r.merge(r.refs, Link{weburl.URL{Text: ref}, use})
	}
}

// merge appends a link, or adds its use to the one with the same text.
func (r *references) merge(links []Link, link Link) []Link {
	if i, seen := r.seen[link.Text]; seen {
		links[i].Use |= link.Use
		return links
	}
	r.seen[link.Text] = len(links)
	return append(links, link)
}

func isHTMLSpace(r rune) bool {
	return r <= ' '
}

// noteBase takes a <base> tag; the first with an href counts.
func (r *references) noteBase(s *scanner) {
	if !r.hasBase {
		r.base, r.hasBase = s.lookup("href")
	}
}

// resolve gives the distinct http and https URLs in order of appearance, and ends the use of r.
func (r *references) resolve(text []byte, contentType, pageURL string) []Link {
	if r.hasBase {
		if u, err := weburl.Resolve(pageURL, r.base); err == nil {
			pageURL = u.Text
		}
	}
	base, err := weburl.NewBase(pageURL)
	if err != nil {
		return nil
	}
	pageEncoding := sync.OnceValue(func() encoding.Encoding { return encodingOf(text, contentType, true) })
	clear(r.seen)
	links := r.refs[:0]
	budget := maxLinkBytes
	for _, ref := range r.refs {
		if len(ref.Text) > weburl.MaxLength {
			continue
		}
		if budget -= len(pageURL) + len(ref.Text); budget < 0 {
			break
		}
		if u, err := base.Resolve(encodeQuery(ref.Text, pageEncoding)); err == nil {
			links = r.merge(links, Link{u, ref.Use})
		}
	}
	if len(r.refs) <= largestSpare {
		clear(r.seen)
		spareMaps.Put(r.seen)
	}
	return links
}

// encodeQuery spells a query in the page's own encoding, as browsers do and as
// the site therefore expects. A path is always UTF-8.
func encodeQuery(ref string, pageEncoding func() encoding.Encoding) string {
	path, query, _ := strings.Cut(ref, "?")
	if utf8.RuneCountInString(query) == len(query) || pageEncoding() == unicode.UTF8 {
		return ref
	}
	encoder := pageEncoding().NewEncoder()
	if letter, _ := encoder.String("a"); letter != "a" {
		return ref // UTF-16 pages send UTF-8
	}
	var out strings.Builder
	out.WriteString(path + "?")
	for _, r := range query {
		if r < utf8.RuneSelf {
			out.WriteRune(r)
			continue
		}
		encoded, err := encoder.String(string(r))
		if err != nil {
			return ref
		}
		out.WriteString(url.QueryEscape(encoded))
	}
	return out.String()
}
