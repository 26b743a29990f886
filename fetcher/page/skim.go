package page

import (
	"bytes"
	"iter"
	"strings"

	"golang.org/x/net/html/atom"
)

// span is a range of a page's bytes.
type span struct{ start, end int }

func (s span) of(text []byte) []byte { return text[s.start:s.end] }

// skimmedTag is a start or end tag. Its slices are good until the next one is read.
type skimmedTag struct {
	span
	name   span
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
			at = indexFrom(text, at, '<') - 1
		} else if classes[text[at+1]]&opensMarkup != 0 {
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
	for at := indexFrom(text, start, '>'); at < len(text); at = indexFrom(text, at+1, '>') {
		if !isComment || bytes.HasSuffix(text[start:at], []byte("--")) || bytes.HasSuffix(text[start+len("<!--"):at], []byte("--!")) {
			return at + 1
		}
	}
	return len(text)
}

// indexFrom gives the length of text if what is not in the rest of it.
func indexFrom(text []byte, from int, what byte) int {
	if i := bytes.IndexByte(text[from:], what); i >= 0 {
		return from + i
	}
	return len(text)
}

// The classes of bytes.
const (
	letter uint8 = 1 << iota
	opensMarkup
	tagSpace
	nameEnd
	attributeNameEnd
)

var classes = func() (table [256]uint8) {
	const letters, spaces = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", " \n\t\r\f"
	for class, members := range map[uint8]string{
		letter: letters, opensMarkup: letters + "/!?", tagSpace: spaces, nameEnd: spaces + "/>", attributeNameEnd: spaces + "/>=",
	} {
		for _, c := range []byte(members) {
			table[c] |= class
		}
	}
	return table
}()

func isLetter(c byte) bool { return classes[c]&letter != 0 }

func lowerCase(c byte) byte {
	if isLetter(c) {
		return c | 0x20
	}
	return c
}

func isTagSpace(c byte) bool { return classes[c]&tagSpace != 0 }

func endsName(c byte) bool { return classes[c]&nameEnd != 0 }

func (t *skimmedTag) read(text []byte, at int) {
	t.start, t.closes = at, text[at+1] == '/'
	at++
	if t.closes {
		at++
	}
	// The last bytes of the name, which are all of a usual one.
	var packed uint64
	start := at
	for ; at < len(text) && !endsName(text[at]); at++ {
		packed = packed<<8 | uint64(text[at])
	}
	t.name, t.attributes = span{start, at}, t.attributes[:0]
	usual := &usualTags[slotOf(packed)]
	t.atom = usual.atom
	if usual.packed != packed || usual.length != at-start {
		t.atom = atomOf(text[start:at])
	}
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

// atomOf takes a name in any letter case.
func atomOf(name []byte) atom.Atom {
	var lower [32]byte
	if len(name) > len(lower) {
		return 0
	}
	for i, c := range name {
		lower[i] = lowerCase(c)
	}
	return atom.Lookup(lower[:len(name)])
}

// usualTag spares the commonest names atomOf, which is a fifth of the work of reading links.
type usualTag struct {
	packed uint64
	length int
	atom   atom.Atom
}

func slotOf(packed uint64) uint8 { return uint8(packed * 0x9e3779b97f4a7c15 >> 56) }

var usualTags = func() (table [256]usualTag) {
	for name := range strings.FieldsSeq("h4 h3 h2 dt dd em code strong button link meta script td tr svg path img br ul p li a span div") {
		var packed uint64
		for _, c := range []byte(name) {
			packed = packed<<8 | uint64(c)
		}
		table[slotOf(packed)] = usualTag{packed, len(name), atomOf([]byte(name))}
	}
	return table
}()

func (t *skimmedTag) lowerName(text []byte) string {
	name := bytes.Clone(t.name.of(text))
	for i, c := range name {
		name[i] = lowerCase(c)
	}
	return string(name)
}

// closesItself is false for a slash that only ends a value without quotes.
func (t *skimmedTag) closesItself(text []byte) bool {
	last := len(t.attributes) - 1
	return text[t.end-2] == '/' && (last < 0 || t.attributes[last].value.end != t.end-1)
}

func (t *skimmedTag) readAttribute(text []byte, start int) (at int) {
	for at = start + 1; at < len(text) && classes[text[at]]&attributeNameEnd == 0; {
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
		end := at + t.name.end - t.name.start
		return end < len(text) && endsName(text[end]) && bytes.EqualFold(text[at:end], t.name.of(text))
	}
	var commented, nested bool
	for from, at := t.end, indexFrom(text, t.end, '<'); at+2 < len(text); from, at = at, indexFrom(text, at+1, '<') {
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
