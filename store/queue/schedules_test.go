package queue

import (
	"path/filepath"
	"testing"
	"time"

	"crawld/store"
	"crawld/store/internal/storetest"
)

// scheduleRig is a writer whose database has three ended jobs on single, in the batch "list".
type scheduleRig struct {
	t   *testing.T
	w   *Writer
	now time.Time
}

func newScheduleRig(t *testing.T, schedules string) *scheduleRig {
	r := &scheduleRig{t, openWriter(t, filepath.Join(t.TempDir(), "crawl.db")), time.Now()}
	r.w.DB.Main.MustExec(`INSERT INTO jobs (url, endpoint, batch) SELECT 'https://a.example/' || value, 'single', 'list' FROM json_each('[1,2,3]');
		BEGIN; INSERT INTO daemon_writing VALUES (1); UPDATE jobs SET state = 'failed'; DELETE FROM daemon_writing; COMMIT;
		INSERT INTO schedules (id, name, repeat_batch) VALUES ` + schedules)
	return r
}

func (r *scheduleRig) write(work func(*Tx)) {
	r.now = r.now.Add(time.Hour)
	_, err := r.w.Write(r.now, func(job *Job) (*Hold, error) {
		job.Pool, job.Host = job.Endpoint, "a.example"
		return nil, nil
	}, work)
	storetest.Require(r.t, err)
}

func (r *scheduleRig) text(query string, args ...any) (text string) {
	storetest.Require(r.t, r.w.DB.Main.Get(&text, query, args...))
	return text
}

// expectRun runs a schedule into a batch, and compares the endpoints of the jobs that it queues.
func (r *scheduleRig) expectRun(id int64, batch, want string) {
	r.t.Helper()
	before, from := r.text(`SELECT max(id) FROM jobs`), r.text(`SELECT repeat_batch FROM schedules WHERE id = ?`, id)
	r.write(func(tx *Tx) {
		tx.Schedules.StartRun(Schedule{ID: id, RepeatBatch: from, Input: store.Input{Batch: batch}})
		tx.Schedules.RepeatBatches()
	})
	if got := r.text(`SELECT ifnull(group_concat(endpoint, ' '), '') FROM jobs WHERE id > ?`, before); got != want {
		r.t.Errorf("schedule %d queued %q, want %q", id, got, want)
	}
}

func TestRunsDoNotLengthenAList(t *testing.T) {
	r := newScheduleRig(t, `(1, 'morning', 'list'), (2, 'evening', 'list'), (3, 'out', 'list'), (4, 'back', 'other')`)
	for range 3 {
		r.expectRun(1, "list", "single single single")
		r.expectRun(2, "list", "single single single")
		r.expectRun(3, "other", "single single single")
		r.expectRun(4, "list", "single single single")
	}
}

func TestARetryOnAnotherEndpointLeavesTheListAlone(t *testing.T) {
	r := newScheduleRig(t, `(1, 'nightly', 'list')`)
	r.w.DB.Main.MustExec(`UPDATE jobs SET state = 'queued', endpoint = 'browser' WHERE id < 3;
		UPDATE jobs SET state = 'cancelled' WHERE id = 1; UPDATE jobs SET state = 'queued', endpoint = 'auto' WHERE id = 1`)
	r.expectRun(1, "first", "single single single")
	r.w.DB.Main.MustExec(`UPDATE jobs SET endpoint = 'proxy' WHERE id IN (2, 3)`)
	r.expectRun(1, "second", "single proxy proxy")
}

func TestAScheduleSaysWhileItsBatchIsMissing(t *testing.T) {
	r := newScheduleRig(t, `(1, 'nightly', 'lsit')`)
	const selectError = `SELECT ifnull(error, '') FROM schedules`
	var due []Schedule
	r.write(func(tx *Tx) {
		tx.Advance()
		due, _ = tx.Schedules.Due()
		tx.Schedules.Plan(1, r.now.AddDate(0, 0, 1), "")
	})
	if got := r.text(selectError); got != `no job is in the batch "lsit"` || len(due) != 1 {
		t.Errorf("the error is %q, and %d schedules are planned", got, len(due))
	}
	inbox, err := store.Connect(store.InboxPath(r.w.DB.Path()), "rw")
	storetest.Require(t, err)
	defer inbox.Close()
	inbox.MustExec(`INSERT INTO jobs (url, batch) VALUES ('https://a.example/', 'lsit')`)
	r.write((*Tx).Advance)
	if got := r.text(selectError); got != "" {
		t.Errorf("with a job in the batch, the error is %q", got)
	}
}
