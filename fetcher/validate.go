package fetcher

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Validation is the validate option. FourA applies it on single, proxy and
// auto; crawld applies it on browser and direct.
type Validation struct {
	Status  acceptFail[[]int]             `json:"status,omitzero"`
	Headers acceptFail[map[string]string] `json:"headers,omitzero"`
	Data    acceptFail[[]string]          `json:"data,omitzero"`
}

type acceptFail[T any] struct {
	Accept T `json:"accept,omitempty"`
	Fail   T `json:"fail,omitempty"`
}

func parseValidation(raw json.RawMessage) (*Validation, error) {
	const shape = "option validate takes status (lists of numbers), headers (objects of strings) and data (lists of strings), each with accept or fail"
	var rules Validation
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&rules); err != nil {
		if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, fmt.Errorf("%s: %s has the wrong type", shape, wrongType.Field)
		}
		return nil, fmt.Errorf("%s: %s", shape, strings.TrimPrefix(err.Error(), "json: "))
	}
	if !all(slices.Concat(rules.Status.Accept, rules.Status.Fail), isStatus) {
		return nil, errors.New("option validate: a status must be from 100 to 599")
	}
	if slices.Contains(slices.Concat(rules.Data.Accept, rules.Data.Fail), "") {
		return nil, errors.New("option validate: an empty string in data would match every page")
	}
	return &rules, nil
}

func isStatus(code int) bool { return 100 <= code && code <= 599 }

// Accepts reports whether the rules name status as a success.
func (v *Validation) Accepts(status int) bool {
	return v != nil && slices.Contains(v.Status.Accept, status)
}

// Recognises reports whether page holds one of the strings that mark the real page.
func (v *Validation) Recognises(page []byte) bool {
	return v != nil && slices.ContainsFunc(v.Data.Accept, func(text string) bool { return bytes.Contains(page, []byte(text)) })
}

// Violation names the first rule that an answer breaks, or returns "".
func (v *Validation) Violation(status int, hops []http.Header, page []byte) string {
	if v == nil {
		return ""
	}
	holds := func(text string) bool { return bytes.Contains(page, []byte(text)) }
	switch {
	case slices.Contains(v.Status.Fail, status):
		return fmt.Sprintf("status %d is in status.fail", status)
	case len(v.Status.Accept) > 0 && !v.Accepts(status):
		return fmt.Sprintf("status %d is not in status.accept", status)
	case anyHeaderMatches(v.Headers.Fail, hops):
		return "a header matches headers.fail"
	case len(v.Headers.Accept) > 0 && !anyHeaderMatches(v.Headers.Accept, hops):
		return "no header matches headers.accept"
	case len(v.Data.Accept) > 0 && !v.Recognises(page):
		return "the page holds none of data.accept"
	}
	if at := slices.IndexFunc(v.Data.Fail, holds); at >= 0 {
		return fmt.Sprintf("the page holds %.80q of data.fail", v.Data.Fail[at])
	}
	return ""
}

// Forbids reports whether an answer matches one of the fail rules.
func (v *Validation) Forbids(status int, header http.Header, page []byte) bool {
	if v == nil {
		return false
	}
	fails := *v
	fails.Status.Accept, fails.Headers.Accept, fails.Data.Accept = nil, nil, nil
	return fails.Violation(status, []http.Header{header}, page) != ""
}

func anyHeaderMatches(rules map[string]string, hops []http.Header) bool {
	for wantName, wantValue := range rules {
		for _, header := range hops {
			for name, values := range header {
				if containsFold(name, wantName) && containsFold(strings.Join(values, ", "), wantValue) {
					return true
				}
			}
		}
	}
	return false
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}
