package simulation

import (
	"fmt"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/foura/sandbox/gateway"
	"crawld/scheduler/limit"
)

// restart stops the daemon cleanly or kills it, by seed, and starts it again.
func (d *daemon) restart(seed uint64) {
	if seed%4 < 2 {
		d.kill()
	} else {
		d.stop()
	}
	d.w.run(20*ms + d.w.upTo(second))
	d.start()
}

func TestRestartInAFullMinute(t *testing.T) {
	f := measure(t)
	for _, s := range []size{{1, 10}, {5, 100}, {20, 600}} {
		f.seeds(4, s, func(seed uint64) {
			w := newWorld(t, seed, s.plan(), second)
			d := w.startDaemon(single(s.slots, s.perMinute))
			d.durable = true
			d.add(fetcher.Single, endless)
			for range 5 {
				w.run(w.upTo(minute))
				d.restart(seed)
			}
			w.run(minute)
			f.atLeast("% of the minute used afterwards", percent(w.run(3*minute).perMinute(), s.perMinute), 80)
			f.atMost("refusals", w.refusals(), 0)
		})
	}
}

// A lost call times out after 16 s here, so only the usual length of a call can explain an earlier result.
func TestWorkResumesSoonAfterACrash(t *testing.T) {
	f := measure(t)
	for _, e := range []fetcher.Endpoint{fetcher.Single, fetcher.Auto} {
		for _, slots := range []int{1, 5, 50} {
			f.seeds(3, fmt.Sprint(e, slots), func(seed uint64) {
				plan, cfg := account(size{slots, 30000}, slots)
				w := newWorld(t, seed, plan, 600*ms)
				w.ladder = func(string) (string, [][]gateway.Service) { return "proxy", [][]gateway.Service{{gateway.Proxy}} }
				d := w.startDaemon(cfg)
				d.durable = true
				d.add(e, endless)
				w.run(5*second + w.upTo(second))
				before := d.queue(e).done
				w.run(5 * second)
				usual := d.queue(e).done - before
				crashedAt := w.elapsed
				d.kill()
				w.run(20 * ms) // no process starts faster, and a slot may be freed 5 ms after its answer
				d.start()
				for before = d.queue(e).done; d.queue(e).done == before; {
					w.run(10 * ms)
				}
				f.atMost("seconds to the first result", (w.elapsed - crashedAt).Seconds(), 5)
				w.run(crashedAt + 5*second - w.elapsed)
				before = d.queue(e).done
				w.run(5 * second)
				f.atLeast("% of the earlier pace from 5 s on", percent(d.queue(e).done-before, usual), 70)
				f.atMost("refusals", w.refusals(), 0)
			})
		}
	}
}

func TestRestartKeepsWhatWasLearned(t *testing.T) {
	f := measure(t)
	s := size{5, 200}
	f.seeds(4, s, func(seed uint64) {
		w := newWorld(t, seed, s.plan(), 400*ms)
		d := w.startDaemon(limit.Config{})
		d.durable = true
		d.add(fetcher.Single, endless)
		w.run(6 * minute)
		before, refusals := d.status(fetcher.Single), w.refusals()
		d.restart(seed)
		after := d.status(fetcher.Single)
		f.holds("both ceilings are kept", after.Concurrency == s.slots && after.PerMinute == before.PerMinute && after.PerMinuteLearned)
		w.run(5 * minute)
		f.atMost("refusals after the restart", w.refusals()-refusals, 0)
	})
}

func TestRestartInACooldown(t *testing.T) {
	f := measure(t)
	f.seeds(4, "10 a minute", func(seed uint64) {
		plan, cfg := account(size{2, 10}, 1)
		w := newWorld(t, seed, plan, 400*ms)
		for range 2 + 21 { // another client hammers the gateway
			if slot, refusal := w.gateway.Admit(gateway.Single, w.now()); refusal == nil {
				w.after(second, func() { w.gateway.Release(slot, w.now()) })
			}
		}
		d := w.startDaemon(cfg)
		d.durable = true
		d.add(fetcher.Single, 5)
		w.run(w.upTo(20*second) + second)
		refusals := w.refusals()
		d.restart(seed)
		f.holds("the cooldown is remembered", d.status(fetcher.Single).Reason == limit.ReasonCooldown)
		d.add(fetcher.Proxy, 3)
		f.atLeast("proxy calls meanwhile", w.run(3*second).calls(gateway.Proxy), 3)
		w.run(minute)
		f.atMost("refusals after the restart", w.refusals()-refusals, 0)
		f.atLeast("jobs done afterwards", float64(d.queue(fetcher.Single).done), 5)
	})
}

func TestDailyQuotaAcrossRestarts(t *testing.T) {
	f := measure(t)
	for _, configured := range []int{200, 0} {
		f.seeds(4, configured, func(seed uint64) {
			w := newWorld(t, seed, gateway.Plan{BrowserSlots: 5, BrowserPerDay: 200}, 3*second)
			d := w.startDaemon(configure(map[fetcher.Endpoint]limit.Plan{fetcher.Browser: {Concurrency: 5, PerDay: configured}}))
			d.durable = true
			d.add(fetcher.Browser, endless)
			w.run(w.upTo(minute))
			d.restart(seed)
			w.run(hour)
			refusals := w.refusals()
			d.restart(seed)
			status := d.status(fetcher.Browser)
			f.holds("it is stopped until 00:00 UTC", status.State == limit.Stopped && status.ResumesAt.Equal(epoch.Add(15*hour)))
			w.run(15*hour - w.elapsed - second)
			f.atMost("refusals while stopped", w.refusals()-refusals, 0)
			f.atLeast("calls in the first minutes of the next day", w.run(5*minute).calls(gateway.Browser), 200)
			f.atLeast("calls in the two days after", w.run(48*hour).calls(gateway.Browser), 400)
			if configured > 0 {
				f.atMost("refusals with the quota configured", w.refusals(), 0)
			} else {
				f.atMost("refusals in four days without", w.refusals(), 20)
			}
		})
	}
}

func TestSpentCreditsStopUntilTheReset(t *testing.T) {
	f := measure(t)
	f.seeds(4, "reset in 10 hours", func(seed uint64) {
		plan, cfg := account(size{5, 600}, 1)
		plan.Credits, plan.ResetsAt = 500, epoch.Add(10*hour)
		w := newWorld(t, seed, plan, 400*ms)
		d := w.startDaemon(cfg)
		d.durable = true
		d.add(fetcher.Single, 400)
		refusals := w.run(hour).refusals()
		f.atMost("refusals", refusals, 5)
		d.restart(seed)
		d.add(fetcher.Proxy, 10)
		status := d.status(fetcher.Proxy)
		f.holds("every pool is stopped until the reset", status.State == limit.Stopped && status.ResumesAt.Equal(plan.ResetsAt))
		d.clock.step = -w.upTo(hour)
		w.run(9*hour + 2*minute)
		f.atMost("refusals after the restart", w.refusals()-refusals, 0)
		f.atLeast("jobs done two minutes after the reset", float64(d.queue(fetcher.Single).done+d.queue(fetcher.Proxy).done), 410)
	})
}

func TestSpendingCap(t *testing.T) {
	f := measure(t)
	for _, limitPerDay := range []int{20, 1001} {
		f.seeds(4, limitPerDay, func(seed uint64) {
			plan, cfg := account(size{50, 1200}, 5)
			cfg.CreditsPerDay = limitPerDay
			w := newWorld(t, seed, plan, second)
			d := w.startDaemon(cfg)
			d.durable = true
			for _, e := range endpoints[:3] {
				d.add(e, endless)
			}
			w.run(w.upTo(2 * second))
			d.restart(seed)
			spent := int64(0)
			for day := range 3 {
				stats := w.run(15*hour - second - w.elapsed + 24*hour*time.Duration(day)).after
				total := stats[gateway.Single].Credits + stats[gateway.Proxy].Credits + stats[gateway.Browser].Credits
				f.atMost("credits over the cap in a day", float64(total-spent-int64(limitPerDay)), 0)
				f.atMost("credits under the cap in a day", float64(int64(limitPerDay)-total+spent), 1)
				f.holds("it stops with that reason", d.status(fetcher.Single).Reason == limit.ReasonCreditsPerDay)
				spent = total
			}
		})
	}
}
