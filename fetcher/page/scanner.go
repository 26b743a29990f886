package page

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// longTag is the length past which a tag may have an outlandish number of attributes.
const longTag = 4 << 10

// scanner walks the tokens of a page without building a tree.
type scanner struct {
	*html.Tokenizer
	rest    []byte // what follows the current token
	raw     []byte // the current token as written
	kind    html.TokenType
	tag     atom.Atom // zero unless the token is a known start tag
	attrs   []attribute
	unread  bool // the tag has attributes that are not yet in attrs
	swollen bool
}

type attribute struct {
	name, value []byte
}

func newScanner(text []byte) *scanner {
	s := &scanner{rest: text}
	s.restart()
	return s
}

func (s *scanner) restart() {
	s.Tokenizer, s.swollen = html.NewTokenizer(bytes.NewReader(s.rest)), false
}

// next moves to the next token and reports whether there is one.
func (s *scanner) next() bool {
	// At each tag the tokenizer clears a map as large as the longest attribute
	// list so far, so one huge tag would make the rest of the page quadratic.
	if s.swollen && !hasRawText(s.tag) {
		s.restart()
	}
	s.kind = s.Next()
	n := len(s.Raw())
	s.raw, s.rest = s.rest[:n], s.rest[n:]
	s.tag, s.attrs, s.unread = 0, s.attrs[:0], false
	if s.kind == html.StartTagToken || s.kind == html.SelfClosingTagToken {
		var name []byte
		name, s.unread = s.TagName()
		s.tag = atom.Lookup(name)
		s.swollen = s.swollen || n > longTag
		// A crawler runs no scripts and shows no frames, so their stand-ins are markup.
		if s.tag == atom.Noscript || s.tag == atom.Noframes || s.kind == html.SelfClosingTagToken {
			s.NextIsNotRawText()
		}
	}
	return s.kind != html.ErrorToken
}

func hasRawText(tag atom.Atom) bool {
	switch tag {
	case atom.Script, atom.Style, atom.Textarea, atom.Title, atom.Iframe, atom.Noembed, atom.Xmp, atom.Plaintext:
		return true
	}
	return false
}

// attributes gives those of the current start tag.
func (s *scanner) attributes() []attribute {
	for s.unread {
		var attr attribute
		attr.name, attr.value, s.unread = s.TagAttr()
		s.attrs = append(s.attrs, attr)
	}
	return s.attrs
}

func (s *scanner) lookup(name string) (value string, found bool) {
	for _, attr := range s.attributes() {
		if string(attr.name) == name {
			return string(attr.value), true
		}
	}
	return "", false
}

func (s *scanner) attr(name string) string {
	value, _ := s.lookup(name)
	return value
}

// hasRel reports whether the current tag's rel lists any of the lower-case words.
func (s *scanner) hasRel(words ...string) bool {
	for rel := range strings.FieldsSeq(strings.ReplaceAll(s.attr("rel"), ",", " ")) {
		for _, word := range words {
			if strings.EqualFold(rel, word) {
				return true
			}
		}
	}
	return false
}
