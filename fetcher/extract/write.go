package extract

import (
	"fmt"
	"strings"

	"github.com/go-faster/jx"

	"crawld/fetcher/extract/selector"
)

// maxResultBytes bounds a page's fields. Nested matches each repeat the text
// inside them, so they can far exceed the page.
const maxResultBytes = 64 << 20

var errTooLong = fmt.Errorf("the fields come to more than %d MiB", maxResultBytes>>20)

// Extract reads the fields of a page. The same page always gives the same Result.
func (s *Spec) Extract(d *Document) Result {
	var out jx.Encoder
	d.attendTo(s.sought)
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
