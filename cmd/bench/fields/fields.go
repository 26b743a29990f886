// Package fields defines the three fields that crawld and its peer read from real pages.
// One is a list, so that neither can stop before a page's end.
package fields

import (
	"bytes"
	"hash/crc32"

	"github.com/PuerkitoBio/goquery"
)

const (
	// Extract is the fields as crawld takes them.
	Extract = `{"title": "title", "heading": "h1", "sections": ["h2"]}`
	// JoinedSQL is what Read gives, as an expression on crawld's results.
	JoinedSQL = `ifnull(extracted ->> 'title', '') || ifnull(extracted ->> 'heading', '') ||
		ifnull((SELECT group_concat(value, '') FROM json_each(extracted, '$.sections')), '')`
)

// Read returns the text of all three.
func Read(page *goquery.Selection) []byte {
	first := func(selector string) string { return page.FindMatcher(goquery.Single(selector)).First().Text() }
	return []byte(first("title") + first("h1") + page.Find("h2").Text())
}

// Sum is a checksum of the ASCII letters and digits alone, since programs differ in white space and decoding.
func Sum(text []byte) uint32 {
	return crc32.ChecksumIEEE(bytes.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, text))
}
