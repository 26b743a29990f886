package queue

import "crawld/store/internal/sqlconn"

// Changeset is everything that has happened since the last commit, as plain values.
type Changeset struct {
	Reports []*Report
	// Marks holds unmarked leases whose calls go out once this changeset is committed.
	Marks  []*Lease
	Claims []*Claim
	Holds  []HoldEdit
	Rests  []Rest
	Robots []RobotsFile
	Events []Event

	Pools  []PoolState
	Loads  []Load
	Starts []Starts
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
			tx.liftHold(edit.String())
		} else {
			tx.placeHold(edit.Hold)
		}
	}
	each(c.Rests, tx.rest)
	each(c.Robots, tx.saveRobots)
	each(c.Events, tx.Log)
	each(c.Pools, tx.savePool)
	each(c.Loads, tx.saveLoad)
	tx.countStarts(c.Starts)
	if c.Limits != nil {
		tx.conn.Exec(`UPDATE daemon_state SET limits = ?`, string(c.Limits))
	}
	if c.SpendingCap != nil {
		tx.conn.Exec(`UPDATE daemon_state SET credits_per_day = ?1 WHERE credits_per_day IS NOT ?1`, sqlconn.OrNull(*c.SpendingCap))
	}
	if c.HostLimits != nil {
		tx.conn.Exec(`UPDATE daemon_state SET host_limits = ?`, string(c.HostLimits))
	}
	tx.record(c.Reports)
	each(c.Claims, tx.answerClaim)
	tx.markLeases(c.Marks)
}

func each[T any](rows []T, save func(T)) {
	for _, row := range rows {
		save(row)
	}
}
