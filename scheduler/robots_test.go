package scheduler

import (
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
)

func TestRobotsIsObeyedAndCachedForADay(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Robots = true
		w.answer = func(v *visit) fetcher.Result {
			if v.has("b.test/robots.txt") {
				return status(404)
			}
			return when(v.has("robots.txt"), ok("\ufeffUser-agent: crawld\nDisallow: /private\nCrawl-delay: 3"))
		}
		w.exec(`INSERT INTO jobs (url) VALUES ('a.test/private/1'), ('a.test/1'), ('a.test/2'), ('b.test/private')`)
		w.drain()
		w.expect(`SELECT outcome, attempts, error LIKE '%Disallow: /private' FROM results ORDER BY job_id`,
			"blocked|0|1 success|1| success|1| success|1|")
		w.equal("calls", w.trail("a.test"), "a.test/robots.txt a.test/1 a.test/2")
		w.expectSpacing("a.test", 3*time.Second)

		w.restart()
		w.add(1, "url", `'a.test/private/2'`)
		w.drain()
		w.expectCalls("a.test", 3)
		w.pass(24 * time.Hour)
		w.add(1, "url", `'a.test/3'`)
		w.drain()
		w.expectCalls("a.test/robots.txt", 2)
	})
}

func TestJobsWaitWhileRobotsIsDown(t *testing.T) {
	cutShort := fetcher.Result{Outcome: fetcher.ApplicationError, Status: 200, Cause: fetcher.PageFailing}
	for name, down := range map[string]fetcher.Result{"503": status(503), "408": status(408), "cut short": cutShort} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.cfg.Robots = true
				w.answer = func(v *visit) fetcher.Result {
					if v.has("c.test/go") {
						return redirect("https://d.test/page")
					}
					recovers := v.has("a.test") || v.has("d.test")
					return when(v.has("robots.txt") && (v.has("b.test") || recovers && v.at.Sub(epoch) < 20*time.Second), down)
				}
				w.exec(`INSERT INTO jobs (url, max_attempts) VALUES ('a.test/page', 1), ('a.test/page', 1), ('b.test/page', 1), ('c.test/go', 1)`)
				w.start()
				w.pass(19 * time.Second)
				w.expectCalls("page", 0)
				w.expectSpacing("a.test", time.Second)
				w.drain()
				w.expect(`SELECT state, error LIKE '%robots.txt is unavailable%' FROM results ORDER BY job_id`, "done| done| failed|1 done|")
			})
		})
	}
}

func TestThroughFourARobotsGovernsOnlyDiscoveredLinks(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Robots = true
		w.answer = site(map[string]fetcher.Result{
			"a.test/robots.txt":    ok("User-agent: *\nDisallow: /private"),
			"a.test/private/start": links("/private/more", "/open"), "a.test/open": ok("page"), "b.test/": ok("page"),
		})
		w.exec(`INSERT INTO jobs (url, endpoint, depth, batch) VALUES ('a.test/private/start', 'proxy', 1, 'b'), ('b.test/', 'proxy', 0, NULL)`)
		w.drain()
		w.equal("calls", w.trail("proxy https://a"), "a.test/private/start a.test/robots.txt a.test/open")
		w.expectCalls("", 4)
		w.expect(`SELECT done, failed, calls, credits_billed FROM batches WHERE batch = 'b'`, "2|1|3|12")
	})
}

func TestRobotsForABrowserJobTakesASlotOfSingle(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Robots = true
		w.slots(fetcher.Single, 1)
		w.answer = func(v *visit) fetcher.Result {
			v.takes = time.Second
			return links("/1", "/2")
		}
		w.add(10, "url, endpoint", `'other.test/' || i, 'single'`)
		w.add(1, "url, endpoint, depth", `'a.test/', 'browser', 1`)
		w.start()
		w.pass(6 * time.Second)
		w.expect(`SELECT count(*) FROM results WHERE endpoint = 'browser'`, "3")
		w.equal("calls at once on single", w.peak("single"), 1)
		w.expect(`SELECT endpoint FROM activity WHERE url LIKE '%robots.txt'`, "single")
	})
}

func TestEachHopObeysItsHost(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Robots = true
		w.cfg.DirectHost = dispatch.HostLimit{Concurrency: 1, Delay: 500 * time.Millisecond}
		w.answer = func(v *visit) fetcher.Result {
			switch {
			case v.has("robots.txt"):
				return ok("User-agent: *\nDisallow: /private")
			case v.has("/secret"):
				return redirect("https://to.test/private")
			}
			return when(v.has("from"), redirect("https://to.test/page"))
		}
		w.add(6, "url", `'from' || i || iif(i % 3, '.test/', '.test/secret')`)
		w.drain()
		w.expect(`SELECT outcome, final_url, count(*) FROM results GROUP BY 1, 2`, "blocked|https://to.test/private|2 success|https://to.test/page|4")
		w.equal("calls", w.trail("to.test"), "to.test/robots.txt to.test/page to.test/page to.test/page to.test/page")
		w.expectSpacing("to.test", 500*time.Millisecond)
	})
}

func TestHostsThatRedirectToEachOtherDoNotDeadlock(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.DirectHost.Concurrency = 1
		w.slots(fetcher.Direct, 2)
		w.answer = site(map[string]fetcher.Result{
			"a.test/": redirect("//b.test/end"), "b.test/": redirect("//a.test/end"), "a.test/end": ok("a"), "b.test/end": ok("b"),
		})
		w.add(8, "url", `char(97 + i % 2) || '.test/'`)
		w.drain()
		w.expectStates("done|8")
		w.equal("calls at once", w.peak("a.test"), 1)
	})
}

func TestRedirectToAPausedHostWaitsWithoutASlotOrAnAttempt(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			if v.has("/go") {
				return redirect("//busy.test/page")
			}
			return when(v.n == 1, busy(429, 100*time.Second))
		}
		w.add(1, "url", `'busy.test/'`)
		w.start()
		w.pass(time.Second)
		w.add(6, "url, max_attempts", `iif(i <= 3, 'a.test/go', 'a.test/stay'), 1`)
		w.pass(5 * time.Second)
		w.expectStates("done|3 queued|4")
		w.pass(90 * time.Second)
		w.expectCalls("busy", 1)
		w.drain()
		w.expectStates("done|7")
	})
}

func TestAReloadKeepsTheCrawlDelay(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Robots = true
		w.answer = func(*visit) fetcher.Result { return ok("User-agent: *\nCrawl-delay: 30") }
		w.add(1, "url", `'a.test/page1'`)
		w.start()
		w.pass(40 * time.Second)
		w.s.Reload(w.cfg)
		w.pass(5 * time.Second)
		w.add(1, "url", `'a.test/page2'`)
		w.drain()
		w.expectCalls("page", 2)
		w.expectSpacing("page", 30*time.Second)
	})
}
