package snapshot

import (
	"math"
	"time"

	"crawld/store/report"
)

// sample is some of the latest calls, newest first, as a guide to those to come.
type sample []report.RecentCall

func (s sample) by(key func(report.RecentCall) string) map[string]sample {
	groups := map[string]sample{}
	for _, call := range s {
		groups[key(call)] = append(groups[key(call)], call)
	}
	return groups
}

func (s sample) byHost() map[string]sample {
	return s.by(func(call report.RecentCall) string { return call.Host })
}

func (s sample) byBatch() map[string]sample {
	return s.by(func(call report.RecentCall) string { return call.Batch })
}

// mean is the mean of a figure, and its standard error. It needs a call.
func (s sample) mean(figure func(report.RecentCall) float64) (mean, standardError float64) {
	var sum, squares float64
	for _, call := range s {
		sum += figure(call)
		squares += figure(call) * figure(call)
	}
	n := float64(len(s))
	mean = sum / n
	return mean, math.Sqrt(max(0, squares/n-mean*mean) / max(1, n-1))
}

// seconds is how long a call takes.
func (s sample) seconds(o outlook) float64 {
	mean, standardError := s.mean(func(call report.RecentCall) float64 { return float64(call.DurationMS) / 1000 })
	return max(0.001, mean+float64(o)*standardError)
}

func (s sample) price() float64 {
	price, _ := s.mean(func(call report.RecentCall) float64 { return float64(call.CreditsBilled) })
	return price
}

// callsPerJob counts retries in. It is infinite if no job is seen to end. Retries come late,
// so at worst each job that fails at first uses all of its attempts.
func (s sample) callsPerJob(o outlook) float64 {
	var final, first, failedAtFirst float64
	for _, call := range s {
		if call.Final {
			final++
		}
		if !call.Retry {
			first++
		}
		if !call.Retry && !call.Final {
			failedAtFirst++
		}
	}
	seen := float64(len(s)) / final
	if o == likely || first == 0 {
		return seen
	}
	if 2*failedAtFirst > first {
		return math.Inf(1) // that is a host or route in trouble, which is paused for longer and longer
	}
	return max(seen, 1+usualRetries*failedAtFirst/first)
}

// spacing is the shortest time between two of the last few starts. That shows a delay which
// the config does not, such as a Crawl-delay. It needs two calls.
func (s sample) spacing() float64 {
	shortest := math.Inf(1)
	for i := 1; i < min(len(s), 8); i++ {
		shortest = min(shortest, s[i-1].StartedAt.Sub(s[i].StartedAt.Time).Seconds())
	}
	return shortest
}

// unseenDelay is the Crawl-delay, in seconds, that a host is feared to have until its calls show otherwise.
const unseenDelay = 5

// longestDelay is the most that one host's calls leave room for.
func (s sample) longestDelay() float64 {
	if len(s) < 2 {
		return unseenDelay
	}
	return s.spacing()
}

// starts is the calls of the last two minutes.
type starts []report.SecondTotal

// between counts those that started after from, and by to.
func (s starts) between(from, to time.Time) (calls int) {
	for _, second := range s {
		if second.Second.After(from) && !second.Second.After(to) {
			calls += second.Calls
		}
	}
	return calls
}

// steadyRate is the calls a second, if the last two minutes have had about as many; otherwise 0.
func (s starts) steadyRate(now time.Time) float64 {
	minuteAgo := now.Add(-time.Minute)
	before, last := float64(s.between(minuteAgo.Add(-time.Minute), minuteAgo)), float64(s.between(minuteAgo, now))
	if !alike(before, last) {
		return 0
	}
	return last / 60
}

// alike is whether two figures are near enough for an ETA to go by either.
func alike(a, b float64) bool { return max(a, b) <= mostDoubt*min(a, b) }

// secondsToStart is how long so many more calls need under a ceiling by the minute. Like the
// governor, it allows for a fixed minute that begins at any second, in which the calls of the
// minute before count less and less.
func (s starts) secondsToStart(calls float64, perMinute int, now time.Time) (seconds float64) {
	for ago := range 60 {
		begin := now.Add(-time.Duration(ago) * time.Second)
		previous, room := float64(s.between(begin.Add(-time.Minute), begin)), float64(perMinute-s.between(begin, now))
		switch {
		case calls > room:
			seconds = max(seconds, 60+60*(calls-room)/float64(perMinute)-float64(ago))
		case previous > room-calls:
			seconds = max(seconds, 60*(1-(room-calls)/previous)-float64(ago))
		}
	}
	return seconds
}
