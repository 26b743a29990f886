package dispatch

import (
	"math"
	"time"
)

// leadTime is how much work a buffer holds: enough for a few commits.
const leadTime = 400 * time.Millisecond

// meter estimates how many events came in the last leadTime.
type meter struct {
	count float64
	at    time.Time
}

func (m *meter) read(now time.Time) float64 {
	return m.count * math.Exp(-float64(max(now.Sub(m.at), 0))/float64(leadTime))
}

func (m *meter) tick(now time.Time) { m.count, m.at = m.read(now)+1, now }

// ahead is how many events to prepare for. If the buffer ran dry it was the limit,
// and the count understates the pace.
func (m *meter) ahead(now time.Time, ranDry bool) int {
	count := int(m.read(now))
	if ranDry && count > 2 {
		return 6 * count
	}
	return count
}
