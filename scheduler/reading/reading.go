// Package reading holds a page in the form in which two runs compare it: its fields and
// records, or its text. Its functions depend on nothing but their arguments.
package reading

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"crawld/store"
)

// Rule is a hash of how a value was found. Values are compared only under the same
// rule, so editing one field of an extract can start that field afresh, but no other.
type Rule uint32

// A page that has no extract has this one field, under this rule.
const (
	TextField      = "text"
	TextRule  Rule = 0
)

// continues reports whether what a rule and its former one find can be compared with what old found.
func continues(rule, former, old Rule) bool { return rule == old || former != 0 && former == old }

// Value is a field's value.
type Value struct {
	Rule Rule            `json:"r"`
	JSON json.RawMessage `json:"v"`
	// Former is the rule before an edit, if that finds the same.
	Former Rule `json:"f,omitempty"`
}

// Unknown is a value that no other differs from, since no field has its rule.
var Unknown = Value{Rule: 2, JSON: json.RawMessage("null")}

// Empty reports whether the field was not found.
func (v Value) Empty() bool {
	switch string(v.JSON) {
	case "", "null", `""`, "[]", "{}":
		return true
	}
	return false
}

// Values are the fields of a page or a record, by name.
type Values map[string]Value

// List is a field's records, by key.
type List struct {
	Rule    Rule              `json:"r"`
	Records map[string]Values `json:"v"`
	// Former is as in Value.
	Former Rule `json:"f,omitempty"`
}

// Reading is a page. One without Values only carries records or links, and is itself
// neither new nor gone.
type Reading struct {
	Values Values          `json:"v,omitempty"`
	Lists  map[string]List `json:"l,omitempty"`
}

// maxText is how much of a text is kept to show what changed. A hash stands for the rest.
const maxText = 256 << 10

// OfText is the reading of a page that has no extract.
func OfText(text string) Reading {
	if len(text) > maxText {
		text = fmt.Sprintf("%s\n(%d more bytes, hash %016x)", text[:maxText], len(text)-maxText, xxh3.HashString(text[maxText:]))
	}
	return Reading{Values: Values{TextField: {Rule: TextRule, JSON: JSON(text)}}}
}

// Fingerprint stands in for the text of a body that has none.
func Fingerprint(body []byte) string {
	return fmt.Sprintf("(%d bytes, hash %016x)", len(body), xxh3.Hash(body))
}

// JSON writes a value that cannot fail to encode, and leaves markup in it as it is.
func JSON(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes())
}

// Pack gives the stored form.
func (r Reading) Pack() store.Blob { return store.Pack(JSON(r)) }

// Unpack reads the stored form. What cannot be read is a page with nothing in it.
func Unpack(stored store.Blob) (r Reading) {
	data, err := stored.Unpack()
	if err != nil || json.Unmarshal(data, &r) != nil {
		return Reading{}
	}
	return r
}

// Filled counts the values that are not empty, for each field and its rule.
type Filled map[string]int

// These entries of Filled are not fields. Every page has the first, and the others are there only if true.
const (
	WholePage = "page"
	HasNext   = "next"    // it leads to a following page
	Loops     = "loops"   // that following page is itself
	Follows   = "follows" // it goes on with a paged listing
	IsJSON    = "json"
	Notice    = "notice"   // its text turns the visitor away
	Unclosed  = "unclosed" // it has <html> and no </html>
	Anchors   = "anchors"  // how many links it has to anywhere, up to ManyAnchors
)

// ManyAnchors is how many links a page does not lose by chance.
const ManyAnchors = 3

// IsField reports whether an entry of Filled counts a field's values.
func IsField(entry string) bool { return strings.Contains(entry, " ") }

// Filled counts the page's values, its records and the values in those.
func (r Reading) Filled() Filled {
	filled := Filled{WholePage: 1}
	count := func(list string, values Values) {
		for name, value := range values {
			entry := Entry(list, name, value.Rule)
			filled[entry] += 0
			if !value.Empty() {
				filled[entry]++
			}
		}
	}
	count("", r.Values)
	for name, list := range r.Lists {
		filled[Entry("", name, list.Rule)] = len(list.Records)
		for _, record := range list.Records {
			count(name, record)
		}
	}
	return filled
}

// Entry is the entry of Filled for a field of the page, or of the records in a list.
func Entry(list, field string, rule Rule) string {
	if list != "" {
		field = list + "." + field
	}
	return fmt.Sprintf("%x %s", rule, field)
}

// FieldOf names the field of an entry.
func FieldOf(entry string) string {
	_, field, _ := strings.Cut(entry, " ")
	return field
}

// ParseFilled reads what JSON wrote.
func ParseFilled(text string) (filled Filled) {
	_ = json.Unmarshal([]byte(text), &filled) // nothing, for a page that was never read
	return filled
}

// Values is how many values are not empty in all.
func (f Filled) Values() (values int) {
	for entry, count := range f {
		if IsField(entry) {
			values += count
		}
	}
	return values
}
