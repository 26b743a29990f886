package scheduler

import (
	"cmp"
	"fmt"
	"time"

	"crawld/scheduler/cronspec"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/internal/times"
	"crawld/store"
	"crawld/store/queue"
)

// schedules starts the runs of schedules. The committer owns it.
type schedules struct {
	dispatcher *lockedDispatcher
	sessions   *sessions
	// at is when to look at them next; zero for never.
	at time.Time
	// lastTick, unless it is zero, is the time after which no tick starts a run.
	lastTick time.Time
}

// run starts the runs that are due.
func (ss *schedules) run(tx *queue.Tx, now time.Time) {
	if ss.at.IsZero() || ss.at.After(now) {
		return
	}
	due, next := tx.Schedules.Due()
	for _, schedule := range due {
		if ss.lastTick.IsZero() || !schedule.NextRunAt.After(ss.lastTick) {
			next = times.Earliest(next, ss.tick(tx, schedule, now))
		}
	}
	more := tx.Schedules.RepeatBatches()
	if more {
		next = now
	}
	ss.at = next
}

// tick plans a schedule, starts its run if one is due, and returns when to look at it again.
func (ss *schedules) tick(tx *queue.Tx, schedule queue.Schedule, now time.Time) time.Time {
	note := func(what string) {
		tx.Log(queue.Event{At: now, Kind: queue.EventSchedule, Reason: schedule.Name + what})
	}
	skip := func(why string) {
		note(": skipped, since " + why)
		tx.Runs().Skip(schedule.ID, schedule.Name, why)
	}
	next, problem := nextTick(schedule, now)
	switch {
	case problem != "":
		note(" does not run: " + problem)
	case schedule.NextRunAt.IsZero(): // it is new or changed
	case tx.Schedules.Busy(schedule.ID):
		var troubled []queue.Rest
		ss.dispatcher.ask(func(d *dispatch.Dispatcher, now time.Time) { troubled = d.Troubled(now) })
		if cancelled := tx.Schedules.CancelLeftovers(schedule.ID, troubled); cancelled > 0 {
			note(fmt.Sprintf(": cancelled %d stuck jobs of its last run", cancelled))
			tx.More = true
			return now // it is still due
		}
		skip("its last run has not ended")
	case tx.Runs().IsOpen(schedule.ID):
		return now // its last run is being compared
	case schedule.RepeatBatch != "" && !tx.Schedules.HasBatch(schedule.RepeatBatch):
		skip(fmt.Sprintf("no job is in the batch %q", schedule.RepeatBatch))
	default:
		note(": started batch " + ss.start(tx, schedule, now))
	}
	tx.Schedules.Plan(schedule.ID, next, problem)
	return next
}

// nextTick returns a schedule's next tick, or why it has none. It counts from now, so
// ticks missed during downtime come to one run.
func nextTick(schedule queue.Schedule, now time.Time) (next time.Time, problem string) {
	spec, err := cronspec.Parse(schedule.Cron)
	if err != nil {
		return time.Time{}, err.Error()
	}
	if end := schedule.ExpiresAt; !end.IsZero() && !end.After(now) {
		return time.Time{}, "expires_at has passed"
	}
	next = spec.Next(times.Latest(now, schedule.RunAt.Add(-time.Second)))
	if next.IsZero() {
		return next, "the expression never fires again"
	}
	return next, ""
}

// start begins a run, with its sessions afresh, and returns its batch.
func (ss *schedules) start(tx *queue.Tx, schedule queue.Schedule, now time.Time) string {
	stamp := "@" + now.UTC().Format("2006-01-02T15:04:05Z")
	schedule.Batch = cmp.Or(schedule.Batch, schedule.Name+stamp)
	schedule.RunAt, schedule.ExpiresAt = store.Time{}, store.Time{}
	if schedule.DedupeKey != "" {
		schedule.DedupeKey += stamp
	}
	tx.Schedules.StartRun(schedule)
	for _, name := range tx.Schedules.ResetSessions(schedule) {
		ss.sessions.drop(name)
	}
	return schedule.Batch
}
