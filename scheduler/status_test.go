package scheduler

import (
	"context"
	"math"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/limit"
	"crawld/scheduler/snapshot"
	"crawld/store"
	"crawld/store/report"
)

func (w *world) snapshot() snapshot.Snapshot {
	w.t.Helper()
	s, err := snapshot.Read(context.Background(), w.writer.DB)
	w.must(err)
	return s
}

func (w *world) expectBound(endpoint fetcher.Endpoint, want string) {
	w.t.Helper()
	w.expect(`SELECT bound_by FROM pools WHERE endpoint = '`+string(endpoint)+`'`, want)
}

func TestAPoolWithAnEmptyBufferSaysWhatItsJobsWaitFor(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.has("busy") && v.n == 1, busy(503, 24*time.Hour)) }
		w.start()
		w.add(1, "url, run_at", `'later.test/', '2999-01-01'`)
		w.pass(time.Second)
		w.expectBound(fetcher.Direct, "run_at")

		w.exec(`INSERT INTO holds (key) VALUES ('batch:b'); INSERT INTO jobs (url, batch) VALUES ('held.test/', 'b')`)
		w.pass(time.Second)
		w.expectBound(fetcher.Direct, "holds")

		w.add(20, "url", `'busy.test/' || i`)
		w.pass(time.Minute)
		w.expectBound(fetcher.Direct, "hosts")
		s := w.snapshot()
		w.check(s.Jobs.ETA == "" && s.Activity == snapshot.Waiting && len(s.Alerts) == 1, "ETA %q, %s, %v", s.Jobs.ETA, s.Activity, s.Alerts)

		w.exec(`UPDATE pools SET state = 'paused'`)
		w.pass(time.Second)
		w.expectBound(fetcher.Direct, "paused")
		w.expectBound(fetcher.Single, "")

		// The job that was told to come back tomorrow keeps its own wait.
		w.exec(`UPDATE pools SET state = 'running'`)
		w.pass(time.Minute)
		w.expectStates("done|19 queued|3")
		w.expectBound(fetcher.Direct, "retry")
	})
}

func TestAHostsDelayStaysTheReasonWhileTheBufferIsRefilled(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.DirectHost.Delay = 250 * time.Millisecond
		w.add(100, "url", `'a.test/' || i`)
		w.start()
		w.pass(3 * time.Second)
		for range 100 {
			w.pass(70 * time.Millisecond)
			w.expectBound(fetcher.Direct, "hosts")
		}
	})
}

func TestResumeLiftsARestThatOutlastedARestart(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return when(v.n == 1, busy(429, 24*time.Hour)) }
		w.add(20, "url", `'busy.test/' || i`)
		w.drain()
		w.stop()
		w.exec(`UPDATE pools SET state = 'running' WHERE endpoint = 'direct'`)
		w.drain()
		w.expect(`SELECT count(*) >= 19 FROM results`, "1")
	})
}

func TestEveryWaitIsOnRecordWithItsMinutes(t *testing.T) {
	simulateFrom(t, epoch.Add(11*time.Hour+50*time.Minute), func(w *world) {
		w.cfg.Limits.Plans[fetcher.Single] = limit.Plan{Concurrency: 8, PerMinute: 20}
		w.cfg.Limits.Plans[fetcher.Browser] = limit.Plan{Concurrency: 2, PerDay: 2}
		w.cfg.Limits.CreditsPerDay = 70
		w.add(3, "url, endpoint", `'a.test/' || i, 'browser'`)
		w.add(40, "url, endpoint", `'a.test/' || i, 'single'`)
		w.start()
		w.pass(15 * time.Minute)
		w.expectStates("done|43")
		w.expect(`SELECT endpoint, bound_by, round(sum(seconds) / 60) FROM waits GROUP BY 1, 2 HAVING sum(seconds) > 20`,
			"browser|day|10 single|credits|9 single|minute|1")
		w.expect(`SELECT count(*), sum(calls = 0) FROM usage WHERE endpoint = 'browser'`, "11|9")
	})
}

// etaOf picks one of a snapshot's ETAs: that of a batch, or with "" that of all work.
func etaOf(s snapshot.Snapshot, batch string) *int64 {
	for _, b := range s.Batches {
		if b.Batch == batch && batch != "" {
			return b.ETASeconds
		}
	}
	return s.Jobs.ETASeconds
}

func TestAnETAIsWithinAQuarterOrAbsent(t *testing.T) {
	varied := func(v *visit) fetcher.Result {
		v.takes = time.Duration(200+v.n*7919%1600) * time.Millisecond
		return ok("page")
	}
	for name, c := range map[string]struct {
		every time.Duration
		// least is the share of the looks that must give an ETA for all work.
		least float64
		setUp func(*world)
	}{
		"a burst, then the minute": {3 * time.Second, 0.8, func(w *world) {
			w.cfg.Limits.Plans[fetcher.Single] = limit.Plan{Concurrency: 50, PerMinute: 120}
			w.add(240, "url, endpoint", `'a.test/' || i, 'single'`)
		}},
		"slots, and batches in turn": {2 * time.Second, 0.4, func(w *world) {
			w.answer = varied
			w.add(450, "url, endpoint, batch", `'a.test/' || i, 'single', char(97 + (i - 1) / 150)`)
		}},
		"one large host among small ones": {3 * time.Second, 0.4, func(w *world) {
			w.answer = taking(time.Second)
			w.add(300, "url, batch", `iif(i > 150, 'big', 'h' || i % 50) || '.test/' || i, iif(i > 150, 'a', 'b')`)
		}},
		"a host's delay": {5 * time.Second, 0.6, func(w *world) {
			w.cfg.DirectHost = dispatch.HostLimit{Concurrency: 2, Delay: 3 * time.Second}
			w.add(60, "url, batch", `iif(i > 20, 'a', 'b') || '.test/' || i, iif(i > 20, 'a', 'b')`)
		}},
		"a Crawl-delay": {5 * time.Second, 0.6, func(w *world) {
			w.cfg.Robots = true
			w.answer = func(v *visit) fetcher.Result { return when(v.has("robots"), ok("User-agent: *\nCrawl-delay: 4")) }
			w.add(40, "url", `'a.test/' || i`)
		}},
		"pages that always fail": {5 * time.Second, 0.2, func(w *world) {
			w.cfg.Limits.Plans[fetcher.Single] = limit.Plan{Concurrency: 8, PerMinute: 60}
			w.answer = func(v *visit) fetcher.Result { return when(v.has("bad"), status(500)) }
			w.add(200, "url, endpoint", `'a.test/' || iif(i % 5, '', 'bad') || i, 'single'`)
		}},
		"a slow host after a quick one": {2 * time.Second, 0.2, func(w *world) {
			w.answer = func(v *visit) fetcher.Result {
				if v.has("slow") {
					v.takes = 2 * time.Second
				}
				return ok("page")
			}
			w.add(500, "url, endpoint", `iif(i > 300, 'slow', 'quick') || '.test/' || i, 'single'`)
		}},
		"a crawl": {2 * time.Second, 0.2, func(w *world) {
			w.answer = func(v *visit) fetcher.Result {
				v.takes = time.Second
				return links(v.URL+"a", v.URL+"b", v.URL+"c")
			}
			w.add(1, "url, depth", `'https://a.test/', 4`)
		}},
		"the day's calls": {30 * time.Minute, 0.9, func(w *world) {
			w.cfg.Limits.Plans[fetcher.Browser] = limit.Plan{Concurrency: 2, PerDay: 20}
			w.add(30, "url, endpoint", `'a.test/' || i, 'browser'`)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				c.setUp(w)
				w.start()
				var looks []snapshot.Snapshot
				for w.pass(time.Second); w.snapshot().Jobs.Queued > 0; w.pass(c.every) {
					looks = append(looks, w.snapshot())
				}
				given := w.checkETAs(looks, "")
				w.check(float64(given) >= c.least*float64(len(looks)), "only %d of %d looks gave an ETA", given, len(looks))
				batches, err := report.Batches(context.Background(), w.writer.DB, "", "a", 10)
				w.must(err)
				for _, batch := range batches {
					w.checkETAs(looks, batch.Batch)
				}
			})
		})
	}
}

// checkETAs compares the ETAs that looks gave with the real end, and counts them. An ETA is in whole seconds.
func (w *world) checkETAs(looks []snapshot.Snapshot, batch string) (given int) {
	var end store.Time
	w.must(w.user.Get(&end, `SELECT max(ended_at) FROM results WHERE ? IN ('', batch)`, batch))
	for _, s := range looks {
		if eta := etaOf(s, batch); eta != nil {
			given++
			left := end.Sub(s.At.Time).Seconds()
			w.check(math.Abs(float64(*eta)-left) <= left/4+1, "batch %q: an ETA of %d s with %.1f s left", batch, *eta, left)
		}
	}
	return given
}
