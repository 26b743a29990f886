package fetcher

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-faster/jx"
	"golang.org/x/net/http/httpguts"
)

// HeaderField is one of a job's request headers, spelt as the job spells it.
type HeaderField struct{ Name, Value string }

// Headers keeps a job's headers in their order, which bot checks look at.
type Headers []HeaderField

// connectionHeaders describe one connection's framing, so they are left to
// whoever makes the connection. Headers copied from a browser often hold them.
var connectionHeaders = []string{"Connection", "Content-Length", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}

// harmlessHeaders cannot be credentials. Any other header may be one.
var harmlessHeaders = []string{
	"Accept", "Accept-Charset", "Accept-Encoding", "Accept-Language", "Cache-Control", "Content-Type",
	"Dnt", "Pragma", "Priority", "Range", "Upgrade-Insecure-Requests", "User-Agent", "X-Requested-With",
}

// Harmless reports whether the header cannot be a credential.
func (f HeaderField) Harmless() bool {
	name := http.CanonicalHeaderKey(f.Name)
	return slices.Contains(harmlessHeaders, name) || strings.HasPrefix(name, "Sec-")
}

// parseHeaders reads a JSON object whose values are strings or lists of them.
// Its errors never quote a value.
func parseHeaders(source string) (Headers, error) {
	decoder := jx.DecodeStr(source)
	if !json.Valid([]byte(source)) || decoder.Next() != jx.Object {
		return nil, errors.New(`headers must be a JSON object, such as {"Accept-Language":"de"}`)
	}
	var list Headers
	var mistake error
	err := decoder.Obj(func(d *jx.Decoder, name string) error {
		list, mistake = list.appendField(d, name)
		return mistake
	})
	if mistake != nil {
		return nil, mistake
	}
	return list, err
}

func (l Headers) appendField(d *jx.Decoder, name string) (Headers, error) {
	if !httpguts.ValidHeaderFieldName(name) {
		// The rest of a name like "Authorization: Bearer x" is a secret.
		end := max(0, strings.IndexFunc(name, func(r rune) bool { return !httpguts.IsTokenRune(r) }))
		return nil, fmt.Errorf("header name starting %.40q is empty or has a character that HTTP does not allow", name[:end])
	}
	values, err := decodeStrings(d)
	if err != nil {
		return nil, fmt.Errorf("header %.40s must be a string or a list of strings", name)
	}
	if slices.Contains(connectionHeaders, http.CanonicalHeaderKey(name)) {
		return l, nil
	}
	for _, value := range values {
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("header %.40s has a line break or control character in its value", name)
		}
		l = append(l, HeaderField{name, value})
	}
	return l, nil
}

// decodeStrings reads a string, a list of strings, or null for none.
func decodeStrings(d *jx.Decoder) (values []string, err error) {
	one := func(d *jx.Decoder) error {
		value, err := d.Str()
		values = append(values, value)
		return err
	}
	switch d.Next() {
	case jx.Null:
		err = d.Null()
	case jx.Array:
		err = d.Arr(one)
	default:
		err = one(d)
	}
	return values, err
}

// Get returns every value of a header as one.
func (l Headers) Get(name string) string {
	var values []string
	for _, field := range l {
		if strings.EqualFold(field.Name, name) {
			values = append(values, field.Value)
		}
	}
	if strings.EqualFold(name, "Cookie") {
		return strings.Join(values, "; ")
	}
	return strings.Join(values, ", ")
}

// With returns a copy in which name has only value. An empty value changes nothing.
func (l Headers) With(name, value string) Headers {
	if value == "" {
		return l
	}
	return append(l.Without(func(f HeaderField) bool { return strings.EqualFold(f.Name, name) }), HeaderField{name, value})
}

// Without returns a copy that lacks the unwanted fields.
func (l Headers) Without(unwanted func(HeaderField) bool) Headers {
	return slices.DeleteFunc(slices.Clone(l), unwanted)
}
