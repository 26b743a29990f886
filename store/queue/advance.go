package queue

import (
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Advance moves jobs toward being due: it takes inbox rows, admits new and edited
// jobs, lets held ones go, wakes those whose time has come and cancels expired ones.
func (tx *Tx) Advance() {
	tx.releaseLifted()
	tx.takeInbox()
	if tx.unadmitted {
		tx.resumeCrawls()
	}
	tx.admitWaiting()
	if tx.Outside || len(tx.counts) > 0 {
		tx.noteMissingBatches()
	}
	tx.KeepTime()
	merging := tx.lookups.merge()
	tx.More = tx.More || merging
}

// KeepTime is the part of Advance that only time brings. It queues no new job.
func (tx *Tx) KeepTime() {
	if next := tx.NextTimer(); !next.IsZero() && !next.After(tx.now.Time) {
		tx.expire()
		tx.wake()
		tx.conn.Exec(`UPDATE lanes INDEXED BY lanes_resting SET ready_at = NULL, reason = NULL, trouble = NULL WHERE ready_at <= ?`, tx.now)
	}
}

// NextTimer returns when Advance next has work that only time brings; zero if never.
func (tx *Tx) NextTimer() time.Time {
	var next sqlconn.Text
	found := tx.conn.Row(`SELECT min(at) FROM (
		SELECT min(wake_at) AS at FROM jobs INDEXED BY jobs_later WHERE wake_at IS NOT NULL
		UNION ALL SELECT min(ready_at) FROM lanes INDEXED BY lanes_resting WHERE ready_at IS NOT NULL
		UNION ALL SELECT min(expires_at) FROM jobs INDEXED BY jobs_expiring
			WHERE expires_at IS NOT NULL AND state = 'queued' AND host IS NOT NULL)
		HAVING typeof(min(at)) = 'text'`, nil, &next)
	var at store.Time
	switch {
	case !found || at.Scan(string(next)) == nil:
		return at.Time
	case string(next) <= tx.now.String():
		return tx.now.Time
	}
	// Someone has written a time in another form. It must not hide those after it.
	return tx.now.Add(time.Minute)
}

func (tx *Tx) wake() {
	var (
		ids  []int64
		lane int64
		at   position
	)
	tx.conn.Each(`SELECT id, lane, priority FROM jobs INDEXED BY jobs_later WHERE wake_at <= ? ORDER BY wake_at`,
		[]any{tx.now}, []any{&at.id, sqlconn.Integer(&lane), sqlconn.Integer(&at.priority)}, func() bool {
			tx.noteDue(lane, at)
			ids = append(ids, at.id)
			return len(ids) < chunkJobs
		})
	if len(ids) > 0 {
		tx.muteTriggers()
		tx.conn.Exec(`UPDATE jobs SET wake_at = NULL WHERE id IN (SELECT value FROM json_each(?))`, sqlconn.IDList(ids))
	}
}

// expire cancels the next jobs whose expires_at has passed. Lease cancels
// any that it meets first.
func (tx *Tx) expire() {
	jobs, _ := tx.readChunk(`SELECT `+selectJob+` FROM jobs INDEXED BY jobs_expiring
		WHERE expires_at <= ? AND state = 'queued' AND host IS NOT NULL ORDER BY expires_at`, tx.now)
	expired := make([]ended, len(jobs))
	for i, job := range jobs {
		expired[i] = job.ends(job.expiry())
	}
	tx.endJobs(expired)
}

func (j *Job) expiry() *Ending {
	return &Ending{State: store.Cancelled, Error: "expired: still waiting at " + j.ExpiresAt.String()}
}

// Expired reports whether it is too late to start the job.
func (j *Job) Expired(now time.Time) bool { return !j.ExpiresAt.IsZero() && !j.ExpiresAt.After(now) }
