package scheduler

import (
	"testing"
	"time"

	"crawld/fetcher"
)

func TestAResetSessionStillWaitsForItsLogin(t *testing.T) {
	for name, login := range map[string]string{"a POST": `'POST', 0`, "a higher priority": `NULL, 9`} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.add(1, "url, session, batch, method, priority", `'a.test/login', 's', 'list', `+login)
				w.drain()
				w.exec(`UPDATE pools SET state = 'paused' WHERE endpoint = 'direct';
					INSERT INTO jobs (url, session, batch) VALUES ('a.test/page', 's', 'list');
					INSERT INTO schedules (name, cron, repeat_batch) VALUES ('list', '@hourly', 'list')`)
				w.pass(61 * time.Minute)
				w.exec(`UPDATE jobs SET state = 'cancelled' WHERE schedule_id IS NOT NULL`)
				w.restart()
				w.exec(`UPDATE pools SET state = 'running'`)
				w.drain()
				w.expectCalls("page", 0)
				w.pass(time.Hour)
				w.equal("the calls", w.trail(""), "a.test/login a.test/login a.test/page a.test/page")
			})
		})
	}
}

func TestALoginStaysFirstWhenItsPagesComeToOutrankIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.exec(`INSERT INTO jobs (url, session, batch, method) VALUES ('a.test/login', 's', 'list', 'POST'), ('a.test/page', 's', 'list', NULL);
			INSERT INTO schedules (name, cron, repeat_batch) VALUES ('list', '@hourly', 'list')`)
		w.drain()
		w.exec(`UPDATE jobs SET priority = 2 WHERE method IS NULL`)
		w.pass(61 * time.Minute)
		w.equal("the calls", w.trail(""), "a.test/login a.test/page a.test/login a.test/page")
	})
}

func TestAFailedLoginIsRememberedUntilAPersonLetsItsPagesGo(t *testing.T) {
	for _, order := range []string{`DELETE FROM sessions`, `DELETE FROM holds`} {
		t.Run(order, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result { return when(v.has("login"), status(401)) }
				w.add(1, "url, session, priority", `'a.test/login', 's', 9`)
				w.drain()
				w.restart()
				w.add(3, "url, session", `'a.test/page' || i, 's'`)
				w.drain()
				w.expectCalls("page", 0)
				w.crash()
				w.exec(order)
				w.drain()
				w.expectCalls("page", 3)
			})
		})
	}
}

func TestAWaitForOneJobEndsAfterAboutTenMinutesOfAnOutage(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(*visit) fetcher.Result {
			return fetcher.Result{Outcome: fetcher.ServiceFail, Cause: fetcher.ServiceDown, Unsent: true}
		}
		w.add(1, "url, endpoint", `'a.test/', 'single'`)
		w.start()
		w.pass(6 * time.Minute)
		w.equal("moving after 6 minutes", w.moving(), true)
		w.pass(5 * time.Minute)
		w.equal("moving after 11 minutes", w.moving(), false)
		w.expectStates("queued|1")
	})
}
