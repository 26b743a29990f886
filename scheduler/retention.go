package scheduler

import (
	"time"

	"crawld/store/queue"
	"crawld/store/retention"
)

// retainEvery is how often retention looks for something to delete.
const retainEvery = 10 * time.Minute

// retainer decides when a pass of retention begins. The committer owns it.
type retainer struct {
	// pass is the one under way, and at when the settings next call for one.
	pass *retention.Pass
	at   time.Time
	// edited is whether someone may have deleted jobs or schedules since the last began.
	edited bool
}

// run takes one step if it is due, and returns when the next is; zero for never.
func (r *retainer) run(tx *queue.Tx, cfg *Config, now time.Time) time.Time {
	cutoff := func(keep time.Duration) time.Time {
		if keep == 0 {
			return time.Time{}
		}
		return now.Add(-keep)
	}
	cutoffs := retention.Cutoffs{Jobs: cutoff(cfg.KeepJobs), Bodies: cutoff(cfg.KeepBodies), Attempts: cutoff(cfg.KeepAttempts)}
	isOn := cutoffs != retention.Cutoffs{}
	r.edited = r.edited || tx.Outside
	switch {
	case r.pass != nil:
	case isOn && !r.at.After(now):
		r.pass, r.at, r.edited = retention.NewPass(cutoffs), now.Add(retainEvery), false
	case r.edited:
		r.pass, r.edited = retention.NewPass(retention.Cutoffs{}), false
	}
	if r.pass != nil {
		more := tx.Retain(r.pass)
		if !more {
			r.pass = nil
		}
	}
	switch {
	case r.pass != nil || r.edited:
		return now
	case isOn:
		return r.at
	}
	return time.Time{}
}
