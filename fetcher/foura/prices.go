package foura

import (
	"sync"

	"crawld/fetcher"
)

// prices remembers the dearest call that FourA has reported on each endpoint.
type prices struct {
	mu      sync.Mutex
	highest map[fetcher.Endpoint]int
}

func (p *prices) note(endpoint fetcher.Endpoint, credits int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.highest == nil {
		p.highest = map[fetcher.Endpoint]int{}
	}
	p.highest[endpoint] = max(p.highest[endpoint], credits)
}

// upperBound is what a call of unknown cost could have been billed.
func (p *prices) upperBound(endpoint fetcher.Endpoint) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(p.highest[endpoint], endpoint.DearestPrice())
}
