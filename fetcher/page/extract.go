package page

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxSpecBytes = 64 << 10
	// maxExtracted bounds the bytes and nodes read for one page. Nested matches
	// each repeat the text inside them, so it can far exceed the page.
	maxExtracted = 64 << 20
)

var errSpec = errors.New(`extract takes a JSON object of field name to CSS selector, such as {"title": "h1"}`)

// Extractor picks fields out of HTML pages. It is safe for concurrent use.
type Extractor struct {
	fields []field
}

type field struct {
	name      string
	selector  cascadia.SelectorGroup
	attribute string // empty for the element's text
	all       bool
}

// NewExtractor reads a JSON object of field names. "selector" asks for the first
// match's text, "selector@attr" for an attribute, and either in a list of one,
// such as ["a@href"], for all matches.
func NewExtractor(spec string) (*Extractor, error) {
	if len(spec) > maxSpecBytes {
		return nil, fmt.Errorf("extract is longer than %d bytes", maxSpecBytes)
	}
	// Tokens, because a map would lose the fields' order.
	decoder := json.NewDecoder(strings.NewReader(spec))
	if first, _ := decoder.Token(); first != json.Delim('{') || !json.Valid([]byte(spec)) {
		return nil, errSpec
	}
	e := &Extractor{}
	for decoder.More() {
		key, err := decoder.Token()
		var value json.RawMessage
		if err != nil || decoder.Decode(&value) != nil {
			return nil, errSpec
		}
		name, _ := key.(string)
		f, err := newField(name, value)
		if slices.ContainsFunc(e.fields, func(other field) bool { return other.name == name }) {
			err = errors.New("it is given twice")
		}
		if err != nil {
			return nil, fmt.Errorf("extract field %q: %w", name, err)
		}
		e.fields = append(e.fields, f)
	}
	return e, nil
}

// attributeSuffix cannot match inside a selector: there "@" is quoted, so a
// quote follows it, or escaped.
var attributeSuffix = regexp.MustCompile(`(?s)^(.*[^\\])@([^\s@"'\[\]()>,=]+)\s*$`)

func newField(name string, value json.RawMessage) (field, error) {
	f := field{name: name}
	var selector string
	var list []string
	if json.Unmarshal(value, &list) == nil && len(list) == 1 {
		selector, f.all = list[0], true
	} else if json.Unmarshal(value, &selector) != nil || selector == "" {
		return f, errors.New(`want "selector" or "selector@attr", or one of them in a list for all matches`)
	}
	if match := attributeSuffix.FindStringSubmatch(selector); match != nil {
		selector, f.attribute = match[1], match[2]
	}
	var err error
	if f.selector, err = cascadia.ParseGroup(selector); err != nil {
		return f, fmt.Errorf("bad CSS selector %q: %w", selector, err)
	}
	return f, nil
}

// Extract gives a JSON object with the fields in the order of the spec: trimmed
// text, null if nothing matches, or a list. A match must have the attribute asked
// for. empty reports that no field found any text.
//
// A page too large to extract from gives {"_error": cause}, and counts as empty.
func (e *Extractor) Extract(text []byte) (json string, empty bool) {
	out := &extraction{budget: maxExtracted}
	root, err := parseTree(text)
	if err == nil {
		out.writeFields(e.fields, root)
		if out.budget >= 0 {
			return out.String(), !out.found
		}
		err = fmt.Errorf("the fields come to more than %d MiB", maxExtracted>>20)
	}
	out.Reset()
	out.WriteString(`{"_error":`)
	out.writeString(err.Error())
	return out.String() + "}", true
}

// extraction is the JSON of one page as it is written.
type extraction struct {
	bytes.Buffer
	budget int
	found  bool
}

func (x *extraction) writeFields(fields []field, root *html.Node) {
	x.WriteByte('{')
	for i, f := range fields {
		if i > 0 {
			x.WriteByte(',')
		}
		x.writeString(f.name)
		x.WriteByte(':')
		if f.all {
			x.WriteByte('[')
			x.writeMatches(f, root)
			x.WriteByte(']')
		} else if x.writeMatches(f, root) == 0 {
			x.WriteString("null")
		}
	}
	x.WriteByte('}')
}

func (x *extraction) writeMatches(f field, root *html.Node) (count int) {
	for node := range root.Descendants() {
		if node.Type != html.ElementNode || !f.selector.Match(node) {
			continue
		}
		value, ok := x.valueOf(node, f.attribute)
		if !ok {
			continue
		}
		if count++; count > 1 {
			x.WriteByte(',')
		}
		value = strings.TrimSpace(value)
		x.found = x.found || value != ""
		x.writeString(value)
		if x.budget -= len(value); !f.all || x.budget < 0 {
			break
		}
	}
	return count
}

func (x *extraction) valueOf(node *html.Node, attribute string) (string, bool) {
	if attribute == "" {
		var text strings.Builder
		x.gatherText(&text, node)
		return text.String(), true
	}
	for _, attr := range node.Attr {
		if strings.EqualFold(attr.Key, attribute) {
			return attr.Val, true
		}
	}
	return "", false
}

// gatherText leaves out scripts and styles inside node, which no reader sees.
func (x *extraction) gatherText(text *strings.Builder, node *html.Node) {
	for child := range node.ChildNodes() {
		x.budget--
		if child.Type == html.TextNode {
			text.WriteString(child.Data)
		} else if child.DataAtom != atom.Script && child.DataAtom != atom.Style {
			x.gatherText(text, child)
		}
	}
}

func (x *extraction) writeString(value string) {
	encoder := json.NewEncoder(x)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a string into memory cannot fail
	x.Truncate(x.Len() - len("\n"))
}
