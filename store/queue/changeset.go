package queue

import (
	"crawld/store/internal/sqlconn"
	"crawld/store/poolstate"
	"crawld/store/sitestate"
)

// Changeset is everything that has happened since the last commit, as plain values.
type Changeset struct {
	Reports []*Report
	// Marks holds unmarked leases whose calls go out once this changeset is committed.
	Marks  []*Lease
	Claims []*Claim
	Holds  []HoldEdit
	Rests  []Rest
	Robots []sitestate.RobotsFile
	Events []Event

	Pools  []poolstate.State
	Loads  []poolstate.Load
	Starts []poolstate.Starts
	// Limits is what must be remembered of the plan across a restart, and SpendingCap
	// is credits_per_day, for reports. Each is nil if it has not changed.
	Limits      []byte
	SpendingCap *int
	// HostLimits is JSON, for reports; nil likewise.
	HostLimits []byte
}

// Apply stores a changeset. It changes only the answers to its claims, so a failed
// transaction can be tried again.
func (tx *Tx) Apply(c *Changeset) {
	for _, edit := range c.Holds {
		if edit.Lift {
			tx.Holds.lift(edit.String())
		} else {
			tx.Holds.place(edit.Hold)
		}
	}
	each(c.Rests, tx.lanes.rest)
	each(c.Robots, tx.Sites.SaveRobots)
	each(c.Events, tx.Log)
	each(c.Pools, tx.Pools.Save)
	each(c.Loads, tx.Pools.SaveLoad)
	tx.Pools.CountStarts(c.Starts)
	if c.Limits != nil {
		tx.conn.Exec(`UPDATE daemon_state SET limits = ?`, string(c.Limits))
	}
	if c.SpendingCap != nil {
		tx.conn.Exec(`UPDATE daemon_state SET credits_per_day = ?1 WHERE credits_per_day IS NOT ?1`, sqlconn.OrNull(*c.SpendingCap))
	}
	if c.HostLimits != nil {
		tx.conn.Exec(`UPDATE daemon_state SET host_limits = ?`, string(c.HostLimits))
	}
	tx.recorder.record(c.Reports)
	each(c.Claims, tx.crawls.answerClaim)
	tx.Leases.mark(c.Marks)
}

func each[T any](rows []T, save func(T)) {
	for _, row := range rows {
		save(row)
	}
}
