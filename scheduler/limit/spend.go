package limit

import "time"

// credits counts one UTC day's spending.
type credits struct {
	spent    int
	reserved int // for calls in flight
}

// quota counts one pool's calls in a UTC day.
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
		g.credits.spent = 0
		for _, p := range g.foura {
			p.quota = quota{perDay: p.quota.perDay, used: p.quota.carried}
		}
	}
	g.day = today
}

func (g *Governor) chargeDay(c *Call) {
	g.credits.reserved += c.pool.price
	c.day = g.day
	if q := &c.pool.quota; q.perDay > 0 && utcDay(g.wall.Add(travel)) > g.day {
		q.carried++
	}
	c.pool.quota.used++
}

// spent says how the day's credits or calls stop p, if they do.
func (g *Governor) spent(p *pool, price int) hold {
	var reason string
	switch {
	case p.quota.perDay > 0 && p.quota.used >= p.quota.perDay:
		reason = ReasonPerDay
	case price > 0 && g.cfg.CreditsPerDay > 0 && g.credits.spent+price > g.cfg.CreditsPerDay:
		reason = ReasonCreditsPerDay
	default:
		return hold{}
	}
	resetsAt := time.Unix((g.day+1)*secondsPerDay, 0).UTC()
	return hold{reason: reason, stop: true, resetsAt: resetsAt, until: g.now + g.until(resetsAt, 48*time.Hour)}
}

// affords reports whether one more call on p stays under the cap even if every
// call in flight is billed.
func (g *Governor) affords(p *pool) bool {
	return g.cfg.CreditsPerDay == 0 || g.credits.spent+g.credits.reserved+p.price <= g.cfg.CreditsPerDay
}
