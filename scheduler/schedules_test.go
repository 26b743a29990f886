package scheduler

import (
	"testing"
	"time"

	"crawld/fetcher"
)

const runTimes = `SELECT substr(created_at, 6, 11) FROM jobs WHERE schedule_id ORDER BY id`

func TestScheduleRunsOnceAfterDowntime(t *testing.T) {
	simulate(t, func(w *world) {
		w.start()
		w.exec(`INSERT INTO schedules (name, cron, url, dedupe_key) VALUES ('s', '30 * * * *', 'a.test/', 'k')`)
		w.pass(100 * time.Minute)
		w.stop()
		w.pass(5 * time.Hour)
		w.start()
		w.pass(time.Hour)
		w.expect(runTimes, "03-01 12:30 03-01 13:30 03-01 18:40 03-01 19:30")
		w.expect(`SELECT count(DISTINCT batch), min(batch) FROM results`, "4|s@2090-03-01T12:30:00Z")
		w.exec(`UPDATE schedules SET enabled = 0`)
		w.pass(2 * time.Hour)
		w.exec(`UPDATE schedules SET enabled = 1`)
		w.pass(time.Minute)
		w.expectStates("done|4")
		w.exec(`UPDATE schedules SET next_run_at = '2090-03-01 12:00:00'`)
		w.pass(time.Minute)
		w.expectStates("done|5")
	})
}

func TestScheduleNeverOverlapsItsOwnCrawl(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			v.takes = 50 * time.Second
			return links("/child")
		}
		w.exec(`INSERT INTO schedules (name, cron, url, depth) VALUES ('s', '@every 1m', 'a.test/', 1)`)
		w.start()
		w.pass(290 * time.Second)
		w.equal("calls", w.trail(""), "a.test/ a.test/child a.test/ a.test/child")
		w.expect(`SELECT count(*) FROM events WHERE reason LIKE 's: skipped%'`, "2")
	})
}

func TestBadExpressionHarmsOnlyItsRow(t *testing.T) {
	simulate(t, func(w *world) {
		w.exec(`INSERT INTO schedules (name, cron, url) VALUES ('bad', '61 * * * *', 'a.test/bad'), ('good', '@hourly', 'a.test/good')`)
		w.start()
		w.pass(90 * time.Minute)
		w.expect(`SELECT name FROM schedules WHERE error IS NOT NULL`, "bad")
		w.exec(`UPDATE schedules SET cron = '45 * * * *' WHERE name = 'bad'`)
		w.pass(20 * time.Minute)
		w.equal("calls", w.trail(""), "a.test/good a.test/bad")
	})
}

func TestScheduleKeepsBetweenRunAtAndExpiresAt(t *testing.T) {
	simulate(t, func(w *world) {
		w.exec(`INSERT INTO schedules (name, cron, url, run_at, expires_at)
			VALUES ('s', '@hourly', 'a.test/', '2090-03-01 14:00', '2090-03-01 15:30')`)
		w.start()
		w.pass(5 * time.Hour)
		w.expect(runTimes, "03-01 14:00 03-01 15:00")
		w.expect(`SELECT error FROM schedules`, "expires_at has passed")
	})
}

func TestScheduleRepeatsABatch(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(*visit) fetcher.Result { return links("/child") }
		w.add(3, "url, batch, meta, dedupe_key, depth", `'a.test/' || i, 'list', i, i, i = 1`)
		w.exec(`UPDATE jobs SET state = 'cancelled' WHERE id = 3;
			INSERT INTO schedules (name, cron, repeat_batch, endpoint) VALUES ('s', '@hourly', 'list', 'single'), ('t', '@hourly', 'typo', NULL)`)
		w.start()
		w.pass(150 * time.Minute)
		w.expect(`SELECT batch, done FROM batches`, "list|3 s@2090-03-01T13:00:00Z|3 s@2090-03-01T14:00:00Z|3")
		w.expect(`SELECT substr(url, 16), meta, endpoint, changed FROM results WHERE batch LIKE 's@%T14%' ORDER BY 1`,
			"1|1|single|0 2|2|single|0 child|1|single|0")
		w.expect(`SELECT count(*) FROM events WHERE reason LIKE 't: skipped%typo%'`, "2")
	})
}

func TestClockChangesNeitherSkipNorDoubleARun(t *testing.T) {
	for want, start := range map[string]time.Time{
		"03-28 01:00 03-29 00:00": time.Date(2027, 3, 27, 23, 0, 0, 0, time.UTC),
		"10-31 00:00 11-01 01:00": time.Date(2027, 10, 30, 23, 0, 0, 0, time.UTC),
	} {
		t.Run(start.Month().String(), func(t *testing.T) {
			simulateFrom(t, start, func(w *world) {
				w.exec(`INSERT INTO schedules (name, cron, url) VALUES ('s', 'CRON_TZ=Europe/Berlin 0 2 * * *', 'a.test/')`)
				w.start()
				w.pass(27 * time.Hour)
				w.expect(runTimes, want)
			})
		})
	}
}
