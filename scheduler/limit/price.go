package limit

import (
	"cmp"

	"crawld/fetcher"
)

// price is the dearest call that FourA reported for an endpoint on the UTC day
// Day. The zero value means that it has reported none.
type price struct {
	Credits int   `json:"credits"`
	Day     int64 `json:"day"`
}

// on is what a call on e is taken to cost.
func (p price) on(e fetcher.Endpoint) int { return cmp.Or(max(p.Credits, 0), e.UsualPrice()) }

// Price is what to book for a call on e whose answer was lost: the dearest that
// FourA reported on the last day that it reported any, or else the usual price.
func (g *Governor) Price(e fetcher.Endpoint) int { return g.meter(e).price.on(e) }

// RememberedPrice is the Price of the Governor that gave this Memory. It books
// the calls that a crash interrupted, which Restore must already be told of.
func RememberedPrice(state []byte, e fetcher.Endpoint) int {
	return readMemory(state).Meters[e].Price.on(e)
}

// notePrice learns from what a call cost.
func (g *Governor) notePrice(m *meter, r *fetcher.Result) {
	reported := r.Credits
	if reported == 0 && r.Outcome == fetcher.Success {
		reported = g.Price(m.endpoint) // FourA named none, and calls must not go alone for ever
	}
	if reported > 0 && (!g.knowsPrice(m) || reported > m.price.Credits) {
		m.price, g.dirty = price{reported, g.day}, true
	}
}

// knowsPrice reports whether FourA has named a price today. An older one may have
// changed, and if it were above the cap no call could ever correct it.
func (g *Governor) knowsPrice(m *meter) bool { return m.price.Credits > 0 && m.price.Day == g.day }

// reservation is what a call on m counts against the cap until it ends. It is
// never below the usual price, since cheap calls do not rule out a dear one.
func (g *Governor) reservation(m *meter) int {
	if !g.knowsPrice(m) {
		return m.endpoint.UsualPrice()
	}
	return max(m.price.Credits, m.endpoint.UsualPrice())
}

// affords reports whether one more call on m stays under the cap even if every
// call in flight is billed. While its price is unknown, a call goes alone.
func (g *Governor) affords(m *meter) bool {
	if g.cfg.CreditsPerDay == 0 {
		return true
	}
	if !g.knowsPrice(m) && m.slots.inFlight > 0 {
		return false
	}
	credits := g.creditsToday + g.reservation(m)
	for _, other := range g.foura {
		credits += other.slots.inFlight * g.reservation(other)
	}
	return credits <= g.cfg.CreditsPerDay
}
