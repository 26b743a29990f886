package queue

import (
	"strconv"
	"strings"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Schedule is an enabled row of schedules that has no error which needs an edit.
type Schedule struct {
	ID          int64
	Name, Cron  string
	RepeatBatch string
	store.Input
	// NextRunAt is zero for a new or changed schedule.
	NextRunAt store.Time
}

// A schedule whose repeat_batch has no jobs says so in its error. That error alone
// passes by itself, so the schedule goes on ticking.
const (
	missingBatchError = `iif(repeat_batch <> '' AND NOT EXISTS (SELECT 1 FROM jobs j WHERE j.batch = repeat_batch),
		'no job is in the batch "' || repeat_batch || '"', NULL)`
	needsNoEdit = `(error IS NULL OR error GLOB 'no job is in the batch *')`
)

// Schedules plans and starts the runs of schedules.
type Schedules struct {
	*base
	lanes     *lanes
	endings   *endings
	admission *admission
	// recheck makes the next transaction look for leases that have become void.
	recheck func()
}

func (sc *Schedules) noteMissingBatches() {
	sc.conn.Exec(`UPDATE schedules SET error = ` + missingBatchError + ` WHERE ` + needsNoEdit + ` AND error IS NOT ` + missingBatchError)
}

// Due returns the schedules that must run or be planned now, and when
// the first of the others is due; zero if none ever is.
func (sc *Schedules) Due() (due []Schedule, next time.Time) {
	var s Schedule
	sc.conn.Each(`SELECT id, name, cron, repeat_batch, `+sqlconn.SQLTime("next_run_at")+`, `+selectInput+`
		FROM schedules WHERE enabled AND `+needsNoEdit, nil,
		append([]any{&s.ID, (*sqlconn.Text)(&s.Name), (*sqlconn.Text)(&s.Cron), (*sqlconn.Text)(&s.RepeatBatch), (*sqlconn.LooseTime)(&s.NextRunAt)}, inputTargets(&s.Input)...),
		func() bool {
			if !s.NextRunAt.After(sc.now.Time) {
				due = append(due, s)
			} else if next.IsZero() || s.NextRunAt.Before(next) {
				next = s.NextRunAt.Time
			}
			return true
		})
	return due, next
}

// Plan sets a schedule's next run, or the reason why it has none.
func (sc *Schedules) Plan(id int64, next time.Time, problem string) {
	sc.conn.Exec(`UPDATE schedules SET next_run_at = ?, error = ifnull(?, `+missingBatchError+`) WHERE id = ?`, store.At(next), sqlconn.OrNull(problem), id)
}

// Busy reports whether a schedule's last run has jobs that have not ended.
func (sc *Schedules) Busy(id int64) (busy bool) {
	sc.conn.Row(`SELECT copy_after IS NOT NULL OR EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_scheduled
		WHERE schedule_id = ?1 AND state IN ('queued', 'leased')) FROM schedules WHERE id = ?1`, []any{id}, &busy)
	return busy
}

// HasBatch reports whether some job is in the batch.
func (sc *Schedules) HasBatch(batch string) (found bool) {
	sc.conn.Row(`SELECT EXISTS (SELECT 1 FROM jobs WHERE batch = ?)`, []any{batch}, &found)
	return found
}

// StartRun queues a run of s in the batch s.Batch: one job, or a copy of each job
// that was listed in s.RepeatBatch, which RepeatBatches then makes.
func (sc *Schedules) StartRun(s Schedule) {
	sc.conn.Exec(`UPDATE schedules SET last_run_at = ?, last_batch = ? WHERE id = ?`, sc.now, s.Batch, s.ID)
	sc.Runs().Start(s.ID, s.Name, s.Batch, s.NextRunAt)
	if s.RepeatBatch == "" {
		sc.admission.insert([]*Job{{Input: s.Input, ScheduleID: s.ID}})
		return
	}
	sc.conn.Exec(`UPDATE schedules SET copy_after = 0, copy_through = (SELECT max(id) FROM jobs) WHERE id = ?`, s.ID)
}

// selectRepeat reads a job's input as a repeat has it: what the schedule sets
// replaces the job's own, and what belonged to the first time is left out.
var selectRepeat = func() string {
	columns := make([]string, len(store.InputColumns))
	for i, name := range store.InputColumns {
		switch name {
		case "url":
			columns[i] = "j.url"
		case "endpoint":
			columns[i] = "coalesce(nullif(s.endpoint, ''), j.listed_endpoint, j.endpoint)"
		case "batch":
			columns[i] = "s.last_batch"
		case "run_at", "expires_at", "dedupe_key":
			columns[i] = "NULL"
		case "priority":
			columns[i] = "ifnull(nullif(nullif(s.priority, ''), 0), j.priority)"
		default:
			columns[i] = "ifnull(nullif(s." + name + ", ''), j." + name + ")"
		}
	}
	return strings.Join(columns, ", ")
}()

// isListed is whether job j is one that schedule s repeats. Runs add to a batch but not
// to its list, or each would copy the copies. Only where another schedule began the
// batch is that one's latest run in it part of the list.
const isListed = `j.parent_id IS NULL AND (j.state <> 'cancelled' OR j.expires_at IS NOT NULL)
	AND (j.schedule_id IS NULL OR j.schedule_id <> s.id
		AND j.schedule_id = (SELECT schedule_id FROM jobs WHERE batch = s.repeat_batch ORDER BY id LIMIT 1)
		AND NOT EXISTS (SELECT 1 FROM schedules WHERE id = j.schedule_id AND last_batch = j.batch AND last_run_at > j.created_at))`

// RepeatBatches queues the next jobs of runs that repeat a batch, and reports
// whether any are left. Pages that a crawl found are not copied, since the new
// run finds its own; nor are earlier repeats, or cancelled jobs that did not expire.
func (sc *Schedules) RepeatBatches() (more bool) {
	for _, id := range sqlconn.Column[int64](sc.conn, `SELECT id FROM schedules WHERE copy_after IS NOT NULL`) {
		var (
			jobs  []*Job
			input store.Input
			last  int64
		)
		sc.conn.Each(`SELECT j.id, `+selectRepeat+` FROM schedules s CROSS JOIN jobs j INDEXED BY jobs_batch
				ON j.batch = s.repeat_batch AND j.id > s.copy_after AND j.id <= s.copy_through
			WHERE s.id = ? AND `+isListed+`
			ORDER BY j.id LIMIT `+strconv.Itoa(chunkJobs), []any{id}, append([]any{&last}, inputTargets(&input)...), func() bool {
			jobs = append(jobs, &Job{Input: input, ScheduleID: id})
			return true
		})
		sc.admission.insert(jobs)
		if len(jobs) < chunkJobs {
			last = 0
		}
		more = more || last != 0
		sc.conn.Exec(`UPDATE schedules SET copy_after = ? WHERE id = ?`, sqlconn.OrNull(last), id)
	}
	return more
}
