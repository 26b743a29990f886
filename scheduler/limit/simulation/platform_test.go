package simulation

import (
	"testing"

	"crawld/fetcher"
	"crawld/fetcher/foura/sandbox/gateway"
	"crawld/scheduler/limit"
)

func (d *daemon) total(count func(*queue) int) (n float64) {
	for i := range d.queues {
		n += float64(count(&d.queues[i]))
	}
	return n
}

func sent(q *queue) int { return q.sent }
func done(q *queue) int { return q.done }

// busyAccount has a standing backlog on single, proxy and browser.
func busyAccount(t *testing.T, seed uint64, api gateway.Ceilings) (*world, *daemon) {
	plan, cfg := account(size{10, 1200}, 3)
	plan.API = api
	w := newWorld(t, seed, plan, second)
	d := w.startDaemon(cfg)
	for _, e := range endpoints[:3] {
		d.add(e, endless)
	}
	return w, d
}

func TestPlatformLimitAcrossEndpoints(t *testing.T) {
	f := measure(t)
	for _, api := range []gateway.Ceilings{{Slots: 12}, {PerMinute: 600}} {
		f.seeds(2, api, func(seed uint64) {
			w, d := busyAccount(t, seed, api)
			refusals := w.run(10 * minute).refusals()
			f.atMost("% of calls refused", percent(refusals, d.total(sent)), 3)
			f.atLeast("% of the platform's limit used", percent(d.total(done), 10*max(60*api.Slots, api.PerMinute)), 60)
		})
	}
}

func TestAnHourOfTrouble(t *testing.T) {
	f := measure(t)
	refusal := func(r fetcher.Refusal) fetcher.Result {
		r.Source = fetcher.SourcePlatform
		return fetcher.Result{Outcome: fetcher.RateLimit, Cause: fetcher.Refused, Refusal: &r}
	}
	for name, result := range map[string]fetcher.Result{
		"unreachable": {Outcome: fetcher.ServiceFail, Cause: fetcher.ServiceDown, Unsent: true},
		"hanging up":  {Outcome: fetcher.ServiceFail, Cause: fetcher.ServiceDown},
		"500":         {Outcome: fetcher.ServiceError, Cause: fetcher.ServiceDown},
		"503":         refusal(fetcher.Refusal{Reason: fetcher.PlatformUnavailable}),
		"maintenance": refusal(fetcher.Refusal{Reason: fetcher.PlatformDisabled, Wait: minute, HasWait: true}),
	} {
		f.seeds(2, name, func(seed uint64) {
			w, d := busyAccount(t, seed, gateway.Ceilings{})
			w.run(10 * second)
			w.fault = func(fetcher.Endpoint, *job) *fetcher.Result { return &result }
			before := d.total(sent)
			w.run(5 * second)
			f.atMost("calls in the first 5 s", d.total(sent)-before, 40)
			w.run(5 * minute)
			f.holds("five minutes are no stop", d.status(fetcher.Proxy).State != limit.Stopped)
			before = d.total(sent)
			w.run(55*minute + w.upTo(minute))
			f.atMost("probes a minute, over all pools", (d.total(sent)-before)/55, 2.1)
			f.holds("an hour is a stop", d.status(fetcher.Proxy).State == limit.Stopped)
			w.fault = nil
			w.run(70 * second)
			f.atLeast("% of slots busy 70 s after it ended", percent(w.run(10*second).slots(gateway.Proxy), 10), 90)
			f.atMost("events", float64(len(d.events)), 20)
		})
	}
}

func TestOneBackendDownLeavesTheOthersAlone(t *testing.T) {
	f := measure(t)
	f.seeds(2, "browser", func(seed uint64) {
		w, d := busyAccount(t, seed, gateway.Ceilings{})
		w.fault = func(e fetcher.Endpoint, _ *job) *fetcher.Result {
			if e != fetcher.Browser {
				return nil
			}
			return &fetcher.Result{Outcome: fetcher.ServiceError, Cause: fetcher.ServiceDown}
		}
		f.atLeast("% of single's slots busy", percent(w.run(3*minute).slots(gateway.Single), 10), 95)
		f.atMost("browser calls in three minutes", float64(d.queue(fetcher.Browser).sent), 20)
	})
}

// Half of all jobs are for a host whose every call makes FourA fail at once.
func TestPoisonHostStallsNothing(t *testing.T) {
	f := measure(t)
	for _, slots := range []int{1, 10} {
		f.seeds(2, slots, func(seed uint64) {
			w := newWorld(t, seed, size{slots: slots}.plan(), 400*ms)
			w.fault = func(_ fetcher.Endpoint, j *job) *fetcher.Result {
				if j.host != "h0.example" {
					return nil
				}
				return &fetcher.Result{Outcome: fetcher.ServiceError}
			}
			d := w.startDaemon(single(slots, 0))
			d.useHosts(2)
			d.add(fetcher.Single, endless)
			w.run(10 * second)
			f.atLeast("% of slots busy for the sound host", percent(w.run(2*minute).slots(gateway.Single), slots), 70)
		})
	}
}

func TestPoisonJobStallsNothing(t *testing.T) {
	f := measure(t)
	for _, slots := range []int{1, 10} {
		f.seeds(4, slots, func(seed uint64) {
			w := newWorld(t, seed, size{slots: slots}.plan(), 400*ms)
			w.fault = func(_ fetcher.Endpoint, j *job) *fetcher.Result {
				if !j.poison {
					return nil
				}
				return &fetcher.Result{Outcome: fetcher.ServiceError, Cause: fetcher.ServiceDown}
			}
			d := w.startDaemon(single(slots, 0))
			d.retry(d.queue(fetcher.Single), &job{poison: true}, 0)
			for range 5 {
				w.run(w.upTo(10 * minute >> w.random.IntN(8)))
				began := w.elapsed
				d.add(fetcher.Single, 5*slots)
				w.run(minute)
				f.atMost("seconds for 2 s of healthy work", (d.lastDone - began).Seconds(), 4.5)
			}
			f.atLeast("healthy jobs done", percent(d.queue(fetcher.Single).done, 25*slots), 100)
		})
	}
}
