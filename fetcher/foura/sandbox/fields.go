package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// field checks one JSON value and stores it in the request.
type field func(*request, json.RawMessage) error

var fields = map[string]field{
	"method":  readMethod,
	"url":     readURL,
	"headers": readHeaderPairs,
	"data":    readData,

	"timeout_ms":                 milliseconds(0, 120_000, loadTimeout),
	"connect_timeout_ms":         integer(0, 120_000, unused[int]),
	"accept_timeout_ms":          integer(0, 120_000, unused[int]),
	"server_response_timeout_ms": integer(0, 120_000, unused[int]),
	"dns_cache_timeout_sec":      integer(0, 240, unused[int]),
	"followRedirects":            integer(0, maxRedirects, func(r *request) *int { return &r.redirects }),
	"maxTries":                   integer(1, 90, func(r *request) *int { return &r.maxTries }),
	"checkStatus":                integer(100, 599, func(r *request) *int { return &r.checkStatus }),

	"unblocker":     typed("true or false", func(r *request) *bool { return &r.unblocker }),
	"tryJsonData":   typed("true or false", func(r *request) *bool { return &r.tryJSON }),
	"returnBuffer":  typed("true or false", func(r *request) *bool { return &r.returnBuffer }),
	"returnSession": typed("true or false", func(r *request) *bool { return &r.returnSession }),
	"forceProxy":    typed("true or false", func(r *request) *bool { return &r.forceProxy }),

	"proxy":     typed("a string", func(r *request) *string { return &r.proxy }),
	"userAgent": typed("a string", func(r *request) *string { return &r.userAgent }),
	"checkText": typed("a string", func(r *request) *string { return &r.checkText }),
	"version":   typed("a string", unused[string]),
	"profile":   typed("a string", func(r *request) *string { return &r.profile }),
	"browser":   oneOf("Chrome Edge Safari Firefox Tor", func(r *request) *string { return &r.browserFamily }),
	"os":        typed("a string", func(r *request) *string { return &r.os }),
	"exitClass": oneOf("standard premium", func(r *request) *string { return &r.exitClass }),

	"ignoreProxies": typed("a list of strings", func(r *request) *[]string { return &r.ignoreProxies }),
	"exitCountries": readCountries,
	"cookies":       readCookies,
	"validate":      typed("status, headers and data, each with accept and fail", func(r *request) *rules { return &r.rules }),
}

func loadTimeout(r *request) *time.Duration { return &r.timeout }

// unused is the place for a value that is checked but changes nothing.
func unused[T any](*request) *T { return new(T) }

func typed[T any](want string, place func(*request) *T) field {
	return func(r *request, raw json.RawMessage) error {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields()
		if decoder.Decode(place(r)) != nil {
			return errors.New("want " + want)
		}
		return nil
	}
}

func readInteger(raw json.RawMessage, low, high int) (int, error) {
	n, err := strconv.Atoi(string(raw))
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("want an integer from %d to %d", low, high)
	}
	return n, nil
}

func integer(low, high int, place func(*request) *int) field {
	return func(r *request, raw json.RawMessage) (err error) {
		*place(r), err = readInteger(raw, low, high)
		return err
	}
}

// milliseconds leaves the default in place of 0.
func milliseconds(low, high int, place func(*request) *time.Duration) field {
	return func(r *request, raw json.RawMessage) error {
		n, err := readInteger(raw, low, high)
		if n > 0 {
			*place(r) = time.Duration(n) * time.Millisecond
		}
		return err
	}
}

func oneOf(choices string, place func(*request) *string) field {
	return func(r *request, raw json.RawMessage) error {
		if json.Unmarshal(raw, place(r)) != nil || !slices.Contains(strings.Fields(choices), *place(r)) {
			return errors.New("want one of " + choices)
		}
		return nil
	}
}

func readMethod(r *request, raw json.RawMessage) error {
	if json.Unmarshal(raw, &r.method) != nil || !httpguts.ValidHeaderFieldName(r.method) { // both are tokens
		return errors.New("want an HTTP method")
	}
	return nil
}

func readURL(r *request, raw json.RawMessage) (err error) {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return errors.New("want a string")
	}
	if strings.Contains(text, "{ts}") {
		text = strings.ReplaceAll(text, "{ts}", strconv.FormatInt(time.Now().UnixMilli(), 10))
	}
	r.url, err = parseTarget(text)
	return err
}

func readHeaderPairs(r *request, raw json.RawMessage) error {
	var pairs [][]string
	if json.Unmarshal(raw, &pairs) != nil || slices.ContainsFunc(pairs, func(pair []string) bool { return len(pair) != 2 }) {
		return errors.New("want a list of [name, value] pairs")
	}
	return r.setHeaders(pairs)
}

func readHeaderObject(r *request, raw json.RawMessage) error {
	var object map[string]string
	if json.Unmarshal(raw, &object) != nil {
		return errors.New("want an object of name to value")
	}
	var pairs [][]string
	for name, value := range object {
		pairs = append(pairs, []string{name, value})
	}
	return r.setHeaders(pairs)
}

func (r *request) setHeaders(pairs [][]string) error {
	r.header = http.Header{}
	for _, pair := range pairs {
		if !httpguts.ValidHeaderFieldName(pair[0]) || !httpguts.ValidHeaderFieldValue(pair[1]) {
			return fmt.Errorf("%q is not a valid header", pair[0])
		}
		r.header.Add(pair[0], pair[1])
	}
	return nil
}

func readData(r *request, raw json.RawMessage) error {
	if raw[0] == '{' {
		r.data = string(raw)
	} else if json.Unmarshal(raw, &r.data) != nil {
		return errors.New("want a string or an object")
	}
	return nil
}

var countryCode = regexp.MustCompile(`^[A-Z]{2}$`)

func readCountries(r *request, raw json.RawMessage) error {
	if json.Unmarshal(raw, &r.exitCountries) != nil || len(r.exitCountries) == 0 ||
		slices.ContainsFunc(r.exitCountries, func(code string) bool { return !countryCode.MatchString(code) }) {
		return errors.New("want one or more two-letter upper-case codes")
	}
	return nil
}

// readCookies tolerates further keys, so that an answer's cookies can be sent back as they came.
func readCookies(r *request, raw json.RawMessage) error {
	if json.Unmarshal(raw, &r.cookies) != nil || slices.ContainsFunc(r.cookies, func(c cookie) bool { return c.Name == "" }) {
		return errors.New("want a list of {name, value, domain}")
	}
	return nil
}
