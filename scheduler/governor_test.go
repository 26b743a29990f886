package scheduler

import (
	"fmt"
	"testing"
	"time"

	"crawld/fetcher"
)

func TestLostAndInterruptedCallsAreBookedAtTheReportedPrice(t *testing.T) {
	simulate(t, func(w *world) {
		w.slots(fetcher.Proxy, 1)
		w.answer = func(v *visit) fetcher.Result {
			r := ok("page")
			r.Credits, r.CreditsBilled = 10, 10
			switch v.n {
			case 2:
				r = fourADown
				r.Unsent, r.CreditsBilled = false, fetcher.Proxy.UsualPrice()
			case 3:
				v.takes = time.Minute
			}
			return r
		}
		w.add(2, "url, endpoint", `'a.test/' || i, 'proxy'`)
		w.start()
		w.pass(10 * time.Second)
		w.crash()
		w.start()
		w.pass(5 * time.Second)
		w.expect(`SELECT outcome, credits_billed FROM attempts ORDER BY id`, "success|10 service_fail|10 interrupted|10 success|10")
	})
}

func TestAutoWaitsForAPausedBrowser(t *testing.T) {
	simulate(t, func(w *world) {
		w.exec(`UPDATE pools SET state = 'paused' WHERE endpoint = 'browser'`)
		w.add(2, "url, endpoint", `'a.test/' || i, 'auto'`)
		w.drain()
		w.expectCalls("", 0)
		w.expect(`SELECT reason, count(*) FROM waiting GROUP BY 1`, "needs_browser|2")
		w.exec(`UPDATE pools SET state = 'running' WHERE endpoint = 'browser'`)
		w.drain()
		w.expectStates("done|2")
	})
}

func TestALongOutageEndsTheWait(t *testing.T) {
	for _, jobs := range []int{1, 3, 200} {
		for name, fault := range map[string]fetcher.Result{
			"unreachable": fourADown, "500": fourAFault, "disabled": refusal(fetcher.PlatformDisabled, fetcher.Refusal{}),
		} {
			t.Run(fmt.Sprint(name, jobs), func(t *testing.T) {
				simulate(t, func(w *world) {
					w.answer = func(v *visit) fetcher.Result { return when(v.at.Sub(epoch) < 25*time.Minute, fault) }
					w.add(jobs, "url, endpoint", `'a.test/' || i, 'single'`)
					w.start()
					for w.pass(time.Second); w.moving(); {
						w.pass(20 * time.Second)
					}
					w.expectStates(fmt.Sprint("queued|", jobs))
					w.check(time.Since(epoch) > 8*time.Minute, "gave up after %v", time.Since(epoch))
					w.pass(40*time.Minute - time.Since(epoch))
					w.expectStates(fmt.Sprint("done|", jobs))
				})
			})
		}
	}
}

func TestAHostThatBreaksFourAHoldsNoOtherBack(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			if v.has("poison") {
				v.takes = 10 * time.Millisecond
				return fourAFault
			}
			return ok("page")
		}
		w.add(400, "url, endpoint", `iif(i <= 200, 'poison.test/', 'sound.test/') || i, 'single'`)
		w.start()
		w.pass(10 * time.Second)
		w.expect(`SELECT count(*) FROM results WHERE state = 'done'`, "200")
	})
}
