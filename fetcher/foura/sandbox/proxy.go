package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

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
	if (country < 0 || c.suffers(NoCountry)) && len(req.exitCountries) > 0 {
		c.settle(gateway.Proxy, &loaded{}, false)
		return &answer{
			Error: "No eligible proxy in the requested countries", Request: req.raw, Total: new(0.0),
			Code: "no_eligible_proxy", Details: map[string][]string{"exitCountries": req.exitCountries},
		}, nil
	}

	got, report := c.rotate(req.exitClass)
	if err := c.work(gateway.Proxy, &got, req.rotationTimeout); err != nil {
		return nil, err
	}
	c.settle(gateway.Proxy, &got, req.rules.success(&got))
	total := got.took.Seconds()
	if req.rules.worthRetrying(&got) {
		if report.Total == 0 { // the rotation's time ran out during its first try
			report.count(&got, got.Failure)
		}
		return &answer{Error: "Download maxTry limit reached", Request: req.raw, Total: &total, AttemptReport: report}, nil
	}
	a := req.fetchAnswer(&got)
	a.TotalTime = strconv.FormatFloat(total, 'f', 6, 64) // callers must take a string here too
	a.Total, a.Proxy = &total, got.session.Proxy
	if got.session.profile != req.askedProfile() {
		a.Profile = got.session.profile
	}
	a.ExitClass, a.exitClassHeader = req.exitClass, req.exitClass
	if country >= 0 {
		a.ExitCountry = req.exitCountries[country]
	}
	return a, nil
}

// spareProfiles are those that a rotation turns to when the host refuses the default.
var spareProfiles = []string{"firefox-143-windows", "safari-18-macos"}

// rotate sends the request through one pair of exits after another. The two
// race, so the host sees the request twice even if the first is accepted, and
// maxTries 10 makes up to 18 tries. Only maxTries 1 sends it once.
//
// It returns the try that won or else the last, delayed by those before it, and
// a report of the tries that failed.
func (c *call) rotate(exitClass string) (got loaded, report *attemptReport) {
	req := c.req
	report = &attemptReport{Vendors: []string{}}
	profile := req.askedProfile()
	var waited time.Duration
	for race := range max(1, req.maxTries-1) {
		name := cmp.Or(profile, "default")
		if !slices.Contains(report.ProfilesTried, name) {
			report.ProfilesTried = append(report.ProfilesTried, name)
		}
		tries := make([]loaded, min(2, req.maxTries))
		for i := range tries {
			tries[i] = c.tryExit(profile, exitClass)
		}
		for _, got = range tries {
			got.Delay += waited
			if !req.rules.worthRetrying(&got) {
				return got, report
			}
			report.count(&got, req.rules.objection(&got))
		}
		waited = got.Delay
		if got.Status == http.StatusForbidden && req.unblocker && req.askedProfile() == "" {
			profile = spareProfiles[race%len(spareProfiles)]
		}
	}
	return got, report
}

func (c *call) tryExit(profile, exitClass string) loaded {
	req := c.req
	if why := req.impossibleProfile(); why != "" {
		return failed(why)
	}
	if c.suffers(NoExit) {
		return failed("The exit did not answer")
	}
	exit := c.exits.handOut(req.ignoreProxies, exitClass == premium)
	got := load(c, req, visitor{session: session{Proxy: exit.id, profile: profile}})
	if got.Delay > req.timeout {
		got = failed("Operation timed out")
		got.Delay = req.timeout
	}
	return got
}

func (r *attemptReport) count(got *loaded, objection string) {
	switch {
	case got.Failure != "":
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
