package fetcher

import (
	"slices"
	"strings"
	"testing"
)

func TestMistakesInAJobAreNamed(t *testing.T) {
	for _, tc := range []struct {
		spec Spec
		want string
	}{
		{Spec{Options: `{"timeout":5}`}, "did you mean timeout_ms"},
		{Spec{Options: `{"timeoutMs":5}`}, "did you mean timeout_ms"},
		{Spec{Options: `{"max_tries":5}`}, "did you mean maxTries"},
		{Spec{Options: `{"exitCountry":"DE"}`}, "did you mean exitCountries"},
		{Spec{Options: `{"porxy":"a"}`}, "did you mean proxy"},
		{Spec{Options: `{"OS":"iOS"}`}, "did you mean os"},
		{Spec{Options: `{"data":"a"}`}, "body column"},
		{Spec{Options: `{"request":{}}`}, "flat"},
		{Spec{Options: `[1]`}, "JSON object"},
		{Spec{Options: `{"maxTries":91}`}, "from 1 to 90"},
		{Spec{Options: `{"followRedirects":true}`}, "from 0 to 20"},
		{Spec{Options: `{"timeout_ms":"5"}`}, "whole number"},
		{Spec{Options: `{"exitCountries":["de"]}`}, "upper-case"},
		{Spec{Options: `{"proxy":"http://u:hunter2@"}`}, "proxy URL"},
		{Spec{Options: `{"validate":{"data":{"acept":["a"]}}}`}, `"acept"`},
		{Spec{Options: `{"validate":{"data":{"accept":"a"}}}`}, "wrong type"},
		{Spec{Options: `{"validate":{"status":{"fail":[7]}}}`}, "100 to 599"},
		{Spec{Endpoint: Single, Options: `{"exitCountries":["DE"]}`}, "works only on proxy"},
		{Spec{Endpoint: Direct, Options: `{"proxy":"abc"}`}, "works only on single, browser"},
		{Spec{Endpoint: Browser, Options: `{"followRedirects":0}`}, "works only on"},
		{Spec{Endpoint: Auto, Options: `{"timeout_ms":200000}`}, "at most 180000"},
		{Spec{Endpoint: Browser, Method: "post"}, "only GET"},
		{Spec{Endpoint: Single, Method: "PUT", Body: []byte{0xff}}, "UTF-8"},
		{Spec{Endpoint: Auto, Method: "POST"}, "max_attempts above 1"},
		{Spec{Endpoint: Proxy, Fallback: []Endpoint{Single}, Options: `{"exitCountries":["DE"],"proxy":"a"}`}, "works only on"},
		{Spec{Method: "GET /"}, "method"},
		{Spec{Headers: `{"Authorization: hunter2":"x"}`}, `"Authorization"`},
		{Spec{Headers: `{"X-A":"hunter2\r\nX-B: c"}`}, "line break"},
		{Spec{Headers: `{"X-A":1}`}, "must be a string"},
		{Spec{Headers: `[["a","b"]]`}, "JSON object"},
		{Spec{Headers: strings.Repeat(" ", MaxHeadersSize+1)}, "the limit is"},
		{Spec{Body: make([]byte, MaxRequestBodySize+1)}, "the limit is"},
	} {
		_, err := NewRequest(tc.spec)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80s%.80s: error %v, want %q and no secret", tc.spec.Options, tc.spec.Headers, err, tc.want)
		}
	}
}

func TestAnEndpointMustHonourWhatChangesThePage(t *testing.T) {
	for options, want := range map[string]string{
		`{"exitCountries":["DE"]}`: "proxy",
		`{"os":"iOS"}`:             "single, proxy",
		`{"proxy":"x1"}`:           "single, browser",
		`{"userAgent":"a"}`:        "browser",
		`{"followRedirects":0}`:    "single, proxy, auto, direct",
		`{"exitClass":"premium","checkText":"a","maxTries":9}`: "single, proxy, browser, auto, direct",
	} {
		r, err := NewRequest(Spec{Endpoint: Single, Fallback: Endpoints, Options: options})
		if err != nil {
			t.Fatal(err)
		}
		usable := slices.DeleteFunc(slices.Clone(Endpoints), func(e Endpoint) bool { return !r.Supports(e) })
		if got := listEndpoints(usable); got != want {
			t.Errorf("%s runs on %s, want %s", options, got, want)
		}
	}
}

func TestConfigMistakesAreNamed(t *testing.T) {
	for want, config := range map[string]Config{
		"must be https": {BaseURL: "http://api.test/api"},
		"no user":       {BaseURL: "https://u:hunter2@api.test"},
		"auto path":     {AutoPath: "@other.test/"},
		"API key":       {APIKey: "hunter2\nx"},
		"max_body":      {MaxBody: -1},
		"proxy must":    {Proxy: "ftp://u:hunter2@proxy.test"},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error %v, want %q and no secret", err, want)
		}
	}
}
