package queue

import "crawld/store/internal/sqlconn"

// Batch is everything that has happened since the last commit, as plain values.
type Batch struct {
	Reports []*Report
	// Marks holds unmarked leases whose calls go out once this batch is committed.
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

// Apply stores a batch. It changes only the answers to its claims, so a failed
// transaction can be tried again.
func (tx *Tx) Apply(b *Batch) {
	for _, edit := range b.Holds {
		if edit.Lift {
			tx.liftHold(edit.String())
		} else {
			tx.placeHold(edit.Hold)
		}
	}
	each(b.Rests, tx.rest)
	each(b.Robots, tx.saveRobots)
	each(b.Events, tx.Log)
	each(b.Pools, tx.savePool)
	each(b.Loads, tx.saveLoad)
	tx.countStarts(b.Starts)
	if b.Limits != nil {
		tx.conn.Exec(`UPDATE daemon_state SET limits = ?`, string(b.Limits))
	}
	if b.SpendingCap != nil {
		tx.conn.Exec(`UPDATE daemon_state SET credits_per_day = ?1 WHERE credits_per_day IS NOT ?1`, sqlconn.OrNull(*b.SpendingCap))
	}
	if b.HostLimits != nil {
		tx.conn.Exec(`UPDATE daemon_state SET host_limits = ?`, string(b.HostLimits))
	}
	tx.record(b.Reports)
	each(b.Claims, tx.answerClaim)
	tx.markLeases(b.Marks)
}

func each[T any](rows []T, save func(T)) {
	for _, row := range rows {
		save(row)
	}
}
