package queue

import (
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// A host's trouble is a lasting one after so many pauses in a row, or with so long to go.
const (
	lastingPauses = 3
	lastingRest   = 2 * time.Minute
)

// whyStuck says what job j waits for that the next run should not wait for too, or is NULL.
const whyStuck = `coalesce(
	(SELECT reason FROM holds WHERE key = j.hold AND (key GLOB 'feature:*' OR key GLOB 'session:*' AND awaits IS NOT 'first_job')),
	(SELECT host || ': ' || reason FROM lanes WHERE id = j.lane AND j.hold IS NULL AND (trouble >= ?2 OR trouble AND ready_at > ?3)),
	iif(` + tables.SetBackForLong + `, 'its route or the service keeps failing it', NULL))`

const openInRun = ` FROM jobs j INDEXED BY jobs_scheduled WHERE schedule_id = ?1 AND state IN ('queued', 'leased')`

// CancelLeftovers cancels the next jobs of a schedule's last run, if all that is left of
// it is stuck behind a host in trouble, a session or a refused feature. troubled holds
// the hosts in trouble, of which some may be under a probe and so not resting.
func (sc *Schedules) CancelLeftovers(schedule int64, troubled []Rest) (cancelled int) {
	each(troubled, sc.lanes.rest)
	args := []any{schedule, lastingPauses, store.At(sc.now.Add(lastingRest))}
	if sc.conn.Exists(`SELECT 1`+openInRun+` AND `+whyStuck+` IS NULL`, args...) {
		return 0
	}
	var (
		job  Job
		why  sqlconn.Text
		ends []ended
	)
	sc.conn.Each(`SELECT `+whyStuck+`, `+selectJob+openInRun, args, append([]any{&why}, job.targets()...), func() bool {
		ends = append(ends, new(job).ends(&Ending{State: store.Cancelled, Error: "left over when the next run began: " + string(why)}))
		return len(ends) < chunkJobs
	})
	sc.endings.save(ends)
	if len(ends) > 0 {
		sc.recheck() // for the leases among them
	}
	return len(ends)
}

// ResetSessions empties the sessions that the run just started can fill again, deletes their
// holds and returns their names. Each still knows its first job. One that some other job has
// filled or must fill, such as a login by hand, stays.
func (sc *Schedules) ResetSessions(s Schedule) []string {
	if !sc.conn.Exists(`SELECT 1 FROM sessions`) {
		return nil
	}
	names := sqlconn.Column[string](sc.conn, `UPDATE sessions SET ready = 0, saved = NULL, first_has_hold = 0 WHERE name IN (
		SELECT known.name FROM (
			SELECT session, url FROM jobs INDEXED BY jobs_scheduled WHERE schedule_id = ?1 AND state IN ('queued', 'leased')
			UNION ALL SELECT ifnull(nullif(?3, ''), session), url FROM jobs WHERE batch = nullif(?2, '') AND parent_id IS NULL
		) j CROSS JOIN sessions known ON known.name = j.session
		WHERE j.url = ifnull(known.first_url, j.url) OR NOT (known.ready OR known.first_is_login IS 1))
		RETURNING name`, s.ID, s.RepeatBatch, s.Session)
	for _, name := range names {
		sc.conn.Exec(`DELETE FROM holds WHERE key = ?`, HoldKey{SessionHold, name}.String())
	}
	return names
}
