package feed

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-faster/jx"

	"crawld/store"
)

// maxRememberedKeys bounds the memory for files whose keys are data.
const maxRememberedKeys = 1000

// holdsJSONLines reports whether an object comes before any URL in the start of a file.
func holdsJSONLines(head string) bool {
	for line := range strings.Lines(head) {
		if line = trim(line); strings.HasPrefix(line, "{") {
			return true
		}
		if !strings.HasPrefix(line, "//") && isURL(line) {
			break
		}
	}
	return false
}

var stringOrNonNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// nonNumbersAsNull replaces what Python writes for a missing or infinite
// number, which JSON does not have.
func nonNumbersAsNull(text []byte) []byte {
	return stringOrNonNumber.ReplaceAllFunc(text, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte("null")
	})
}

// readJSONLines reads one JSON object a line.
func (f *Feed) readJSONLines(in io.Reader) error {
	var (
		row          = NewRow(nil)
		taken        = make([]bool, len(row))
		destinations = map[string]int{}
		members      []member
	)
	defer f.noteSettings(taken)
	return f.eachLine(in, 0, func(line int, text string) (err error) {
		if strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//") {
			return f.errorAt(line, errors.New("JSON Lines cannot have a comment: delete this line"))
		}
		if members, err = parseObject(members[:0], []byte(text)); err != nil {
			members, err = parseObject(nil, nonNumbersAsNull([]byte(text)))
		}
		if err != nil {
			return f.errorAt(line, errors.New("this is not one whole JSON object: "+
				"JSON Lines has one on each line, as jq -c writes them"))
		}
		clear(row)
		extras := members[:0]
		for _, m := range members {
			to, known := destinations[m.name]
			if !known {
				if to = f.destination(m.name); len(destinations) < maxRememberedKeys {
					destinations[m.name] = to
				}
			}
			switch {
			case to == toMeta:
				extras = append(extras, m)
			case row[to] != "":
				return f.errorAt(line, fmt.Errorf("%s is given twice", store.InputColumns[to]))
			default:
				row[to], taken[to] = cellText(to, m.value), true
			}
		}
		if row[urlColumn] == "" {
			return f.errorAt(line, fmt.Errorf("the object has no %s: add it, or name the key with --url-column", f.urlName()))
		}
		return f.add(line, row, extras)
	})
}

// cellText is a valid JSON value as the text of an input column.
func cellText(to int, value jx.Raw) string {
	switch value.Type() {
	case jx.Null:
		return ""
	case jx.String:
		text, _ := jx.DecodeBytes(value).Str()
		switch {
		case to == bodyColumn:
			return text
		case to != metaColumn || text == "" || jx.Valid([]byte(text)):
			return trim(text)
		}
	case jx.Array:
		var names []string
		if to == fallbackColumn && json.Unmarshal(value, &names) == nil {
			return strings.Join(names, ",")
		}
	}
	return string(value)
}
