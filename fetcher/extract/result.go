package extract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"crawld/fetcher/extract/selector"
)

// maxResultBytes bounds a page's fields. Nested matches each repeat the text
// inside them, so they can far exceed the page.
const maxResultBytes = 64 << 20

var errTooLong = fmt.Errorf("the fields come to more than %d MiB", maxResultBytes>>20)

// Result is what a Spec finds on a page.
type Result struct {
	// JSON is an object with the fields in the order of the Spec. For a page that
	// passes a limit it is {"_error": cause}, and no field is found or missing.
	JSON string
	// Found has the paths, as in Spec.Paths, of the fields that were not empty at least once.
	Found []string
	// Missing has the paths of the required fields that were empty, on the page or in any record.
	Missing []string
}

// Empty reports whether no field was found.
func (r Result) Empty() bool { return len(r.Found) == 0 }

// Extract reads the fields of a page. The same page always gives the same Result.
func (s *Spec) Extract(d *Document) Result {
	var out jx.Encoder
	d.writeFields(&out, s.fields, selector.Root)
	if err := d.Err(); err != nil {
		out.Reset()
		out.Obj(func(out *jx.Encoder) { out.Field(errorField, func(out *jx.Encoder) { out.Str(err.Error()) }) })
	}
	return s.Judge(strings.ToValidUTF8(string(out.Bytes()), "\ufffd"))
}

func (d *Document) writeFields(out *jx.Encoder, fields []field, inside match) {
	out.ObjStart()
	for i := range fields {
		out.FieldStart(fields[i].Name)
		d.writeField(out, &fields[i], inside)
		d.checkLength(out)
	}
	out.ObjEnd()
}

func (d *Document) writeField(out *jx.Encoder, f *field, inside match) {
	if !f.all {
		for found := range f.value.matches(d, inside) {
			d.writeMatch(out, found)
			return
		}
		out.Null()
		return
	}
	out.ArrStart()
	for found := range f.value.matches(d, inside) {
		if f.Records {
			d.writeFields(out, f.fields, found)
		} else {
			d.writeMatch(out, found)
		}
		d.checkLength(out)
	}
	out.ArrEnd()
}

func (d *Document) writeMatch(out *jx.Encoder, m match) {
	if _, isElement := m.(selector.Place); isElement {
		m = d.textOf(m)
	}
	d.json.Write(out, m)
}

func (d *Document) checkLength(out *jx.Encoder) {
	if len(out.Bytes()) > maxResultBytes {
		d.fail(errTooLong)
	}
}

const errorField = "_error"

// Judge gives the Result for JSON that this Spec extracted earlier, without the page.
func (s *Spec) Judge(fields string) Result {
	result := Result{JSON: fields}
	result.judgeFields(jx.DecodeStr(fields), s.fields)
	return result
}

// judgeFields reads an object, and reports whether any field of it was found.
func (r *Result) judgeFields(in *jx.Decoder, fields []field) (anyFound bool) {
	next := 0
	_ = in.ObjBytes(func(in *jx.Decoder, name []byte) error {
		if next == len(fields) || fields[next].Name != string(name) {
			return in.Skip()
		}
		f := &fields[next]
		next++
		if r.judgeValue(in, f) {
			anyFound, r.Found = true, with(r.Found, f.path)
		} else if f.Required {
			r.Missing = with(r.Missing, f.path)
		}
		return nil
	})
	return anyFound
}

// judgeValue reads a value, and reports whether it was found: whether it is or
// holds a number, a boolean or a string that is not blank.
func (r *Result) judgeValue(in *jx.Decoder, f *field) (found bool) {
	inner := func(in *jx.Decoder) error {
		found = r.judgeValue(in, f) || found
		return nil
	}
	switch kind := in.Next(); {
	case kind == jx.Array:
		_ = in.Arr(inner)
	case kind == jx.Object && f.Records:
		return r.judgeFields(in, f.fields)
	case kind == jx.Object:
		_ = in.ObjBytes(func(in *jx.Decoder, _ []byte) error { return inner(in) })
	case kind == jx.String:
		text, _ := in.StrBytes()
		return firstByte(text) != 0
	default:
		return in.Skip() == nil && kind != jx.Null
	}
	return found
}

func with(paths []string, path string) []string {
	if slices.Contains(paths, path) {
		return paths
	}
	return append(paths, path)
}
