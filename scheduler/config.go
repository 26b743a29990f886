package scheduler

import (
	"time"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
)

// Config is all that the operator says about scheduling.
type Config struct {
	dispatch.Config
	// DefaultEndpoint is for jobs that name none. If it is empty they go direct
	// without a key, and wait with one.
	DefaultEndpoint fetcher.Endpoint
	// Robots turns robots.txt on, read for UserAgent.
	Robots    bool
	UserAgent string
	// MinFreeDisk is the free space in bytes below which no call starts.
	MinFreeDisk int64
	// KeepBodies and KeepAttempts are retention periods; 0 is for ever.
	KeepBodies, KeepAttempts time.Duration
}

// UsualEndpoint is where jobs go that name no endpoint; empty if they must wait.
func (c *Config) UsualEndpoint() fetcher.Endpoint {
	if c.DefaultEndpoint == "" && !c.HasKey {
		return fetcher.Direct
	}
	return c.DefaultEndpoint
}
