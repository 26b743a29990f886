package scheduler

import (
	"slices"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
	"crawld/store/queue"
)

func TestCooldownSilencesOneEndpointAcrossARestart(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			return when(v.n == 3, refusal(fetcher.PlanRate, fetcher.Refusal{Cooldown: true}))
		}
		w.add(30, "url, endpoint", `'a.test/' || i, 'single'`)
		w.start()
		w.pass(2 * time.Second)
		w.expect(`SELECT state, reason FROM pools WHERE endpoint = 'single'`, "paused|cooldown")
		before := len(w.seen("single"))
		w.restart()
		w.add(3, "url, endpoint", `'b.test/' || i, 'proxy'`)
		w.pass(27 * time.Second)
		w.expectCalls("single", before)
		w.expectCalls("proxy", 3)
		w.drain()
		w.expectStates("done|33")
	})
}

func TestManyRefusalsAtOnceAreOneStepOfBackOff(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			return when(v.at.Sub(epoch) < 100*time.Millisecond, refusal(fetcher.PlanRate, fetcher.Refusal{}))
		}
		w.add(8, "url, endpoint", `'a.test/' || i, 'single'`)
		w.drain()
		w.expectStates("done|8")
		visits := w.seen("")
		next := visits[slices.IndexFunc(visits, func(v *visit) bool { return v.at.Sub(epoch) >= 100*time.Millisecond })]
		wait := next.at.Sub(epoch) - 100*time.Millisecond
		w.check(wait >= 200*time.Millisecond && wait < time.Second, "waited %v after Retry-After: 0", wait)
	})
}

func TestRefusalsUseNoAttempts(t *testing.T) {
	simulate(t, func(w *world) {
		reasons := []fetcher.Reason{fetcher.PlanRate, fetcher.PlanConcurrency, fetcher.PlatformRate, fetcher.PlatformCapacity, fetcher.PlatformUnavailable}
		w.answer = func(v *visit) fetcher.Result {
			return when(v.n <= 5, refusal(reasons[(v.n-1)%5], fetcher.Refusal{Wait: 3 * time.Second}))
		}
		w.add(1, "url, endpoint, max_attempts", `'a.test/', 'single', 3`)
		w.drain()
		w.expect(`SELECT state, attempts, credits_billed FROM results`, "done|6|2")
		w.expect(`SELECT count(*), min(retry_after_seconds) FROM refusals`, "5|3")
		w.expectSpacing("", 3*time.Second)
	})
}

func TestPoolNarrowsBesideANeighbourAndClimbsBack(t *testing.T) {
	simulate(t, func(w *world) {
		w.slots(fetcher.Single, 10)
		var admitted []time.Time
		w.answer = func(v *visit) fetcher.Result {
			admitted = slices.DeleteFunc(admitted, func(end time.Time) bool { return !end.After(v.at) })
			if v.at.Sub(epoch) < 2*time.Minute && len(admitted) >= 6 {
				v.takes = time.Millisecond
				return refusal(fetcher.PlanConcurrency, fetcher.Refusal{Wait: time.Second, Ceiling: 10, InFlight: 11})
			}
			v.takes, admitted = 30*time.Second, append(admitted, v.at.Add(30*time.Second))
			return ok("page")
		}
		w.add(130, "url, endpoint", `'a.test/' || i, 'single'`)
		w.start()
		w.pass(110 * time.Second)
		w.expect(`SELECT in_flight FROM pools WHERE endpoint = 'single'`, "6")
		w.drain()
		w.expect(`SELECT max(peak_in_flight), sum(refusals) BETWEEN 1 AND 20 FROM usage`, "10|1")
		w.expect(`SELECT max(peak_in_flight) FROM usage WHERE minute > '2090-03-01 12:03'`, "10")
		w.expectStates("done|130")
	})
}

func TestSpentCreditsStopFourAUntilTheyReturn(t *testing.T) {
	simulate(t, func(w *world) {
		reset := epoch.Add(3 * time.Hour)
		w.answer = func(v *visit) fetcher.Result {
			return when(v.Endpoint != fetcher.Direct && v.at.Before(reset), refusal(fetcher.PlanCredits, fetcher.Refusal{ResetsAt: reset}))
		}
		w.add(6, "url, endpoint", `'a.test/' || i, iif(i % 2, 'single', 'direct')`)
		w.drain()
		w.expectStates("done|3 queued|3")
		w.expect(`SELECT DISTINCT state, reason, resumes_at FROM pools WHERE endpoint <> 'direct'`,
			"stopped|plan_limit_credits|2090-03-01 15:00:00.000")
		before := len(w.seen(""))
		w.pass(time.Until(reset) - time.Second)
		w.expectCalls("", before)
		w.pass(5 * time.Second)
		w.expectStates("done|6")
	})
}

func TestTopUpIsNoticedLongBeforeTheReset(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			return when(v.n == 1, refusal(fetcher.PlanCredits, fetcher.Refusal{ResetsAt: epoch.AddDate(0, 0, 20)}))
		}
		w.add(1, "url, endpoint", `'a.test/', 'single'`)
		w.drain()
		w.pass(7 * time.Hour)
		w.expectStates("done|1")
	})
}

func TestRefusedFeatureFailsOneJobAndHoldsItsLikes(t *testing.T) {
	for reason, options := range map[fetcher.Reason]string{
		fetcher.PlanFeature: `{"exitCountries":["DE"]}`,
		fetcher.PlanPremium: `{"exitClass":"premium"}`,
	} {
		t.Run(string(reason), func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result {
					return when(len(v.Features()) > 0 && v.at.Sub(epoch) < time.Minute, refusal(reason, fetcher.Refusal{}))
				}
				w.add(20, "url, endpoint, options", `'h' || i || '.test/special', 'proxy', '`+options+`'`)
				w.add(5, "url, endpoint", `'h1.test/' || i, 'proxy'`)
				w.drain()
				w.restart()
				w.pass(time.Minute)
				w.expectCalls("special", 1)
				w.expectStates("done|5 failed|1 queued|19")
				w.expect(`SELECT error FROM results WHERE state = 'failed'`, string(reason))
				w.expect(`SELECT count(*) FROM waiting WHERE reason LIKE 'plan_limit%resume proxy'`, "19")
				w.exec(`UPDATE pools SET state = 'running'`)
				w.drain()
				w.expectStates("done|24 failed|1")
			})
		})
	}
}

func TestRefusalOfAnOrdinaryOptionLeavesItsEndpointOpen(t *testing.T) {
	for detail, want := range map[string]string{
		"no maxTries on this plan": "maxTries|5",
		"not on this plan":         "maxTries,timeout_ms|5",
		"no Proxy on this plan":    "|0",
	} {
		t.Run(detail, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result {
					return when(v.has("special"), refusal(fetcher.PlanFeature, fetcher.Refusal{Detail: detail}))
				}
				w.add(3, "url, endpoint, options", `'a.test/special' || i, 'proxy', '{"maxTries":9,"timeout_ms":9000}'`)
				w.drain()
				w.add(5, "url, endpoint", `'a.test/' || i, 'proxy'`)
				w.drain()
				w.expect(`SELECT replace(key, 'feature:proxy:', ''), (SELECT done FROM batches) FROM holds`, want)
				w.expect(`SELECT count(*) FROM waiting WHERE url LIKE '%special%'`, "2")
			})
		})
	}
}

func TestOwnCapCountsCallsInFlight(t *testing.T) {
	simulate(t, func(w *world) {
		w.slots(fetcher.Single, 50)
		w.cfg.Limits.CreditsPerDay = 20
		w.add(100, "url, endpoint", `'a.test/' || i, 'single'`)
		w.drain()
		w.restart()
		w.drain()
		w.expect(`SELECT count(*), sum(credits_billed) FROM results`, "10|20")
		w.expectCalls("", 10)
		w.pass(13 * time.Hour)
		w.expectStates("done|20 queued|80")
	})
}

func TestMinuteCeilingHoldsAcrossARestart(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Limits.Plans[fetcher.Single] = limit.Plan{Concurrency: 8, PerMinute: 10}
		w.add(25, "url, endpoint", `'a.test/' || i, 'single'`)
		w.start()
		w.pass(20 * time.Second)
		w.restart()
		w.drain()
		visits := w.seen("")
		w.equal("calls", len(visits), 25)
		for i := 10; i < len(visits); i++ {
			w.check(visits[i].at.Sub(visits[i-10].at) >= time.Minute, "call %d is the 11th in a minute", i+1)
		}
	})
}

func TestTargetsRetryAfterPausesOnlyItsHost(t *testing.T) {
	for endpoint, code := range map[string]int{"single": 429, "direct": 503} {
		t.Run(endpoint, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result {
					return when(v.has("busy") && v.at.Sub(epoch) < time.Second, busy(code, 90*time.Second))
				}
				w.add(1, "url, endpoint", `'busy.test/', '`+endpoint+`'`)
				w.start()
				w.pass(time.Second)
				w.add(20, "url, endpoint", `iif(i <= 5, 'busy.test/', 'calm.test/') || i, '`+endpoint+`'`)
				w.pass(5 * time.Second)
				w.expectStates("done|15 queued|6")
				w.expect(`SELECT DISTINCT state FROM pools`, "running")
				w.restart()
				w.pass(83 * time.Second)
				w.expectCalls("busy", 1)
				w.drain()
				w.expectStates("done|21")
			})
		})
	}
}

func TestThroughFourAOnlyRepeated503sPauseAHost(t *testing.T) {
	simulate(t, func(w *world) {
		w.slots(fetcher.Single, 1)
		w.answer = func(v *visit) fetcher.Result { return when(v.has("bad"), status(503)) }
		w.add(20, "url, endpoint, max_attempts", `iif(i % 5, 'sound.test/', 'sound.test/bad') || i, 'single', 1`)
		w.add(5, "url, endpoint, max_attempts", `'down.test/bad' || i, 'single', 1`)
		w.drain()
		w.expect(`SELECT DISTINCT reason FROM events WHERE kind = '`+queue.EventHostPaused+`'`, "down.test: the host answered 503")
	})
}

func TestMissingOrRejectedKeyFailsNoJob(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			return when(v.Endpoint != fetcher.Direct && v.at.Sub(epoch) < time.Hour, keyRejected)
		}
		w.cfg.HasKey, w.cfg.DefaultEndpoint = false, ""
		w.add(4, "url, endpoint, fallback", `'a.test/' || i, iif(i = 1, NULL, 'single'), 'direct'`)
		w.drain()
		w.expect(`SELECT reason, count(*) FROM waiting GROUP BY 1`, "no_key|3")
		w.expectCalls("", 1)

		w.cfg.HasKey = true
		w.s.Reload(w.cfg)
		w.drain()
		w.expect(`SELECT reason, count(*) FROM waiting GROUP BY 1`, "key_rejected|3")
		w.pass(80 * time.Minute)
		w.expectStates("done|4")
		w.expectCalls("direct", 1)
		w.check(len(w.seen("single")) < 20, "%d calls with a bad key in an hour", len(w.seen("single")))
	})
}

func TestWithAKeyAJobWithoutEndpointWaitsForADefault(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.DefaultEndpoint = ""
		w.add(2, "url", `'a.test/' || i`)
		w.drain()
		w.restart()
		w.drain()
		w.expect(`SELECT count(*) FROM waiting WHERE reason LIKE '%default_endpoint%'`, "2")
		w.cfg.DefaultEndpoint = fetcher.Proxy
		w.s.Reload(w.cfg)
		w.drain()
		w.expect(`SELECT endpoint, state FROM results`, "proxy|done proxy|done")
	})
}

func TestAnHoursOutageFailsNoJob(t *testing.T) {
	for name, fault := range map[string]fetcher.Result{"unreachable": fourADown, "500": fourAFault} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result { return when(v.at.Sub(epoch) < time.Hour, fault) }
				w.add(4, "url, endpoint", `'a.test/' || i, iif(i = 1, 'auto', 'single')`)
				w.start()
				w.pass(75 * time.Minute)
				w.expectStates("done|4")
			})
		})
	}
}

func TestAJobThatBreaksFourAEndsWhileOthersRun(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			v.takes = time.Second
			return when(v.has("poison"), fourAFault)
		}
		w.slots(fetcher.Single, 2)
		w.add(100, "url, endpoint", `iif(i = 1, 'a.test/poison', 'a.test/' || i), 'single'`)
		w.drain()
		w.expectStates("done|99 failed|1")
		w.check(len(w.seen("poison")) <= 15, "it was sent %d times", len(w.seen("poison")))
	})
}

func TestAPoolBoundByTheMinuteHoldsFewLeases(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Limits.Plans[fetcher.Single] = limit.Plan{Concurrency: 50, PerMinute: 200}
		w.add(500, "url, endpoint", `'a' || (i % 40) || '.test/' || i, 'single'`)
		w.start()
		w.pass(10 * time.Second)
		w.exec(`SELECT 1`) // its nudge stands in for the poll
		w.pass(time.Second)
		w.expect(`SELECT (`+countLeases+`) <= 4, bound_by FROM pools WHERE endpoint = 'single'`, "1|minute")
		w.pass(3 * time.Minute)
		w.expectStates("done|500")
	})
}
