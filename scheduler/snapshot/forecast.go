package snapshot

import (
	"math"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/limit"
	"crawld/store/report"
)

const (
	daySeconds = 24 * 60 * 60
	// fewestCalls is the smallest sample that says anything.
	fewestCalls = 3
	// A job's usualRetries are over after retrySeconds, and a silent host is given up after troubleSeconds.
	usualRetries   = 3
	retrySeconds   = 18
	troubleSeconds = 70 * 60
)

// outlook is a guess at how things will go.
type outlook float64

// An outlook is in standard errors of what has been measured.
const (
	likely outlook = 0
	gloomy outlook = 2
)

// forecast works out how long a pool's jobs need, in seconds. Infinity means no telling.
type forecast struct {
	*Pool
	now    time.Time
	byHost map[string]sample
	limits *dispatch.Config
	quotas []quota
	// unsettled means that something outside the pool will change its work or its ceilings.
	unsettled bool
}

// quota is an allowance of calls that is renewed at 00:00 UTC.
type quota struct{ perDay, left float64 }

// all is the time for the whole backlog.
func (f forecast) all(o outlook) float64 {
	return max(f.underCeilings(float64(f.Backlog), o), f.slowestHost(f.pace.Hosts, o), f.lastRetry(o)) + f.tail(o)
}

// underCeilings is the time for jobs under the pool's own ceilings, after any pause.
func (f forecast) underCeilings(jobs float64, o outlook) float64 {
	wait, known := f.wait(f.now)
	if !known || f.unsettled || f.pace.Grows || f.AtMost || len(f.calls) < fewestCalls || f.BoundBy == limit.BoundLostCalls {
		return math.Inf(1)
	}
	calls := jobs * f.calls.callsPerJob(o)
	rate := f.rate(o)
	if rate == 0 || math.IsInf(calls, 1) {
		return math.Inf(1)
	}
	paced := func(calls float64, recent starts, inFlight int) float64 {
		if f.PerMinute == 0 {
			return calls / rate
		}
		return max(calls/rate, recent.secondsToStart(calls-float64(inFlight), f.PerMinute, f.now))
	}
	seconds := max(paced(calls, f.pace.Starts, f.InFlight), wait+paced(calls, nil, f.InFlight))
	midnight := f.now.Truncate(24 * time.Hour).Add(24 * time.Hour).Sub(f.now).Seconds()
	for _, q := range f.quotas {
		over := calls - max(0, q.left)
		if wait >= midnight {
			over = calls
		}
		if over > 0 {
			fullDays := math.Ceil(over/q.perDay) - 1
			start := midnight + math.Floor(max(0, wait-midnight)/daySeconds)*daySeconds
			seconds = max(seconds, start+fullDays*daySeconds+paced(over-fullDays*q.perDay, nil, 0))
		}
	}
	return seconds
}

// rate is the calls a second that the pool can make, apart from its ceilings by the minute
// and the day; 0 if there is no telling.
func (f forecast) rate(o outlook) float64 {
	bySlots := float64(f.Concurrency) / f.callSeconds(o)
	mayHaveMinute := f.PerMinute == 0 && f.Endpoint != fetcher.Direct && f.Endpoint != fetcher.Browser
	if f.Concurrency > 0 && !mayHaveMinute && f.BoundBy != dispatch.BoundStorage && f.BoundBy != dispatch.BoundTrial {
		return bySlots
	}
	// No known ceiling sets the pace, so only keeping to it shows what it is.
	seen := starts(f.pace.Starts).steadyRate(f.now)
	switch f.BoundBy {
	case limit.BoundMinute, limit.BoundRamp, dispatch.BoundHosts, dispatch.BoundStorage, dispatch.BoundTrial:
		return seen
	case limit.BoundSlots:
		if alike(seen, float64(f.InFlight)/f.callSeconds(likely)) {
			return seen
		}
	}
	return 0
}

// callSeconds is the mean length of the calls to come, each at the pace of its host.
func (f forecast) callSeconds(o outlook) float64 {
	usual := f.calls.seconds(o)
	// Hosts that have had no call may be slower, and the fewer have been seen the less can be said.
	unseen := usual * (1 + float64(o)/math.Sqrt(float64(len(f.byHost))))
	seconds, jobs := 0.0, 0
	for _, host := range f.pace.Hosts {
		each := unseen
		if own := f.byHost[host.Host]; len(own) >= fewestCalls {
			each = own.seconds(o)
		} else if len(own) > 0 {
			each = usual
		}
		seconds, jobs = seconds+each*float64(host.Jobs), jobs+host.Jobs
	}
	if jobs == 0 {
		return usual
	}
	return seconds / float64(jobs)
}

// slowestHost is the longest time that one of hosts needs under its own limits.
func (f forecast) slowestHost(hosts []report.HostBacklog, o outlook) (seconds float64) {
	if len(f.calls) < fewestCalls {
		return math.Inf(1)
	}
	for _, host := range hosts {
		if f.pace.HostsUncounted && o == gloomy {
			host.Jobs = f.Backlog
		}
		seconds = max(seconds, f.hostSeconds(host, o))
	}
	return seconds
}

func (f forecast) hostSeconds(host report.HostBacklog, o outlook) float64 {
	own, ceiling := f.byHost[host.Host], f.limits.HostLimit(f.Endpoint, host.Host)
	rest := max(0, host.ReadyAt.Sub(f.now).Seconds())
	each := ceiling.Delay.Seconds()
	switch spaced := f.BoundBy == dispatch.BoundHosts || rest > 0; {
	case spaced && len(own) >= 2 && own.callsPerJob(likely) > 2 && own.spacing() > each:
		return math.Inf(1) // its failures have slowed it, and each answer changes by how much
	case spaced && len(own) >= 2:
		each = max(each, own.spacing())
	case rest > each && !host.Trouble:
		return math.Inf(1) // its delay has yet to show
	}
	if o == gloomy && f.Endpoint == fetcher.Direct {
		each = max(each, own.longestDelay())
	}
	if len(own) < fewestCalls {
		own = f.calls
	}
	if ceiling.Concurrency > 0 {
		each = max(each, own.seconds(o)/float64(ceiling.Concurrency))
	}
	if host.Trouble && o == gloomy {
		rest = 2*rest + troubleSeconds
	}
	if each == 0 {
		return rest
	}
	calls := float64(host.Jobs) * own.callsPerJob(o)
	if rest > 0 {
		calls-- // the rest is the first one's delay
	}
	calls += float64(o) // the last answer may not be stored yet, nor the last start
	return rest + calls*each
}

// lastRetry is the time until the last retry that waits. It may fail again, and wait twice as long.
func (f forecast) lastRetry(o outlook) float64 {
	return max(0, f.pace.LastRetryAt.Sub(f.now).Seconds()) * (1 + float64(o))
}

// tail is what the last job may add: its call, and its retries if jobs are seen to need any.
func (f forecast) tail(o outlook) (seconds float64) {
	if o == likely || len(f.calls) == 0 {
		return 0
	}
	for _, call := range f.calls {
		seconds = max(seconds, float64(call.DurationMS)/1000)
	}
	if f.calls.callsPerJob(likely) > 1 || !f.pace.LastRetryAt.IsZero() {
		seconds += usualRetries*seconds + retrySeconds
	}
	if f.PerMinute > 0 && f.Backlog+starts(f.pace.Starts).between(time.Time{}, f.now) > f.PerMinute {
		seconds += 2 + 60/float64(f.PerMinute) // starts are known only to the second
	}
	return seconds
}

// wait is the time until p runs again. After some stops it only tries again.
func (p *Pool) wait(now time.Time) (seconds float64, known bool) {
	if p.State == limit.Running {
		return 0, true
	}
	switch p.Reason {
	case limit.ReasonKeyRejected, limit.ReasonOutage, dispatch.ReasonProxyDown,
		string(fetcher.PlatformDisabled), string(fetcher.PlatformUnavailable), string(fetcher.PlatformCapacity):
		return 0, false
	}
	return max(0, p.ResumesAt.Sub(now).Seconds()), !p.ResumesAt.IsZero()
}
