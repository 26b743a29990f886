package scheduler

import (
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
)

func TestFallbackMovesTheSameJobOn(t *testing.T) {
	simulate(t, func(w *world) {
		challenge := fetcher.Result{Outcome: fetcher.ApplicationError, Status: 200, Cause: fetcher.TurnedAway, Error: "challenge", CreditsBilled: 2}
		w.answer = func(v *visit) fetcher.Result {
			switch {
			case v.has("a.test") && v.Endpoint != fetcher.Browser, v.has("d.test"), v.has("e.test"):
				return status(403)
			case v.has("b.test") && v.Endpoint == fetcher.Single:
				return challenge
			}
			return when(v.has("c.test"), status(404))
		}
		w.add(5, "url, endpoint, fallback, method", `char(96 + i) || '.test/', 'single', 'proxy, browser', iif(i = 5, 'POST', NULL)`)
		w.drain()
		w.expect(`SELECT endpoint, state, attempts, credits_billed FROM results ORDER BY job_id`,
			"browser|done|3|10 proxy|done|2|6 single|failed|1|0 browser|failed|3|0 proxy|failed|2|0")
		w.exec(`UPDATE jobs SET state = 'queued', endpoint = 'browser', fallback = NULL WHERE id = 3`)
		w.drain()
		w.expect(`SELECT endpoint FROM attempts WHERE job_id = 3`, "single browser")
	})
}

func TestJobMovedUpItsFallbacksDoesNotGoBackDown(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(*visit) fetcher.Result { return status(403) }
		w.add(1, "url, endpoint, fallback, options", `'a.test/', 'browser', 'proxy,browser,auto', '{"exitClass":"standard"}'`)
		w.drain()
		w.expect(`SELECT endpoint FROM attempts ORDER BY id`, "browser auto")
	})
}

func TestHostsThatNeedABrowserStartThere(t *testing.T) {
	simulate(t, func(w *world) {
		w.slots(fetcher.Single, 50)
		w.answer = func(v *visit) fetcher.Result {
			return when(v.has("h0.test") && v.Endpoint != fetcher.Browser && v.at.Sub(epoch) < time.Hour, status(403))
		}
		w.add(200, "url, endpoint, fallback", `'h' || (i % 10) || '.test/' || i, 'single', 'proxy,browser'`)
		w.drain()
		w.expectStates("done|200")
		w.expect(`SELECT calls <= 220, credits_billed <= 1000 FROM batches`, "1|1")

		w.pass(time.Hour)
		w.add(40, "url, endpoint, fallback", `'h0.test/later' || i, 'single', 'proxy,browser'`)
		w.drain()
		w.add(5, "url, endpoint, fallback", `'h0.test/last' || i, 'single', 'proxy,browser'`)
		w.drain()
		w.expect(`SELECT DISTINCT endpoint FROM results WHERE url LIKE '%last%'`, "single")
	})
}

func TestTrialOfARungEndsBehindARedirect(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			return when(v.has("old.test"), redirect(strings.Replace(v.URL, "old", "new", 1)))
		}
		w.add(6, "url, fallback", `'old.test/' || i, 'single'`)
		w.start()
		w.pass(2 * time.Second)
		w.expectStates("done|6")
	})
}

func TestDamagedFileIsAskedForOnceAsBytes(t *testing.T) {
	simulate(t, func(w *world) {
		damaged := fetcher.Result{Outcome: fetcher.ApplicationError, Status: 200, Cause: fetcher.Damaged, CreditsBilled: 2}
		w.answer = func(v *visit) fetcher.Result { return when(!v.Binary, damaged) }
		w.add(1, "url, endpoint, max_attempts", `'a.test/file', 'single', 1`)
		w.drain()
		w.expect(`SELECT state, attempts, credits_billed FROM results`, "done|2|4")
	})
}

func TestSessionWaitsForItsFirstJob(t *testing.T) {
	for name, c := range map[string]struct {
		endpoint string
		first    fetcher.Result
		calls    int
	}{
		"on the same endpoint": {"single", ok("welcome"), 1},
		"on another endpoint":  {"browser", ok("welcome"), 1},
		"through a retry":      {"single", status(500), 2},
		"through a fallback":   {"single", status(403), 2},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result { return when(v.has("login") && v.nth == 1, c.first) }
				w.add(1, "url, endpoint, fallback, session", `'a.test/login', '`+c.endpoint+`', 'browser', 's'`)
				w.add(6, "url, endpoint, session", `'a.test/page' || i, 'single', 's'`)
				w.drain()
				w.expectStates("done|7")
				w.expectCalls("login", c.calls)
				login := w.seen("login")[c.calls-1]
				for _, v := range w.seen("page") {
					w.check(!v.at.Before(login.at.Add(login.takes)) && v.Session == login.Session, "%s did not wait for the login", v.URL)
				}
				w.check(w.peak("page") > 1, "the rest ran one by one")
			})
		})
	}
}

func TestSessionGoesOnWithoutAFirstJobThatIsGone(t *testing.T) {
	for name, order := range map[string]string{
		"failed":    `SELECT 1`,
		"cancelled": `UPDATE jobs SET state = 'cancelled' WHERE id = 1`,
		"paused":    `UPDATE pools SET state = 'paused' WHERE endpoint = 'proxy'`,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result { return when(v.Endpoint == fetcher.Proxy, status(500)) }
				w.add(4, "url, endpoint, session", `'a.test/' || i, iif(i = 1, 'proxy', 'single'), 's'`)
				w.start()
				w.pass(time.Second)
				w.exec(order)
				w.drain()
				w.expect(`SELECT count(*), (SELECT count(*) FROM holds) FROM results WHERE state = 'done'`, "3|0")
			})
		})
	}
}

func TestStaleSessionHoldsItsJobsUntilItIsDeleted(t *testing.T) {
	for name, stale := range map[string]fetcher.Result{
		"exit gone":   {Outcome: fetcher.ClientError, Cause: fetcher.ExitGone, Unsent: true},
		"turned away": status(403),
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.slots(fetcher.Single, 1)
				w.answer = func(v *visit) fetcher.Result { return when(v.n > 1 && v.at.Sub(epoch) < time.Minute, stale) }
				w.add(10, "url, endpoint, session", `'a.test/' || i, 'single', 's'`)
				w.drain()
				w.pass(time.Minute)
				w.expect(`SELECT count(*) >= 3, count(DISTINCT reason), reason LIKE 'session "s" is stale%' FROM waiting`, "1|1|1")
				w.exec(`DELETE FROM sessions`)
				w.drain()
				w.expect(`SELECT count(*) FROM waiting`, "0")
				visits := w.seen("")
				w.check(visits[0].Session != visits[len(visits)-1].Session, "the stale session was used again")
			})
		})
	}
}

func TestBatchThatPaysForNothingIsPaused(t *testing.T) {
	simulate(t, func(w *world) {
		w.slots(fetcher.Single, 50)
		w.answer = func(v *visit) fetcher.Result {
			return when(v.has("even") && v.n%2 == 0, fetcher.Result{Outcome: fetcher.ApplicationError, Cause: fetcher.BadPage, Status: 200, CreditsBilled: 2})
		}
		w.add(320, "url, endpoint, batch, extract", `'a.test/' || iif(i % 3, 'page', 'even') || i, 'single', 'b', '{"price":".price"}'`)
		w.add(3, "url, endpoint, batch", `'a.test/' || i, 'single', 'other'`)
		w.drain()
		w.expect(`SELECT state, done + failed BETWEEN 200 AND 300, likely_credits, reason LIKE 'the last 200 jobs%' FROM batches`,
			"paused|1|640|1 ended|0|6|")
		w.exec(`UPDATE batches SET state = 'running'`)
		w.drain()
		w.expect(`SELECT count(*) FROM waiting`, "0")
	})
}
