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
	// cut means that the page ends inside the tag.
	cut        bool
	attributes []skimmedAttribute
	// content is the text that follows the start of an element such as a script, in which no tag counts.
	content span
}

// skimmedAttribute is an attribute as it is written, without any quotes.
type skimmedAttribute struct {
	name, value span
	quoted      bool
}

// skim gives a page's tags several times as fast as the tokenizer does, since it
// jumps over text, values and scripts. It reads them as scanner does, which is not
// always how a parser does: that knows, for one, when it is inside SVG.
func skim(text []byte) iter.Seq[*skimmedTag] {
	return func(yield func(*skimmedTag) bool) {
		var tag skimmedTag
		for at := markupFrom(text, 0); at < len(text); at = markupFrom(text, at) {
			if !startsTag(text, at) {
				at = commentEnd(text, at)
				continue
			}
			tag.read(text, at)
			if !yield(&tag) {
				return
			}
			at = tag.content.end
		}
	}
}

// markupFrom gives where the next tag or comment starts, or the length of text.
func markupFrom(text []byte, at int) int {
	for ; at+2 < len(text); at++ {
		if text[at] != '<' {
			at = indexFrom(text, at, "<") - 1
		} else if c := text[at+1]; isLetter(c) || c == '/' || c == '!' || c == '?' {
			return at
		}
	}
	return len(text)
}

func startsTag(text []byte, at int) bool {
	return isLetter(text[at+1]) || text[at+1] == '/' && isLetter(text[at+2])
}

// commentEnd gives the end of the markup at start that is not a tag.
func commentEnd(text []byte, start int) int {
	isComment := bytes.HasPrefix(text[start:], []byte("<!--"))
	for at := indexFrom(text, start, ">"); at < len(text); at = indexFrom(text, at+1, ">") {
		if !isComment || bytes.HasSuffix(text[start:at], []byte("--")) || bytes.HasSuffix(text[start+len("<!--"):at], []byte("--!")) {
			return at + 1
		}
	}
	return len(text)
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
	t.name, t.attributes = t.name[:0], t.attributes[:0]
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
	t.end, t.cut = min(at+1, len(text)), at == len(text)
	t.content = span{t.end, t.end}
	if !t.closes && hasRawText(t.atom) && !t.closesItself(text) {
		t.content.end = t.rawTextEnd(text)
	}
}

// closesItself is false for a slash that only ends a value without quotes.
func (t *skimmedTag) closesItself(text []byte) bool {
	last := len(t.attributes) - 1
	return text[t.end-2] == '/' && (last < 0 || t.attributes[last].value.end != t.end-1)
}

func (t *skimmedTag) readAttribute(text []byte, start int) (at int) {
	for at = start + 1; at < len(text) && text[at] != '=' && !endsName(text[at]); {
		at++
	}
	t.attributes = append(t.attributes, skimmedAttribute{name: span{start, at}})
	attribute := &t.attributes[len(t.attributes)-1]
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
		attribute.value, attribute.quoted = span{at + 1, at + 1 + length}, true
		return at + length + 2
	}
	for start = at; at < len(text) && text[at] != '>' && !isTagSpace(text[at]); {
		at++
	}
	attribute.value = span{start, at}
	return at
}

func afterSpace(text []byte, at int) int {
	for at < len(text) && isTagSpace(text[at]) {
		at++
	}
	return at
}

func hasRawText(tag atom.Atom) bool {
	switch tag {
	case atom.Script, atom.Style, atom.Textarea, atom.Title, atom.Iframe, atom.Noembed, atom.Xmp, atom.Plaintext:
		return true
	}
	return false
}

// rawTextEnd gives where the tag's end tag starts, or the length of text. In a script, an
// end tag does not count after "<!--" and "<script" until "-->" has come.
func (t *skimmedTag) rawTextEnd(text []byte) int {
	if t.atom == atom.Plaintext {
		return len(text)
	}
	named := func(at int) bool {
		end := at + len(t.name)
		return end < len(text) && endsName(text[end]) && bytes.EqualFold(text[at:end], t.name)
	}
	var commented, nested bool
	for from, at := t.end, indexFrom(text, t.end, "<"); at+2 < len(text); from, at = at, indexFrom(text, at+1, "<") {
		if commented && bytes.Contains(text[from:at], []byte("-->")) {
			commented, nested = false, false
		}
		switch closes := text[at+1] == '/' && named(at+2); {
		case closes && !nested:
			return at
		case closes:
			nested = false
		case commented:
			nested = nested || named(at+1)
		case t.atom == atom.Script:
			commented = bytes.HasPrefix(text[at:], []byte("<!--"))
		}
	}
	return len(text)
}
