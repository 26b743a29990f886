package config

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/scheduler"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/limit"
	"crawld/scheduler/notify"
)

// Fetcher returns the fetcher's settings.
func (c Config) Fetcher(key string) fetcher.Config {
	return fetcher.Config{
		BaseURL:      c.FourA.BaseURL,
		AutoPath:     c.FourA.Auto.Path,
		APIKey:       key,
		UserAgent:    c.Direct.UserAgent,
		AllowPrivate: c.Direct.AllowPrivate,
		MaxBody:      c.Direct.MaxBody.Bytes,
		Timeout:      c.Direct.Timeout.Duration,
		Proxy:        c.Direct.Proxy,
		Concurrency:  c.Direct.Concurrency,
	}
}

// Hooks returns the settings of the fetcher that calls hooks, and nothing else. A hook may
// be private, and its URL is not for an outbound proxy to see.
func (c Config) Hooks() fetcher.Config {
	hooks := c.Fetcher("")
	hooks.AllowPrivate, hooks.Proxy = true, ""
	return hooks
}

// Limits returns the pools' ceilings.
func (c Config) Limits() limit.Config {
	plan := c.FourA
	return limit.Config{
		Share:         plan.Share,
		CreditsPerDay: plan.CreditsPerDay,
		Plans: map[fetcher.Endpoint]limit.Plan{
			fetcher.Single:  {Concurrency: plan.Single.Concurrency, PerMinute: plan.Single.PerMinute},
			fetcher.Proxy:   {Concurrency: plan.Proxy.Concurrency, PerMinute: plan.Proxy.PerMinute},
			fetcher.Browser: {Concurrency: plan.Browser.Concurrency, PerDay: plan.Browser.PerDay},
			fetcher.Auto:    {Concurrency: plan.Auto.Concurrency},
			fetcher.Direct:  {Concurrency: c.Direct.Concurrency},
		},
	}
}

// Scheduler returns the scheduler's settings.
func (c Config) Scheduler(hasKey bool) scheduler.Config {
	const day = 24 * time.Hour
	settings := scheduler.Config{
		Config: dispatch.Config{
			Limits: c.Limits(), HasKey: hasKey, Hosts: map[string]dispatch.HostOverride{},
			DirectHost: dispatch.HostLimit{Concurrency: c.Direct.HostConcurrency, Delay: c.Direct.HostDelay.Duration},
		},
		Robots:       c.Direct.Robots,
		UserAgent:    c.Direct.UserAgent,
		MinFreeDisk:  c.MinFreeDisk.Bytes,
		Notify:       c.Notify,
		KeepJobs:     time.Duration(c.Retention.JobsDays) * day,
		KeepBodies:   time.Duration(c.Retention.BodiesDays) * day,
		KeepAttempts: time.Duration(c.Retention.AttemptsDays) * day,
	}
	settings.DefaultEndpoint, _ = fetcher.ParseEndpoint(c.DefaultEndpoint) // empty if unset
	for name, host := range c.Hosts {
		override := dispatch.HostOverride{Concurrency: host.Concurrency}
		if host.Delay != nil {
			override.Delay = &host.Delay.Duration
		}
		settled, _ := weburl.Settle(name) // validate has checked it
		settings.Hosts[settled.Host] = override
	}
	return settings
}

func (c Config) validate() error {
	const century = 36500
	var problems []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	if c.DefaultEndpoint != "" {
		_, err := fetcher.ParseEndpoint(c.DefaultEndpoint)
		require(err == nil, "default_endpoint: %w", err)
	}
	if c.Listen != "" {
		_, _, err := net.SplitHostPort(c.Listen)
		require(err == nil, `listen takes an address such as "127.0.0.1:8460"`)
	}
	if c.Notify != "" {
		err := notify.CheckHook(c.Notify)
		require(err == nil, "%w", err)
	}
	require(c.FourA.Share > 0 && c.FourA.Share <= 1, "foura.share must be above 0 and at most 1")
	require(c.Direct.Concurrency > 0, "direct.concurrency must be 1 or more")
	require(c.Direct.HostConcurrency > 0, "direct.host_concurrency must be 1 or more")
	require(c.Direct.MaxBody.Bytes > 0, "direct.max_body must be above 0")
	require(c.Direct.Timeout.Duration > 0, "direct.timeout must be above 0")
	for _, days := range []int{c.Retention.JobsDays, c.Retention.BodiesDays, c.Retention.AttemptsDays} {
		require(days >= 0 && days <= century, "retention takes 0 (for ever) to %d days", century)
	}
	for name, host := range c.Hosts {
		_, err := weburl.Settle(name)
		require(err == nil && !strings.ContainsAny(name, "/*"),
			`hosts.%q: name one host, such as [hosts."shop.example"]`, name)
		require(host.Concurrency == nil || *host.Concurrency > 0, "hosts.%q: concurrency must be 1 or more", name)
	}
	if len(problems) > 0 {
		return errors.Join(problems...)
	}
	return errors.Join(c.Limits().Validate(), c.Fetcher("").Validate())
}
