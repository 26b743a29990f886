package queue

import (
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"

	lru "github.com/hashicorp/golang-lru/v2"
)

type laneKey struct{ endpoint, host string }

// position is a job's place in the queue.
type position struct{ priority, id int64 }

func (p position) before(q position) bool {
	return p.priority > q.priority || p.priority == q.priority && p.id < q.id
}

// lanes keeps the table lanes: each lane's id, its head and its rest.
type lanes struct {
	*base
	known *lru.Cache[laneKey, int64]
	// heads holds the best job that has become due in each lane since the last save.
	heads map[int64]position
}

func (l *lanes) id(endpoint, host string) int64 {
	key := laneKey{endpoint, host}
	if id, known := l.known.Get(key); known {
		return id
	}
	var id int64
	args := []any{endpoint, host}
	if !l.conn.Row(`SELECT id FROM lanes WHERE endpoint = ? AND host = ?`, args, &id) {
		id = l.ids.next("lanes")
		l.conn.Exec(`INSERT INTO lanes (endpoint, host, id) VALUES (?, ?, ?)`, append(args, id)...)
	}
	l.known.Add(key, id)
	return id
}

// noteDue records that a job became due, so that its lane is found. A lane's
// head may come before its first due job, but never after it.
func (l *lanes) noteDue(lane int64, at position) {
	if head, noted := l.heads[lane]; !noted || at.before(head) {
		l.heads[lane] = at
	}
}

var advanceHeads = sqlconn.NewBulkStatement("id, priority, job", `UPDATE lanes SET priority = v.priority, first_job = v.job
	FROM ($rows) v WHERE lanes.id = v.id
		AND (first_job IS NULL OR lanes.priority < v.priority OR lanes.priority = v.priority AND first_job > v.job)`)

func (l *lanes) saveHeads() {
	rows := l.conn.Bulk(advanceHeads)
	for lane, head := range l.heads {
		rows.Integer(lane).Integer(head.priority).Integer(head.id)
	}
	rows.Flush()
	clear(l.heads)
}

// Rest is a time during which a host's jobs on one endpoint are not leased.
type Rest struct {
	Endpoint, Host string
	Until          time.Time
	Reason         string
	// Pauses counts the host's pauses in a row. It is 0 for its ordinary pace, however slow.
	Pauses int
}

// rest records a rest, unless a longer pause is in force.
func (l *lanes) rest(rest Rest) {
	l.conn.Exec(`UPDATE lanes SET ready_at = ?1, reason = ?2, trouble = nullif(?4, 0)
		WHERE id = ?3 AND (trouble IS NULL OR ready_at < ?1)`,
		atOrAfter(rest.Until), rest.Reason, l.id(rest.Endpoint, rest.Host), rest.Pauses)
}

// atOrAfter rounds up to what can be stored, so that no wait ends early.
func atOrAfter(t time.Time) store.Time {
	if t.IsZero() {
		return store.Time{}
	}
	return store.At(t.Add(time.Millisecond - 1))
}
