package rules

import (
	"slices"
	"strings"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/store/queue"
)

// NoEndpoint is the hold for jobs that name no endpoint where there is no default.
var NoEndpoint = queue.Hold{
	HoldKey: queue.HoldKey{Kind: queue.EndpointHold, Name: "unset"},
	Reason: "no endpoint is named, and with an API key a guess would spend credits or show your address: " +
		"set default_endpoint in the config, or the jobs' endpoint",
}

// Admit is the one step that every new or edited job passes, as a queue.AdmitFunc. A job
// that names no endpoint gets usual, or is held if that is empty.
func Admit(job *queue.Job, usual fetcher.Endpoint, forms *Forms) (*queue.Hold, error) {
	url, err := weburl.Settle(job.URL)
	if err != nil {
		return nil, err
	}
	job.URL, job.Host = url.Text, url.Host
	if job.Sitemap && strings.EqualFold(strings.TrimSuffix(url.Text, "/"), url.Origin()) {
		job.URL = RobotsURL(url)
	}
	if strings.TrimSpace(job.Endpoint) == "" {
		job.Endpoint = string(usual)
	}
	if job.Endpoint == "" {
		return &NoEndpoint, nil
	}
	form, err := forms.Read(&job.Input)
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
	return nil, nil
}
