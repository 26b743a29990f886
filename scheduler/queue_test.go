package scheduler

import (
	"fmt"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/limit"
	"crawld/store"
)

func TestPriorityThenAgeAcrossHosts(t *testing.T) {
	simulate(t, func(w *world) {
		w.slots(fetcher.Direct, 1)
		w.add(9, "url, priority", `char(97 + i % 2) || '.test/' || i, i % 3 - 1`)
		w.drain()
		w.equal("order", w.trail(""), "a.test/2 b.test/5 a.test/8 b.test/1 a.test/4 b.test/7 b.test/3 a.test/6 b.test/9")
	})
}

func TestUrgentJobPassesAFullBuffer(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(10 * time.Second)
		w.slots(fetcher.Single, 4)
		w.add(40, "url, endpoint", `'a.test/' || i, 'single'`)
		w.start()
		w.pass(5 * time.Second)
		w.add(1, "url, endpoint, priority", `'a.test/urgent', 'single', 1`)
		w.exec(`UPDATE jobs SET priority = 1 WHERE id = 40`)
		w.pass(10 * time.Second)
		w.expectCalls("", 8)
		w.expectCalls("urgent", 1)
		w.expectCalls("/40", 1)
	})
}

func TestSlowHostsAndPoolsHoldNobodyUp(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			if v.has("slow") {
				v.takes = time.Minute
			}
			return ok("page")
		}
		const slow = 10_000
		w.exec(`UPDATE pools SET state = 'paused' WHERE endpoint = 'proxy'`)
		w.add(slow, "url", `'slow.test/' || i`)
		w.add(40, "url, endpoint", `'slow.test/' || i, iif(i % 2, 'browser', 'proxy')`)
		w.add(100, "url", `'quick.test/' || i`)
		w.start()
		w.pass(5100 * time.Millisecond) // 100 calls of 0.1 s, two at a time
		w.expectCalls("quick", 100)
		w.pass(time.Second) // for their commit
		w.expectStates(fmt.Sprint("done|100 queued|", slow+40))
		w.equal("calls at once to the slow host", w.peak("direct https://slow"), 2)
		w.expect(`SELECT (`+countLeases+`) < 30`, "1")
	})
}

func TestSlowHostsGiveWayInAFourAPool(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			if v.has("slow") {
				v.takes = 10 * time.Second
			}
			return ok("page")
		}
		w.cfg.Limits.Plans[fetcher.Single] = limit.Plan{Concurrency: 9, PerMinute: 6000}
		w.add(400, "url, endpoint", `'slow' || (i > 200) || '.test/' || i, 'single'`)
		w.start()
		w.pass(15 * time.Second)
		w.equal("calls at once to the slow hosts", w.peak("single https://slow"), 9)
		w.add(100, "url, endpoint", `'quick.test/' || i, 'single'`)
		w.pass(20 * time.Second) // a slow call's end, then 100 calls of 0.1 s on a third of the slots
		w.expect(`SELECT count(*) FROM results WHERE host = 'quick.test'`, "100")
	})
}

func TestHostDelayHoldsAcrossAnEmptyQueue(t *testing.T) {
	for _, delay := range []time.Duration{700 * time.Millisecond, 5 * time.Minute} {
		t.Run(delay.String(), func(t *testing.T) {
			simulate(t, func(w *world) {
				w.cfg.DirectHost.Delay = delay
				w.answer = func(v *visit) fetcher.Result { return links(fmt.Sprint("/", v.n)) }
				w.add(1, "url, depth", `'a.test/', 4`)
				w.drain()
				w.expectStates("done|5")
				w.expectSpacing("", delay)
			})
		})
	}
}

func TestConfiguredHostLimitSpansEndpoints(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(time.Second)
		w.cfg.Hosts = map[string]dispatch.HostOverride{"a.test": {Concurrency: new(3), Delay: new(100 * time.Millisecond)}}
		w.add(12, "url, endpoint", `iif(i % 2, 'a.test:8443/', 'a.test/') || i, iif(i % 3, 'single', 'direct')`)
		w.drain()
		w.expectStates("done|12")
		w.equal("calls at once", w.peak(""), 3)
		w.expectSpacing("", 100*time.Millisecond)
	})
}

func TestRetriesBackOffAndEnd(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = site(map[string]fetcher.Result{
			"a.test/": status(500), "b.test/": timeout, "c.test/": status(429), "e.test/": status(204), "f.test/": status(500),
		})
		w.add(6, "url, endpoint", `char(96 + i) || '.test/', iif(i = 6, 'auto', 'single')`)
		w.drain()
		w.expect(`SELECT state, attempts FROM results ORDER BY job_id`, "failed|4 failed|4 failed|4 failed|1 done|1 failed|1")
		w.expect(`SELECT error FROM results WHERE job_id = 2`, "timed out; gave up after 4 attempts")
		visits := w.seen("a.test")
		for i := 1; i < len(visits); i++ {
			gap, usual := visits[i].at.Sub(visits[i-1].at), time.Second<<i
			w.check(gap >= usual*3/4 && gap <= usual*3/2, "wait %d was %v", i, gap)
		}
	})
}

func TestDeadHostIsProbedNotHammered(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.at.Sub(epoch) < 2*time.Minute, timeout) }
		w.add(30, "url, max_attempts", `'a.test/' || i, 20`)
		w.start()
		w.pass(2 * time.Minute)
		w.check(len(w.seen("")) < 18, "%d calls to a dead host in two minutes", len(w.seen("")))
		w.drain()
		w.expectStates("done|30")
	})
}

func TestPostIsNotSentTwice(t *testing.T) {
	simulate(t, func(w *world) {
		unsent := timeout
		unsent.Unsent = true
		first := site(map[string]fetcher.Result{
			"a.test/": timeout, "b.test/": status(500), "c.test/": redirect("/thanks"), "c.test/thanks": status(429),
			"d.test/": unsent, "e.test/": status(429), "f.test/": timeout,
		})
		w.answer = func(v *visit) fetcher.Result { return when(v.nth == 1, first(v)) }
		w.add(6, "url, method, max_attempts", `char(96 + i) || '.test/', 'post', iif(i = 6, 2, NULL)`)
		w.drain()
		w.expect(`SELECT state, attempts, error LIKE '%not sent again%' FROM results ORDER BY job_id`,
			"failed|1|1 failed|1|1 failed|1|1 done|2| done|2| done|2|")
	})
}

func TestRunAtFormsMeanTheirInstant(t *testing.T) {
	simulateFrom(t, time.Date(2027, 1, 1, 22, 0, 0, 0, time.UTC), func(w *world) {
		w.exec(`INSERT INTO jobs (url, run_at) VALUES ('a.test/', '2027-01-02T01:00:00+02:00'),
			('b.test/', '2027-01-02 01:00'), ('c.test/', 1798851600), ('d.test/', '2027-01-02'), ('e.test/', '2020-01-01')`)
		w.drain()
		w.expectStates("done|1 queued|4")
		w.pass(4 * time.Hour)
		w.expect(`SELECT substr(started_at, 12, 8) FROM attempts ORDER BY job_id`, "23:00:00 01:00:00 01:00:00 00:00:00 22:00:00")
	})
}

func TestExpiredJobsCostNoCall(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(10 * time.Second)
		w.slots(fetcher.Single, 1)
		w.exec(`UPDATE pools SET state = 'paused' WHERE endpoint = 'proxy'`)
		w.add(8, "url, endpoint, expires_at", `'a.test/' || i, iif(i = 8, 'proxy', 'single'), '2090-03-01 12:00:15'`)
		w.drain()
		w.expectStates("cancelled|6 done|2")
		w.expect(`SELECT count(*) FROM results WHERE error LIKE 'expired%'`, "6")
		w.expectCalls("", 2)
	})
}

func TestKeepChoosesTheBodies(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.has("gone"), status(404)) }
		w.exec(`INSERT INTO jobs (url, keep) SELECT 'a.test/' || k.value || '/' || p.value, k.value
			FROM json_each('["all", "failed", "none"]') k, json_each('["here", "gone"]') p`)
		w.drain()
		w.expect(`SELECT substr(url, 16) FROM stored_pages ORDER BY 1`, "all/gone all/here failed/gone")
	})
}

func TestInboxRowsBecomeJobsOnce(t *testing.T) {
	simulate(t, func(w *world) {
		w.start()
		inbox := w.connect(store.InboxPath(w.path))
		defer inbox.Close()
		_, err := inbox.Exec(`INSERT INTO jobs (url, dedupe_key, meta) VALUES ('a.test/1', 'k', '{"sku":1}'), ('a.test/2', 'k', NULL),
			('a.test/3', '', NULL), ('a.test/3', '', NULL)`)
		w.must(err)
		w.drain() // without a nudge
		w.add(1, "url, dedupe_key", `'a.test/4', 'k'`)
		w.restart()
		w.drain()
		w.expect(`SELECT url, meta FROM results ORDER BY job_id`, `https://a.test/1|{"sku":1} https://a.test/3| https://a.test/3|`)
		w.expect(`SELECT done, skipped FROM batches`, "3|2")
	})
}

func TestBadRowsFailWithoutACall(t *testing.T) {
	simulate(t, func(w *world) {
		w.exec(`INSERT INTO jobs (url, endpoint, options, extract, include, method) VALUES
			('ftp://a.test/', 'single', NULL, NULL, NULL, NULL), ('a.test', 'single', '{"timeout":1}', NULL, NULL, NULL),
			('a.test', 'single', NULL, '{"a":"p["}', NULL, NULL), ('a.test', 'single', NULL, NULL, '(', NULL),
			('a.test', 'browser', NULL, NULL, NULL, 'POST'), (x'00ff', 'direct', NULL, NULL, NULL, NULL)`)
		w.drain()
		w.expect(`SELECT state, outcome, count(error) FROM results GROUP BY 1, 2`, "failed|client_error|6")
		w.expectCalls("", 0)
	})
}

func TestEditsInFlightNeverMisplaceAResult(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			v.takes = 10 * time.Second
			return ok(v.URL)
		}
		w.add(5, "url, endpoint", `'a.test/' || i, 'single'`)
		w.start()
		w.pass(5 * time.Second)
		w.exec(`UPDATE jobs SET state = 'cancelled' WHERE id = 1;
			UPDATE jobs SET url = 'https://a.test/edited' WHERE id = 2;
			UPDATE jobs SET state = 'queued' WHERE id = 3;
			UPDATE jobs SET batch = 'moved', priority = 3 WHERE id = 4;
			DELETE FROM jobs WHERE id = 5;
			INSERT INTO jobs (url, endpoint) VALUES ('a.test/new', 'single')`)
		w.drain()
		w.expect(`SELECT job_id, state, batch FROM results ORDER BY 1`, "1|cancelled| 2|done| 3|done| 4|done|moved 6|done|")
		w.expect(`SELECT count(*) FROM stored_pages WHERE CAST(data AS TEXT) = url`, "4")
		w.expect(`SELECT attempts, credits_billed FROM results WHERE job_id = 1`, "1|2")
		w.expect(`SELECT job_id, count(*) FROM attempts GROUP BY 1`, "1|1 2|2 3|2 4|1 5|1 6|1")
	})
}

func TestCancelledLeasesAreNotSent(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(10 * time.Second)
		w.add(10, "url", `'a.test/' || i`)
		w.start()
		w.pass(time.Second)
		w.exec(`UPDATE jobs SET state = 'cancelled'`)
		w.pass(time.Minute)
		w.expectCalls("", 2)
	})
}

func TestPauseAndResumeBySQL(t *testing.T) {
	for view, which := range map[string]string{"pools": "endpoint = 'direct'", "batches": "batch = 'b'"} {
		t.Run(view, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = taking(10 * time.Second)
				w.add(10, "url, batch", `'a.test/' || i, 'b'`)
				w.start()
				w.pass(time.Second)
				w.exec(`UPDATE ` + view + ` SET state = 'paused' WHERE ` + which)
				w.drain()
				w.restart()
				w.pass(time.Minute)
				w.expectStates("done|2 queued|8")
				w.expect(`SELECT DISTINCT reason FROM waiting`, "paused by you")
				w.exec(`UPDATE ` + view + ` SET state = 'running' WHERE ` + which)
				w.drain()
				w.expectStates("done|10")
				w.expectCalls("", 10)
			})
		})
	}
}

func TestResumeTriesAStoppedPoolAtOnce(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			return when(v.n == 1, refusal(fetcher.PlanCredits, fetcher.Refusal{ResetsAt: epoch.Add(time.Hour)}))
		}
		w.add(1, "url, endpoint", `'a.test/', 'single'`)
		w.drain()
		w.exec(`UPDATE pools SET state = 'running'`)
		w.drain()
		w.expectStates("done|1")
	})
}

func TestReloadAppliesNewLimits(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(10 * time.Second)
		w.add(20, "url", `'a.test/' || i`)
		w.start()
		w.pass(time.Second)
		w.cfg.Hosts = map[string]dispatch.HostOverride{"a.test": {Concurrency: new(5)}}
		w.s.Reload(w.cfg)
		w.drain()
		w.expectStates("done|20")
		w.expectCalls("", 20)
		w.equal("calls at once", w.peak(""), 5)
	})
}

func TestResultsShareCommitsAtAModestRate(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			return taking(time.Duration(300+7*len(v.URL)+int(v.URL[len(v.URL)-1])%10*23) * time.Millisecond)(v)
		}
		w.slots(fetcher.Single, 50)
		w.add(1000, "url, endpoint", `'a' || (i % 20) || '.test/' || i, 'single'`)
		w.drain()
		w.expectStates("done|1000")
		w.expect(`SELECT count(DISTINCT ended_at) < 50 FROM results`, "1")
		w.expect(`SELECT max(julianday(ended_at) - julianday(fetched_at)) * 86400 <= 1 FROM results`, "1")
	})
}

func TestReloadShortensTheWaitForAHostsDelay(t *testing.T) {
	for robots, delay := range map[string]time.Duration{"": 5 * time.Second, "User-agent: *\nCrawl-delay: 20": 20 * time.Second} {
		t.Run(delay.String(), func(t *testing.T) {
			simulate(t, func(w *world) {
				w.cfg.Robots, w.cfg.DirectHost.Delay = true, time.Hour
				w.answer = func(*visit) fetcher.Result { return ok(robots) }
				w.add(3, "url", `'a.test/' || i`)
				w.start()
				w.pass(2 * time.Second)
				w.cfg.DirectHost.Delay = 5 * time.Second
				w.s.Reload(w.cfg)
				w.pass(70 * time.Second)
				w.expectStates("done|3")
				w.expectSpacing("", delay)
			})
		})
	}
}
