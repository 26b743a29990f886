package scheduler

import (
	"time"

	"crawld/scheduler/internal/times"
	"crawld/store/queue"
)

// retainEvery is how often retention looks for something to delete.
const retainEvery = 10 * time.Minute

// retention deletes what has outlived the settings. The committer owns it.
type retention struct{ at time.Time }

// run takes one step if it is due, and returns when the next is; zero for never.
func (r *retention) run(tx *queue.Tx, cfg *Config, now time.Time) time.Time {
	if cfg.KeepBodies == 0 && cfg.KeepAttempts == 0 {
		return time.Time{}
	}
	cutoff := func(keep time.Duration) time.Time {
		if keep == 0 {
			return time.Time{}
		}
		return now.Add(-keep)
	}
	if !r.at.After(now) {
		more := tx.Retain(cutoff(cfg.KeepBodies), cutoff(cfg.KeepAttempts))
		if !more {
			r.at = now.Add(retainEvery)
		}
	}
	return times.Latest(r.at, now)
}
