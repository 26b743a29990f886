// Package jsondoc reads JSON, picks values from it by JSONPath and writes them
// again, with members in their first order and numbers in their first spelling.
package jsondoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/go-faster/jx"

	"crawld/fetcher/extract/effort"
)

const (
	maxValues = 2_000_000
	maxDepth  = 512
)

// ErrNotJSON is the error for a text that is not JSON. Other errors name a limit.
var ErrNotJSON = errors.New("not JSON")

// Reader holds the JSON of one page. Its values are nil, bool, string,
// json.Number, []any and map[string]any. It is not safe for concurrent use.
type Reader struct {
	budget *effort.Budget
	// order has the members' names for each object. The JSONPath library wants
	// plain maps, whose order would differ from one run to the next.
	order           map[unsafe.Pointer][]string
	values, deepest int
}

// NewReader gives a Reader whose work is paid for from budget.
func NewReader(budget *effort.Budget) *Reader {
	return &Reader{budget: budget, order: map[unsafe.Pointer][]string{}}
}

// Parse reads one JSON text.
func (r *Reader) Parse(text []byte) (any, error) {
	if !r.budget.Spend(1+len(text)/effort.BytesPerStep) || !jx.Valid(text) {
		return nil, ErrNotJSON
	}
	return r.decode(jx.DecodeBytes(text), 1)
}

func (r *Reader) decode(d *jx.Decoder, depth int) (any, error) {
	r.values++
	r.deepest = max(r.deepest, depth)
	if r.values > maxValues {
		return nil, fmt.Errorf("the JSON has more than %d values", maxValues)
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("the JSON is nested more than %d deep", maxDepth)
	}
	switch d.Next() {
	case jx.Object:
		return r.decodeObject(d, depth)
	case jx.Array:
		return r.decodeArray(d, depth)
	case jx.String:
		return d.Str()
	case jx.Number:
		digits, err := d.Num()
		return json.Number(digits), err
	case jx.Bool:
		return d.Bool()
	}
	return nil, d.Null()
}

func (r *Reader) decodeArray(d *jx.Decoder, depth int) (any, error) {
	array := []any{}
	items, err := d.ArrIter()
	for err == nil && items.Next() {
		var item any
		item, err = r.decode(d, depth+1)
		array = append(array, item)
	}
	return array, err
}

func (r *Reader) decodeObject(d *jx.Decoder, depth int) (any, error) {
	object := map[string]any{}
	var names []string
	members, err := d.ObjIter()
	for err == nil && members.Next() {
		name := string(members.Key())
		if _, repeated := object[name]; !repeated {
			names = append(names, name)
		}
		object[name], err = r.decode(d, depth+1)
	}
	if len(names) > 1 {
		r.order[reflect.ValueOf(object).UnsafePointer()] = names
	}
	return object, err
}

// names sorts the members of an object that Parse did not make.
func (r *Reader) names(object map[string]any) []string {
	if names, known := r.order[reflect.ValueOf(object).UnsafePointer()]; known {
		return names
	}
	return slices.Sorted(maps.Keys(object))
}

// children gives the items of an array or the members' values of an object, in order.
func (r *Reader) children(value any) []any {
	object, isObject := value.(map[string]any)
	if !isObject {
		array, _ := value.([]any)
		return array
	}
	children := make([]any, 0, len(object))
	for _, name := range r.names(object) {
		children = append(children, object[name])
	}
	return children
}

// Write appends a value as compact JSON.
func (r *Reader) Write(out *jx.Encoder, value any) {
	r.budget.Spend(1)
	switch value := value.(type) {
	case map[string]any:
		out.ObjStart()
		for _, name := range r.names(value) {
			out.FieldStart(name)
			r.Write(out, value[name])
		}
		out.ObjEnd()
	case []any:
		out.ArrStart()
		for _, item := range value {
			r.Write(out, item)
		}
		out.ArrEnd()
	case string:
		out.Str(value)
	case json.Number:
		out.RawStr(string(value))
	case bool:
		out.Bool(value)
	default:
		out.Null()
	}
}
