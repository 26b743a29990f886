package limit

import "crawld/fetcher"

// meter is all that is known of one endpoint's limits, and of their use.
type meter struct {
	endpoint fetcher.Endpoint
	price    price
	callTime callTime
	paused   bool // by the operator
	waiting  bool
	bound    Bound // what last kept back a call that still waits
	boundAt  tick

	slots   slots
	rate    rate
	quota   quota
	ramp    ramp
	breaker breaker
	contest contest

	failures      failures
	lastServed    servedCall
	narrowedAfter uint64 // the newest call that started before the last narrowing
	told          told
}

// obstacle is what keeps a call from starting, and when it may have gone; 0
// means only when a call ends.
type obstacle struct {
	bound Bound
	at    tick
}

func (o obstacle) blocks() bool { return o.bound != BoundNone }

// room says what keeps the endpoint from having this many free slots and this many
// calls left in its minute.
func (m *meter) room(slots, calls int, now tick) obstacle {
	if m.dayIsReserved() {
		return obstacle{bound: BoundDay}
	}
	if o := m.rate.obstacle(calls, m.contest.pending, now); o.blocks() {
		return o
	}
	return m.slots.obstacle(slots, now)
}
