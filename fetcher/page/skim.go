package page

import (
	"bytes"
	"iter"

	"golang.org/x/net/html/atom"
)

// span is a range of a page's bytes.
type span struct{ start, end int }

// skimmedTag is a start or end tag. Its slices are good until the next one is read.
type skimmedTag struct {
	span
	name   []byte // in lower case
	atom   atom.Atom
	closes bool
	// attributes is how many it has, and quoted where the values in quotes are.
	attributes int
	quoted     []span
	// content is the text that follows the start of an element such as a script, in which no tag counts.
	content span
}

// skim gives a page's tags several times as fast as the tokenizer does, since it
// jumps over text, values and scripts. It can be wrong about odd markup, so it
// serves only for estimates, and for guesses that are checked afterwards.
func skim(text []byte) iter.Seq[*skimmedTag] {
	return func(yield func(*skimmedTag) bool) {
		var tag skimmedTag
		for at := indexFrom(text, 0, "<"); at+2 < len(text); at = indexFrom(text, at, "<") {
			switch {
			case bytes.HasPrefix(text[at:], []byte("<!--")):
				at = indexFrom(text, at+len("<!"), "-->")
			case isLetter(text[at+1]) || text[at+1] == '/' && isLetter(text[at+2]):
				tag.read(text, at)
				if !yield(&tag) {
					return
				}
				at = tag.content.end
			default:
				at++
			}
		}
	}
}

// indexFrom gives the length of text if what is not in the rest of it.
func indexFrom(text []byte, from int, what string) int {
	if i := bytes.Index(text[from:], []byte(what)); i >= 0 {
		return from + i
	}
	return len(text)
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isTagSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f' }

func endsName(c byte) bool { return c <= '>' && (c == '>' || c == '/' || isTagSpace(c)) }

func (t *skimmedTag) read(text []byte, at int) {
	t.start, t.closes = at, text[at+1] == '/'
	t.name, t.quoted, t.attributes = t.name[:0], t.quoted[:0], 0
	at++
	if t.closes {
		at++
	}
	for ; at < len(text) && !endsName(text[at]); at++ {
		c := text[at]
		if isLetter(c) {
			c |= 0x20
		}
		t.name = append(t.name, c)
	}
	t.atom = atom.Lookup(t.name)
	for at < len(text) && text[at] != '>' {
		if endsName(text[at]) {
			at++
		} else {
			at = t.readAttribute(text, at)
		}
	}
	t.end = min(at+1, len(text))
	t.content = span{t.end, t.end}
	if !t.closes && hasRawText(t.atom) && text[t.end-2] != '/' {
		t.content.end = endTagFrom(text, t.end, t.name)
	}
}

func (t *skimmedTag) readAttribute(text []byte, at int) (end int) {
	t.attributes++
	for at++; at < len(text) && text[at] != '=' && !endsName(text[at]); {
		at++
	}
	at = afterSpace(text, at)
	if at == len(text) || text[at] != '=' {
		return at
	}
	at = afterSpace(text, at+1)
	if at < len(text) && (text[at] == '"' || text[at] == '\'') {
		length := bytes.IndexByte(text[at+1:], text[at])
		if length < 0 {
			return len(text)
		}
		t.quoted = append(t.quoted, span{at + 1, at + 1 + length})
		return at + length + 2
	}
	for at < len(text) && text[at] != '>' && !isTagSpace(text[at]) {
		at++
	}
	return at
}

func afterSpace(text []byte, at int) int {
	for at < len(text) && isTagSpace(text[at]) {
		at++
	}
	return at
}

// endTagFrom gives where the next end tag with that name starts, or the length of text.
func endTagFrom(text []byte, at int, name []byte) int {
	for at = indexFrom(text, at, "<"); at+2+len(name) < len(text); at = indexFrom(text, at+1, "<") {
		if text[at+1] == '/' && endsName(text[at+2+len(name)]) && bytes.EqualFold(text[at+2:at+2+len(name)], name) {
			return at
		}
	}
	return len(text)
}
