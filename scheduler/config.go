package scheduler

import (
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
)

// Config is all that the operator says about scheduling.
type Config struct {
	Limits limit.Config
	HasKey bool
	// DefaultEndpoint is for jobs that name none. If it is empty they go direct
	// without a key, and wait with one.
	DefaultEndpoint fetcher.Endpoint
	// DirectHost limits each host on direct. FourA's endpoints have no such default.
	DirectHost HostLimit
	// Hosts holds limits by host, with or without a port, over all endpoints.
	Hosts map[string]HostOverride
	// Robots turns robots.txt on, read for UserAgent.
	Robots    bool
	UserAgent string
	// MinFreeDisk is the free space in bytes below which no call starts.
	MinFreeDisk int64
	// KeepBodies and KeepAttempts are retention periods; 0 is for ever.
	KeepBodies, KeepAttempts time.Duration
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
