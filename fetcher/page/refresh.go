package page

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/text/encoding"

	"crawld/fetcher/weburl"
)

// A refresh stands for a redirect if it comes too soon for anything to be read, or
// soon after a short notice. Any other page is meant to be read first.
const (
	instantSeconds = 1
	noticeSeconds  = 10
	noticeBytes    = 500
)

// refreshValue matches a value such as "5; url=/next".
var refreshValue = regexp.MustCompile(`(?is)^\s*([\d.]+)(?:\s*$|[\s;,]+(?:url\s*=\s*)?(?:'(.*)'|"(.*)"|['"]?(.*)))`)

// parseRefresh gives an empty target for a page that reloads itself.
func parseRefresh(value string) (seconds int, target string, ok bool) {
	match := refreshValue.FindStringSubmatch(value[:min(len(value), 2*weburl.MaxLength)])
	if match == nil {
		return 0, "", false
	}
	whole, _, _ := strings.Cut(match[1], ".")
	seconds, _ = strconv.Atoi("0" + whole) // too many digits give the largest number
	return seconds, strings.TrimSpace(match[2] + match[3] + match[4]), true
}

// refreshTarget gives the URL in a refresh, or "".
func refreshTarget(value string) string {
	_, target, _ := parseRefresh(value)
	return target
}

// Forward gives the other page that a Refresh header or <meta> sends a browser
// straight on to, or "".
func Forward(body []byte, header http.Header, pageURL string) string {
	if len(header["Refresh"]) == 0 && !mentionsRefresh(body) {
		return ""
	}
	contentType := header.Get("Content-Type")
	text, isText := Text(body, contentType, false)
	if !isText || !IsHTML(body, contentType) && len(body) > noticeBytes {
		return "" // a file is worth having, whatever is to come after it
	}
	var found forward
	value, _ := Text([]byte(header.Get("Refresh")), "text/plain", false)
	found.note(string(value), pageURL)
	if IsHTML(body, contentType) {
		found.scan(text, pageURL)
	}
	if found.target == "" || found.seconds > noticeSeconds || found.seconds > instantSeconds && found.shown > noticeBytes {
		return ""
	}
	pageEncoding := func() encoding.Encoding { return encodingOf(body, contentType, utf8.Valid(body)) }
	to, _ := weburl.Resolve(found.base, encodeQuery(found.target, pageEncoding))
	if self, _ := weburl.Resolve(pageURL, pageURL); to == self {
		return ""
	}
	return to.Text
}

// mentionsRefresh spares most pages a reading of their tags. It looks for the rare letter of "http-equiv".
func mentionsRefresh(body []byte) bool {
	for _, letter := range []byte("qQ") {
		for rest := body; ; {
			at := bytes.IndexByte(rest, letter)
			if at < 0 {
				break
			}
			rest = rest[at+1:]
			if hasPrefixFold(rest, "uiv") && hasPrefixFold(bytes.TrimLeft(rest[3:], "=\"' \t\r\n"), "refresh") {
				return true
			}
		}
	}
	return false
}

func hasPrefixFold(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && bytes.EqualFold(text[:len(prefix)], []byte(prefix))
}

// forward is the refresh that a browser obeys.
type forward struct {
	isSet        bool
	seconds      int
	target, base string
	// shown is about how many bytes of text the page has.
	shown int
}

// note keeps the soonest refresh, and the last of equals.
func (f *forward) note(value, base string) {
	if seconds, target, ok := parseRefresh(value); ok && (!f.isSet || seconds <= f.seconds) {
		f.isSet, f.seconds, f.target, f.base = true, seconds, target, base
	}
}

// scan skips <noscript>, whose refresh leads away from the real page to a plea for JavaScript.
func (f *forward) scan(text []byte, pageURL string) {
	base, inert, isRaw := "", 0, false
	for s := newScanner(text); s.next(); isRaw = hasRawText(s.tag) {
		switch {
		case isInert(s.tag):
			inert++
		case isInert(s.closedTag()):
			inert = max(0, inert-1)
		case inert > 0:
		case s.kind == html.TextToken && !isRaw:
			f.shown += len(bytes.TrimSpace(s.raw()))
		case s.tag == atom.Base && base == "" && s.attr("href") != "":
			declared, _ := weburl.Resolve(pageURL, s.attr("href"))
			base = declared.Text
		case s.tag == atom.Meta && strings.EqualFold(s.attr("http-equiv"), "refresh"):
			f.note(s.attr("content"), cmp.Or(base, pageURL))
		}
	}
}

func isInert(tag atom.Atom) bool {
	return tag == atom.Noscript || tag == atom.Noframes || tag == atom.Template
}
