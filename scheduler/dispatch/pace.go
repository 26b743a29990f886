package dispatch

import (
	"math"
	"time"
)

// A buffer holds leadTime of work: enough for a few commits. At a modest pace commits are
// a second apart, so it holds slowLeadTime of work, up to slowLead jobs.
const (
	leadTime     = 400 * time.Millisecond
	slowLeadTime = 1500 * time.Millisecond
	slowLead     = 3 * manyResults / 2
)

// pace estimates how many events came in the last leadTime, and in the last slowLeadTime.
type pace struct {
	recent, slow float64
	at           time.Time
}

func (m pace) asOf(now time.Time) pace {
	passed := float64(max(now.Sub(m.at), 0))
	return pace{m.recent * math.Exp(-passed/float64(leadTime)), m.slow * math.Exp(-passed/float64(slowLeadTime)), now}
}

func (m *pace) tick(now time.Time) {
	*m = m.asOf(now)
	m.recent++
	m.slow++
}

// ahead is how many events to prepare for. If the buffer ran dry it was the limit,
// and the count understates the pace.
func (m *pace) ahead(now time.Time, ranDry bool) int {
	counts := m.asOf(now)
	if ranDry && counts.recent >= 3 {
		counts.recent *= 6
	}
	return int(max(counts.recent, min(counts.slow, slowLead)))
}
