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
	// Notify is the hook for stops, and for schedules that have none of their own. It is a secret.
	Notify string
	// These are retention periods; 0 is for ever.
	KeepJobs, KeepBodies, KeepAttempts time.Duration

	// Seed decides all that the scheduler leaves to chance; 0 takes one at random. IdlePoll is the
	// longest time between two looks at the files; 0 is half a second. Only New reads them.
	Seed     uint64
	IdlePoll time.Duration
}

// usualEndpoint is where jobs go that name no endpoint; empty if they must wait.
func (c *Config) usualEndpoint() fetcher.Endpoint {
	if c.DefaultEndpoint == "" && !c.HasKey {
		return fetcher.Direct
	}
	return c.DefaultEndpoint
}
