package scheduler

import (
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/store/report"
)

func TestPagesWaitForALoginThatHasFailed(t *testing.T) {
	for name, login := range map[string]string{"a POST": `'POST', 0`, "a higher priority": `NULL, 9`} {
		for _, mishap := range []string{"refused", "crash"} {
			t.Run(name+", "+mishap, func(t *testing.T) {
				simulate(t, func(w *world) {
					w.answer = func(v *visit) fetcher.Result {
						v.takes = time.Second
						return when(v.has("login") && v.at.Sub(epoch) < time.Hour, status(401))
					}
					w.add(1, "url, session, method, priority", `'a.test/login', 's', `+login)
					w.add(5, "url, session", `'a.test/page' || i, 's'`)
					w.start()
					if mishap == "crash" {
						w.pass(500 * time.Millisecond)
						w.crash()
					}
					w.drain()
					w.restart()
					w.pass(time.Hour)
					w.expectCalls("page", 0)
					w.expect(`SELECT count(*) FROM waiting WHERE reason LIKE 'the login of session "s", job 1,%'`, "5")
					w.exec(`UPDATE jobs SET state = 'queued' WHERE state = 'failed'`)
					w.drain()
					w.expectStates("done|6")
				})
			})
		}
	}
}

func TestASessionThatKeepsFailingIsHeldOnlyOnce(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(*visit) fetcher.Result { return status(404) }
		w.exec(`CREATE TABLE held (id); CREATE TRIGGER count_held AFTER UPDATE OF hold ON jobs WHEN NEW.hold IS NOT NULL
			BEGIN INSERT INTO held VALUES (NEW.id); END`)
		w.add(60, "url, session", `'a.test/' || i, 's'`)
		w.drain()
		w.expectStates("failed|60")
		w.expect(`SELECT count(*) < 60 FROM held`, "1")
		w.equal("calls at once", w.peak(""), 1)
	})
}

func TestEachRunStartsItsOwnSessionsAfresh(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(time.Second)
		w.exec(`INSERT INTO jobs (url, session, batch, method) VALUES ('a.test/login', 's', 'list', 'POST'), ('a.test/page', 's', 'list', NULL),
				('b.test/login', 'by hand', NULL, 'POST');
			INSERT INTO schedules (name, cron, repeat_batch, url, session) VALUES
				('list', '@hourly', 'list', NULL, NULL), ('one', '@hourly', NULL, 'b.test/page', 'by hand')`)
		w.start()
		w.pass(61 * time.Minute)
		w.equal("calls", w.trail("a.test"), "a.test/login a.test/page a.test/login a.test/page")
		visits := w.seen("a.test")
		w.check(visits[3].at.Sub(visits[2].at) >= time.Second, "the second run's page did not wait for its login")
		w.expect(`SELECT name, first_url FROM sessions ORDER BY 1`, "by hand|https://b.test/login s|https://a.test/login")
	})
}

func TestATickCancelsWhatIsStuckAndRuns(t *testing.T) {
	for name, c := range map[string]struct {
		fault  fetcher.Result
		job    string
		reason string
	}{
		"a dead host":       {timeout, `'direct', NULL, NULL`, "%does not answer"},
		"a refused feature": {refusal(fetcher.PlanFeature, fetcher.Refusal{}), `'proxy', '{"exitCountries":["DE"]}', NULL`, "%plan does not include%"},
		"a stale session":   {status(403), `'direct', NULL, 's'`, "%is stale%"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result {
					if v.has("stuck") && c.fault.Cause == fetcher.NoAnswer {
						v.takes = time.Minute // so some ticks meet a probe
					}
					return when(v.has("stuck") && (v.Session == nil || !v.has("/1.")), c.fault)
				}
				w.add(3, "url, batch", `'sound.test/' || i, 'list'`)
				w.add(40, "url, batch, endpoint, options, session", `'stuck.test/' || i || '.', 'list', `+c.job)
				w.exec(`UPDATE jobs SET expires_at = '2020-01-01';
					INSERT INTO schedules (name, cron, repeat_batch) VALUES ('s', '@every 11m', 'list')`)
				w.start()
				w.pass(56 * time.Minute)
				w.expectCalls("sound", 15)
				w.expect(`SELECT count(DISTINCT batch) FROM results WHERE error LIKE 'left over when the next run began: `+c.reason+`'`, "4")
			})
		})
	}
}

func TestAWaitIsNotForRunsThatStartLater(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(30 * time.Second)
		w.exec(`INSERT INTO schedules (name, cron, url, next_run_at) VALUES
			('a', '@every 40s', 'a.test/', '2090-03-01 12:00:00'), ('b', '@every 40s', 'b.test/', '2090-03-01 12:00:20')`)
		w.start()
		wait, err := report.NewWait(w.writer.DB, time.Now())
		w.must(err)
		outlook, err := wait.Look(time.Now())
		w.must(err)
		w.check(outlook.Moving, "the due run is not waited for")
		w.pass(31 * time.Second)
		summary, err := wait.Summarize(time.Now())
		w.must(err)
		w.check(!summary.Moving && summary.Verdict() == report.AllFetched && summary.Done == 1, "after its own run: %+v", summary)
	})
}

func TestJobsThatExpireAreNotFetched(t *testing.T) {
	simulate(t, func(w *world) {
		w.start()
		wait, err := report.NewWait(w.writer.DB, time.Now())
		w.must(err)
		w.add(2, "url, expires_at", `'a.test/' || i, '2020-01-01'`)
		w.drain()
		summary, err := wait.Summarize(time.Now())
		w.must(err)
		w.check(summary.Verdict() == report.NotFetched && len(summary.Failures) == 2, "the summary is %+v", summary)
	})
}

func TestALoginGoesFirstWhereverItWaits(t *testing.T) {
	simulate(t, func(w *world) {
		w.start()
		w.exec(`UPDATE pools SET state = 'paused' WHERE endpoint = 'proxy';
			INSERT INTO jobs (url, session, endpoint, method) VALUES ('a.test/login', 's', 'proxy', 'POST'), ('a.test/page', 's', 'single', NULL)`)
		w.pass(time.Hour)
		w.exec(`UPDATE pools SET state = 'running'`)
		w.drain()
		w.equal("the calls", w.trail(""), "a.test/login a.test/page")
	})
}

func TestPagesLeftOverFromAFailedLoginWaitForTheNextRuns(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.n == 1, status(401)) }
		w.exec(`INSERT INTO jobs (url, session, batch, method) VALUES ('a.test/login', 's', 'list', 'POST'), ('a.test/page', 's', 'list', NULL);
			INSERT INTO schedules (name, cron, repeat_batch) VALUES ('list', '@hourly', 'list')`)
		w.start()
		w.pass(90 * time.Minute)
		w.equal("the calls", w.trail(""), "a.test/login a.test/login a.test/page a.test/page")
	})
}

func TestACancelledLoginFillsNoSession(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(time.Second)
		w.exec(`INSERT INTO jobs (url, session, priority) VALUES ('a.test/login', 's', 9), ('a.test/page', 's', 0)`)
		w.start()
		w.pass(500 * time.Millisecond)
		w.exec(`UPDATE jobs SET state = 'cancelled'`)
		w.pass(time.Minute)
		w.exec(`UPDATE jobs SET state = 'queued'`)
		w.drain()
		w.expectCalls("", 3)
		w.equal("calls at once", w.peak(""), 1)
	})
}

func TestAWaitRightAfterAResumeWaitsForAuto(t *testing.T) {
	simulate(t, func(w *world) {
		w.start()
		w.exec(`UPDATE pools SET state = 'paused' WHERE endpoint = 'single'; INSERT INTO jobs (url, endpoint) VALUES ('a.test', 'auto')`)
		w.pass(time.Minute)
		w.equal("moving while single is paused", w.moving(), false)
		w.exec(`UPDATE pools SET state = 'running' WHERE endpoint = 'single'`)
		w.equal("moving at the resume", w.moving(), true)
	})
}

func TestPagesThatComeAfterTheirLoginHasFailedWaitForIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.has("login") && v.nth == 1, status(401)) }
		w.add(1, "url, session, priority", `'a.test/login', 's', 9`)
		w.drain()
		w.add(5, "url, session", `'a.test/page' || i, 's'`)
		w.drain()
		w.expectCalls("page", 0)
		w.expect(`SELECT count(*) FROM waiting WHERE reason LIKE 'the login of session "s", job 1, failed%'`, "5")
		w.exec(`UPDATE jobs SET state = 'queued' WHERE state = 'failed'`)
		w.drain()
		w.expectStates("done|6")
	})
}

func TestAWaitIsForARunThatIsDueAndHasNotStarted(t *testing.T) {
	simulate(t, func(w *world) {
		w.drain()
		w.pass(time.Second)
		_, err := w.user.Exec(`INSERT INTO schedules (name, cron, url, next_run_at) VALUES ('s', '@daily', 'a.test/', '2090-03-01 12:00:00')`)
		w.must(err)
		w.check(w.moving(), "the wait would end before the daemon has seen the tick")
		w.drain()
		w.expectStates("done|1")
	})
}
