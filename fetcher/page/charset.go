package page

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/net/html/atom"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

var marks = map[string]string{"\xef\xbb\xbf": "utf-8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be"}

var (
	charsetParameter = regexp.MustCompile(`(?i)charset\s*=\s*["']?\s*([^\s"';,]+)`)
	// prolog is how XML and CSS declare an encoding.
	prolog = regexp.MustCompile(`^\s*(?:<\?xml[^>]*?encoding\s*=|@charset)\s*["']([^"']+)`)
)

// encodingOf follows HTML's order: a byte-order mark, the header, the page's own
// declaration, and else UTF-8 or Windows-1252. valid says whether body is valid UTF-8.
func encodingOf(body []byte, contentType string, valid bool) encoding.Encoding {
	for mark, label := range marks {
		if bytes.HasPrefix(body, []byte(mark)) {
			return labelled(label)
		}
	}
	media := mediaType(contentType)
	if valid && strings.HasSuffix(media, "json") && !hasShifts(body) {
		return unicode.UTF8 // JSON has no charset parameter
	}
	if enc := labelled(submatch(charsetParameter, []byte(contentType))); enc != nil {
		return enc
	}
	if media == "text/html" || media == "" {
		if enc := metaEncoding(body); enc != nil {
			return enc
		}
	}
	if enc := Declared(body); enc != nil {
		return enc
	}
	if valid {
		return unicode.UTF8
	}
	return charmap.Windows1252
}

// Declared gives the encoding that an XML file or style sheet names at its start, or nil.
func Declared(start []byte) encoding.Encoding { return selfLabelled(submatch(prolog, head(start))) }

// metaEncoding gives the first known encoding that a <meta> names, wherever it stands, or nil.
func metaEncoding(body []byte) encoding.Encoding {
	if !mentionsCharset(body) {
		return nil // far quicker than reading the tags
	}
	for s := newScanner(body); s.next(); {
		if s.tag != atom.Meta {
			continue
		}
		label, found := s.lookup("charset")
		if !found && strings.EqualFold(s.attr("http-equiv"), "content-type") {
			label = submatch(charsetParameter, []byte(s.attr("content")))
		}
		if enc := selfLabelled(label); enc != nil {
			return enc
		}
	}
	return nil
}

// mentionsCharset reports whether the word stands before an equals sign, in any letter case.
func mentionsCharset(body []byte) bool {
	const word = "charset"
	for {
		end := bytes.IndexByte(body, '=')
		if end < 0 {
			return false
		}
		name := body[:end]
		for len(name) > 0 && name[len(name)-1] <= ' ' {
			name = name[:len(name)-1]
		}
		if len(name) >= len(word) && name[len(name)-1]|0x20 == 't' && bytes.EqualFold(name[len(name)-len(word):], []byte(word)) {
			return true
		}
		body = body[end+1:]
	}
}

// labelled gives nil for an unknown label.
func labelled(label string) encoding.Encoding {
	enc, _ := htmlindex.Get(label)
	return enc
}

// selfLabelled is for a label in the page itself. It was legible as ASCII, so the page is not UTF-16.
func selfLabelled(label string) encoding.Encoding {
	enc := labelled(label)
	switch enc {
	case labelled("utf-16le"), labelled("utf-16be"):
		return unicode.UTF8
	case charmap.XUserDefined:
		return charmap.Windows1252
	}
	return enc
}

func submatch(pattern *regexp.Regexp, text []byte) string {
	if match := pattern.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}
