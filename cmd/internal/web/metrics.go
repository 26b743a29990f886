package web

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"crawld/cmd/internal/status"
	"crawld/scheduler/limit"
	"crawld/scheduler/snapshot"
)

func (s *server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector takes a snapshot for each scrape. No label holds users' text, so the
// number of series is fixed.
type collector struct{ *server }

// Describe sends nothing, which lets a series be absent while it is not known.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s, err := snapshot.Read(context.Background(), c.db)
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	m := series{out: out}
	m.gauge("healthy", "1 while /healthz says ok.", oneIf(c.health() == nil))
	m.gauge("inbox_rows", "Inbox rows that have yet to become jobs, estimated.", s.Inbox)
	m.gauge("open_batches", "Batches with jobs that have not ended.", s.OpenBatches)
	m.gauge("credits_today", "Credits billed since 00:00 UTC, estimated.", s.CreditsToday)
	m.ceiling("credits_per_day", "The cap on credits_today.", s.CreditsPerDay)
	for state, jobs := range map[string]int{
		"queued": s.Jobs.Queued, "done": s.Jobs.Done, "failed": s.Jobs.Failed, "cancelled": s.Jobs.Cancelled,
	} {
		m.with("state", state).gauge("jobs", "Jobs in the database; queued includes those in flight.", jobs)
	}
	notices := map[string]int{}
	for _, notice := range s.Notices {
		notices[notice.Kind]++
	}
	for _, kind := range snapshot.NoticeKinds {
		m.with("kind", kind).gauge("notices", "Notices that crawld status lists.", notices[kind])
	}
	for _, pool := range s.Pools {
		endpoint := m.with("endpoint", string(pool.Endpoint))
		endpoint.pool(pool)
		endpoint.calls(s, pool)
	}
}

func (m series) pool(p snapshot.Pool) {
	m.gauge("pool_backlog", "Jobs to do, without those held or dated later.", p.Backlog)
	m.gauge("pool_in_flight", "Calls under way.", p.InFlight)
	m.gauge("pool_used_this_minute", "Calls started in the last 60 seconds and not refused.", p.UsedThisMinute)
	m.gauge("pool_used_today", "Calls started since 00:00 UTC and not refused.", p.UsedToday)
	m.ceiling("pool_concurrency", "The ceiling on pool_in_flight.", p.Concurrency)
	m.ceiling("pool_per_minute", "The ceiling on pool_used_this_minute.", p.PerMinute)
	m.ceiling("pool_per_day", "The ceiling on pool_used_today.", p.PerDay)
	if p.ETASeconds != nil {
		m.gauge("pool_eta_seconds", "Time that the backlog needs under the ceilings.", int(*p.ETASeconds))
	}
	for _, state := range []limit.State{limit.Running, limit.Paused, limit.Stopped} {
		m.with("state", string(state)).gauge("pool_state", "1 for the state that the pool is in.", oneIf(p.State == state))
	}
	if p.BoundBy != limit.BoundNone {
		m.with("by", string(p.BoundBy)).gauge("pool_bound", "1 for what holds the pool back.", 1)
	}
}

// calls counts from 00:00 UTC, so that a scrape never sums the whole history.
// Prometheus takes the fall at midnight as a counter's reset.
func (m series) calls(s snapshot.Snapshot, p snapshot.Pool) {
	calls, bytes := map[string]int{}, int64(0)
	for _, total := range s.Today {
		if total.Endpoint == string(p.Endpoint) {
			calls[total.Outcome] = total.Calls
			bytes += total.Bytes
		}
	}
	for _, outcome := range status.Outcomes {
		m.with("outcome", string(outcome)).
			send(prometheus.CounterValue, "calls_total", "Calls since 00:00 UTC.", float64(calls[string(outcome)]))
	}
	m.send(prometheus.CounterValue, "credits_billed_total", "Credits billed since 00:00 UTC, estimated.", float64(p.CreditsToday))
	m.send(prometheus.CounterValue, "received_bytes_total", "Bytes of bodies since 00:00 UTC.", float64(bytes))
}

// series sends metrics that share some labels.
type series struct {
	out           chan<- prometheus.Metric
	names, values []string
}

func (m series) with(name, value string) series {
	return series{m.out, append([]string{name}, m.names...), append([]string{value}, m.values...)}
}

func (m series) send(kind prometheus.ValueType, name, help string, value float64) {
	desc := prometheus.NewDesc("crawld_"+name, help, m.names, nil)
	metric, err := prometheus.NewConstMetric(desc, kind, value, m.values...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	m.out <- metric
}

func (m series) gauge(name, help string, value int) {
	m.send(prometheus.GaugeValue, name, help, float64(value))
}

// ceiling leaves out a ceiling that is not known, so that no ratio divides by 0.
func (m series) ceiling(name, help string, value int) {
	if value > 0 {
		m.gauge(name, help, value)
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
