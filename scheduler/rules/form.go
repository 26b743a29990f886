// Package rules says what a job's columns mean, what a result means for its job, and
// which links to follow. Its functions depend on nothing but their arguments, so the
// daemon, crawld add and crawld check all judge a job alike.
package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"crawld/fetcher"
	"crawld/fetcher/extract"
	"crawld/scheduler/reading"
	"crawld/store"
)

// Form is all of a job but its URL, parsed. Jobs share it, so it never changes.
type Form struct {
	// endpoint is the one that the job names, and ladder those of it and its fallbacks that
	// can take the job. Both are empty if it names none.
	endpoint         fetcher.Endpoint
	ladder           []fetcher.Endpoint
	request          fetcher.Request
	extractor        *extract.Spec
	include, exclude *regexp.Regexp
	follow           follow
	// next is nil for a job that does not page.
	next *paging
	// plan says how a schedule compares the fields.
	plan func() reading.Plan
}

// formKey is the columns that make a form.
type formKey struct {
	endpoint, fallback, method, headers, body, options, extract, include, exclude, next, follow string
	resend                                                                                      bool
}

func keyOf(in *store.Input) formKey {
	return formKey{
		in.Endpoint, in.Fallback, in.Method, in.Headers, in.Body, in.Options, in.Extract, in.Include, in.Exclude, in.Next, in.Follow,
		in.MaxAttempts > 1,
	}
}

// Forms parses jobs' columns and remembers the recent ones, since a batch's jobs mostly
// have the same. The zero value is ready, and it is not safe for concurrent use.
type Forms struct {
	known map[formKey]*Form
	bytes int
}

// maxFormBytes bounds what is remembered. A parsed form takes some formOverhead beside its text.
const maxFormBytes, formOverhead = 8 << 20, 4 << 10

// Read returns a job's form, or names the mistake in it.
func (f *Forms) Read(in *store.Input) (*Form, error) {
	key := keyOf(in)
	if known := f.known[key]; known != nil {
		return known, nil
	}
	form, err := parseForm(key)
	if err != nil {
		return nil, err
	}
	if f.known == nil || f.bytes > maxFormBytes {
		f.known, f.bytes = map[formKey]*Form{}, 0
	}
	f.known[key] = form
	f.bytes += formOverhead + len(key.body) + len(key.headers) + len(key.options) + len(key.extract) + len(key.next) + len(key.follow)
	return form, nil
}

func parseForm(key formKey) (*Form, error) {
	endpoints, next, err := parseEndpoints(key.endpoint, key.fallback)
	if err != nil {
		return nil, err
	}
	spec := fetcher.Spec{Method: key.method, Headers: key.headers, Options: key.options, Resend: key.resend}
	if len(endpoints) > 0 {
		spec.Endpoint, spec.Fallback = endpoints[0], endpoints[1:]
	}
	if key.body != "" {
		spec.Body = []byte(key.body)
	}
	request, err := fetcher.NewRequest(spec)
	if err != nil {
		return nil, err
	}
	f := &Form{request: *request, endpoint: spec.Endpoint}
	for i, endpoint := range endpoints {
		if (i == 0 || i >= next) && request.Supports(endpoint) {
			f.ladder = append(f.ladder, endpoint)
		}
	}
	if len(f.ladder) == 0 && f.endpoint != "" {
		return nil, request.Misfit(f.endpoint)
	}
	if key.extract != "" {
		f.plan = sync.OnceValue(func() reading.Plan { return reading.NewPlan(key.extract) })
		if f.extractor, err = extract.Parse(key.extract); err != nil {
			return nil, err
		}
	}
	if f.include, err = pattern("include", key.include); err != nil {
		return nil, err
	}
	if f.exclude, err = pattern("exclude", key.exclude); err != nil {
		return nil, err
	}
	if f.follow, err = parseFollow(key.follow); err != nil {
		return nil, err
	}
	f.next, err = parsePaging(key.next, f.follow)
	return f, err
}

// parseEndpoints lists a job's endpoint and its fallbacks, each once. next is where the
// job goes on from its own: one that starts partway up its fallbacks does not go back down.
func parseEndpoints(own, fallback string) (endpoints []fetcher.Endpoint, next int, err error) {
	if strings.TrimSpace(own) == "" {
		return nil, 0, nil
	}
	for name := range strings.SplitSeq(own+","+fallback, ",") {
		if strings.TrimSpace(name) == "" {
			continue
		}
		endpoint, err := fetcher.ParseEndpoint(name)
		if err != nil {
			return nil, 0, err
		}
		if !slices.Contains(endpoints, endpoint) {
			endpoints = append(endpoints, endpoint)
		}
		if endpoint == endpoints[0] {
			next = len(endpoints)
		}
	}
	return endpoints, next, nil
}

// pattern compiles a column's regular expression; nil if it is empty.
func pattern(column, expr string) (compiled *regexp.Regexp, err error) {
	if expr != "" {
		if compiled, err = regexp.Compile(expr); err != nil {
			err = fmt.Errorf("%s takes a regular expression: %w", column, err)
		}
	}
	return compiled, err
}

// RequestOn returns the job's request on an endpoint, without its URL.
func (f *Form) RequestOn(endpoint fetcher.Endpoint) fetcher.Request {
	request := f.request
	request.Endpoint = endpoint
	return request
}
