package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
)

func TestNoCallStartsBelowMinFreeDisk(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings{"min_free_disk": `"1EiB"`})
	daemon := r.start()
	r.feed("/page/", 10)
	daemon.awaitHealth(http.StatusServiceUnavailable, "min_free_disk")
	r.await(`SELECT DISTINCT state, reason FROM pools`, "stopped|low_disk")
	r.expectCalls(0)
	r.configure(settings{"min_free_disk": `"1MiB"`})
	daemon.signal(syscall.SIGHUP)
	daemon.awaitHealth(http.StatusOK, "ok")
	r.awaitDone(10)
	daemon.stop()
}

func TestAHeldWriteLockLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	daemon := r.start()
	r.feed("/gate/", 40)
	r.awaitCalls(16)
	release := r.hold(r.db, "BEGIN IMMEDIATE")
	r.site.open()
	r.feed("/page/", 10)
	daemon.awaitHealth(http.StatusServiceUnavailable, "another program holds the write lock")
	// Even a stop waits for the lock rather than drop results.
	daemon.signal(syscall.SIGTERM)
	release()
	daemon.exits(0)
	r.crawld("run", "--drain")
	r.awaitDone(50)
	r.expectCalls(50)
	r.expect(`SELECT DISTINCT outcome FROM attempts`, "success")
	r.audit()
}

func TestTheLogShrinksAfterAHeldSnapshot(t *testing.T) {
	t.Parallel()
	const walLimit = 64 << 20
	r := newRig(t, nil)
	daemon := r.start()
	release := r.hold(r.db, "BEGIN")
	r.feed("/noise/1024/", 100)
	r.awaitDone(100)
	if size := sizeOf(r.db + "-wal"); size < 100<<20 {
		t.Fatalf("the log has only %d bytes, so no snapshot was held", size)
	}
	release()
	eventually(t, "the log to shrink", func() bool { return sizeOf(r.db+"-wal") <= walLimit })
	daemon.stop()
	r.expect(`SELECT count(*), sum(length(body)) FROM pages`, fmt.Sprint("100|", 100<<20))
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	for _, inbox := range []string{"kept", "pruned", "lost"} {
		t.Run("inbox "+inbox, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil)
			backup := r.db + ".backup"
			daemon := r.start()
			r.feed("/page/done", 20)
			r.awaitDone(20)
			r.feed("/gate/", 3)
			r.awaitCalls(23)
			release := r.hold(r.db, "BEGIN IMMEDIATE") // keeps the next rows in the inbox
			r.feed("/page/inbox", 10)
			r.crawld("backup", backup)
			release()
			mustContain(t, r.spawn("backup", backup).exits(1), "exists already")
			if got := r.sqlOn(backup, `SELECT state, count(*) FROM jobs GROUP BY 1`); got != "done|20\nleased|3\nqueued|10" {
				t.Errorf("the backup holds:\n%s", got)
			}
			r.site.open()
			r.feed("/page/later", 5)
			r.awaitDone(38)
			daemon.stop()

			last := strings.Split(r.sql(`SELECT max(seq), max(job_id) FROM results`), "|")
			want := 38
			switch inbox {
			case "pruned":
				r.crawld("init")
				want = 34 // pruning leaves the last row
			case "lost":
				removeDatabase(r.inbox)
				want = 33
			}
			removeDatabase(r.db)
			copyFile(t, backup, r.db)
			r.crawld("run", "--drain")
			r.awaitDone(want)
			if calls := r.site.seen()[r.site.URL+"/page/done1"]; calls != 1 {
				t.Errorf("a job that was done in the backup was fetched %d times", calls)
			}
			// The backup held 20 results and 33 jobs. Later ones take no number that was used before the restore.
			r.expect(`SELECT sum(seq <= `+last[0]+`), sum(job_id <= `+last[1]+`) FROM results`, "20|33")
			r.expect(`PRAGMA journal_mode; PRAGMA auto_vacuum`, "wal\n2")
			r.audit()
		})
	}
}

func TestARestoreBesideAnOldLogIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	daemon := r.start()
	r.feed("/page/a", 20)
	r.awaitDone(20)
	r.crawld("backup", r.db+".backup")
	r.feed("/page/b", 20)
	r.awaitDone(40)
	daemon.kill()
	copyFile(t, r.db+".backup", r.db)
	r.refuses(r.db, r.db+"-wal", "delete")

	removeDatabase(r.db)
	copyFile(t, r.db+".backup", r.db)
	r.crawld("run", "--drain")
	r.awaitDone(40)
}

func TestRetentionGivesSpaceBackAndKeepsTotals(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.crawld("init")
	r.sqlOn(r.inbox, `INSERT INTO jobs (url, endpoint) VALUES ('https://shop.example/product/1', 'single')`)
	r.feed("/noise/200/", 100)
	r.crawld("run", "--drain")
	r.sql(`UPDATE endings SET ended_at = datetime('now', '-3 days'); UPDATE attempts SET started_at = datetime('now', '-3 days')`)
	r.feed("/page/new", 5)
	r.crawld("run", "--drain")
	const totals = `SELECT * FROM batches; SELECT minute, endpoint, calls, credits_billed, bytes FROM usage; SELECT * FROM results`
	before, sizeBefore := r.sql(totals), sizeOf(r.db)

	r.configure(settings{"retention.bodies_days": "2", "retention.attempts_days": "2"})
	daemon := r.start()
	r.await(`SELECT count(*) FROM pages; SELECT count(*) FROM attempts; PRAGMA freelist_count`, "5\n5\n0")
	eventually(t, "the files to shrink", func() bool { return sizeOf(r.db)+sizeOf(r.db+"-wal") < sizeBefore/4 })
	t.Logf("%d bytes became %d", sizeBefore, sizeOf(r.db)+sizeOf(r.db+"-wal"))
	daemon.stop()
	r.expect(totals, before)
	r.expect(`PRAGMA integrity_check`, "ok")
}
