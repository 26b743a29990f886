package scheduler

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
)

var (
	exitSilent = fetcher.Result{Outcome: fetcher.ApplicationFail, Cause: fetcher.ExitSilent, Error: "CONNECT aborted"}
	routeDown  = fetcher.Result{Outcome: fetcher.ApplicationFail, Cause: fetcher.RouteDown, Error: "no way out"}
)

func (w *world) count(query string) (n int) {
	w.t.Helper()
	w.must(w.user.Get(&n, query))
	return n
}

const countDone = `SELECT count(*) FROM jobs WHERE state = 'done'`

func TestBrokenURLsDoNotStarveASoundHost(t *testing.T) {
	faults := map[string]fetcher.Result{"503": status(503), "429": status(429), "silent": timeout}
	for _, endpoint := range []string{"direct", "single"} {
		for name, fault := range faults {
			for _, which := range []string{"i <= 10", "i % 10 = 0"} {
				t.Run(fmt.Sprint(endpoint, " ", name, " where ", which), func(t *testing.T) {
					simulate(t, func(w *world) {
						w.cfg.DirectHost.Delay = 250 * time.Millisecond
						w.answer = func(v *visit) fetcher.Result { return when(v.has("bad"), fault) }
						w.add(200, "url, endpoint", `'a.test/' || iif(`+which+`, 'bad', 'good') || i, '`+endpoint+`'`)
						w.start()
						w.pass(time.Minute) // enough for 240 calls
						w.check(w.count(countDone) >= 120, "%d pages done", w.count(countDone))
					})
				})
			}
		}
	}
}

func TestAnOverloadedHostIsSlowed(t *testing.T) {
	for _, code := range []int{429, 503} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			simulate(t, func(w *world) {
				var served time.Time
				w.answer = func(v *visit) fetcher.Result {
					if v.at.Sub(served) < time.Second {
						return status(code)
					}
					served = v.at
					return ok("page")
				}
				w.add(120, "url", `'a.test/' || i`)
				w.drain()
				w.check(len(w.seen("")) < 180 && w.count(countDone) >= 118, "%d calls for %d pages", len(w.seen("")), w.count(countDone))
			})
		})
	}
}

func TestADeadExitHoldsItsSessionAndNoHost(t *testing.T) {
	for _, pages := range []int{1, 20} {
		t.Run(fmt.Sprint(pages), func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result { return when(v.has("page"), exitSilent) }
				w.add(1, "url, endpoint, session, priority", `'a.test/login', 'proxy', 's', 9`)
				w.add(pages, "url, endpoint, session", `'a.test/page' || i, 'single', 's'`)
				w.drain()
				w.add(1, "url, endpoint", `'a.test/alone', 'single'`)
				w.pass(time.Second)
				w.expectStates(fmt.Sprint("done|2 queued|", pages))
				w.expect(`SELECT DISTINCT reason LIKE '%stale: its exit does not answer%' FROM waiting`, "1")
			})
		})
	}
}

func TestARouteThatIsDownFailsNoJob(t *testing.T) {
	for name, job := range map[string]string{
		"outbound proxy": `'direct', NULL`, "FourA's exits": `'proxy', NULL`, "a country's exits": `'proxy', '{"exitCountries":["DE"]}'`,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result { return when(v.has("/far") && v.at.Sub(epoch) < time.Hour, routeDown) }
				w.add(8, "url, endpoint, options", `'a.test/far' || i, `+job)
				w.add(1, "url, endpoint, run_at", `'a.test/near', 'single', '2090-03-01 12:00:30'`)
				w.drain()
				w.check(time.Since(epoch) < 45*time.Minute, "the wait took %v", time.Since(epoch))
				w.expectStates("done|1 queued|8")
				w.pass(80*time.Minute - time.Since(epoch))
				w.expectStates("done|9")
			})
		})
	}
}

func TestASilentHostFailsItsJobsOnlyIfOthersAnswer(t *testing.T) {
	for others, want := range map[int]string{0: "queued|100", 200: "done|200 failed|100"} {
		t.Run(fmt.Sprint(others), func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result { return when(v.has("dead"), timeout) }
				w.add(100, "url", `'dead.test/' || i`)
				if others > 0 {
					w.add(others, "url", `'sound.test/' || i`)
				}
				w.start()
				w.pass(55 * time.Minute)
				w.expect(`SELECT count(*) FROM jobs WHERE state = 'failed'`, "0")
				w.pass(20 * time.Minute)
				w.expectStates(want)
				w.check(len(w.seen("dead")) < 40, "%d calls to the dead host", len(w.seen("dead")))
			})
		})
	}
}

func TestNoJobFailsWhileNoHostAnswers(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.at.Sub(epoch) < 5*time.Minute, timeout) }
		w.add(40, "url", `'h' || i || '.test/'`)
		w.drain()
		w.expectStates("done|40")
	})
}

func TestRobotsThatCannotBeFetchedIsNoPermission(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Robots = true
		gaveUp := fetcher.Result{Outcome: fetcher.ApplicationFail, Cause: fetcher.TurnedAwayForNow, Error: "gave up"}
		w.answer = func(v *visit) fetcher.Result {
			if v.has("robots.txt") {
				return when(v.nth < 4, gaveUp)
			}
			return links("/link")
		}
		w.add(1, "url, endpoint, fallback, depth", `'a.test/', 'proxy', 'browser', 1`)
		w.drain()
		w.equal("calls", w.trail("proxy"), "a.test/ a.test/robots.txt a.test/robots.txt a.test/robots.txt a.test/robots.txt a.test/link")
	})
}

func TestADirectSessionGoesStale(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.n > 1, status(403)) }
		w.add(20, "url, session", `'a.test/' || i, 's'`)
		w.drain()
		w.expect(`SELECT count(*) >= 12 FROM waiting WHERE reason LIKE '%is stale%'`, "1")
	})
}

func TestAnUnreadableStoredPageIsFetchedWhole(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			page := links("/1")
			page.Header.Set("Etag", `"a"`)
			if v.Condition.ETag != "" {
				page.Status, page.Body = 304, nil
			}
			return page
		}
		w.add(1, "url", `'a.test/'`)
		w.drain()
		w.exec(`UPDATE bodies SET data = x'00'`)
		w.add(1, "url, extract", `'a.test/', '{"a":"a"}'`)
		w.drain()
		w.expect(`SELECT status, attempts, extracted, length(data) = size FROM results JOIN stored_pages USING (job_id) WHERE job_id = 2`,
			`200|2|{"a":"link"}|1`)
	})
}

func TestBlockedPagesDoNotSendAListToADearerEndpoint(t *testing.T) {
	for _, which := range []string{"i <= 2", "i <= 12", "i BETWEEN 50 AND 70"} {
		t.Run(which, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.slots(fetcher.Single, 50)
				w.answer = func(v *visit) fetcher.Result {
					if v.has("good") {
						v.takes = time.Second
					}
					return when(v.has("bad"), status(403))
				}
				w.add(300, "url, endpoint, fallback", `'a.test/' || iif(`+which+`, 'bad', 'good') || i, 'single', 'proxy,browser'`)
				w.drain()
				dear := w.count(`SELECT count(*) FROM results WHERE state = 'done' AND endpoint <> 'single'`)
				w.check(dear <= 20 && w.count(countDone) >= 279, "%d of %d sound pages went to a dearer endpoint", dear, w.count(countDone))
			})
		})
	}
}

func TestAHostThatBlocksEveryEndpointIsOnlyProbed(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.at.Sub(epoch) < time.Hour, status(403)) }
		w.add(150, "url, endpoint, fallback", `'a.test/' || i, 'single', 'proxy,browser'`)
		w.drain()
		w.check(len(w.seen("browser")) < 50, "%d calls on the dearest endpoint", len(w.seen("browser")))
		w.expect(`SELECT count(*) > 100 FROM waiting WHERE reason = 'the host turns every endpoint away'`, "1")
		w.pass(80*time.Minute - time.Since(epoch))
		w.expect(`SELECT count(*), (`+countDone+`) > 90 FROM waiting`, "0|1")
	})
}

func TestACrashBooksOnlyCallsThatCouldHaveBeenMade(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Limits.Plans[fetcher.Browser] = limit.Plan{Concurrency: 5}
		w.answer = taking(5 * time.Second)
		w.add(20, "url, endpoint", `'a.test/' || i, 'browser'`)
		w.start()
		for i := range 40 {
			w.add(5, "url, endpoint, priority", fmt.Sprintf(`'a.test/%d/' || i, 'browser', %[1]d`, i))
			w.pass(100 * time.Millisecond)
		}
		w.crash()
		w.start()
		lost := w.count(`SELECT count(*) FROM attempts WHERE outcome = 'interrupted'`)
		w.check(lost >= 5 && lost <= 10, "%d calls booked for 5 slots", lost)
	})
}

func TestAPausedEndpointFetchesNoRobots(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Robots = true
		w.answer = func(*visit) fetcher.Result { return links("/link") }
		w.exec(`UPDATE pools SET state = 'paused' WHERE endpoint = 'single'`)
		w.add(1, "url, endpoint, depth", `'a.test/', 'browser', 1`)
		w.drain()
		w.expectCalls("single", 0)
		w.expect(`SELECT reason FROM waiting`, "its robots.txt is fetched on single, which is not running")
		w.exec(`UPDATE pools SET state = 'running'`)
		w.drain()
		w.expectStates("done|2")
	})
}

func TestAWaitingHopHoldsNobodyUpAndObeysOrders(t *testing.T) {
	for name, c := range map[string]struct {
		order string
		hops  int
	}{
		"none":   {`SELECT 1`, 3},
		"pause":  {`UPDATE pools SET state = 'paused'`, 0},
		"batch":  {`UPDATE batches SET state = 'paused'`, 0},
		"cancel": {`UPDATE jobs SET state = 'cancelled'`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.cfg.Robots = true
				w.answer = func(v *visit) fetcher.Result {
					if v.has("slow.test/robots.txt") {
						return ok("User-agent: *\nCrawl-delay: 600")
					}
					return when(v.has("/out"), redirect("//slow.test/page"))
				}
				w.add(23, "url", `'a.test/' || iif(i <= 3, 'out', 'own') || i`)
				w.start()
				w.pass(5 * time.Second)
				w.expectStates("done|20 queued|3")
				w.exec(c.order)
				w.pass(45 * time.Minute)
				w.expectCalls("slow.test/page", c.hops)
				w.expectSpacing("slow.test", 600*time.Second)
				w.check(len(w.seen("/out")) <= 6, "the redirects were asked for %d times", len(w.seen("/out")))
			})
		})
	}
}

func TestEveryJobGetsItsTurnAsAProbe(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.has("broken") || v.nth == 1, status(503)) }
		w.add(1, "url", `'a.test/flaky'`)
		w.add(6, "url", `'a.test/broken' || i`)
		w.start()
		w.pass(3 * time.Minute)
		w.expect(`SELECT state FROM jobs WHERE id = 1`, "done")
	})
}

func TestAHostThatAskedForAWaitHasNotBeenSilent(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.DirectHost.Concurrency = 1
		w.answer = func(v *visit) fetcher.Result {
			switch passed := v.at.Sub(epoch); {
			case v.has("sound"), passed > 61*time.Minute:
				return ok("page")
			case passed < time.Minute:
				return busy(429, time.Hour)
			}
			return timeout
		}
		w.add(50, "url", `'busy.test/' || i`)
		w.add(50, "url", `'sound.test/' || i`)
		w.start()
		w.pass(80 * time.Minute)
		w.expectStates("done|100")
	})
}

func TestAHostThatWasGivenUpIsStillProbed(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.has("dead") && v.at.Sub(epoch) < 64*time.Minute, timeout) }
		w.add(50, "url", `'dead.test/' || i`)
		w.add(100, "url", `'sound.test/' || i`)
		w.add(240, "url, run_at", `'dead.test/later' || i, datetime('2090-03-01 13:00:00', (5 * i) || ' seconds')`)
		w.start()
		w.pass(81 * time.Minute)
		w.expect(`SELECT DISTINCT state FROM jobs WHERE id <= 50`, "failed")
		w.expect(`SELECT DISTINCT state FROM jobs WHERE run_at > '2090-03-01 13:05'`, "done")
	})
}

func TestAProbeThatIsRedirectedStillHoldsTheListBack(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			switch {
			case v.Endpoint != fetcher.Direct:
			case v.has("blocked"):
				return status(403)
			case v.has("a.test"):
				return redirect(fmt.Sprint("//slow.test/", v.n))
			default:
				v.takes = 2 * time.Second
			}
			return ok("page")
		}
		w.add(150, "url, fallback", `'a.test/' || iif(i <= 2, 'blocked', 'good') || i, 'browser'`)
		w.drain()
		w.check(len(w.seen("browser")) <= 6, "%d calls on browser", len(w.seen("browser")))
	})
}

func TestAFreshJobOnAnyEndpointProbesBeforeOneThatHasFailed(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.has("broken"), status(503)) }
		w.add(8, "url, endpoint", `'a.test/broken' || i, 'single'`)
		w.start()
		w.pass(2 * time.Minute)
		before := len(w.seen("broken"))
		w.add(1, "url, endpoint", `'a.test/sound', 'browser'`)
		w.pass(10 * time.Minute)
		w.equal("the first call after it was queued", w.seen("")[before].URL, "https://a.test/sound")
	})
}

func TestAServiceThatFailsAtRandomFailsNoJob(t *testing.T) {
	simulate(t, func(w *world) {
		luck := rand.New(rand.NewPCG(1, 1))
		w.answer = func(*visit) fetcher.Result { return when(luck.IntN(5) < 2, fourAFault) }
		w.add(300, "url, endpoint, max_attempts", `'a.test/' || i, 'single', 2`)
		w.drain()
		w.expectStates("done|300")
	})
}

func TestRobotsWaitingInOnePoolHoldsNoOtherPoolsJobs(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Robots = true
		w.slots(fetcher.Single, 1)
		w.answer = func(v *visit) fetcher.Result {
			if v.has("slow") {
				v.takes = 20 * time.Second
			}
			return links("/found")
		}
		w.exec(`INSERT INTO jobs (url, endpoint, depth) VALUES ('b.test/slow', 'single', 0), ('a.test/', 'browser', 1)`)
		w.start()
		w.pass(2 * time.Second)
		w.expect(`SELECT bound_by FROM pools WHERE endpoint = 'browser'`, "hosts")
		w.add(1, "url", `'a.test/direct'`)
		w.pass(2 * time.Second)
		w.expectCalls("a.test/direct", 1)
	})
}
