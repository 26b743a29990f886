package dispatch

import (
	"encoding/json"
	"net"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
)

// Config is what the operator says about when calls may start.
type Config struct {
	Limits limit.Config `json:"-"`
	HasKey bool         `json:"-"`
	// DirectHost limits each host on direct. FourA's endpoints have no such default.
	DirectHost HostLimit
	// Hosts holds limits by host, with or without a port, over all endpoints.
	Hosts map[string]HostOverride
}

// HostLimit bounds the calls to one host. Zero values mean no bound.
type HostLimit struct {
	Concurrency int
	// Delay is the least time between two starts.
	Delay time.Duration
}

// HostOverride replaces the parts of a HostLimit that are not nil.
type HostOverride struct {
	Concurrency *int
	Delay       *time.Duration
}

// hostLimitsJSON is the part of the config that HostLimit needs, for reports to read back.
func (c *Config) hostLimitsJSON() []byte {
	encoded, _ := json.Marshal(c) // it holds only strings and integers
	return encoded
}

// HostLimit returns the limit on an endpoint's calls to a host.
func (c *Config) HostLimit(endpoint fetcher.Endpoint, name string) HostLimit {
	_, limit := c.host(endpoint, name)
	return limit
}

// hostKey names the calls that count together: a host's direct calls, its FourA
// calls, or all of them where the config gives it limits.
type hostKey struct {
	name   string
	direct bool
}

// host says what a host's calls on an endpoint count with, and against which limit.
func (c *Config) host(endpoint fetcher.Endpoint, name string) (key hostKey, limit HostLimit) {
	if endpoint == fetcher.Direct {
		limit = c.DirectHost
	}
	entry, found := c.hostEntry(name)
	if !found {
		return hostKey{name, endpoint == fetcher.Direct}, limit
	}
	own := c.Hosts[entry]
	if own.Concurrency != nil {
		limit.Concurrency = *own.Concurrency
	}
	if own.Delay != nil {
		limit.Delay = *own.Delay
	}
	return hostKey{name: entry}, limit
}

// hostEntry finds the config's entry for a host: with its port, or else without.
func (c *Config) hostEntry(name string) (entry string, found bool) {
	_, found = c.Hosts[name]
	if found || len(c.Hosts) == 0 {
		return name, found
	}
	if _, port, err := net.SplitHostPort(name); err == nil {
		entry = name[:len(name)-len(port)-1]
		_, found = c.Hosts[entry]
	}
	return entry, found
}
