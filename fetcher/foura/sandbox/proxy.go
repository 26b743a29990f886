package sandbox

import (
	"fmt"
	"slices"
	"strconv"

	"crawld/fetcher/foura/sandbox/gateway"
	"crawld/fetcher/foura/sandbox/web"
)

type attemptReport struct {
	Total           int      `json:"total"`
	NoResponse      int      `json:"noResponse"`
	Defense         int      `json:"defense"`
	ContentRejected int      `json:"contentRejected"`
	StatusRejected  int      `json:"statusRejected"`
	Other           int      `json:"other"`
	Vendors         []string `json:"vendors"`
	ProfilesTried   []string `json:"profilesTried"`
	Summary         string   `json:"summary"`
}

func (c *call) proxy() (*answer, error) {
	if err := c.take(gateway.Proxy); err != nil {
		return nil, err
	}
	req := c.req
	country := slices.IndexFunc(req.exitCountries, func(code string) bool { return slices.Contains(exitCountries, code) })
	if country < 0 && len(req.exitCountries) > 0 {
		c.settle(gateway.Proxy, &loaded{}, false)
		return &answer{
			Error: "No eligible proxy in the requested countries", Request: req.raw, Total: new(0.0),
			Code: "no_eligible_proxy", Details: map[string][]string{"exitCountries": req.exitCountries},
		}, nil
	}

	got, report := c.rotate()
	if err := c.work(gateway.Proxy, &got, req.rotationTimeout); err != nil {
		return nil, err
	}
	c.settle(gateway.Proxy, &got, req.rules.success(&got))
	total := got.took.Seconds()
	if req.rules.worthRetrying(&got) {
		if report.Total == 0 { // the rotation's time ran out during its first try
			report.count(&got, got.failure)
		}
		return &answer{Error: "Download maxTry limit reached", Request: req.raw, Total: &total, AttemptReport: report}, nil
	}
	a := req.fetchAnswer(&got)
	a.TotalTime = strconv.FormatFloat(total, 'f', 6, 64) // callers must take a string here too
	a.Total, a.Proxy = &total, got.session.Proxy
	a.ExitClass, a.exitClassHeader = req.exitClass, req.exitClass
	if country >= 0 {
		a.ExitCountry = req.exitCountries[country]
	}
	return a, nil
}

// rotate tries one exit after another. It returns the last try, delayed by all
// of them, and a report of those that failed.
func (c *call) rotate() (got loaded, report *attemptReport) {
	req := c.req
	report = &attemptReport{Vendors: []string{}, ProfilesTried: []string{"default"}}
	for range req.maxTries {
		waited := got.Delay
		got = loaded{failure: req.impossibleProfile()}
		if got.failure == "" {
			exit := c.exits.handOut(req.ignoreProxies, req.exitClass == premium)
			got = c.load(req, visitor{session: session{Proxy: exit.id}})
		}
		if got.Delay > req.timeout {
			got = loaded{failure: "Operation timed out", Page: web.Page{Delay: req.timeout}}
		}
		got.Delay += waited
		if !req.rules.worthRetrying(&got) {
			break
		}
		report.count(&got, req.rules.objection(&got))
	}
	return got, report
}

func (r *attemptReport) count(got *loaded, objection string) {
	switch {
	case got.failure != "":
		r.NoResponse++
	case got.Defense == web.Unsolved:
		r.Defense++
		r.Vendors = []string{defenseVendor}
	case objection == headersRejected || objection == dataRejected:
		r.ContentRejected++
	default:
		r.StatusRejected++
	}
	r.Total++
	r.Summary = fmt.Sprintf("%d attempts: %d without a response, %d met a bot defense, %d rejected for content, %d for status",
		r.Total, r.NoResponse, r.Defense, r.ContentRejected, r.StatusRejected)
}
