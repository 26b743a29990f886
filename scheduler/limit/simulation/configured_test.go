package simulation

import (
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/foura/sandbox/gateway"
	"crawld/scheduler/limit"
)

// sizes are plans that the minute binds when calls take 400 ms.
var sizes = []size{{1, 10}, {2, 30}, {3, 60}, {5, 100}, {10, 300}, {50, 1200}, {100, 6000}, {500, 30000}}

// seedsFor gives small plans more seeds, as they cost less.
func seedsFor(s size) int { return min(pick(400, 3600)/s.perMinute, pick(4, 12)) }

// tooBig reports whether a plan is left to the long run.
func tooBig(s size) bool { return !*long && s.perMinute > 1200 }

func TestBoundBySlots(t *testing.T) {
	f := measure(t)
	for _, s := range []size{{1, 600}, {2, 600}, {5, 1200}, {50, 12000}, {150, 30000}} {
		f.seeds(6/(1+s.slots/50), s, func(seed uint64) {
			w := newWorld(t, seed, s.plan(), 400*ms)
			d := w.startDaemon(single(s.slots, s.perMinute))
			d.add(fetcher.Single, endless)
			w.run(2 * second)
			u := w.run(pick(15*second, 3*minute))
			f.atLeast("% of slots busy", percent(u.slots(gateway.Single), s.slots), 97)
			f.atMost("refusals", w.refusals(), 0)
			f.holds("status blames the slots", d.status(fetcher.Single).Bound == limit.BoundSlots)
		})
	}
}

func TestBoundByTheMinute(t *testing.T) {
	f := measure(t)
	for _, s := range sizes {
		if tooBig(s) {
			continue
		}
		f.seeds(seedsFor(s), s, func(seed uint64) {
			w := newWorld(t, seed, s.plan(), 400*ms)
			if seed%4 > 1 {
				w.link = rough
			}
			w.startDaemon(single(s.slots, s.perMinute)).add(fetcher.Single, endless)
			w.run(3 * minute)
			used := w.run(pick(5*minute, 10*minute)).perMinute()
			if s.perMinute < 100 {
				f.atMost("calls a minute unused, below 100 a minute", float64(s.perMinute)-used, 2)
			} else {
				f.atLeast("% of the minute used", percent(used, s.perMinute), 98)
			}
			f.atMost("refusals", w.refusals(), 0)
		})
	}
}

func TestLargestPlan(t *testing.T) {
	f := measure(t)
	s := size{500, 30000}
	f.current = "weighted"
	w := newWorld(t, 1, s.plan(), 400*ms)
	w.startDaemon(single(s.slots, s.perMinute)).add(fetcher.Single, endless)
	f.atLeast("% of the minute used", percent(w.run(2*minute).perMinute(), s.perMinute), 98)
	f.atMost("refusals", w.refusals(), 0)
}

func TestBatchOnAnIdlePlan(t *testing.T) {
	f := measure(t)
	s := size{50, 1200}
	f.seeds(6, s, func(seed uint64) {
		w := newWorld(t, seed, s.plan(), 100*ms)
		if seed%4 > 1 {
			w.link.there = rough.there
		}
		d := w.startDaemon(single(s.slots, s.perMinute))
		d.add(fetcher.Single, 1000)
		w.run(minute)
		f.atLeast("jobs done", float64(d.queue(fetcher.Single).done), 1000)
		f.atMost("seconds", d.lastDone.Seconds(), 3.5)
		f.atMost("refusals", w.refusals(), 0)
	})
}

// Bursts of every size arrive at random, the wall clock is stepped by up to two
// days either way, and now and then the daemon is restarted or killed.
func TestDaysOfBurstyTraffic(t *testing.T) {
	f := measure(t)
	for _, s := range sizes[:pick(3, 6)] {
		f.seeds(1, s, func(seed uint64) {
			w := newWorld(t, seed, s.plan(), 400*ms)
			w.link = rough
			d := w.startDaemon(single(s.slots, s.perMinute))
			stepped := seed%4 < 2
			d.durable = !stepped
			added := 0
			for end := pick(48*hour, 168*hour) * 10 / time.Duration(s.perMinute); w.elapsed < end; {
				jobs := w.random.IntN(1 + s.perMinute<<w.random.IntN(6)/8)
				added += jobs
				d.add(fetcher.Single, jobs)
				w.run(w.upTo(6 * minute >> w.random.IntN(4)))
				switch roll := w.random.IntN(8); {
				case stepped && roll < 2:
					d.clock.step = w.upTo(96*hour) - 48*hour
				case !stepped && roll == 0:
					d.kill()
					d.attempts = d.attempts[max(len(d.attempts)-3*s.perMinute, 0):]
					w.run(w.upTo(second))
					d.start()
				}
			}
			left := added - d.queue(fetcher.Single).done
			w.run(time.Duration(left)*minute/time.Duration(s.perMinute)*5/4 + 3*minute)
			f.atMost("jobs left once the plan had time for them", float64(added-d.queue(fetcher.Single).done), 0)
			f.atMost("refusals", w.refusals(), 0)
		})
	}
}

func TestTwoDaemonsShareAnAccount(t *testing.T) {
	f := measure(t)
	for _, s := range []size{{2, 600}, {11, 3000}, {5, 100}, {50, 1200}} {
		f.seeds(2, s, func(seed uint64) {
			w := newWorld(t, seed, s.plan(), 400*ms)
			cfg := single(s.slots, s.perMinute)
			cfg.Share = 0.5
			pair := []*daemon{w.startDaemon(cfg), w.startDaemon(cfg)}
			pair[0].add(fetcher.Single, endless)
			w.run(w.upTo(minute))
			pair[1].add(fetcher.Single, endless)
			w.run(minute)
			before := []int{pair[0].queue(fetcher.Single).done, pair[1].queue(fetcher.Single).done}
			w.run(3 * minute)
			share := min(s.perMinute/2, s.slots/2*int(minute/w.callTime))
			for i, d := range pair {
				f.atLeast("% of a share used", percent(d.queue(fetcher.Single).done-before[i], 3*share), 90)
			}
			f.atMost("refusals", w.refusals(), 0)
		})
	}
}

// A slot rests for 8 ms however short its call was, and nothing else slows a fast gateway.
func TestFastCallsAreBoundOnlyByRestingSlots(t *testing.T) {
	f := measure(t)
	for _, slots := range []int{8, 32} {
		w := newWorld(t, 0, size{slots: slots}.plan(), ms)
		w.link, f.current = local, "1 ms calls"
		w.startDaemon(single(slots, 0)).add(fetcher.Single, endless)
		w.run(second)
		f.atLeast("% of one call for each slot in 10 ms", percent(w.run(2*second).calls(gateway.Single), 200*slots), 95)
		f.atMost("refusals", w.refusals(), 0)
	}
}

func TestGatewayThatFreesSlotsLate(t *testing.T) {
	f := measure(t)
	for _, slots := range []int{1, 2, 20} {
		f.seeds(2, slots, func(seed uint64) {
			w := newWorld(t, seed, size{slots: slots}.plan(), 400*ms)
			w.link.release = 30 * ms
			d := w.startDaemon(single(slots, 0))
			d.add(fetcher.Single, endless)
			u := w.run(5 * minute)
			f.atMost("% of calls refused", percent(u.refusals(), d.queue(fetcher.Single).sent), 1)
			f.atLeast("% of slots busy", percent(u.slots(gateway.Single), slots), 85)
		})
	}
}
