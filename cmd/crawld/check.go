package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"crawld/cmd/internal/config"
	"crawld/cmd/internal/plain"
	"crawld/cmd/internal/reread"
	"crawld/fetcher"
	"crawld/fetcher/client"
	"crawld/fetcher/extract"
	"crawld/fetcher/page"
	"crawld/fetcher/weburl"
	"crawld/scheduler/limit"
	"crawld/scheduler/rules"
	"crawld/scheduler/snapshot"
	"crawld/store"
)

type checkCmd struct {
	Call         string `placeholder:"URL" help:"Make one call for this URL and explain the answer. Through FourA it costs credits, and is not logged."`
	Endpoint     string `placeholder:"NAME" help:"The endpoint for --call. Default: default_endpoint, else single with a key and direct without."`
	Options      string `placeholder:"JSON" help:"FourA request fields for --call."`
	Extract      string `placeholder:"JSON" help:"Show the fields that this extract finds in the answer to --call."`
	AllowPrivate bool   `help:"Let a direct --call reach loopback and private addresses."`
}

func (c checkCmd) Run(a *app) error {
	spec, err := c.spec()
	if err != nil {
		return usageError(err)
	}
	cfg, key, err := runCmd{AllowPrivate: c.AllowPrivate}.settings(a)
	if err != nil {
		return err
	}
	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	row := func(name, format string, args ...any) {
		fmt.Fprintf(out, "%s\t%s\n", name, plain.Line(fmt.Sprintf(format, args...)))
	}
	path, _ := filepath.Abs(cfg.DB)
	row("config", "%s", cmp.Or(cfg.Path, "none, so the defaults apply"))
	row("database", "%s", path)
	row("inbox", "%s", store.InboxPath(path))
	var live []snapshot.Pool
	if err := a.withDB(func(db *store.DB) error {
		current, err := snapshot.Read(a.ctx, db)
		live = current.Pools
		return err
	}); err != nil {
		row("", "%v", err)
	}
	running := store.DaemonRunning(cfg.DB)
	row("daemon", "%s", map[bool]string{true: "running", false: "not running"}[running])
	if key.Value == "" {
		row("API key", "not found in FOURA_API_KEY or a systemd credential; a service's own is not visible from here")
	} else {
		row("API key", "found in %s", key.Source)
	}
	row("FourA", "%s", cfg.FourA.BaseURL)
	row("no endpoint", "%s", unnamedJobs(cfg, key))
	row("spending cap", "%s", ceiling(cfg.FourA.CreditsPerDay, "credits a day", "none"))

	governor := limit.New(cfg.Limits(), 0)
	for _, endpoint := range fetcher.Endpoints {
		row(string(endpoint), "%s", describeLimits(cfg, endpoint, governor.Status(endpoint, time.Now()), live))
	}
	if err := out.Flush(); err != nil || c.Call == "" {
		return err
	}
	return c.call(a, cfg, key, spec)
}

// spec is nil without --extract.
func (c checkCmd) spec() (spec *extract.Spec, err error) {
	switch {
	case c.Extract == "":
	case c.Call == "":
		err = errors.New("--extract needs a page to read: give --call, or try stored pages with crawld extract --dry-run")
	default:
		spec, err = extract.Parse(c.Extract)
	}
	return spec, err
}

func unnamedJobs(cfg config.Config, key config.Secret) string {
	switch {
	case cfg.DefaultEndpoint != "":
		return "such jobs go to " + cfg.DefaultEndpoint
	case key.Value != "":
		return "such jobs wait, until default_endpoint is set"
	}
	return "such jobs go direct"
}

func ceiling(n int, unit, unset string) string {
	if n == 0 {
		return unset
	}
	return strconv.Itoa(n) + " " + unit
}

// describeLimits gives a pool's configured ceilings, after the share, and what the
// daemon has learned.
func describeLimits(cfg config.Config, endpoint fetcher.Endpoint, set limit.Status, live []snapshot.Pool) string {
	if cfg.Limits().Plans[endpoint].Concurrency == 0 {
		set.Concurrency = 0
	}
	text := ceiling(set.Concurrency, "slots", "slots not set")
	switch endpoint {
	case fetcher.Single, fetcher.Proxy:
		text += ", " + ceiling(set.PerMinute, "a minute", "per_minute not set")
	case fetcher.Browser:
		text += ", " + ceiling(set.PerDay, "a day", "per_day not set")
	case fetcher.Direct:
		text += fmt.Sprintf(", %d for each host, %s apart", cfg.Direct.HostConcurrency, cfg.Direct.HostDelay)
	}
	for _, pool := range live {
		if pool.Endpoint != endpoint {
			continue
		}
		if slices.Contains(pool.Learned, "concurrency") {
			text += fmt.Sprintf("; learned %d slots", pool.Concurrency)
		}
		if slices.Contains(pool.Learned, "per_minute") {
			text += fmt.Sprintf("; learned %d a minute", pool.PerMinute)
		}
	}
	return text
}

func (c checkCmd) call(a *app, cfg config.Config, key config.Secret, spec *extract.Spec) error {
	fallback := fetcher.Direct
	if key.Value != "" {
		fallback = fetcher.Single
	}
	endpoint, endpointErr := fetcher.ParseEndpoint(cmp.Or(c.Endpoint, cfg.DefaultEndpoint, string(fallback)))
	url, urlErr := weburl.Settle(c.Call)
	if err := errors.Join(endpointErr, urlErr); err != nil {
		return usageError(err)
	}
	form, err := new(rules.Forms).Read(&store.Input{Endpoint: string(endpoint), Options: c.Options})
	if err != nil {
		return usageError(err)
	}
	request := form.RequestOn(endpoint)
	request.URL = url.Text
	web, err := client.New(cfg.Fetcher(key.Value))
	if err != nil {
		return usageError(err)
	}
	defer web.Close()
	began := time.Now()
	result := web.Follow(a.ctx, &request)
	defer result.Release()

	report := fmt.Sprintf("\n%s on %s: %s after %s", url.Redacted(), endpoint, result.Outcome, time.Since(began).Round(time.Millisecond))
	if result.Status != 0 {
		report += fmt.Sprintf(", status %d, %s", result.Status, counted(int64(len(result.Body)), "byte"))
	}
	if result.RequestID != "" {
		report += fmt.Sprintf("\nRequest id %s; %d credits of work, about %d billed.", result.RequestID, result.Credits, result.CreditsBilled)
	}
	if result.Error != "" {
		report += "\n" + plain.Line(result.Error)
	}
	verdict := meaning(&result)
	if spec != nil && result.Cause == fetcher.NoFault {
		contentType := result.Header.Get("Content-Type")
		text, _ := page.Text(result.Body, contentType, result.Decoded)
		fields := spec.Extract(extract.Read(text, contentType, result.FinalURL))
		report += "\n" + describeFields(spec, fields)
		if lack := fields.Lack(); lack != "" {
			result.Cause, verdict = fetcher.TurnedAway, "A job would count as blocked, since "+lack+"."
		}
	}
	fmt.Fprintln(a.stdout, plain.Text(report+"\n"+verdict))
	if result.Cause != fetcher.NoFault {
		return exitError{status: 1}
	}
	return nil
}

func describeFields(spec *extract.Spec, fields extract.Result) string {
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(fields.JSON), "", "  ") // it is valid
	var tally reread.Tally
	tally.Add(spec, fields)
	if never := tally.NeverFound(); len(never) > 0 {
		text.WriteString("\nNot found: " + strings.Join(never, ", ") + ".")
	}
	return text.String()
}

// meaning says what the daemon would make of a result.
func meaning(r *fetcher.Result) string {
	switch {
	case r.Cause == fetcher.NoFault:
		return "It works: a job would be done."
	case r.Cause == fetcher.KeyRejected:
		return "The key is missing or FourA does not accept it. Jobs would wait for one that it does."
	case r.Refusal != nil && r.Refusal.Source == fetcher.SourcePlan:
		return fmt.Sprintf("The key works, but the plan refused the call (%s).", r.Refusal.Reason)
	case r.Refusal != nil && r.Refusal.Source == fetcher.SourcePlatform:
		return "FourA is busy or in maintenance. Jobs would wait and lose no attempt."
	case r.Cause == fetcher.ServiceDown:
		return "FourA cannot be reached or is at fault: check base_url and the network. Jobs would wait."
	case rules.TurnedAway(r):
		return "The site turns this endpoint away. Try a stronger one, or give the jobs a fallback such as proxy,browser."
	case r.Cause.Transient():
		return "This may pass: a job would be tried again."
	}
	return "A job would fail, and not be tried again."
}
