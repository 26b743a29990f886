package foura

import (
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// unmarshalLeniently leaves out a value of the wrong type, and goes on.
func unmarshalLeniently(data []byte, target any) error {
	err := json.Unmarshal(data, target)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
		return nil
	}
	return err
}

// number may come in quotes.
type number struct {
	value float64
	given bool
}

func parseNumber(text string) number {
	value, err := strconv.ParseFloat(strings.Trim(text, `" `), 64)
	if err != nil || math.IsNaN(value) {
		return number{}
	}
	return number{value, true}
}

func (n *number) UnmarshalJSON(data []byte) error {
	*n = parseNumber(string(data))
	return nil
}

// count is a number rounded up into a range where sums cannot overflow.
type count int

func parseCount(text string) count {
	return count(math.Ceil(min(max(parseNumber(text).value, 0), math.MaxInt32)))
}

func (c *count) UnmarshalJSON(data []byte) error {
	*c = parseCount(string(data))
	return nil
}

// errorText keeps an error that is an object or a list as its JSON, so that it cannot pass for none.
type errorText string

func (e *errorText) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, (*string)(e)); err != nil && string(data) != "false" {
		*e = errorText(data)
	}
	return nil
}

// hopList is the target's answer to each request of a redirect chain. Browser
// sends the last one alone, and not in a list.
type hopList []hop

const maxHops = 64

func (l *hopList) UnmarshalJSON(data []byte) error {
	var decoded any
	if err := unmarshalLeniently(data, &decoded); err != nil {
		return err
	}
	list, isList := decoded.([]any)
	if !isList {
		list = []any{decoded}
	}
	if len(list) > maxHops {
		return errors.New("too many redirect hops")
	}
	for _, item := range list {
		if members, ok := item.(map[string]any); ok {
			h := hop{header: make(http.Header, len(members))}
			for name, value := range members {
				h.add(name, value)
			}
			*l = append(*l, h)
		}
	}
	return nil
}

// hop is {"result":{"code":200}, "a-header":"value", "another":["one","two"]}.
type hop struct {
	status int
	header http.Header
}

func (h *hop) add(name string, value any) {
	switch value := value.(type) {
	case map[string]any:
		if code, ok := value["code"].(float64); ok && name == "result" {
			h.status = int(code)
		}
	case []any:
		for _, each := range value {
			h.add(name, each)
		}
	case string:
		// A browser joins repeated headers with line breaks.
		for line := range strings.SplitSeq(value, "\n") {
			if line = strings.TrimSuffix(line, "\r"); httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(line) {
				h.header.Add(name, line)
			}
		}
	}
}
