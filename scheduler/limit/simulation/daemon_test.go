package simulation

import (
	"fmt"
	"slices"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
)

var endpoints = [...]fetcher.Endpoint{fetcher.Single, fetcher.Proxy, fetcher.Browser, fetcher.Auto}

const endless = 1 << 40

type job struct {
	host     string
	failures int
	poison   bool
}

// queue is one endpoint's jobs. Those sent before go first, being the oldest.
type queue struct {
	again          []*job
	fresh          int
	sent, done     int
	refused, fails int
}

// attempt is a call as the database would record it.
type attempt struct {
	endpoint fetcher.Endpoint
	job      *job
	started  time.Time
	result   *fetcher.Result // nil while in flight
}

// daemon drives a governor as crawld's scheduler does.
type daemon struct {
	w      *world
	cfg    limit.Config
	gov    *limit.Governor // nil while the daemon is down
	clock  clock
	queues [len(endpoints)]queue
	hosts  []string
	wakeAt time.Duration

	// What the database holds. Attempts are kept only for a daemon that will restart.
	memory   []byte
	durable  bool
	attempts []*attempt
	events   []limit.Event
	lastDone time.Duration
}

func (w *world) startDaemon(cfg limit.Config) *daemon {
	if err := cfg.Validate(); err != nil {
		w.t.Fatal(err)
	}
	d := &daemon{w: w, cfg: cfg, hosts: []string{"a.example"}, clock: newClock(w.t)}
	d.start()
	return d
}

func (d *daemon) now() time.Time { return d.clock.read(d.w.elapsed) }

func (d *daemon) queue(e fetcher.Endpoint) *queue { return &d.queues[slices.Index(endpoints[:], e)] }

func (d *daemon) add(e fetcher.Endpoint, jobs int) {
	d.queue(e).fresh += jobs
	d.pass()
}

func (d *daemon) status(e fetcher.Endpoint) limit.Status { return d.gov.Status(e, d.now()) }

func (d *daemon) useHosts(n int) {
	d.hosts = nil
	for i := range n {
		d.hosts = append(d.hosts, fmt.Sprintf("h%d.example", i))
	}
}

// pass starts every call that may start, and sets the timer for the next pass.
func (d *daemon) pass() {
	if d.gov == nil {
		return
	}
	now := d.now()
	var wake time.Time
	for started := true; started; {
		started, wake = false, time.Time{}
		for i, e := range endpoints {
			q := &d.queues[i]
			waiting := q.fresh > 0 || len(q.again) > 0
			if d.gov.Demand(e, waiting, now); !waiting {
				continue
			}
			switch v := d.gov.Check(e, now); {
			case v.OK:
				d.send(e, q, now)
				started = true
			case v.RetryAt.IsZero():
			case !v.RetryAt.After(now):
				d.w.t.Fatalf("%s: told at %v to ask again at %v, which would spin", e, now, v.RetryAt)
			case wake.IsZero() || v.RetryAt.Before(wake):
				wake = v.RetryAt
			}
		}
	}
	d.events = append(d.events, d.gov.TakeEvents()...)
	if state, changed := d.gov.Memory(); changed {
		d.memory = state
	}
	if wake.IsZero() {
		return
	}
	// Timers fire late. One that is already set for earlier serves as well.
	if wait := wake.Sub(now) + ms/2; d.wakeAt <= d.w.elapsed || d.w.elapsed+wait < d.wakeAt {
		d.wakeAt = d.w.elapsed + wait
		d.w.after(wait, func() {
			if d.wakeAt == d.w.elapsed {
				d.pass()
			}
		})
	}
}

func (d *daemon) send(e fetcher.Endpoint, q *queue, now time.Time) {
	a := &attempt{endpoint: e, started: now}
	if len(q.again) > 0 {
		a.job, q.again = q.again[0], q.again[1:]
	} else {
		a.job = &job{host: d.hosts[d.w.random.IntN(len(d.hosts))]}
		q.fresh--
	}
	if q.sent++; d.durable {
		d.attempts = append(d.attempts, a)
	}
	gov := d.gov
	c := gov.Start(e, a.job.host, now)
	d.w.fetch(e, a.job, func(r *fetcher.Result) {
		if d.gov != gov {
			return
		}
		a.result = r
		now := d.now()
		retryAt := gov.Finish(c, r, now)
		switch r.Outcome {
		case fetcher.Success:
			q.done++
			d.lastDone = d.w.elapsed
		case fetcher.RateLimit:
			q.refused++
			d.retry(q, a.job, retryAt.Sub(now))
		default:
			q.fails++
			d.retry(q, a.job, second<<min(a.job.failures, 8))
			a.job.failures++
		}
		d.pass()
	})
}

func (d *daemon) retry(q *queue, j *job, wait time.Duration) {
	d.w.after(max(wait, 0), func() {
		q.again = append(q.again, j)
		d.pass()
	})
}

// kill ends the daemon at once. Its calls run on at the gateway.
func (d *daemon) kill() { d.gov = nil }

// stop lets the calls in flight end first.
func (d *daemon) stop() {
	queues := d.queues
	for i := range d.queues {
		d.queues[i].fresh, d.queues[i].again = 0, nil
	}
	d.w.run(2*d.w.callTime + 20*ms)
	d.kill()
	for i := range d.queues {
		d.queues[i].fresh = queues[i].fresh + len(queues[i].again)
	}
}

// start runs a new governor on what the database holds.
func (d *daemon) start() {
	now := d.now()
	past := limit.Past{Memory: d.memory, CallsToday: map[fetcher.Endpoint]int{}}
	for _, a := range d.attempts {
		call := limit.PastCall{Endpoint: a.endpoint, StartedAt: a.started.Round(0)}
		if a.result == nil {
			call.SentBy = call.StartedAt.Add(second)
			call.HeldUntil = call.SentBy.Add(15 * second)
			a.result = &fetcher.Result{Outcome: fetcher.Interrupted, Cause: fetcher.Cancelled, CreditsBilled: limit.RememberedPrice(d.memory, a.endpoint)}
			d.queue(a.endpoint).fresh++
		}
		if a.result.Refusal != nil {
			continue
		}
		if now.Sub(a.started) < 2*minute {
			past.Recent = append(past.Recent, call)
		}
		if now.UTC().YearDay() == a.started.UTC().YearDay() {
			past.CallsToday[a.endpoint]++
			past.CreditsToday += a.result.CreditsBilled
		}
	}
	d.gov, d.wakeAt = limit.New(d.cfg, d.w.random.Uint64()), 0
	d.gov.SetKey(true, now)
	d.gov.Restore(past, now)
	d.pass()
}

// configure sets a plan's numbers for the given endpoints.
func configure(plans map[fetcher.Endpoint]limit.Plan) limit.Config {
	return limit.Config{Plans: plans}
}

func single(slots, perMinute int) limit.Config {
	return configure(map[fetcher.Endpoint]limit.Plan{fetcher.Single: {Concurrency: slots, PerMinute: perMinute}})
}
