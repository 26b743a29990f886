package scheduler

import (
	"errors"
	"fmt"
	"math"
	"os"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/rules"
	"crawld/store"
	"crawld/store/queue"
)

func TestCleanStopFinishesCallsAndLeavesNoOtherTrace(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(10 * time.Second)
		w.add(10, "url", `'a.test/' || i`)
		w.start()
		w.pass(time.Second)
		w.expect(`SELECT count(*) = (`+countLeases+`), count(*) > 2 FROM jobs WHERE state = 'leased'`, "1|1")
		w.stop()
		w.expect(`SELECT state, count(*), count(progress) FROM jobs GROUP BY 1`, "done|2|0 queued|8|0")
		w.expect(`SELECT count(*) FROM attempts`, "2")
		w.expect(`SELECT kind FROM events WHERE endpoint IS NULL`, "start stop")
	})
}

func TestCrashRepeatsOnlyWhatIsSafeToRepeat(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(10 * time.Second)
		w.add(4, "url, method, max_attempts", `'a.test/' || i, iif(i = 1, 'GET', 'POST'), 1`)
		w.start()
		w.pass(time.Second)
		w.expect(countLeases, "4")
		w.crash()
		w.drain()
		w.expect(`SELECT job_id FROM attempts WHERE outcome = 'interrupted' ORDER BY 1`, "1 2")
		w.expect(`SELECT state, attempts FROM results ORDER BY job_id`, "done|2 failed|1 done|1 done|1")
		w.expectCalls("/2", 1)
		w.expect(`SELECT count(*) FROM events WHERE kind = 'recovered'`, "1")
	})
}

func TestACallIsLoggedAfterACrashWhateverBecameOfItsJob(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(10 * time.Second)
		w.add(4, "url, batch", `'a' || i || '.test/', 'b'`)
		w.start()
		w.pass(time.Second)
		w.exec(`DELETE FROM jobs WHERE id = 1; UPDATE jobs SET state = 'cancelled' WHERE id = 2`)
		w.pass(time.Second)
		w.crash()
		w.exec(`DELETE FROM jobs WHERE id = 3; UPDATE jobs SET url = 'b.test/' WHERE id = 4`)
		w.drain()
		w.expect(`SELECT job_id FROM attempts WHERE outcome = 'interrupted' ORDER BY 1`, "1 2 3 4")
		w.expect(`SELECT job_id, state FROM results ORDER BY 1`, "2|cancelled 4|done")
		w.expect(`SELECT batch, calls FROM batches`, "b|5")
	})
}

func TestSlotsLostInACrashStayTakenUntilTheyTimeOut(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(10 * time.Second)
		w.slots(fetcher.Single, 2)
		w.add(2, "url, endpoint", `'a.test/' || i, 'single'`)
		w.start()
		w.pass(time.Second)
		w.crash()
		w.start()
		w.pass(14 * time.Second)
		w.expectCalls("", 2)
		w.drain()
		w.expectStates("done|2")
	})
}

func TestAJobThatKillsTheDaemonRunsAloneThenIsSetAside(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(time.Second)
		w.add(5, "url", `iif(i = 2, 'a.test/killer', 'a.test/' || i)`)
		for crashes := 0; crashes < rules.SetAsideAfter; crashes++ {
			w.start()
			for w.pass(500 * time.Millisecond); len(w.seen("killer")) == crashes; {
				w.pass(time.Second)
			}
			if crashes >= rules.AloneAfter {
				w.expect(`SELECT sum(in_flight) FROM pools`, "1")
			}
			w.crash()
		}
		w.drain()
		w.expectStates("done|4 failed|1")
		w.expect(`SELECT job_id, outcome FROM results WHERE error LIKE '%set aside%'`, "2|interrupted")
	})
}

func TestASuspectJobWaitsForTheCallsBeforeIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(time.Second)
		w.add(6, "url, endpoint, progress", `'a.test/' || i, iif(i % 2, 'single', 'direct'), iif(i = 4, '{"interruptions":3}', NULL)`)
		w.drain()
		w.expectStates("done|6")
		suspect := w.seen("/4")[0]
		for _, v := range w.seen("") {
			w.check(v == suspect || v.at.Sub(suspect.at).Abs() >= time.Second, "%s ran beside the suspect", v.URL)
		}
	})
}

func TestStopDoesNotWaitOutARedirectsDelay(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.DirectHost.Delay = time.Hour
		w.answer = func(v *visit) fetcher.Result { return when(v.has("go"), redirect("/page")) }
		w.add(1, "url", `'a.test/go'`)
		w.start()
		w.pass(time.Second)
		w.stop()
		w.check(time.Since(epoch) < 2*time.Second, "stopped after %v", time.Since(epoch))
		w.expect(`SELECT state, progress ->> 'tries' FROM jobs`, "queued|")
	})
}

// breakStorage fails every commit that stores a job found on a page.
const breakStorage = `CREATE TRIGGER broken BEFORE INSERT ON jobs WHEN NEW.parent_id BEGIN SELECT RAISE(ABORT, 'broken'); END`

func TestAPageAndItsLinksAreStoredTogetherOrNotAtAll(t *testing.T) {
	simulate(t, func(w *world) {
		var hrefs []string
		for i := range 40 {
			hrefs = append(hrefs, fmt.Sprint("/", i))
		}
		w.answer = func(*visit) fetcher.Result { return links(hrefs...) }
		w.slots(fetcher.Single, 40)
		w.add(1, "url, endpoint, depth", `'a.test/', 'single', 1`)
		w.exec(breakStorage)
		w.start()
		w.pass(3 * time.Second)
		w.check(w.s.Health() != nil && w.s.Alive(), "health is %v while commits fail", w.s.Health())
		w.expect(`SELECT count(*), (SELECT count(*) FROM stored_pages) FROM jobs`, "1|0")
		w.exec(`DROP TRIGGER broken`)
		w.drain()
		w.must(w.s.Health())
		w.expectStates("done|41")
		w.expectCalls("", 41)
	})
}

func TestLowDiskStopsWorkUntilThereIsRoom(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.MinFreeDisk = math.MaxInt64
		w.add(1, "url", `'a.test/'`)
		w.start()
		w.exec(`INSERT INTO schedules (name, cron, url) VALUES ('s', '@hourly', 'a.test/hourly')`)
		w.pass(time.Minute)
		w.expect(`SELECT DISTINCT state, reason FROM pools`, "stopped|low_disk")
		w.check(w.s.Health() != nil, "healthy with a full disk")
		w.expectCalls("", 0)
		w.cfg.MinFreeDisk = 0
		w.s.Reload(w.cfg)
		w.pass(time.Hour)
		w.expectStates("done|2")
	})
}

func TestALongReaderStallsNothingAndTheLogShrinksAfterIt(t *testing.T) {
	simulate(t, func(w *world) {
		logSize := func() int64 {
			info, err := os.Stat(w.path + "-wal")
			w.must(err)
			return info.Size() >> 20
		}
		w.start()
		reader := w.connect(w.path)
		defer reader.Close()
		_, err := reader.Exec(`BEGIN; SELECT count(*) FROM jobs`)
		w.must(err)
		w.exec(`CREATE TABLE mine AS SELECT zeroblob(70 << 20)`)
		w.add(5, "url", `'a.test/' || i`)
		w.drain()
		w.expectStates("done|5")
		w.check(logSize() >= 70, "the log is %d MiB under the reader", logSize())
		_, err = reader.Exec(`COMMIT`)
		w.must(err)
		w.pass(2 * time.Minute)
		w.equal("MiB of log", logSize(), int64(0))
	})
}

func TestADeletedFileEndsTheRun(t *testing.T) {
	simulate(t, func(w *world) {
		w.start()
		w.must(os.Remove(store.InboxPath(w.path)))
		err := <-w.ended
		w.check(errors.Is(err, queue.ErrReplaced), "Run returned %v", err)
		w.ended <- nil
	})
}

func TestRetentionKeepsResultsAndHashes(t *testing.T) {
	simulate(t, func(w *world) {
		const counts = `SELECT count(*), (SELECT count(*) FROM stored_pages), (SELECT count(*) FROM attempts) FROM results`
		w.cfg.KeepBodies, w.cfg.KeepAttempts = time.Hour, 2*time.Hour
		w.add(3, "url", `'a.test/' || i`)
		w.drain()
		w.pass(55 * time.Minute)
		w.expect(counts, "3|3|3")
		w.pass(20 * time.Minute)
		w.expect(counts, "3|0|3")
		w.pass(time.Hour)
		w.expect(counts, "3|0|0")
		w.add(1, "url", `'a.test/1'`)
		w.drain()
		w.expect(`SELECT job_id, changed FROM results JOIN stored_pages USING (job_id)`, "4|0")
	})
}

func TestIdleDaemonWritesNothing(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.DefaultEndpoint = ""
		w.answer = func(v *visit) fetcher.Result {
			if v.Endpoint == fetcher.Browser {
				return refusal(fetcher.PlanBrowserDaily, fetcher.Refusal{})
			}
			return when(v.has("busy"), busy(429, 20*time.Hour))
		}
		w.exec(`UPDATE pools SET state = 'paused' WHERE endpoint = 'proxy';
			INSERT INTO holds (key) VALUES ('batch:held'), (''), ('feature:'), (x'00');
			INSERT INTO jobs (url, endpoint, batch, run_at) VALUES ('a.test/', 'direct', NULL, NULL), ('a.test/', 'proxy', NULL, NULL),
				('a.test/', 'browser', NULL, NULL), ('a.test/', 'single', 'held', NULL), ('a.test/', NULL, NULL, NULL),
				('a.test/', 'direct', NULL, '2091-01-01'), ('busy.test/', 'direct', NULL, NULL);
			INSERT INTO jobs (url, endpoint, priority, run_at, expires_at, depth, session, progress) VALUES
				('a.test/', ' Direct ', '', '', '', '', '', 'nonsense'), ('a.test/', 'direct', -9223372036854775808, 99999999999, '9999-12-31', 0, x'ff', 7);
			INSERT INTO schedules (name, cron, url, next_run_at) VALUES ('bad', 'often', 'a.test', NULL), ('none', NULL, 'a.test', NULL),
				('yearly', '@yearly', 'a.test', 'soon'), ('never', '0 0 30 2 *', 'a.test', NULL)`)
		w.drain()
		w.add(3, "url, endpoint", `'busy.test/' || i, 'direct'`)
		w.drain()
		w.pass(time.Minute)
		version, commits := w.ask(`PRAGMA data_version`), w.commits.Load()
		w.pass(5 * time.Hour)
		w.equal("data_version", w.ask(`PRAGMA data_version`), version)
		w.equal("transactions", w.commits.Load(), commits)
		w.check(commits > 0 && !w.moving() && w.s.Alive(), "%d commits, moving %t", commits, w.moving())
		w.expectStates("done|2 queued|10")
	})
}

func TestUnreadableTimeDoesNotStopOtherTimers(t *testing.T) {
	simulate(t, func(w *world) {
		w.add(4, "url, run_at", `'a.test/' || i, '2090-03-01 13:00'`)
		w.drain()
		w.exec(`UPDATE jobs SET wake_at = CASE id WHEN 1 THEN '' WHEN 2 THEN '2090-03-01 12:30' ELSE 'never' END WHERE id < 4`)
		w.pass(61 * time.Minute)
		w.expect(`SELECT job_id FROM results ORDER BY 1`, "1 2 3 4")
		w.check(w.commits.Load() < 100, "%d commits", w.commits.Load())
	})
}
