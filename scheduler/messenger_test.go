package scheduler

import (
	"math"
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/store/report"
)

func TestAMessageIsTriedForADayAndIsNobodysWork(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Notify, w.cfg.Robots = "https://usual.test/", true
		w.watching("url, notify", `'a.test/', 'https://hook.test/s3cret'`)
		w.answer = func(v *visit) fetcher.Result {
			if v.has("hook.test") {
				return redirect("/elsewhere")
			}
			return ok(v.at.String())
		}
		w.runNow()
		wait, err := report.NewWait(w.writer.DB, time.Now())
		w.must(err)
		w.runNow()
		w.expectCalls("hook.test", 1)
		summary, err := wait.Summarize(time.Now())
		w.must(err)
		w.check(summary.Verdict() == report.AllFetched && summary.Done == 1 && summary.Queued == 0, "the summary is %+v", summary)
		w.expect(`SELECT count(*) FROM jobs WHERE state = 'queued' AND url || body NOT LIKE '%s3cret%'`, "1")

		w.exec(`UPDATE pools SET state = 'paused'`)
		w.pass(26 * time.Hour)
		tries := w.seen("hook.test/s3cret")
		w.check(tries[len(tries)-1].at.Sub(tries[0].at) > 24*time.Hour, "it gave up after %d tries", len(tries))
		w.equal("calls to any hook", len(w.seen("hook.test"))+len(w.seen("usual.test")), len(tries))
		w.equal("ids", len(w.messages()), 1)
		w.expect(`SELECT count(*), sum(reason LIKE '%s3cret%') FROM events WHERE kind = 'notify'`, "2|0")
		w.expect(`SELECT count(*) FROM batches WHERE batch NOT LIKE 's@%'`, "0")
	})
}

func TestAMessageUnderWayOutlivesACrash(t *testing.T) {
	simulate(t, func(w *world) {
		w.watching("url, notify", `'a.test/', 'https://hook.test/'`)
		w.answer = func(v *visit) fetcher.Result {
			v.takes = 5 * time.Second
			return when(!v.has("hook"), status(403))
		}
		w.exec(`UPDATE schedules SET next_run_at = '2000-01-01'`)
		w.start()
		w.pass(8 * time.Second)
		w.crash()
		w.drain()
		w.expectCalls("hook.test", 2)
		w.equal("ids", len(w.messages()), 1)
	})
}

func TestStopsThatNeedAPersonAreToldOnce(t *testing.T) {
	for reason, cause := range map[string]func(*world){
		"key_rejected": func(w *world) {
			w.answer = func(v *visit) fetcher.Result { return when(!v.has("hook"), keyRejected) }
		},
		"plan_limit_credits": func(w *world) {
			w.answer = func(v *visit) fetcher.Result {
				return when(!v.has("hook"), refusal(fetcher.PlanCredits, fetcher.Refusal{ResetsAt: epoch.AddDate(0, 0, 9)}))
			}
		},
		"credits_per_day": func(w *world) { w.cfg.Limits.CreditsPerDay = 20 },
		"jobs_held":       func(w *world) { w.exec(`UPDATE jobs SET extract = '{"price": ".price"}'`) },
		"low_disk":        func(w *world) { w.cfg.MinFreeDisk = math.MaxInt64 },
	} {
		t.Run(reason, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.cfg.Notify = "https://hook.test/"
				w.add(260, "url, endpoint", `'a.test/' || i, 'single'`)
				cause(w)
				w.start()
				w.pass(time.Hour)
				w.restart()
				w.pass(time.Hour)
				var told []string
				for _, m := range w.messages() {
					told = append(told, m.State+" "+m.Reason)
				}
				w.equal("messages", strings.Join(told, ", "), "stopped "+reason)
			})
		})
	}
}
