package queue

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

type laneKey struct{ endpoint, host string }

// position is a job's place in the queue.
type position struct{ priority, id int64 }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(q.priority, p.priority), cmp.Compare(p.id, q.id))
}

func (p position) before(q position) bool { return p.compare(q) < 0 }

// lanes keeps the table lanes: each lane's id, its head and its rest.
type lanes struct {
	*base
	// heads holds the best job that has become due in each lane since the last save.
	heads map[int64]position
}

var insertLanes = sqlconn.NewBulkStatement("id, endpoint, host, priority, first_job", `INSERT INTO lanes ($columns) $rows`)

// enter gives each job the lane of its pool and host, and notes those that are due.
func (l *lanes) enter(jobs []*Job) {
	keys := make([]laneKey, len(jobs))
	for i, job := range jobs {
		keys[i] = laneKey{job.Pool, job.Host}
	}
	l.find(keys, func(i int, lane int64) {
		job := jobs[i]
		job.lane = lane
		if job.wakeAt.IsZero() {
			l.noteDue(lane, position{job.Priority, job.ID})
		}
	})
}

func (l *lanes) id(endpoint, host string) (id int64) {
	l.find([]laneKey{{endpoint, host}}, func(_ int, lane int64) { id = lane })
	return id
}

// find calls found with the lane of each key. Those that are new are stored with the heads that it notes.
func (l *lanes) find(keys []laneKey, found func(i int, lane int64)) {
	ids, hosts := map[laneKey]int64{}, map[string][]string{}
	for _, key := range keys {
		if _, listed := ids[key]; !listed {
			ids[key], hosts[key.endpoint] = 0, append(hosts[key.endpoint], key.host)
		}
	}
	for endpoint, names := range hosts {
		slices.Sort(names)
		var i, id int64
		l.conn.Each(`SELECT k.key, l.id FROM json_each(?) k CROSS JOIN lanes l ON l.host = k.value AND l.endpoint = ?`,
			[]any{sqlconn.TextList(names), endpoint}, []any{&i, &id}, func() bool {
				ids[laneKey{endpoint, names[i]}] = id
				return true
			})
	}
	var created []laneKey
	for i, key := range keys {
		if ids[key] == 0 {
			ids[key], created = l.ids.next("lanes"), append(created, key)
		}
		found(i, ids[key])
	}
	rows := l.conn.Bulk(insertLanes)
	for _, key := range created {
		id := ids[key]
		rows.Integer(id).Verbatim(key.endpoint).Verbatim(key.host).Integer(l.heads[id].priority).Nonzero(l.heads[id].id)
		delete(l.heads, id)
	}
	rows.Flush()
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
	for _, lane := range slices.Sorted(maps.Keys(l.heads)) {
		rows.Integer(lane).Integer(l.heads[lane].priority).Integer(l.heads[lane].id)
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
