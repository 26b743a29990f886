package limit

import "time"

// quota counts one endpoint's calls in a UTC day.
type quota struct {
	perDay int
	used   int
	byAuto int // the part of used that auto calls made
	// carried counts calls so close to midnight that they may arrive after it.
	carried int
}

// budget keeps a UTC day's calls and credits within their caps.
type budget struct {
	clock         *clock
	foura         [4]*meter
	creditsPerDay int // 0 for no cap

	day          int64
	creditsToday int
}

// turnDay starts a new day's counts. A clock that is set back gives nothing
// back: the counts stand until its next new day.
func (b *budget) turnDay() {
	today := utcDay(b.clock.wall)
	if today == b.day || today == b.day-1 {
		return
	}
	if today > b.day {
		b.creditsToday = 0
		for _, m := range b.foura {
			m.quota = quota{perDay: m.quota.perDay, used: m.quota.carried}
		}
	}
	b.day = today
}

func (b *budget) chargeDay(c *Call) {
	c.day = b.day
	if q := &c.meter.quota; q.perDay > 0 && utcDay(b.clock.wall.Add(travel)) > b.day {
		q.carried++
	}
	c.meter.quota.used++
}

// spent says how the day's credits or calls stop m, if they do.
func (b *budget) spent(m *meter, price int) standstill {
	var reason string
	switch {
	case m.quota.perDay > 0 && m.quota.used >= m.quota.perDay:
		reason = ReasonPerDay
	case price > 0 && b.creditsPerDay > 0 && b.creditsToday+price > b.creditsPerDay:
		reason = ReasonCreditsPerDay
	default:
		return standstill{}
	}
	resetsAt := time.Unix((b.day+1)*secondsPerDay, 0).UTC()
	return standstill{reason: reason, stop: true, resetsAt: resetsAt, until: b.clock.now + b.clock.until(resetsAt, 48*time.Hour)}
}
