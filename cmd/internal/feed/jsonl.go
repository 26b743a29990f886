package feed

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-faster/jx"

	"crawld/store"
)

// maxRememberedKeys bounds the memory for files whose keys are data.
const maxRememberedKeys = 1000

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
		if members, err = parseObject(members[:0], []byte(text)); err != nil {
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
