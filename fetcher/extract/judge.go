package extract

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/go-faster/jx"
)

// errorField stands in for the fields of a page that passes a limit.
const errorField = "_error"

// Result is what a Spec finds on a page.
type Result struct {
	// JSON is an object with the fields in the order of the Spec.
	JSON string
	// Found has the paths, as in Spec.Paths, of the fields that were not empty at least once.
	Found []string
	// Missing has the paths of the required fields that were empty, on the page or in any record.
	Missing []string
	// Refused means that the page passed a limit. JSON is then {"_error": cause},
	// and no field is found or missing.
	Refused bool
}

// Empty reports whether no field was found.
func (r Result) Empty() bool { return len(r.Found) == 0 }

// Lack says which required fields are empty, as a job's error. It is "" if none is.
func (r Result) Lack() string {
	switch len(r.Missing) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("the required field %s is empty", r.Missing[0])
	}
	return fmt.Sprintf("the required fields %s are empty", strings.Join(r.Missing, ", "))
}

// Judge gives the Result for JSON that this Spec extracted earlier, without the page.
func (s *Spec) Judge(fields string) Result {
	r := Result{JSON: fields, Refused: strings.HasPrefix(fields, `{"`+errorField+`":`)}
	found, missing := map[string]bool{}, map[string]bool{}
	s.Walk(fields, func(value Seen) {
		r.Refused = false // the user's own field has that name
		switch path := value.Path; {
		case value.Found && !found[path]:
			found[path], r.Found = true, append(r.Found, path)
		case !value.Found && value.Required && !missing[path]:
			missing[path], r.Missing = true, append(r.Missing, path)
		}
	})
	return r
}

// Seen is one value of a field.
type Seen struct {
	Field
	Path     string
	InRecord bool
	// Found is whether the value is or holds a number, a boolean or a string that is not blank.
	Found bool
	JSON  json.RawMessage
}

// Walk visits each value in JSON that this Spec extracted. A list of records comes after the values in it.
func (s *Spec) Walk(fields string, visit func(Seen)) {
	walkFields(jx.DecodeStr(fields), s.fields, false, visit)
}

// walkFields reads an object, and reports whether any field of it was found.
func walkFields(in *jx.Decoder, fields []field, inRecord bool, visit func(Seen)) (anyFound bool) {
	_ = in.ObjBytes(func(in *jx.Decoder, name []byte) error {
		if len(fields) == 0 || fields[0].Name != string(name) {
			return in.Skip()
		}
		f := &fields[0]
		fields = fields[1:]
		raw, err := in.Raw()
		value := Seen{Field: f.Field, Path: f.path, InRecord: inRecord, JSON: json.RawMessage(raw)}
		if f.Records {
			_ = jx.DecodeBytes(raw).Arr(func(record *jx.Decoder) error {
				value.Found = walkFields(record, f.fields, true, visit) || value.Found
				return nil
			})
		} else {
			value.Found = holdsAnything(jx.DecodeBytes(raw))
		}
		anyFound = anyFound || value.Found
		visit(value)
		return err
	})
	return anyFound
}

func holdsAnything(in *jx.Decoder) (found bool) {
	switch kind := in.Next(); kind {
	case jx.Array:
		for items, _ := in.ArrIter(); items.Next(); {
			found = holdsAnything(in) || found
		}
	case jx.Object:
		for members, _ := in.ObjIter(); members.Next(); {
			found = holdsAnything(in) || found
		}
	case jx.String:
		text, _ := in.StrBytes()
		return firstByte(text) != 0
	default:
		return in.Skip() == nil && kind != jx.Null
	}
	return found
}
