package dispatch

import "fmt"

// Leftovers names something that is still counted as in use, or returns "". Once
// nothing is under way or unsaved, anything is a leak.
func (d *Dispatcher) Leftovers() string {
	if d.outbox.backlog != (backlog{}) || len(d.robots.fetching) > 0 {
		return fmt.Sprintf("the backlog %v and %d robots.txt", d.outbox.backlog, len(d.robots.fetching))
	}
	for _, l := range d.pools.lanes() {
		calls := l.inFlight + l.host.slots.calls
		for _, h := range l.healths() {
			calls += h.probe.calls
		}
		if calls != 0 {
			return fmt.Sprintf("calls to %s on %s", l.name, l.endpoint)
		}
	}
	return ""
}
