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

// bill counts what a call cost, and reports whether that has changed m's price.
func (b *budget) bill(m *meter, r *fetcher.Result) (changed bool) {
	b.creditsToday += r.CreditsBilled
	reported := r.Credits
	if reported == 0 && r.Outcome == fetcher.Success {
		reported = m.price.on(m.endpoint) // FourA named none, and calls must not go alone for ever
	}
	changed = reported > 0 && (!b.knowsPrice(m) || reported > m.price.Credits)
	if changed {
		m.price = price{reported, b.day}
	}
	return changed
}

// knowsPrice reports whether FourA has named a price today. An older one may have
// changed, and if it were above the cap no call could ever correct it.
func (b *budget) knowsPrice(m *meter) bool { return m.price.Credits > 0 && m.price.Day == b.day }

// reservation is what a call on m counts against the cap until it ends. It is
// never below the usual price, since cheap calls do not rule out a dear one.
func (b *budget) reservation(m *meter) int {
	if !b.knowsPrice(m) {
		return m.endpoint.UsualPrice()
	}
	return max(m.price.Credits, m.endpoint.UsualPrice())
}

// affords reports whether one more call on m stays under the cap even if every
// call in flight is billed. While its price is unknown, a call goes alone.
func (b *budget) affords(m *meter) bool {
	if b.creditsPerDay == 0 {
		return true
	}
	if !b.knowsPrice(m) && m.slots.inFlight > 0 {
		return false
	}
	credits := b.creditsToday + b.reservation(m)
	for _, other := range b.foura {
		credits += other.slots.inFlight * b.reservation(other)
	}
	return credits <= b.creditsPerDay
}
