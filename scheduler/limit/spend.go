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

// turnDay starts a new day's counts. A clock that is set back gives nothing
// back: the counts stand until its next new day.
func (g *Governor) turnDay() {
	today := utcDay(g.wall)
	if today == g.day || today == g.day-1 {
		return
	}
	if today > g.day {
		g.creditsToday = 0
		for _, m := range g.foura {
			m.quota = quota{perDay: m.quota.perDay, used: m.quota.carried}
		}
	}
	g.day = today
}

func (g *Governor) chargeDay(c *Call) {
	c.day = g.day
	if q := &c.meter.quota; q.perDay > 0 && utcDay(g.wall.Add(travel)) > g.day {
		q.carried++
	}
	c.meter.quota.used++
}

// spent says how the day's credits or calls stop m, if they do.
func (g *Governor) spent(m *meter, price int) standstill {
	var reason string
	switch {
	case m.quota.perDay > 0 && m.quota.used >= m.quota.perDay:
		reason = ReasonPerDay
	case price > 0 && g.cfg.CreditsPerDay > 0 && g.creditsToday+price > g.cfg.CreditsPerDay:
		reason = ReasonCreditsPerDay
	default:
		return standstill{}
	}
	resetsAt := time.Unix((g.day+1)*secondsPerDay, 0).UTC()
	return standstill{reason: reason, stop: true, resetsAt: resetsAt, until: g.now + g.until(resetsAt, 48*time.Hour)}
}
