package simulation

import (
	"fmt"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/foura/sandbox/gateway"
	"crawld/scheduler/limit"
)

// guessed is no configuration at all, or one that is two or three times too high.
func guessed(s size, seed uint64) limit.Config {
	times := []int{0, 2, 3, 0}[seed%4]
	return single(times*s.slots, times*s.perMinute)
}

func (f *figures) learnedCheaply(u usage) {
	f.atMost("concurrency refusals in five minutes", u.refusalsFor(gateway.Concurrency), 10)
	f.atMost("rate refusals in five minutes", u.refusalsFor(gateway.Rate), 10)
	f.atMost("cooldowns", float64(u.after[gateway.Single].Cooldowns), 0)
}

func TestLearnsTheSlots(t *testing.T) {
	f := measure(t)
	for _, c := range []struct {
		slots    int
		callTime time.Duration
	}{{1, 400 * ms}, {2, 400 * ms}, {10, 400 * ms}, {50, 400 * ms}, {50, 5 * second}, {500, 2 * second}, {20, 100 * ms}} {
		f.seeds(4, c, func(seed uint64) {
			s := size{c.slots, 30000}
			w := newWorld(t, seed, s.plan(), c.callTime)
			d := w.startDaemon(guessed(s, seed))
			d.add(fetcher.Single, endless)
			w.run(10 * second)
			f.atLeast("% of slots busy from 10 s to 15 s", percent(w.run(5*second).slots(gateway.Single), s.slots), 90)
			f.learnedCheaply(usage{after: w.run(pick(5*second, 285*second)).after})
			status := d.status(fetcher.Single)
			f.holds("status shows the learned slots", status.ConcurrencyLearned && status.Concurrency == s.slots)
		})
	}
}

func TestLearnsTheMinute(t *testing.T) {
	f := measure(t)
	for _, s := range sizes {
		if tooBig(s) {
			continue
		}
		// The slower the minute fills, the more its count can overstate the ceiling.
		for _, fillTime := range []time.Duration{4 * second, 25 * second, 50 * second} {
			callTime := fillTime * time.Duration(s.slots) / time.Duration(s.perMinute)
			f.seeds(seedsFor(s), fmt.Sprint(s, callTime), func(seed uint64) {
				w := newWorld(t, seed, s.plan(), callTime)
				d := w.startDaemon(guessed(s, seed))
				d.add(fetcher.Single, endless)
				w.run(2 * minute)
				early := w.run(3 * minute)
				f.learnedCheaply(usage{after: early.after})
				late := w.run(pick(2*minute, 10*minute))
				for name, u := range map[string]usage{"minutes 3 to 5": early, "later minutes": late} {
					if used := u.perMinute(); s.perMinute < 30 {
						f.atMost("calls a minute unused below 30 a minute, "+name, float64(s.perMinute)-used, 2)
					} else {
						f.atLeast("% of the minute used, "+name, percent(used, s.perMinute), 90)
					}
				}
				f.atMost("refusals in later minutes", late.refusals(), 10)
				f.holds("status shows the learned minute", d.status(fetcher.Single).PerMinuteLearned)
			})
		}
	}
}

func TestNoticesAnUpgrade(t *testing.T) {
	f := measure(t)
	for _, c := range []struct{ before, after, configured size }{
		{size{2, 0}, size{6, 0}, size{}},
		{size{2, 0}, size{6, 0}, size{4, 0}},
		{size{10, 100}, size{10, 300}, size{}},
		{size{10, 100}, size{10, 300}, size{10, 200}},
	} {
		f.seeds(2, c, func(seed uint64) {
			w := newWorld(t, seed, c.before.plan(), second)
			d := w.startDaemon(single(c.configured.slots, c.configured.perMinute))
			d.add(fetcher.Single, endless)
			w.run(6*minute + w.upTo(10*minute))
			w.plan.Single = c.after.plan().Single
			w.gateway.SetPlan(w.plan, w.now())
			w.run(14 * minute)
			u := w.run(5 * minute)
			want := c.after
			if c.configured.slots > 0 {
				want = c.configured
				f.atMost("peak as % of the configured slots", percent(u.after[gateway.Single].PeakInFlight, want.slots), 100)
			}
			used := percent(u.slots(gateway.Single), want.slots)
			if want.perMinute > 0 {
				used = percent(u.perMinute(), want.perMinute)
			}
			f.atLeast("% of the new ceiling used", used, 90)
			f.atMost("% of the new or the configured ceiling used", used, 101)
		})
	}
}

func TestGivesWayToAnotherClient(t *testing.T) {
	f := measure(t)
	for _, callTime := range []time.Duration{400 * ms, 3 * second} {
		f.seeds(3, callTime, func(seed uint64) {
			w := newWorld(t, seed, size{50, 30000}.plan(), callTime)
			d := w.startDaemon(single(50, 30000))
			d.add(fetcher.Single, endless)
			if seed%2 == 0 {
				w.run(10 * second)
			}
			w.gateway.SetNeighbour(gateway.Single, 20)
			u := w.run(150*callTime + w.upTo(20*second))
			f.atMost("% of calls refused", percent(u.refusals(), u.refusals()+u.calls(gateway.Single)), 2)
			f.atLeast("% of the free slots used", percent(u.slots(gateway.Single), 30), 85)
			f.atMost("events", float64(len(d.events)), 3)
			w.gateway.SetNeighbour(gateway.Single, 0)
			w.run(30 * second)
			f.atLeast("% of all slots used 30 s after it left", percent(w.run(2*second).slots(gateway.Single), 50), 90)
		})
	}
}

func TestAnotherClientTakesEverySlot(t *testing.T) {
	f := measure(t)
	f.seeds(2, "10 a minute", func(seed uint64) {
		w := newWorld(t, seed, size{1, 10}.plan(), 400*ms)
		w.gateway.SetNeighbour(gateway.Single, 1)
		w.startDaemon(single(1, 10)).add(fetcher.Single, endless)
		f.atMost("cooldowns", float64(w.run(hour).after[gateway.Single].Cooldowns), 0)
		w.gateway.SetNeighbour(gateway.Single, 0)
		f.atLeast("calls in the 30 s after it left", w.run(30*second).calls(gateway.Single), 10)
	})
}

func TestAnotherClientUsesHalfTheMinute(t *testing.T) {
	f := measure(t)
	f.seeds(2, "300 a minute", func(seed uint64) {
		w := newWorld(t, seed, size{50, 300}.plan(), 400*ms)
		d := w.startDaemon(single(20, 300))
		d.add(fetcher.Single, endless)
		other := w.startDaemon(single(20, 150))
		other.add(fetcher.Single, endless)
		u := w.run(20 * minute)
		f.atMost("% of calls refused", percent(u.refusals(), u.calls(gateway.Single)), 2)
		f.atLeast("% of the minute used by both", percent(u.perMinute(), 300), 85)
		other.kill()
		w.run(15 * minute)
		f.atLeast("% of the minute used after it left", percent(w.run(5*minute).perMinute(), 300), 90)
	})
}

// Refusals take longer to come back over a rough link, and a local gateway
// fills its minute in a moment.
func TestLearnsOverOtherLinks(t *testing.T) {
	f := measure(t)
	for _, c := range []struct {
		size
		link     link
		callTime time.Duration
	}{{size{50, 1200}, rough, 400 * ms}, {size{50, 1200}, rough, 100 * ms}, {size{10, 600}, local, ms}} {
		f.seeds(2, fmt.Sprint(c.size, c.callTime), func(seed uint64) {
			w := newWorld(t, seed, c.plan(), c.callTime)
			w.link = c.link
			w.startDaemon(guessed(c.size, seed)).add(fetcher.Single, endless)
			w.run(2 * minute)
			u := w.run(3 * minute)
			// A longer round trip makes the first wave larger, so the allowance is too.
			f.atMost("rate refusals in five minutes", usage{after: u.after}.refusalsFor(gateway.Rate), 12)
			f.atMost("concurrency refusals in five minutes", usage{after: u.after}.refusalsFor(gateway.Concurrency), 10)
			f.atLeast("% of the minute used, minutes 3 to 5", percent(u.perMinute(), c.perMinute), 90)
		})
	}
}
