package gateway

import (
	"maps"
	"time"
)

// Stats holds the totals since New, indexed by Service.
type Stats [NumServices]ServiceStats

// ServiceStats is what one service has seen.
type ServiceStats struct {
	Admitted     int64
	Refusals     map[Reason]int64 // calls refused in a cooldown count as Rate
	Cooldowns    int64            // cooldowns begun
	InFlight     int
	PeakInFlight int
	Busy         time.Duration // summed over slots, calls still in flight included
	Credits      int64
	Bytes        int64
}

// Refused returns the number of refusals for any reason.
func (s ServiceStats) Refused() int64 {
	var total int64
	for _, n := range s.Refusals {
		total += n
	}
	return total
}

// Stats returns a copy of the totals up to now.
func (g *Gateway) Stats(now time.Time) Stats {
	g.advance(now)
	var stats Stats
	for s := range g.services {
		m := &g.services[s]
		m.accrue(g.now)
		stats[s] = m.stats
		stats[s].Refusals = maps.Clone(m.stats.Refusals)
	}
	return stats
}

// accrue brings Busy up to now; it must run before InFlight changes.
func (m *meter) accrue(now int64) {
	m.stats.Busy += time.Duration(int64(m.stats.InFlight) * (now - m.busySince))
	m.busySince = now
}
