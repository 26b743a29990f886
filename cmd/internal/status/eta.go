package status

import (
	"math"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/limit"
	"crawld/store/report"
)

const daySeconds = 24 * 60 * 60

// work sums the parts of a backlog. Pools run side by side, so it ends when its
// slowest part does. With a batch, the parts are that batch's.
func (s *Snapshot) work(parts []report.QueuedJobs, batch *string) Work {
	var w Work
	seconds, known := 0.0, s.DaemonRunning
	for _, part := range parts {
		if part.Backlog == 0 {
			continue
		}
		w.Backlog += part.Backlog
		w.AtMost = w.AtMost || part.AtMost
		pool := s.pool(part.Endpoint)
		if pool == nil {
			known = false
			continue
		}
		calls := float64(pool.Backlog)
		if batch != nil {
			calls = pool.callsUntilDone(*batch, part.Backlog)
		}
		needed, ok := s.secondsFor(*pool, calls)
		seconds, known = max(seconds, needed), known && ok
	}
	if known && w.Backlog > 0 {
		w.ETASeconds = new(int64(math.Ceil(seconds)))
		w.ETA = span(float64(*w.ETASeconds))
		if w.AtMost {
			w.ETA = "under " + w.ETA
		}
	}
	return w
}

// callsUntilDone is how many calls the pool makes before a batch's jobs are
// through, if the batch keeps its share of the latest calls.
func (p *Pool) callsUntilDone(batch string, jobs int) float64 {
	all := 0
	for _, calls := range p.latest {
		all += calls
	}
	if p.latest[batch] == 0 {
		return float64(p.Backlog)
	}
	return min(float64(p.Backlog), float64(jobs)*float64(all)/float64(p.latest[batch]))
}

// secondsFor is how long p needs for so many calls under all of its ceilings.
func (s *Snapshot) secondsFor(p Pool, calls float64) (seconds float64, known bool) {
	now := s.At.Time
	wait, known := p.wait(now)
	rate := p.rate(now)
	if !known || rate == 0 {
		return 0, false
	}
	// afresh is the time for calls that start on an unused minute.
	afresh := func(calls float64) float64 { return Pool{PerMinute: p.PerMinute}.pace(calls, rate, now) }
	seconds = p.pace(calls, rate, now)
	if wait > 0 {
		seconds = max(seconds, wait+afresh(calls))
	}
	midnight := now.Truncate(24 * time.Hour).Add(24 * time.Hour).Sub(now).Seconds()
	for _, q := range s.quotas(p) {
		over := calls - max(0, q.left)
		if wait >= midnight {
			over = calls
		}
		if over > 0 {
			fullDays := math.Ceil(over/q.perDay) - 1
			start := midnight + math.Floor(max(0, wait-midnight)/daySeconds)*daySeconds
			seconds = max(seconds, start+fullDays*daySeconds+afresh(over-fullDays*q.perDay))
		}
	}
	return seconds, true
}

// wait is the time until p runs again. After some stops it only tries again.
func (p Pool) wait(now time.Time) (seconds float64, known bool) {
	if p.State == limit.Running {
		return 0, true
	}
	switch p.Reason {
	case limit.ReasonKeyRejected, limit.ReasonOutage, string(fetcher.PlatformDisabled), string(fetcher.PlatformUnavailable):
		return 0, false
	}
	return max(0, p.ResumesAt.Sub(now).Seconds()), !p.ResumesAt.IsZero()
}

// rate is the calls a second that p can make apart from its ceilings by the
// minute and the day; 0 if there is no telling.
func (p Pool) rate(now time.Time) float64 {
	seen := 0.0
	if p.UsedThisMinute > 0 {
		seen = float64(p.UsedThisMinute) / max(1, now.Sub(p.usedSince).Seconds())
	}
	switch {
	case p.BoundBy == limit.BoundLostCalls:
		return 0
	case p.BoundBy == dispatch.BoundHosts || p.BoundBy == dispatch.BoundStorage:
		return seen
	case p.Concurrency > 0 && p.CallMS > 0:
		return float64(p.Concurrency) * 1000 / float64(p.CallMS)
	case seen > 0:
		return seen
	}
	return float64(p.PerMinute) / 60
}

// pace is the time for calls at rate under the ceiling by the minute. What does
// not fit in this minute waits for the minute's first call to grow old.
func (p Pool) pace(calls, rate float64, now time.Time) float64 {
	seconds := calls / rate
	over := calls - float64(p.InFlight)
	if p.BoundBy != limit.BoundMinute {
		over -= float64(max(0, p.PerMinute-p.UsedThisMinute))
	}
	if p.PerMinute == 0 || over <= 0 {
		return seconds
	}
	wait := 60.0
	if p.UsedThisMinute > 0 {
		wait = max(0, wait-now.Sub(p.usedSince).Seconds())
	}
	return max(seconds, wait+60*over/float64(p.PerMinute))
}

// quota is an allowance of calls that is renewed at 00:00 UTC.
type quota struct{ perDay, left float64 }

func (s *Snapshot) quotas(p Pool) []quota {
	var quotas []quota
	if p.PerDay > 0 {
		quotas = append(quotas, quota{float64(p.PerDay), float64(p.PerDay - p.UsedToday + p.InFlight)})
	}
	if s.CreditsPerDay > 0 && p.price > 0 {
		// The pools share the cap, each in step with what its backlog costs.
		cost := 0.0
		for _, other := range s.Pools {
			cost += float64(other.Backlog) * other.price
		}
		callsPerCredit := float64(p.Backlog) / cost
		quotas = append(quotas, quota{
			float64(s.CreditsPerDay) * callsPerCredit, float64(s.CreditsPerDay-s.CreditsToday) * callsPerCredit,
		})
	}
	return quotas
}
