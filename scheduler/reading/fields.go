package reading

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// Plan says how the fields of one extract are compared.
type Plan map[string]fieldPlan

type fieldPlan struct {
	rule Rule
	// fields is nil unless this is a list of records, and key empty unless those have one.
	fields Plan
	key    string
}

// NewPlan takes an extract that is known to be right.
func NewPlan(extract string) Plan {
	var written map[string]json.RawMessage
	_ = json.Unmarshal([]byte(extract), &written)
	plan := Plan{}
	for name, text := range written {
		var (
			value   any
			records struct {
				Each, Key string
				Fields    json.RawMessage
			}
		)
		_ = json.Unmarshal(text, &value)
		field := fieldPlan{rule: ruleOf(value)}
		if json.Unmarshal(text, &records) == nil {
			field.fields, field.key = NewPlan(string(records.Fields)), strings.TrimSuffix(records.Key, "!")
		}
		if field.key != "" { // its other fields have rules of their own
			field.rule = ruleOf([]any{records.Each, field.fields[field.key].rule})
		}
		plan[strings.TrimSuffix(name, "!")] = field
	}
	return plan
}

// ruleOf is odd, unlike the rules of a text and of an unknown value.
func ruleOf(written any) Rule { return Rule(xxh3.Hash(JSON(written)))&0xffffff | 1 }

// Read gives the reading of the fields that the plan's extract found.
func (p Plan) Read(fields string) (r Reading) {
	r.Values = p.values([]byte(fields))
	for name, field := range p {
		if field.key == "" {
			continue
		}
		if r.Lists == nil {
			r.Lists = map[string]List{}
		}
		r.Lists[name] = field.list(r.Values[name].JSON)
		delete(r.Values, name)
	}
	return r
}

func (p Plan) values(object []byte) Values {
	var found map[string]json.RawMessage
	_ = json.Unmarshal(object, &found)
	values := Values{}
	for name, field := range p {
		value := found[name]
		if value == nil { // the page has passed a limit
			value = json.RawMessage("null")
		}
		value = withoutTracking(value)
		if field.fields != nil {
			value = JSON(sortedItems(value))
		}
		values[name] = Value{Rule: field.rule, JSON: value}
	}
	return values
}

// sortedItems keeps the order of records from meaning anything.
func sortedItems(list []byte) []json.RawMessage {
	items := []json.RawMessage{}
	_ = json.Unmarshal(list, &items)
	slices.SortFunc(items, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	return items
}

// list leaves out the records that have no key, and all but one of those that share one.
func (f fieldPlan) list(records []byte) List {
	list := List{Rule: f.rule, Records: map[string]Values{}}
	for _, record := range sortedItems(records) {
		values := f.fields.values(record)
		key := values[f.key]
		if !key.Empty() && list.Records[key.String()] == nil {
			list.Records[key.String()] = values
		}
	}
	return list
}

// Continue takes the same page as the extract before an edit reads it. Where the two agree,
// the edit has changed nothing, so comparing goes on across it.
func (r Reading) Continue(former Reading) {
	r.Values.continueFrom(former.Values)
	for name, list := range r.Lists {
		before := former.Lists[name]
		if maps.EqualFunc(list.Records, before.Records, func(_, _ Values) bool { return true }) {
			list.Former = before.Rule
			r.Lists[name] = list
		}
		for key, record := range list.Records {
			record.continueFrom(before.Records[key])
		}
	}
}

func (values Values) continueFrom(former Values) {
	for name, value := range values {
		if bytes.Equal(value.JSON, former[name].JSON) {
			value.Former = former[name].Rule
			values[name] = value
		}
	}
}

// String gives a string without its quotes, and anything else as JSON.
func (v Value) String() (text string) {
	if json.Unmarshal(v.JSON, &text) != nil {
		return string(v.JSON)
	}
	return text
}
