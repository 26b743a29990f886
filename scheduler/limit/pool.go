package limit

import "crawld/fetcher"

// pool is all that is known of one endpoint.
type pool struct {
	endpoint fetcher.Endpoint
	price    int
	waiting  bool
	bound    Bound // what last held back a call that still waits
	boundAt  tick

	slots   slots
	rate    rate
	quota   quota
	ramp    ramp
	gate    gate
	contest contest

	failures      int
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

// room says what keeps the pool from having this many free slots and this many
// calls left in its minute.
func (p *pool) room(slots, calls int, now tick) obstacle {
	if p.dayIsReserved() {
		return obstacle{bound: BoundDay}
	}
	if o := p.rate.obstacle(calls, p.contest.pending, now); o.blocks() {
		return o
	}
	return p.slots.obstacle(slots, now)
}
