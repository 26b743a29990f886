package reading

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Difference is a field that has changed. Old and New are JSON, or empty for no value.
type Difference struct{ Field, Old, New string }

// Differs reports whether v has changed from old. A value that was found in another way has not.
func (v Value) Differs(old Value) bool {
	return old.JSON != nil && continues(v.Rule, v.Former, old.Rule) && !bytes.Equal(v.JSON, old.JSON) && (!v.Empty() || !old.Empty())
}

// Since lists the fields that differ from old, by name. For a text it gives only the lines that differ.
func (values Values) Since(old Values) (differences []Difference) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		was, is := old[name], values[name]
		if !is.Differs(was) {
			continue
		}
		if is.Rule == TextRule {
			removed, added := diffText(was.String(), is.String())
			was.JSON, is.JSON = JSON(removed), JSON(added)
		}
		differences = append(differences, Difference{name, was.shown(), is.shown()})
	}
	return differences
}

func (v Value) shown() string {
	if v.Empty() {
		return ""
	}
	return string(v.JSON)
}

// Summary is JSON for a whole page or record: an object of its fields, or the start of its text.
func (values Values) Summary() string {
	if text, isThere := values[TextField]; isThere && text.Rule == TextRule {
		return string(JSON(Clip(text.String(), summaryLength)))
	}
	object := map[string]json.RawMessage{}
	for name, value := range values {
		object[name] = value.JSON
	}
	return string(JSON(object))
}

// Lengths in characters: of a page's summary, of each side of a diff, and of what a long
// line keeps on each side of the part that differs.
const summaryLength, diffLength, contextLength = 200, 1000, 60

// diffText gives the lines that were removed and added.
func diffText(old, text string) (removed, added string) {
	old, text = old+"\n", text+"\n"
	var before, after []string
	for _, edit := range udiff.Lines(old, text) {
		was, is := narrow([]rune(old[edit.Start:edit.End]), []rune(edit.New))
		before, after = append(before, was), append(after, is)
	}
	show := func(parts []string) string {
		return Clip(strings.TrimSuffix(strings.Join(parts, ""), "\n"), diffLength)
	}
	return show(before), show(after)
}

// narrow cuts the start and the end that two passages share, where those are long.
func narrow(a, b []rune) (string, string) {
	head, tail, shorter := 0, 0, min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	var opening, closing string
	if cut := head - contextLength; cut > contextLength {
		a, b, opening = a[cut:], b[cut:], "…"
	}
	if cut := tail - contextLength; cut > contextLength {
		a, b, closing = a[:len(a)-cut], b[:len(b)-cut], "…\n"
	}
	return opening + string(a) + closing, opening + string(b) + closing
}

// Clip shortens a text to so many characters.
func Clip(text string, characters int) string {
	for at := range text {
		if characters == 0 {
			return text[:at] + "…"
		}
		characters--
	}
	return text
}

// RecordEdit is a record that a page has gained, lost or changed. Old or New is nil for the first two.
type RecordEdit struct {
	List, Key string
	Old, New  Values
	// Redefined means that the extract has gained or lost the list, or finds its records in another way.
	Redefined bool
}

// RecordEdits lists the records that differ from those of the page's earlier reading, in a fixed order.
func (r Reading) RecordEdits(old Reading) (edits []RecordEdit) {
	same := func(a, b Value) bool { return a.Rule == b.Rule && bytes.Equal(a.JSON, b.JSON) }
	for name, list := range r.Lists {
		before := old.Lists[name]
		for key, record := range list.Records {
			if !maps.EqualFunc(record, before.Records[key], same) {
				edits = append(edits, RecordEdit{name, key, before.Records[key], record, !continues(list.Rule, list.Former, before.Rule)})
			}
		}
	}
	for name, before := range old.Lists {
		list := r.Lists[name]
		for key, record := range before.Records {
			if list.Records[key] == nil {
				edits = append(edits, RecordEdit{name, key, record, nil, !continues(list.Rule, list.Former, before.Rule)})
			}
		}
	}
	slices.SortFunc(edits, func(a, b RecordEdit) int { return cmp.Or(cmp.Compare(a.List, b.List), cmp.Compare(a.Key, b.Key)) })
	return edits
}
