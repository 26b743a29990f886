// Package extract is the language of the extract column: it picks fields and
// records out of HTML, XML and JSON. docs/extraction.md describes the language.
//
// Parse and ParseValue find every mistake before a page is fetched. Read wraps
// a page, which is parsed only as far as it is asked about, and again if more is asked.
package extract

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"crawld/fetcher/page"
)

const (
	maxSpecBytes = 64 << 10
	// maxNesting is how deep lists of records may lie inside records.
	maxNesting = 8
)

// Spec is a parsed extract. It is safe for concurrent use.
type Spec struct {
	fields []field
	sought []page.Sought
}

// Field describes one of a Spec's own fields, as opposed to those inside its records.
type Field struct {
	// Name is without the mark of a required field.
	Name     string
	Required bool
	// Records is whether the field is a list of records.
	Records bool
	// Key names the field that identifies each record, or is empty.
	Key string
}

type field struct {
	Field
	// path is the name after those of the lists that it lies in: "tiles.price".
	path   string
	value  *Value // for records, what "each" says
	all    bool
	fields []field
}

// Parse reads a JSON object of field names. An error names the field and the place in it.
func Parse(text string) (*Spec, error) {
	if len(text) > maxSpecBytes {
		return nil, fmt.Errorf("extract is longer than %d bytes", maxSpecBytes)
	}
	const form = `extract takes a JSON object of field names, such as {"title": "h1"}`
	var object json.RawMessage
	err := json.Unmarshal([]byte(text), &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s: at byte %d: %w", form, syntax.Offset, err)
	}
	if kindOf(object) != jx.Object {
		return nil, errors.New(form)
	}
	fields, err := parseFields(object, nil, wholePage)
	if err != nil {
		return nil, err
	}
	return &Spec{fields, soughtBy(fields)}, nil
}

func soughtBy(fields []field) (sought []page.Sought) {
	for _, f := range fields {
		sought = slices.Concat(sought, f.value.sought, soughtBy(f.fields))
	}
	return sought
}

// Fields lists the fields in the order in which they were given.
func (s *Spec) Fields() []Field {
	fields := make([]Field, len(s.fields))
	for i, f := range s.fields {
		fields[i] = f.Field
	}
	return fields
}

// Paths names every field, those inside records too, as "tiles" and "tiles.price".
func (s *Spec) Paths() []string { return appendPaths(nil, s.fields) }

func appendPaths(paths []string, fields []field) []string {
	for _, f := range fields {
		paths = appendPaths(append(paths, f.path), f.fields)
	}
	return paths
}

type member struct {
	name  string
	value json.RawMessage
}

func kindOf(valid json.RawMessage) jx.Type { return jx.DecodeBytes(valid).Next() }

// membersOf keeps the order and the repeats that a map would lose. object is valid JSON.
func membersOf(object json.RawMessage) (members []member) {
	decoder := json.NewDecoder(strings.NewReader(string(object)))
	_, _ = decoder.Token()
	for decoder.More() {
		var m member
		name, _ := decoder.Token()
		m.name, _ = name.(string)
		_ = decoder.Decode(&m.value)
		members = append(members, m)
	}
	return members
}

// parseFields reads the fields of a page, or of the records in the lists named by outer.
func parseFields(object json.RawMessage, outer []string, inside scope) ([]field, error) {
	var fields []field
	for _, m := range membersOf(object) {
		var f field
		f.Name, f.Required = strings.CutSuffix(m.name, "!")
		names := append(slices.Clip(outer), f.Name)
		f.path = strings.Join(names, ".")
		if hasField(fields, f.Name) {
			return nil, f.mistake(errors.New("it is given twice"))
		}
		var err error
		if kindOf(m.value) == jx.Object {
			err = f.parseRecords(m.value, names, inside)
		} else {
			err = f.parseValue(m.value, inside)
		}
		if err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	return fields, nil
}

func hasField(fields []field, name string) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return f.Name == name })
}

func (f *field) mistake(cause error) error {
	return fmt.Errorf("extract field %q: %w", f.path, cause)
}

func (f *field) parseValue(written json.RawMessage, inside scope) (err error) {
	var text string
	var list []string
	if json.Unmarshal(written, &list) == nil && len(list) == 1 {
		text, f.all = list[0], true
	} else if json.Unmarshal(written, &text) != nil || text == "" {
		return f.mistake(errors.New(`want a value such as "h1", a list of one such as ["a@href"] for all matches, ` +
			`or {"each": ..., "fields": {...}} for records`))
	}
	f.value, err = parseValue(text, inside)
	if err != nil {
		return f.mistake(err)
	}
	return nil
}

func (f *field) parseRecords(object json.RawMessage, names []string, inside scope) (err error) {
	if len(names) > maxNesting {
		return f.mistake(fmt.Errorf("records lie more than %d deep", maxNesting))
	}
	parts := map[string]json.RawMessage{}
	for _, m := range membersOf(object) {
		if !slices.Contains([]string{"each", "fields", "key"}, m.name) {
			return f.mistake(fmt.Errorf(`records take "each", "fields" and "key", not %q`, m.name))
		}
		if parts[m.name] != nil {
			return f.mistake(fmt.Errorf("%q is given twice", m.name))
		}
		parts[m.name] = m.value
	}

	var each string
	if json.Unmarshal(parts["each"], &each) != nil || each == "" {
		return f.mistake(errors.New(`records need "each": a selector or a path, such as ".tile" or "$.items[*]"`))
	}
	f.Records, f.all = true, true
	f.value, err = parseValue(each, inside)
	if err != nil {
		return f.mistake(fmt.Errorf(`"each": %w`, err))
	}

	if kindOf(parts["fields"]) == jx.Object {
		f.fields, err = parseFields(parts["fields"], names, f.value.gives)
	}
	if err != nil {
		return err
	}
	if len(f.fields) == 0 {
		return f.mistake(errors.New(`records need "fields": an object such as {"name": "h3"}`))
	}

	if key := parts["key"]; key != nil {
		err = json.Unmarshal(key, &f.Key)
		f.Key = strings.TrimSuffix(f.Key, "!")
		if err != nil || !hasField(f.fields, f.Key) {
			return f.mistake(fmt.Errorf(`"key" is %s, which is not one of its fields`, key))
		}
	}
	return nil
}
