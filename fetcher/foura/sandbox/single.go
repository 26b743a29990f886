package sandbox

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"crawld/fetcher/foura/sandbox/gateway"
)

func (c *call) single() (*answer, error) {
	if err := c.take(gateway.Single); err != nil {
		return nil, err
	}
	got := failed(c.req.impossibleProfile())
	if got.Failure == "" {
		got = c.loadAgain(visitor{session: session{Proxy: c.req.exit.id, profile: c.req.askedProfile()}})
	}
	if err := c.work(gateway.Single, &got, c.req.timeout); err != nil {
		return nil, err
	}
	c.settle(gateway.Single, &got, c.req.rules.success(&got))
	a := c.req.fetchAnswer(&got)
	a.exitClassHeader = c.req.exit.classOnReuse()
	return a, nil
}

// fetchAnswer is single's answer, and the core of proxy's.
func (r *request) fetchAnswer(got *loaded) *answer {
	a := &answer{
		Status: &got.Status, Headers: hopList(got.hops), Error: r.rules.objection(got),
		TotalTime: got.took.Seconds(), Defense: got.defense(),
		pageField: "data", page: got.Body,
	}
	switch {
	case got.Failure != "":
		a.TotalTime = json.RawMessage("null")
	case r.returnBuffer:
		a.encoding = asBuffer
	case r.tryJSON:
		a.encoding = asJSON
	}
	return a
}

// impossibleProfile returns the error for profile fields that cannot be met, if any.
func (r *request) impossibleProfile() string {
	isProfileField := func(name string) bool {
		return name == "browser" || name == "os" || name == "version" || name == "profile"
	}
	system, _, _ := strings.Cut(r.os, " ") // a label may name a release, as in "Windows 10"
	switch {
	case !r.unblocker && slices.ContainsFunc(r.given, isProfileField):
		return "A browser profile needs unblocker on"
	case !slices.Contains([]string{"", "Windows", "macOS", "Android", "iOS"}, system),
		r.browserFamily == "Safari" && (system == "Windows" || system == "Android"):
		return "No browser profile matches " + cmp.Or(r.browserFamily, "Chrome") + " on " + r.os
	}
	return ""
}

func (r *request) askedProfile() string { return cmp.Or(r.profile, strings.ToLower(r.browserFamily)) }

func (e exit) classOnReuse() string {
	if e.premium {
		return premium
	}
	return ""
}
