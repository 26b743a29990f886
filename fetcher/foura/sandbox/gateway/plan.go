package gateway

import "time"

// Service is one of FourA's three metered backends. Auto is not among them:
// each of its sub-calls is a call to one of these.
type Service int

// The services, usable as indexes from 0 to NumServices-1.
const (
	Single Service = iota
	Proxy
	Browser
	NumServices = 3
)

// String returns the service's name on the wire.
func (s Service) String() string {
	return [NumServices]string{"single", "proxy", "browser"}[s]
}

// Counting is a reading of FourA's "sliding minute".
type Counting int

const (
	// ExactLog admits a call while fewer than the ceiling arrived in the last 60 s.
	ExactLog Counting = iota
	// Weighted keeps two fixed one-minute buckets and admits a call while
	// previous*(1-elapsed/60s) + current + 1 is within the ceiling.
	Weighted
)

// Ceilings bounds calls in flight and calls in a sliding minute.
type Ceilings struct {
	Slots     int
	PerMinute int
}

// Plan is everything that a Gateway enforces. A zero limit is no limit.
type Plan struct {
	Single        Ceilings
	Proxy         Ceilings
	BrowserSlots  int
	BrowserPerDay int // admitted calls per UTC day, failed ones included

	Counting Counting
	Phase    time.Duration // Weighted buckets begin this long after each whole minute

	Credits   int64     // per billing period
	Bandwidth int64     // bytes per billing period
	ResetsAt  time.Time // end of a billing period, repeating monthly; zero is the 1st, 00:00 UTC

	// The platform's own limits come before the plan's, API first. Their
	// minute is always an exact log.
	API      Ceilings // across all services
	Platform [NumServices]Ceilings
}

func (p *Plan) ceilings(s Service) Ceilings {
	return [NumServices]Ceilings{p.Single, p.Proxy, {Slots: p.BrowserSlots}}[s]
}

// periodEnd returns the first end of a billing period after now.
func (p *Plan) periodEnd(now time.Time) time.Time {
	end := p.ResetsAt.UTC()
	if end.IsZero() {
		year, month, _ := now.UTC().Date()
		end = time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	}
	for !end.After(now) {
		end = end.AddDate(0, 1, 0)
	}
	return end
}
