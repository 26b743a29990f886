package queue

import (
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Timers does what only time brings: it wakes jobs and lanes, and cancels expired jobs.
type Timers struct {
	*base
	lanes   *lanes
	endings *endings
}

// Fire is the part of Advance that only time brings. It queues no new job.
func (t *Timers) Fire() {
	if next := t.Next(); !next.IsZero() && !next.After(t.now.Time) {
		t.expire()
		t.wake()
		t.conn.Exec(`UPDATE lanes INDEXED BY lanes_resting SET ready_at = NULL, reason = NULL, trouble = NULL WHERE ready_at <= ?`, t.now)
	}
}

// Next returns when Advance next has work that only time brings; zero if never.
func (t *Timers) Next() time.Time {
	var next sqlconn.Text
	found := t.conn.Row(`SELECT min(at) FROM (
		SELECT min(wake_at) AS at FROM jobs INDEXED BY jobs_later WHERE wake_at IS NOT NULL
		UNION ALL SELECT min(ready_at) FROM lanes INDEXED BY lanes_resting WHERE ready_at IS NOT NULL
		UNION ALL SELECT min(expires_at) FROM jobs INDEXED BY jobs_expiring
			WHERE expires_at IS NOT NULL AND state = 'queued' AND host IS NOT NULL)
		HAVING typeof(min(at)) = 'text'`, nil, &next)
	var at store.Time
	switch {
	case !found || at.Scan(string(next)) == nil:
		return at.Time
	case string(next) <= t.now.String():
		return t.now.Time
	}
	// Someone has written a time in another form. It must not hide those after it.
	return t.now.Add(time.Minute)
}

func (t *Timers) wake() {
	var (
		ids  []int64
		lane int64
		at   position
	)
	t.conn.Each(`SELECT id, lane, priority FROM jobs INDEXED BY jobs_later WHERE wake_at <= ? ORDER BY wake_at`,
		[]any{t.now}, []any{&at.id, sqlconn.Integer(&lane), sqlconn.Integer(&at.priority)}, func() bool {
			t.lanes.noteDue(lane, at)
			ids = append(ids, at.id)
			return len(ids) < chunkJobs
		})
	if len(ids) > 0 {
		t.muteTriggers()
		t.conn.Exec(`UPDATE jobs SET wake_at = NULL WHERE id IN (SELECT value FROM json_each(?))`, sqlconn.IDList(ids))
	}
}

// expire cancels the next jobs whose expires_at has passed. Leases.Take cancels
// any that it meets first.
func (t *Timers) expire() {
	jobs, _ := readChunk(t.conn, `SELECT `+selectJob+` FROM jobs INDEXED BY jobs_expiring
		WHERE expires_at <= ? AND state = 'queued' AND host IS NOT NULL ORDER BY expires_at`, t.now)
	expired := make([]ended, len(jobs))
	for i, job := range jobs {
		expired[i] = job.ends(job.expiry())
	}
	t.endings.save(expired)
}

func (j *Job) expiry() *Ending {
	return &Ending{State: store.Cancelled, Error: "expired: still waiting at " + j.ExpiresAt.String()}
}

// Expired reports whether it is too late to start the job.
func (j *Job) Expired(now time.Time) bool { return !j.ExpiresAt.IsZero() && !j.ExpiresAt.After(now) }
