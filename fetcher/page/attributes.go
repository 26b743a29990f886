package page

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// listMark starts the name of the one attribute that stands for all of a tag's.
// A page that holds it keeps its attributes.
const listMark = "\x01"

// A tag with more attributes than mostListed is left to the parser.
const mostListed = 32

// The parser compares the attributes of formatting tags that are open together. An <a> stays
// open beside a later one only if it was misnested so deeply that it has this many copies.
const misnestedCopies = 8

// takesList is whether an HTML element is parsed alike whatever its attributes are.
func takesList(tag atom.Atom) bool {
	switch tag {
	case atom.Html, atom.Body, atom.Input, atom.Template:
		return false
	case atom.Head, atom.Form: // often repeated or nested, and then dropped
		return false
	}
	return tag == atom.A || !isFormatting(tag)
}

// noteList makes one piece of a tag's attributes, and reports whether it has.
func (b *bypass) noteList(tag *skimmedTag) bool {
	count := len(tag.attributes)
	if count > mostListed || tag.cut || !takesList(tag.atom) || tag.atom == atom.A && b.leftAnchor {
		return false
	}
	if cap(b.spare) < count {
		b.spare = make([]html.Attribute, 0, 4*mostListed)
	}
	attributes := b.spare
	for _, a := range tag.attributes {
		key := b.text[a.name.start:a.name.end]
		if !isPlainName(key) {
			key = readAttribute(key).Key
		}
		if !slices.ContainsFunc(attributes, func(earlier html.Attribute) bool { return earlier.Key == key }) {
			attributes = append(attributes, html.Attribute{Key: key, Val: valueOf(b.text, a)})
		}
	}
	if tag.atom == atom.A { // as the parser leaves those of a formatting tag
		slices.SortFunc(attributes, func(x, y html.Attribute) int { return strings.Compare(x.Key, y.Key) })
	}
	b.spare = attributes[len(attributes):]
	list := span{tag.attributes[0].name.start, tag.attributes[count-1].end()}
	b.pieces = append(b.pieces, piece{span: list, kind: listPiece, attributes: slices.Clip(attributes)})
	return true
}

func (a skimmedAttribute) end() int {
	if a.quoted {
		return a.value.end + 1
	}
	return max(a.name.end, a.value.end)
}

func isPlainName(name string) bool {
	for i := range len(name) {
		if c := name[i]; 'A' <= c && c <= 'Z' || c == 0 {
			return false
		}
	}
	return true
}

// valueOf leaves to the tokenizer any value with more to decode than the usual entities.
func valueOf[Page string | []byte](text Page, a skimmedAttribute) string {
	value := string(text[a.value.start:a.value.end])
	if strings.IndexByte(value, '\r') < 0 && strings.IndexByte(value, 0) < 0 && hasOnlyUsualEntities(value) {
		return html.UnescapeString(value)
	}
	if a.quoted {
		value = string(text[a.value.start-1 : a.value.end+1])
	}
	return readAttribute("a=" + value).Val
}

// hasOnlyUsualEntities is whether value reads the same in an attribute as in text.
func hasOnlyUsualEntities(value string) bool {
	for _, rest, found := strings.Cut(value, "&"); found; _, rest, found = strings.Cut(rest, "&") {
		if !strings.HasPrefix(rest, "amp;") && !strings.HasPrefix(rest, "quot;") && !strings.HasPrefix(rest, "#") {
			return false
		}
	}
	return true
}

func readAttribute(written string) html.Attribute {
	tokens := html.NewTokenizer(strings.NewReader("<a " + written + ">"))
	tokens.Next()
	key, value, _ := tokens.TagAttr()
	return html.Attribute{Key: string(key), Val: string(value)}
}

// restoreList gives an element the attributes that its only one stands for.
func (b *bypass) restoreList(node *html.Node) {
	if len(node.Attr) != 1 || node.Namespace != "" || !takesList(node.DataAtom) {
		return
	}
	number, found := strings.CutPrefix(node.Attr[0].Key, listMark)
	if !found || !b.listing {
		return
	}
	i, err := strconv.Atoi(number)
	if err != nil || i >= len(b.pieces) || b.pieces[i].kind != listPiece {
		return
	}
	p := &b.pieces[i]
	node.Attr = p.attributes
	if p.uses > 0 { // the parser has copied the element
		node.Attr = slices.Clone(p.attributes)
	}
	p.uses++
}
