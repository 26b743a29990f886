package foura

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"github.com/go-faster/jx"
)

var errBadBuffer = errors.New("the page is not the Buffer of bytes that was asked for")

// bufferOpening is how Node.js starts the page as a Buffer. Its bare quotes
// cannot occur inside a JSON string.
var bufferOpening = []byte(`"data":{"type":"Buffer","data":[`)

// liftBuffer splits an answer into the numbers of its Buffer and the rest, which
// has null in their place. A file is millions of numbers, and a general decoder
// takes several times longer over them than appendOctets does.
func liftBuffer(data []byte) (rest, numbers []byte) {
	before, after, opened := bytes.Cut(data, bufferOpening)
	numbers, after, closed := bytes.Cut(after, []byte("]"))
	if !opened || !closed {
		return data, nil
	}
	return slices.Concat(before, bufferOpening[:len(bufferOpening)-1], []byte("null"), after), numbers
}

// appendBuffer reads {"type":"Buffer","data":[104,105]}, whose numbers may have been lifted out.
func appendBuffer(page []byte, d *jx.Decoder, lifted []byte) ([]byte, error) {
	var array jx.Raw
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) (err error) {
		if string(name) != "data" {
			return d.Skip()
		}
		array, err = d.Raw()
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case array.Type() == jx.Array:
		return appendOctets(page, array[1:len(array)-1])
	case array.Type() == jx.Null && lifted != nil:
		return appendOctets(page, lifted)
	}
	return nil, errBadBuffer
}

// appendOctets reads a list such as "104, 105".
func appendOctets(page, numbers []byte) ([]byte, error) {
	if len(bytes.TrimSpace(numbers)) == 0 {
		return page, nil
	}
	octet, begun, ended := 0, false, false
	for _, c := range numbers {
		switch {
		case c-'0' <= 9 && !ended:
			if octet, begun = 10*octet+int(c-'0'), true; octet > math.MaxUint8 {
				return nil, errBadBuffer
			}
		case c == ',' && begun:
			page = append(page, byte(octet))
			octet, begun, ended = 0, false, false
		case c == ' ' || c == '\n' || c == '\r' || c == '\t':
			ended = begun
		default:
			return nil, errBadBuffer
		}
	}
	if !begun {
		return nil, errBadBuffer
	}
	return append(page, byte(octet)), nil
}
