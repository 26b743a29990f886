// Package page reads fetched bodies: their text, their links and their tree of elements.
package page

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

var utf8Mark = []byte("\uFEFF")

// Text gives body as UTF-8 without a byte-order mark, or false if it is binary.
// If body already is that text, the result is the very same slice. Set decoded
// when body is known to be UTF-8, whatever it declares.
func Text(body []byte, contentType string, decoded bool) (text []byte, ok bool) {
	media := mediaType(contentType)
	if !isText(body, media, contentType) {
		return nil, false
	}
	if isPlainASCII(body) {
		return body, true
	}
	valid := utf8.Valid(body)
	enc := unicode.UTF8
	if !decoded {
		enc = encodingOf(body, contentType, valid)
	}
	if enc == simplifiedchinese.GBK {
		enc = simplifiedchinese.GB18030 // browsers read the larger set under either name
	}
	if enc != unicode.UTF8 || !valid {
		var err error
		if body, err = enc.NewDecoder().Bytes(body); err != nil {
			return nil, false
		}
	}
	return bytes.TrimPrefix(body, utf8Mark), true
}

// isPlainASCII reports whether body reads the same in every encoding, which
// spares most pages the search for one.
func isPlainASCII(body []byte) bool {
	rest := body
	for ; len(rest) >= 8; rest = rest[8:] {
		if binary.LittleEndian.Uint64(rest)&0x8080808080808080 != 0 {
			return false
		}
	}
	for _, c := range rest {
		if c >= utf8.RuneSelf {
			return false
		}
	}
	return !hasShifts(body)
}

// hasShifts reports a NUL or an escape, which hint at UTF-16 and ISO-2022-JP.
func hasShifts(body []byte) bool {
	return bytes.IndexByte(body, 0) >= 0 || bytes.IndexByte(body, 0x1b) >= 0
}

// isText believes a textual Content-Type unless the bytes plainly deny it, and
// any other unless they plainly are text.
func isText(body []byte, media, contentType string) bool {
	family, subtype, _ := strings.Cut(media, "/")
	switch {
	case family == "text" || subtype == "xml" || strings.HasSuffix(subtype, "+xml") ||
		strings.HasSuffix(subtype, "json") || strings.HasSuffix(subtype, "javascript"):
		return bytes.IndexByte(head(body), 0) < 0 || looksLikeText(body) || startsWithTag(body) ||
			strings.Contains(strings.ToLower(contentType), "utf-16")
	case media == "":
		return looksLikeText(body)
	case family == "image" || family == "audio" || family == "video" || family == "font" || subtype == "pdf":
		return false
	}
	return looksLikeText(body) && utf8.Valid(body)
}

func startsWithTag(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(head(body), "\x00 \t\r\n"), []byte("<"))
}

func looksLikeText(body []byte) bool {
	return strings.HasPrefix(http.DetectContentType(body), "text/")
}

// IsHTML goes by the Content-Type, and by the body only if that says nothing.
func IsHTML(body []byte, contentType string) bool {
	switch mediaType(contentType) {
	case "text/html", "application/xhtml+xml":
		return true
	case "", "application/octet-stream":
		return strings.HasPrefix(http.DetectContentType(bytes.TrimPrefix(body, utf8Mark)), "text/html")
	}
	return false
}

// mediaType gives "" for a Content-Type that names none.
func mediaType(contentType string) string {
	media := strings.TrimSpace(contentType)
	if end := strings.IndexAny(media, ";, \t"); end >= 0 {
		media = media[:end]
	}
	media = strings.ToLower(media)
	if !strings.Contains(media, "/") || media == "*/*" || strings.HasSuffix(media, "/unknown") {
		return ""
	}
	return media
}

func head(body []byte) []byte {
	return body[:min(len(body), 1024)]
}
