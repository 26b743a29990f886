package simulation

import (
	"fmt"
	"testing"

	"crawld/fetcher"
	"crawld/fetcher/foura/sandbox/gateway"
	"crawld/scheduler/limit"
)

// usualLadder is auto as FourA's benchmark shows it: a host's first call goes by
// proxy and later ones from the cache, which now and then goes stale. Some hosts
// need a browser, and one call in ten runs a proxy sub-call beside its first.
func usualLadder(w *world) ladder {
	cached := map[string]bool{}
	return func(host string) (rung string, steps [][]gateway.Service) {
		if cached[host] {
			rung, steps = "cache", [][]gateway.Service{{gateway.Single}}
		}
		if !cached[host] || w.random.IntN(25) == 0 {
			rung, steps = "proxy", append(steps, []gateway.Service{gateway.Proxy})
			if host[1]%4 == 0 {
				rung, steps = "browser", append(steps, []gateway.Service{gateway.Browser})
			}
		}
		if w.plan.Proxy.Slots >= 4 && w.random.IntN(10) == 0 {
			steps[0] = append(steps[0], gateway.Proxy)
		}
		cached[host] = true
		return rung, steps
	}
}

func account(s size, browserSlots int) (gateway.Plan, limit.Config) {
	each, ceilings := limit.Plan{Concurrency: s.slots, PerMinute: s.perMinute}, s.plan().Single
	return gateway.Plan{Single: ceilings, Proxy: ceilings, BrowserSlots: browserSlots},
		configure(map[fetcher.Endpoint]limit.Plan{
			fetcher.Single: each, fetcher.Proxy: each, fetcher.Browser: {Concurrency: browserSlots},
		})
}

// A kind's share is its throughput beside the others against its throughput alone.
func TestAutoBesideOtherJobs(t *testing.T) {
	f := measure(t)
	for _, c := range []struct {
		size
		browser, hosts int
	}{{size{1, 600}, 1, 3}, {size{2, 600}, 1, 50}, {size{4, 600}, 2, 5}, {size{10, 3000}, 5, 1000}, {size{10, 100}, 2, 10}, {size{20, 300}, 5, 3}} {
		f.seeds(2, c, func(seed uint64) {
			run := func(kinds ...fetcher.Endpoint) *daemon {
				plan, cfg := account(c.size, c.browser)
				w := newWorld(t, seed, plan, second)
				w.ladder = usualLadder(w)
				d := w.startDaemon(cfg)
				d.useHosts(c.hosts)
				for _, e := range kinds {
					d.add(e, endless)
				}
				w.run(pick(5*minute, 20*minute))
				return d
			}
			mixed := run(endpoints[:]...)
			for _, e := range endpoints {
				q, alone := mixed.queue(e), run(e).queue(e)
				f.atMost(fmt.Sprintf("%% of %s calls refused", e), max(percent(q.refused, q.sent), percent(alone.refused, alone.sent)), 1)
				f.atLeast(fmt.Sprintf("%% share of %s", e), percent(q.done, alone.done), 25)
			}
		})
	}
}

func TestAutoLeavesPoolsThatItDoesNotReach(t *testing.T) {
	f := measure(t)
	f.seeds(2, "all from the cache", func(seed uint64) {
		plan, cfg := account(size{10, 3000}, 1)
		w := newWorld(t, seed, plan, second)
		w.ladder = func(string) (string, [][]gateway.Service) { return "cache", [][]gateway.Service{{gateway.Single}} }
		d := w.startDaemon(cfg)
		d.add(fetcher.Auto, endless)
		d.add(fetcher.Browser, endless)
		w.run(5 * minute)
		u := w.run(minute)
		f.atLeast("% of the browser's slot used", percent(u.slots(gateway.Browser), 1), 95)
		f.atLeast("% of auto's four slots used", percent(u.slots(gateway.Single), 4), 95)
		f.atMost("refusals", w.refusals(), 0)
	})
}

func TestAutoWithNothingConfigured(t *testing.T) {
	f := measure(t)
	for _, s := range []size{{2, 600}, {10, 100}} {
		f.seeds(2, s, func(seed uint64) {
			plan, _ := account(s, 2)
			w := newWorld(t, seed, plan, second)
			w.ladder = usualLadder(w)
			d := w.startDaemon(limit.Config{})
			d.useHosts(10)
			d.add(fetcher.Auto, endless)
			w.run(20 * minute)
			q := d.queue(fetcher.Auto)
			f.atMost("% of calls refused", percent(q.refused, q.sent), 5)
			f.atLeast("% of the plan used", percent(q.done, 20*min(s.perMinute, 60*s.slots)), 70)
			f.holds("no other pool is narrowed", d.status(fetcher.Single) == limit.Status{State: limit.Running})
		})
	}
}
