package e2e

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var restarts = flag.Int("restarts", 10, "how many times TestPlainInsertsAcrossRestarts restarts the daemon")

// flood keeps the daemon at full speed until stop is called.
func (r *rig) flood() (stop func()) {
	r.sql(insertURLs(r.site.URL+"/page/flood-", 20_000))
	r.awaitCalls(200)
	return repeat(r.t, 200*time.Millisecond, func(n int) {
		_, err := patiently(r.db, fmt.Sprintf(`INSERT INTO jobs (url) SELECT '%s/page/flood%d-' || value
			FROM generate_series(1, 10000) WHERE (SELECT sum(queued) FROM pools) < 15000`, r.site.URL, n))
		if err != nil {
			r.t.Error(err)
		}
	})
}

func TestWritesGetInAtFullSpeed(t *testing.T) {
	r := newRig(t, settings{"direct.host_concurrency": "64"})
	daemon := r.start()
	stop := r.flood()
	var slowest time.Duration
	for n := range 8 {
		for i := range 15 {
			_, err := shell(r.inbox, fmt.Sprintf(`INSERT INTO jobs (url, batch) VALUES ('%s/page/%d-%d', 'plain')`, r.site.URL, n, i))
			must(t, err)
		}
		start := time.Now()
		r.sql(fmt.Sprintf(`INSERT INTO jobs (url, batch) VALUES ('%s/page/%d', 'patient')`, r.site.URL, n))
		slowest = max(slowest, time.Since(start))
	}
	stop()
	r.await(`SELECT batch, jobs FROM batches WHERE batch IS NOT NULL`, "patient|8\nplain|120")
	daemon.stop()
	t.Logf("the slowest write to the main file took %s, beside %d calls", slowest.Round(time.Millisecond), r.site.total())
}

func TestPlainInsertsAcrossRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.crawld("init")
	// SQLite needs the write lock for an instant to rebuild a log's index or to empty
	// the log, so an insert can be refused while the daemon starts or stops.
	var phase atomic.Int64
	const starting, stopping, phases = 1, 3, 4
	accepted, refused := 0, [phases]int{}
	stop := repeat(t, time.Millisecond, func(n int) {
		before := phase.Load()
		_, err := shell(r.inbox, fmt.Sprintf(`INSERT INTO jobs (url) VALUES ('%s/page/%d')`, r.site.URL, n))
		switch change := before | 1; {
		case err == nil:
			accepted++
		case strings.Contains(err.Error(), "locked") && change <= phase.Load():
			refused[change%phases]++
		default:
			t.Error(err)
		}
	})
	random := newRandom(2)
	for range *restarts {
		phase.Add(1)
		daemon := r.start()
		phase.Add(1)
		time.Sleep(upTo(random, 100*time.Millisecond))
		phase.Add(1)
		daemon.stop()
		phase.Add(1)
		time.Sleep(upTo(random, 30*time.Millisecond))
	}
	stop()
	r.crawld("run", "--drain")
	r.awaitDone(accepted)
	r.expectCalls(accepted)
	t.Logf("%d restarts: %d inserts accepted, %d refused at a start, %d at a stop",
		*restarts, accepted, refused[starting], refused[stopping])
}

func TestTheDaemonNeverWaitsForTheInboxsLock(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.crawld("init")
	r.hold(r.inbox, insertURLs(r.site.URL+"/page/", 5)+"BEGIN IMMEDIATE;"+insertURLs(r.site.URL+"/page/uncommitted", 5))
	r.crawld("run", "--drain")
	r.awaitDone(5)
}

// removeDatabase deletes a file with its log and index.
func removeDatabase(path string) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		os.Remove(path + suffix)
	}
}

func copyFile(t *testing.T, from, to string) {
	data, err := os.ReadFile(from)
	must(t, err)
	must(t, os.WriteFile(to, data, 0o660))
}

func TestEachInboxRowIsTakenOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.crawld("init")
	rows := 0
	feed := func() {
		r.feed(fmt.Sprintf("/page/%d-", rows), 20)
		rows += 20
	}
	drain := func(after string) {
		t.Helper()
		r.crawld("run", "--drain")
		if calls, urls := r.site.total(), len(r.site.seen()); calls != rows || urls != rows {
			t.Fatalf("after %s: %d calls for %d URLs, from %d rows", after, calls, urls, rows)
		}
	}
	save := func(name string) { r.sqlOn(r.inbox, ".backup "+r.inbox+name) }
	// As people do it: with no thought for the -wal file.
	restore := func(name string) { copyFile(t, r.inbox+name, r.inbox) }

	feed()
	save(".older")
	feed()
	save(".newer")
	drain("feeding")
	restore(".older")
	drain("restoring an older inbox")
	restore(".newer")
	feed()
	drain("restoring a newer inbox over the older")

	r.sql(`DELETE FROM jobs`)
	restore(".older")
	feed()
	feed()
	feed()
	drain("deleting the jobs, and new rows under old ids")

	r.sqlOn(r.inbox, `DELETE FROM jobs; DELETE FROM sqlite_sequence; VACUUM`)
	feed()
	drain("emptying the inbox")

	removeDatabase(r.inbox)
	r.crawld("init")
	feed()
	drain("replacing the inbox")
	feed()
	r.crawld("init")
	drain("pruning the inbox")

	daemon := r.start()
	for _, empty := range []string{`DELETE FROM jobs`, `DELETE FROM jobs; DELETE FROM sqlite_sequence`,
		`DELETE FROM jobs WHERE id = (SELECT max(id) FROM jobs)`} {
		r.sqlOn(r.inbox, empty)
		feed()
		r.awaitCalls(rows)
	}
	daemon.stop()
	drain("emptying the inbox beside the daemon")

	save(".other")
	r.sqlOn(r.inbox+".other", insertURLs(r.site.URL+"/page/other", 20))
	daemon = r.start()
	feed()
	r.awaitCalls(rows)
	daemon.stop()
	restore(".other")
	rows += 20
	drain("replacing an inbox that was fed beside the daemon")
	r.audit()
}

func TestAnIdleDaemonWritesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings{"retention.bodies_days": "1"})
	daemon := r.start()
	r.feed("/page/", 10)
	r.awaitDone(10)
	r.sql(`INSERT INTO jobs (url, run_at) VALUES ('` + r.site.URL + `/page/later', '2999-01-01')`)
	r.awaitQuiet(3 * time.Second)
	daemon.stop()
}

// awaitQuiet waits for a span in which no file is written.
func (r *rig) awaitQuiet(span time.Duration) {
	r.t.Helper()
	written := func() (times string) {
		for _, path := range []string{r.db, r.db + "-wal", r.inbox, r.inbox + "-wal"} {
			info, err := os.Stat(path)
			must(r.t, err)
			times += info.ModTime().String()
		}
		return times
	}
	last, since := written(), time.Now()
	eventually(r.t, "the daemon to write nothing", func() bool {
		if now := written(); now != last {
			last, since = now, time.Now()
		}
		return time.Since(since) > span
	})
}

func TestASecondDaemonSaysWhyItExits(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	daemon := r.start()
	must(t, os.Symlink(r.db, r.db+".link"))
	for _, name := range []string{r.db, "crawl.db", r.db + ".link"} {
		mustContain(t, r.spawn("run", "--db", name).exits(1), name, "another crawld is already running")
	}
	r.feed("/page/", 1)
	r.awaitDone(1)
	daemon.stop()
}

func TestAStopFinishesTheCallsInFlight(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings{"direct.host_concurrency": "4"})
	daemon := r.start()
	r.feed("/gate/", 20)
	r.awaitCalls(4)
	daemon.signal(syscall.SIGTERM)
	daemon.awaitLog("finishing the calls in flight")
	r.site.open()
	daemon.exits(0)
	r.expectCalls(4)
	r.expect(`SELECT state, count(*) FROM jobs GROUP BY state`, "done|4\nqueued|16")
	r.expect(`SELECT outcome, count(*) FROM attempts GROUP BY outcome`, "success|4")
	r.audit()
}

func TestOneSignalDeliveredTwiceIsOneStop(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings{"direct.timeout": `"1h"`})
	daemon := r.start()
	r.feed("/gate/", 3)
	r.awaitCalls(3)
	daemon.signal(syscall.SIGTERM)
	time.Sleep(10 * time.Millisecond) // or the kernel may fold the two into one
	daemon.signal(syscall.SIGTERM)
	daemon.awaitLog("finishing the calls in flight")
	r.site.open()
	daemon.exits(0)
	r.expect(`SELECT outcome, count(*) FROM attempts GROUP BY outcome`, "success|3")
}

func TestASecondSignalEndsTheDaemonAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings{"direct.timeout": `"1h"`})
	daemon := r.start()
	r.feed("/gate/", 3)
	r.awaitCalls(3)
	daemon.signal(syscall.SIGINT)
	daemon.awaitLog("finishing the calls in flight")
	daemon.signal(syscall.SIGTERM)
	mustContain(t, daemon.exits(1), "ending at once")
	r.site.open()
	r.crawld("run", "--drain")
	r.expect(`SELECT outcome, count(*) FROM attempts GROUP BY outcome`, "interrupted|3\nsuccess|3")
	r.audit()
}
