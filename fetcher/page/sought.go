package page

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// Sought describes elements that a reader may want. Each part that is set must hold.
type Sought struct {
	// Tag and Attribute are names in lower case, and Part is in that attribute's value.
	Tag, Attribute, Part string
}

func (s Sought) describes(node *html.Node) bool {
	return (s.Tag == "" || strings.EqualFold(node.Data, s.Tag)) &&
		(s.Attribute == "" || slices.ContainsFunc(node.Attr, func(a html.Attribute) bool {
			return strings.EqualFold(a.Key, s.Attribute) && strings.Contains(a.Val, s.Part)
		}))
}

// mayDescribe is true for each tag whose element s describes, and for a few more.
func (s Sought) mayDescribe(tag *skimmedTag, text []byte) bool {
	if s.Tag != "" && (len(s.Tag) != tag.name.end-tag.name.start || !bytes.EqualFold(tag.name.of(text), []byte(s.Tag))) {
		return false
	}
	for _, a := range tag.attributes {
		// In SVG, the parser takes the prefix off a name such as xlink:href.
		nameEnd := text[max(a.name.start, a.name.end-len(s.Attribute)):a.name.end]
		if s.Attribute == "" || !bytes.EqualFold(nameEnd, []byte(s.Attribute)) {
			continue
		}
		value := text[a.value.start:a.value.end]
		if bytes.Contains(value, []byte(s.Part)) || bytes.IndexByte(value, '&') >= 0 { // an entity may spell it
			return true
		}
	}
	return s.Attribute == ""
}
