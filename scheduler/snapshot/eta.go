package snapshot

import (
	"encoding/json"
	"math"
	"slices"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/snapshot/words"
	"crawld/store/report"
)

// An ETA is given only if the gloomy outlook is at most this many times the likely one.
const mostDoubt = 1.25

// Work is what is left to do and when it should be done.
type Work struct {
	// Backlog counts the jobs that have not ended, less those held or dated later.
	Backlog int `json:"backlog"`
	// AtMost means that Backlog may be too high.
	AtMost bool `json:"backlog_at_most"`
	// ETASeconds is nil if there is no backlog, or no telling to within a quarter.
	ETASeconds *int64 `json:"eta_seconds"`
	// ETA is ETASeconds in words.
	ETA string `json:"eta"`
}

// forecasts holds one for each pool.
type forecasts map[string]forecast

func (s *Snapshot) forecasts(o report.Overview) forecasts {
	var limits dispatch.Config
	_ = json.Unmarshal(o.HostLimits, &limits) // with none stored, no host has a limit
	var paid []*Pool
	entangled := false
	for i := range s.Pools {
		if p := &s.Pools[i]; p.Endpoint != fetcher.Direct && p.Backlog > 0 {
			paid = append(paid, p)
			entangled = entangled || p.Endpoint == fetcher.Auto
		}
	}
	// Auto's calls use the other pools' ceilings, and all of them share the cap on credits.
	entangled = len(paid) > 1 && (entangled || s.capBinds(paid))
	arriving := s.Inbox > 0 || queuedOn("", o).Backlog > 0 || slices.ContainsFunc(s.Pools, Pool.fallsBack)

	contested := s.contestedBy(&limits)

	all := forecasts{}
	for i := range s.Pools {
		p := &s.Pools[i]
		all[string(p.Endpoint)] = forecast{
			Pool: p, now: s.At.Time, byHost: p.calls.byHost(), limits: &limits, quotas: s.quotas(p),
			unsettled: !s.DaemonRunning || arriving || contested[p.Endpoint] || entangled && p.Endpoint != fetcher.Direct,
		}
	}
	return all
}

// contestedBy returns the pools that have to share one host's limit with another.
func (s *Snapshot) contestedBy(limits *dispatch.Config) map[fetcher.Endpoint]bool {
	contested, firstUser := map[fetcher.Endpoint]bool{}, map[string]fetcher.Endpoint{}
	for _, p := range s.Pools {
		for _, host := range p.pace.Hosts {
			if other, used := firstUser[host.Host]; used {
				contested[other], contested[p.Endpoint] = true, true
			} else if limits.HostLimit(fetcher.Single, host.Host) != (dispatch.HostLimit{}) { // only [hosts] limits single
				firstUser[host.Host] = p.Endpoint
			}
		}
	}
	return contested
}

// fallsBack is whether jobs are moving from one pool to another.
func (p Pool) fallsBack() bool {
	return p.Backlog > 0 && slices.ContainsFunc(p.calls, func(call report.RecentCall) bool { return call.Moved })
}

func (p *Pool) price() float64 {
	if len(p.calls) == 0 {
		return float64(p.Endpoint.UsualPrice())
	}
	return p.calls.price()
}

func (s *Snapshot) capBinds(pools []*Pool) bool {
	cost := 0.0
	for _, p := range pools {
		cost += float64(p.Backlog) * p.price()
	}
	return s.CreditsPerDay > 0 && cost > float64(s.CreditsPerDay-s.CreditsToday)
}

func (s *Snapshot) quotas(p *Pool) (quotas []quota) {
	if p.PerDay > 0 {
		quotas = append(quotas, quota{float64(p.PerDay), float64(p.PerDay - p.UsedToday + p.InFlight)})
	}
	if price := p.price(); s.CreditsPerDay > 0 && price > 0 {
		quotas = append(quotas, quota{float64(s.CreditsPerDay) / price, float64(s.CreditsPerDay-s.CreditsToday) / price})
	}
	return quotas
}

// work sums the parts of a backlog. Pools run side by side, so it ends when its slowest part does.
func (all forecasts) work(parts []report.QueuedJobs, seconds func(f forecast, jobs int, o outlook) float64) Work {
	var w Work
	var expected, latest float64
	for _, part := range parts {
		if part.Backlog == 0 {
			continue
		}
		w.Backlog += part.Backlog
		w.AtMost = w.AtMost || part.AtMost
		if f, found := all[part.Endpoint]; found && !part.AtMost {
			expected, latest = max(expected, seconds(f, part.Backlog, likely)), max(latest, seconds(f, part.Backlog, gloomy))
		} else {
			latest = math.Inf(1)
		}
	}
	if w.Backlog > 0 && !math.IsInf(latest, 1) && latest <= mostDoubt*expected {
		w.ETASeconds = new(int64(math.Ceil(expected)))
		w.ETA = words.Span(expected)
	}
	return w
}

func (all forecasts) ofPools(parts ...report.QueuedJobs) Work {
	return all.work(parts, func(f forecast, _ int, o outlook) float64 { return f.all(o) })
}

// ofBatch is the work of one of the batches.
func (all forecasts) ofBatch(batch report.BatchReading, batches []report.BatchReading) Work {
	return all.work(batch.Pools, func(f forecast, jobs int, o outlook) float64 {
		// The batches that have had calls of late, and still have jobs, are taken to keep their shares.
		byBatch := f.calls.byBatch()
		served, calls := 0, 0
		for _, other := range batches {
			if left := backlogOn(f.Endpoint, other.Pools); left > 0 && len(byBatch[other.Batch]) > 0 {
				served, calls = served+left, calls+len(byBatch[other.Batch])
			}
		}
		own := byBatch[batch.Batch]
		switch {
		case jobs == f.Backlog:
			return f.all(o)
		case f.slowestHost(f.pace.Hosts, gloomy) > f.underCeilings(float64(f.Backlog), likely)/2:
			return f.onOwnHosts(own, jobs, o)
		case len(own) == 0 && jobs == f.Backlog-served && served > 0:
			return f.all(o) // it waits behind all the others
		case len(own) < fewestCalls || len(own) < calls && !interleaved(f.calls, batch.Batch):
			return math.Inf(1)
		}
		turns := min(float64(jobs)*float64(calls)/float64(len(own)), float64(served))
		return f.underCeilings(turns, o) + f.lastRetry(o) + f.tail(o)
	})
}

// onOwnHosts is the time for a batch's jobs where hosts set the pace. It can be told if the
// hosts of the batch's latest calls have all of its jobs, and no others.
func (f forecast) onOwnHosts(own sample, jobs int, o outlook) float64 {
	called := own.byHost()
	var hosts []report.HostBacklog
	due := 0
	for _, host := range f.pace.Hosts {
		if len(called[host.Host]) > 0 {
			hosts, due = append(hosts, host), due+host.Jobs
		}
	}
	if due > jobs || due < jobs*9/10 {
		return math.Inf(1)
	}
	seconds := max(f.slowestHost(hosts, o), f.underCeilings(float64(jobs), o), f.lastRetry(o))
	if o == gloomy && f.BoundBy != dispatch.BoundHosts {
		seconds = max(seconds, f.underCeilings(float64(f.Backlog), o))
	}
	return seconds + f.tail(o)
}

// interleaved is whether a batch has about the same share of the newer half of the calls as of
// the older, so that it is not just taking over from another or giving way.
func interleaved(calls sample, batch string) bool {
	half := len(calls) / 2
	newer, older := len(calls[:half].byBatch()[batch]), len(calls[half:].byBatch()[batch])
	return alike(float64(newer), float64(older))
}

func backlogOn(endpoint fetcher.Endpoint, parts []report.QueuedJobs) int {
	for _, part := range parts {
		if part.Endpoint == string(endpoint) {
			return part.Backlog
		}
	}
	return 0
}
