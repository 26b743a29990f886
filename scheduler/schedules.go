package scheduler

import (
	"cmp"
	"fmt"
	"time"

	"crawld/scheduler/cronspec"
	"crawld/scheduler/internal/times"
	"crawld/store"
	"crawld/store/queue"
)

// schedules is when the committer next looks at the table of that name; zero for never.
type schedules struct{ at time.Time }

// runSchedules starts the runs that are due.
func (c *committer) runSchedules(tx *queue.Tx, now time.Time) {
	if c.schedules.at.IsZero() || c.schedules.at.After(now) {
		return
	}
	due, next := tx.DueSchedules()
	for _, schedule := range due {
		at, problem := runSchedule(tx, schedule, now)
		tx.PlanSchedule(schedule.ID, at, problem)
		if problem != "" {
			tx.Log(queue.Event{At: now, Kind: queue.EventSchedule, Reason: schedule.Name + " does not run: " + problem})
		}
		next = times.Earliest(next, at)
	}
	more := tx.RepeatBatches()
	if more {
		next = now
	}
	c.schedules.at = next
}

// runSchedule starts a run if one is due. The next is counted from now, so ticks
// missed during downtime come to one run.
func runSchedule(tx *queue.Tx, schedule queue.Schedule, now time.Time) (next time.Time, problem string) {
	spec, err := cronspec.Parse(schedule.Cron)
	if err != nil {
		return time.Time{}, err.Error()
	}
	if end := schedule.ExpiresAt; !end.IsZero() && !end.After(now) {
		return time.Time{}, "expires_at has passed"
	}
	if next = spec.Next(times.Latest(now, schedule.RunAt.Add(-time.Second))); next.IsZero() {
		return next, "the expression never fires again"
	}
	if schedule.NextRunAt.IsZero() {
		return next, ""
	}
	note := func(what string) {
		tx.Log(queue.Event{At: now, Kind: queue.EventSchedule, Reason: schedule.Name + ": " + what})
	}
	switch {
	case tx.ScheduleBusy(schedule.ID):
		note("skipped, since its last run has not ended")
	case schedule.RepeatBatch != "" && !tx.HasBatch(schedule.RepeatBatch):
		note(fmt.Sprintf("skipped, since no job is in the batch %q", schedule.RepeatBatch))
	default:
		stamp := "@" + now.UTC().Format("2006-01-02T15:04:05Z")
		schedule.Batch = cmp.Or(schedule.Batch, schedule.Name+stamp)
		schedule.RunAt, schedule.ExpiresAt = store.Time{}, store.Time{}
		if schedule.DedupeKey != "" {
			schedule.DedupeKey += stamp
		}
		tx.StartRun(schedule)
		note("started batch " + schedule.Batch)
	}
	return next, ""
}
