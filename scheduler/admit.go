package scheduler

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"crawld/fetcher"
	"crawld/fetcher/extract"
	"crawld/fetcher/weburl"
	"crawld/store/queue"
)

var noEndpointHold = queue.Hold{
	Key: "endpoint:unset",
	Reason: "no endpoint is named, and with an API key a guess would spend credits or show your address: " +
		"set default_endpoint in the config, or the jobs' endpoint",
}

// admit is the one step that every new or edited job passes.
func (s *Scheduler) admit(job *queue.Job) (*queue.Hold, error) {
	url, err := weburl.Settle(job.URL)
	if err != nil {
		return nil, err
	}
	job.URL, job.Host = url.Text, url.Host
	if job.Sitemap && strings.EqualFold(strings.TrimSuffix(url.Text, "/"), url.Origin()) {
		job.URL = robotsURL(url)
	}
	cfg := s.config.Load()
	if strings.TrimSpace(job.Endpoint) == "" {
		if cfg.DefaultEndpoint == "" && cfg.HasKey {
			s.warnOnce("jobs are waiting: " + noEndpointHold.Reason)
			job.Endpoint = ""
			return &noEndpointHold, nil
		}
		job.Endpoint = string(cmp.Or(cfg.DefaultEndpoint, fetcher.Direct))
	}
	form, err := s.forms.read(job)
	if err != nil {
		return nil, err
	}
	job.Endpoint = string(form.endpoint)
	if !slices.Contains(form.ladder, fetcher.Endpoint(job.Pool)) {
		job.Pool = string(form.ladder[0])
	}
	if job.Sitemap && job.Pool == string(fetcher.Browser) {
		job.Pool = string(fetcher.Single) // a browser would wrap the file in a page of its own
	}
	if job.Pool != string(fetcher.Direct) && !cfg.HasKey {
		s.warnOnce("FourA jobs are waiting for an API key: set FOURA_API_KEY or the systemd credential foura_api_key")
	}
	return nil, nil
}

func (s *Scheduler) warnOnce(message string) {
	if !s.warned[message] {
		if s.warned == nil {
			s.warned = map[string]bool{}
		}
		s.warned[message] = true
		s.log.Warn(message)
	}
}

// form is all of a job but its URL, parsed. Jobs share it, so it never changes.
type form struct {
	// endpoint is the one that the job names. ladder is those of it and its fallbacks that can take the job.
	endpoint         fetcher.Endpoint
	ladder           []fetcher.Endpoint
	request          fetcher.Request
	extractor        *extract.Spec
	include, exclude *regexp.Regexp
}

type formKey struct {
	endpoint, fallback, method, headers, body, options, extract, include, exclude string
	resend                                                                        bool
}

// forms remembers recent forms, since a batch's jobs mostly have the same one.
type forms struct{ *lru.Cache[formKey, *form] }

func newForms() forms { return forms{newCache[formKey, *form](256)} }

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}

func (f forms) read(job *queue.Job) (*form, error) {
	key := formKey{job.Endpoint, job.Fallback, job.Method, job.Headers, job.Body, job.Options, job.Extract, job.Include, job.Exclude, job.MaxAttempts > 1}
	if known, ok := f.Get(key); ok {
		return known, nil
	}
	parsed, err := parseForm(key)
	if err == nil && len(key.body) < 64<<10 {
		f.Add(key, parsed)
	}
	return parsed, err
}

func parseForm(key formKey) (*form, error) {
	var ladder []fetcher.Endpoint
	next := 1
	for i, name := range strings.Split(key.endpoint+","+key.fallback, ",") {
		if i > 0 && strings.TrimSpace(name) == "" {
			continue
		}
		endpoint, err := fetcher.ParseEndpoint(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ladder, endpoint) {
			ladder = append(ladder, endpoint)
		} else if endpoint == ladder[0] {
			next = len(ladder) // a job that starts partway up its fallbacks does not go back down
		}
	}
	spec := fetcher.Spec{Endpoint: ladder[0], Fallback: ladder[1:], Method: key.method, Headers: key.headers, Options: key.options, Resend: key.resend}
	if key.body != "" {
		spec.Body = []byte(key.body)
	}
	request, err := fetcher.NewRequest(spec)
	if err != nil {
		return nil, err
	}
	f := &form{request: *request, endpoint: ladder[0]}
	for _, endpoint := range slices.Concat(ladder[:1], ladder[next:]) {
		if request.Supports(endpoint) {
			f.ladder = append(f.ladder, endpoint)
		}
	}
	if len(f.ladder) == 0 {
		return nil, request.Misfit(f.endpoint)
	}
	if key.extract != "" {
		if f.extractor, err = extract.Parse(key.extract); err != nil {
			return nil, err
		}
	}
	if f.include, err = pattern("include", key.include); err != nil {
		return nil, err
	}
	f.exclude, err = pattern("exclude", key.exclude)
	return f, err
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

// repeatable is whether sending the job twice does no harm.
func repeatable(job *queue.Job) bool {
	request := fetcher.Request{Method: cmp.Or(strings.ToUpper(strings.TrimSpace(job.Method)), "GET")}
	return request.Repeatable()
}
