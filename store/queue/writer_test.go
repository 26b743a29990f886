package queue

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/storetest"

	"pgregory.net/rapid"
)

func openWriter(t testing.TB, path string) *Writer {
	t.Helper()
	w, err := OpenWriter(path)
	storetest.Require(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

func admitAll(job *Job) (*Hold, error) {
	job.Endpoint, job.Pool, job.Host = "direct", "direct", job.URL[:len("https://a.example")]
	return nil, nil
}

// leaseAny leases so many jobs of any kind, a third of them unmarked.
func leaseAny(tx *Tx, jobs int) []*Lease {
	demand := &Demand{Jobs: jobs, Most: jobs, Marked: jobs, NewHost: Room{Jobs: jobs}}
	return tx.Leases.Take("direct", demand, func(job *Job) (HoldKey, bool) { return HoldKey{}, job.ID%3 == 0 })
}

// write commits work.
func write(w *Writer, now time.Time, work func(*Tx)) error {
	_, err := w.Write(now, admitAll, work)
	return err
}

func TestTheWriterWaitsOnlyBrieflyForTheLock(t *testing.T) {
	w := openWriter(t, filepath.Join(t.TempDir(), "crawl.db"))
	for _, when := range []string{"at first", "after emptying the log", "after emptying it again"} {
		var timeout string
		if w.conn.Row("PRAGMA busy_timeout", nil, &timeout); timeout != writerTimeoutMS {
			t.Errorf("%s, busy_timeout is %s", when, timeout)
		}
		w.emptyLog()
	}
}

// modelJob is what a job must be, by the documented rules alone.
type modelJob struct {
	url      string
	priority int64
	state    store.State
	// lease is the one lease whose report counts.
	lease *Lease
}

// queueModel plays the daemon and a person with sqlite3 against one Writer.
type queueModel struct {
	w    *Writer
	jobs map[int64]*modelJob
	// out holds the leases not yet reported, void ones too.
	out []*Lease
	// sent holds those of them that a crash must log as calls.
	sent         map[*Lease]bool
	urls, called int
}

var errInjected = errors.New("the disk is full")

// write commits work, perhaps after a first try that fails at the last moment.
func (m *queueModel) write(t *rapid.T, work func(*Tx)) {
	if rapid.IntRange(0, 4).Draw(t, "fault") == 0 {
		err := write(m.w, time.Now(), func(tx *Tx) {
			work(tx)
			tx.conn.Fail(errInjected)
		})
		if !errors.Is(err, errInjected) {
			t.Fatal(err)
		}
	}
	storetest.Require(t, write(m.w, time.Now(), work))
}

func (m *queueModel) newURL(t *rapid.T) string {
	m.urls++
	return fmt.Sprintf("https://%c.example/%d", rapid.RuneFrom([]rune("ab")).Draw(t, "host"), m.urls)
}

func (m *queueModel) insert(t *rapid.T) {
	job := &modelJob{url: m.newURL(t), priority: rapid.Int64Range(0, 2).Draw(t, "priority"), state: store.Queued}
	id, err := m.w.DB.Main.MustExec(`INSERT INTO jobs (url, priority) VALUES (?, ?)`, job.url, job.priority).LastInsertId()
	storetest.Require(t, err)
	m.jobs[id] = job
}

func (m *queueModel) edit(t *rapid.T) {
	if len(m.jobs) == 0 {
		t.Skip()
	}
	id := rapid.SampledFrom(slices.Sorted(maps.Keys(m.jobs))).Draw(t, "job")
	job := m.jobs[id]
	set := func(column string, value any) {
		m.w.DB.Main.MustExec(`UPDATE jobs SET `+column+` = ? WHERE id = ?`, value, id)
	}
	open := job.state == store.Queued || job.state == store.Leased
	switch rapid.SampledFrom([]string{"cancel", "requeue", "url", "priority", "batch", "delete"}).Draw(t, "edit") {
	case "cancel":
		if set("state", "cancelled"); open {
			job.state, job.lease = store.Cancelled, nil
		}
	case "requeue":
		set("state", "queued")
		job.state, job.lease = store.Queued, nil
	case "url":
		if open {
			job.url, job.state, job.lease = m.newURL(t), store.Queued, nil
			set("url", job.url)
		}
	case "priority":
		job.priority = rapid.Int64Range(0, 2).Draw(t, "priority")
		set("priority", job.priority)
	case "batch":
		set("batch", rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "batch"))
	case "delete":
		m.w.DB.Main.MustExec(`DELETE FROM jobs WHERE id = ?`, id)
		delete(m.jobs, id)
	}
}

func (m *queueModel) lease(t *rapid.T) {
	var want, got []int64
	for _, priority := range []int64{2, 1, 0} {
		for _, id := range slices.Sorted(maps.Keys(m.jobs)) {
			if job := m.jobs[id]; job.state == store.Queued && job.lease == nil && job.priority == priority {
				want = append(want, id)
			}
		}
	}
	n := rapid.IntRange(1, 3).Draw(t, "jobs")
	var leases []*Lease
	m.write(t, func(tx *Tx) {
		tx.Advance()
		leases = leaseAny(tx, n)
	})
	for _, lease := range leases {
		got = append(got, lease.ID)
	}
	if want = want[:min(n, len(want))]; !slices.Equal(got, want) {
		t.Fatalf("leased %v, want %v", got, want)
	}
	for _, lease := range leases {
		m.jobs[lease.ID].lease, m.sent[lease] = lease, !lease.Since.IsZero()
	}
	m.out = append(m.out, leases...)
}

func (m *queueModel) start(t *rapid.T) {
	if len(m.out) == 0 {
		t.Skip()
	}
	lease := m.out[rapid.IntRange(0, len(m.out)-1).Draw(t, "lease")]
	m.write(t, func(tx *Tx) { tx.Leases.mark([]*Lease{lease}) })
	if job := m.jobs[lease.ID]; job != nil && job.lease == lease {
		job.state, m.sent[lease] = store.Leased, true
	}
}

// calledReport reports one call that cost five credits.
func calledReport(lease *Lease, outcome string) *Report {
	report := &Report{Lease: lease, Progress: lease.Progress,
		Attempt: &Attempt{Endpoint: lease.Pool, StartedAt: time.Now(), Outcome: outcome, CreditsBilled: 5}}
	report.Progress.Calls++
	report.Progress.Credits += 5
	return report
}

func (m *queueModel) report(t *rapid.T) {
	if len(m.out) == 0 {
		t.Skip()
	}
	at := rapid.IntRange(0, len(m.out)-1).Draw(t, "lease")
	lease, state := m.out[at], rapid.SampledFrom([]store.State{store.Done, store.Failed, store.Queued}).Draw(t, "state")
	m.out = slices.Delete(m.out, at, at+1)
	report := calledReport(lease, "success")
	if page := []byte(lease.URL); state != store.Queued {
		report.Ending = &Ending{State: state, Body: NewBody(page, page, true, true)}
	}
	m.write(t, func(tx *Tx) { tx.recorder.record([]*Report{report}) })
	m.called++
	if job := m.jobs[lease.ID]; job != nil && job.lease == lease {
		job.state, job.lease = state, nil
	}
}

// crash forgets all that is not in the file, and recovers as a start does.
func (m *queueModel) crash(t *rapid.T) {
	for _, lease := range m.out {
		if m.sent[lease] {
			m.called++
		}
	}
	m.w.memory, m.w.ledger, m.out = nil, newLedger(m.w.conn), nil
	m.write(t, func(tx *Tx) {
		var reports []*Report
		for _, lease := range tx.Leases.Abandoned() {
			report := &Report{Lease: lease, Progress: lease.Progress}
			if !lease.Since.IsZero() {
				report = calledReport(lease, "interrupted")
			}
			reports = append(reports, report)
		}
		tx.recorder.record(reports)
	})
	for _, job := range m.jobs {
		if job.lease != nil {
			job.state, job.lease = store.Queued, nil
		}
	}
}

func (m *queueModel) check(t *rapid.T) {
	want := []string{fmt.Sprint(m.called, " calls")}
	for _, id := range slices.Sorted(maps.Keys(m.jobs)) {
		job, results, page := m.jobs[id], 1, ""
		switch job.state {
		case store.Queued, store.Leased:
			results = 0
		case store.Done, store.Failed:
			page = job.url
		}
		state := job.state
		if job.state == store.Queued && job.lease != nil && m.w.conn.Exists(`SELECT 1 FROM jobs WHERE id = ? AND state = 'leased'`, id) {
			state = store.Leased // a job that is ready to start may show as either
		}
		want = append(want, fmt.Sprintf("%d %s %d %s", id, state, results, page))
	}
	got := sqlconn.Column[string](m.w.conn, `SELECT count(*) || ' calls' FROM attempts
		UNION ALL SELECT format('%d %s %d %s', id, state, (SELECT count(*) FROM results WHERE job_id = id),
			(SELECT data FROM stored_pages WHERE job_id = id)) FROM (SELECT * FROM jobs ORDER BY id)
		UNION ALL SELECT format('the totals of job %d are not those of its calls', job_id) FROM results r
			WHERE (attempts, credits_billed) <> (SELECT count(*), total(credits_billed) FROM attempts WHERE job_id = r.job_id)
		UNION ALL SELECT format('counter %s/%s/%s is off by %d', batch, endpoint, state, sum(jobs)) FROM (
			SELECT batch, endpoint, state, jobs FROM job_counts
			UNION ALL SELECT ifnull(batch, ''), ifnull(pool, ''), iif(state = 'leased', 'queued', state), -1 FROM jobs)
		GROUP BY batch, endpoint, state HAVING sum(jobs) <> 0`)
	storetest.Require(t, m.w.conn.TakeError())
	if !slices.Equal(got, want) {
		t.Fatalf("the file holds %q\nwant %q", got, want)
	}
}

// Whatever people, faults and crashes do, jobs are leased by priority and age, only
// the current lease ends a job, every call is logged and the counters are right.
func TestTheQueueFollowsItsModel(t *testing.T) {
	t.Parallel()
	w := openWriter(t, filepath.Join(t.TempDir(), "crawl.db"))
	w.DB.Main.SetMaxOpenConns(1)
	w.DB.Main.MustExec("PRAGMA synchronous = OFF")
	w.conn.Exec("PRAGMA synchronous = OFF")
	rapid.Check(t, func(t *rapid.T) {
		m := &queueModel{w: w, jobs: map[int64]*modelJob{}, sent: map[*Lease]bool{}}
		m.crash(t)
		w.DB.Main.MustExec(`DELETE FROM jobs; DELETE FROM attempts; UPDATE lanes SET first_job = NULL, ready_at = NULL`)
		t.Repeat(map[string]func(*rapid.T){
			"insert": m.insert, "edit": m.edit, "lease": m.lease, "start": m.start, "report": m.report, "crash": m.crash, "": m.check,
		})
	})
}

func TestALaneIsFoundAgainWhateverItsHostHolds(t *testing.T) {
	w := openWriter(t, filepath.Join(t.TempDir(), "crawl.db"))
	for _, host := range []string{"a.example", "A.example", "7", `"\`, "\xff\n", ""} {
		var first, other, again int64
		storetest.Require(t, write(w, time.Now(), func(tx *Tx) { first, other = tx.lanes.id("direct", host), tx.lanes.id("single", host) }))
		storetest.Require(t, write(w, time.Now(), func(tx *Tx) { again = tx.lanes.id("direct", host) }))
		if again != first || other == first {
			t.Errorf("%q has the lanes %d and %d, and %d on another endpoint", host, first, again, other)
		}
	}
}
