package queue

import (
	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/watch"
)

// base is what all parts of a transaction share: its connection and time, and what
// it leaves to be done. It knows none of them.
type base struct {
	conn  *sqlconn.Conn
	now   store.Time
	ids   rowIDs
	muted bool
	// unadmitted is whether some job may be waiting for admission.
	unadmitted bool
	Committed
}

// Committed is what a transaction leaves for its caller to do.
type Committed struct {
	// More is whether work was left for the next transaction, to keep this one short.
	More bool
	// Events holds what was logged.
	Events []Event
}

// muteTriggers turns off the triggers on jobs and leases for this transaction. Call it
// before writing either table.
func (b *base) muteTriggers() {
	if !b.muted {
		b.muted = true
		b.conn.Exec("INSERT INTO daemon_writing VALUES (1)")
	}
}

// rowIDs holds the last id that a transaction has reserved in each table.
type rowIDs struct {
	conn *sqlconn.Conn
	last map[string]int64
}

// next reserves an id of an AUTOINCREMENT table, so that rows can refer to
// each other before they are inserted in bulk.
func (ids *rowIDs) next(table string) int64 {
	if _, known := ids.last[table]; !known {
		var last int64
		ids.conn.Row(`SELECT max(ifnull((SELECT seq FROM sqlite_sequence WHERE name = ?), 0),
			ifnull((SELECT max(rowid) FROM `+table+`), 0))`, []any{table}, &last)
		ids.last[table] = last
	}
	ids.last[table]++
	return ids.last[table]
}

// Failed reports whether the transaction has failed, so that what it read since
// means nothing.
func (b *base) Failed() bool { return b.conn.Err() != nil }

// Runs gives this transaction's view of the schedules' runs.
func (b *base) Runs() watch.Runs { return watch.In(b.conn, b.now) }

func (b *base) setState(ids []int64, state store.State) {
	if len(ids) > 0 {
		b.muteTriggers()
		b.conn.Exec(`UPDATE jobs SET state = ? WHERE id IN (SELECT value FROM json_each(?))`, string(state), sqlconn.IDList(ids))
	}
}
