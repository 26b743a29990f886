package page

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// scanner walks the text and tags of a page without building a tree. It finds what
// html.Tokenizer does, and a fuzz test holds it to that, with two exceptions: a crawler
// runs no scripts and shows no frames, so <noscript> and <noframes> hold markup; and a
// tag that closes itself, as <title/> does in SVG, has no content.
type scanner struct {
	text []byte
	// The current token lies between from and at.
	from, at int
	kind     html.TokenType // text, a start tag or an end tag
	tag      atom.Atom      // zero unless the token is a known start tag
	last     skimmedTag
}

func newScanner(text []byte) *scanner { return &scanner{text: text} }

// next moves to the next token and reports whether there is one.
func (s *scanner) next() bool {
	for s.tag = 0; s.at < len(s.text); s.at = commentEnd(s.text, s.at) {
		textEnd := s.last.content.end
		if textEnd <= s.at {
			textEnd = markupFrom(s.text, s.at)
		}
		switch {
		case textEnd > s.at:
			s.kind, s.from, s.at = html.TextToken, s.at, textEnd
			return true
		case startsTag(s.text, s.at):
			s.last.read(s.text, s.at)
			s.kind, s.from, s.at = html.EndTagToken, s.at, s.last.end
			if !s.last.closes {
				s.kind, s.tag = html.StartTagToken, s.last.atom
			}
			return !s.last.cut
		}
	}
	return false
}

// raw is the current token as it is written.
func (s *scanner) raw() []byte { return s.text[s.from:s.at] }

// closedTag names the current end tag; zero for any other token.
func (s *scanner) closedTag() atom.Atom {
	if s.kind != html.EndTagToken {
		return 0
	}
	return s.last.atom
}

// lookup finds an attribute of the current start tag by its name in lower case.
func (s *scanner) lookup(name string) (value string, found bool) {
	if s.kind != html.StartTagToken {
		return "", false
	}
	for _, a := range s.last.attributes {
		if a.name.end-a.name.start == len(name) && bytes.EqualFold(s.text[a.name.start:a.name.end], []byte(name)) {
			return valueOf(s.text, a), true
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
