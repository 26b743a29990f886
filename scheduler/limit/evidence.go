package limit

import (
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"crawld/fetcher"
)

// depth says how far down auto's ladder a call goes, as the number of endpoints
// that it may use: single, then proxy, then browser.
type depth int

const (
	toSingle depth = iota + 1
	toProxy
	toBrowser
)

const (
	trackedHosts = 4096
	// hostProof shallow answers in a row predict that a host's next is shallow too.
	hostProof = 3
	// Predictions are acted on once enoughTrust of them have come true. A wrong
	// one costs wrongCost, so only those that fail less often than that count.
	enoughTrust = 50
	wrongCost   = 150
	mostTrust   = 600
	// lookBack is how many calls decide what the next one, whose host is not yet
	// known, must find free. So at most one in that many finds less than it needs.
	lookBack = 100
)

// ladderUse is the most calls that an auto answer can stand for in single,
// proxy and browser, and how deep it went.
func ladderUse(rung string, subCalls int) (calls [toBrowser]int, reached depth) {
	n := min(max(subCalls, 1), 100)
	earlier, browser := min(n-1, 1), 1
	if n > int(toBrowser) {
		browser = 2 // alone, then through a proxy
	}
	switch rung {
	case "probe", "cache":
		// A further sub-call may have been a proxy call that ran alongside and lost.
		return [...]int{n, n - 1, 0}, toSingle + depth(earlier)
	case "proxy":
		return [...]int{earlier, n, 0}, toProxy
	case "browser":
		return [...]int{earlier, n - 1, browser}, toBrowser
	}
	return [...]int{1, n, browser}, toBrowser
}

// byDepth holds a number for staying within single, and one for staying within proxy.
type byDepth [toBrowser - 1]int

// first is the shallowest depth whose number reaches least.
func (b byDepth) first(least int) depth {
	for i, n := range b {
		if n >= least {
			return depth(i + 1)
		}
	}
	return toBrowser
}

// extend lengthens the streaks that a call of depth d keeps up, and ends the others.
func (b byDepth) extend(d depth, by, longest int) byDepth {
	for i := range b {
		if b[i] = min(b[i]+by, longest); d > depth(i+1) {
			b[i] = 0
		}
	}
	return b
}

// evidence is what auto's answers have shown of the endpoints that each host needs.
type evidence struct {
	hosts  *simplelru.LRU[string, byDepth] // answers in a row
	trust  byDepth
	recent byDepth // calls in a row that were predicted to stay shallow
	// paired counts down from the last answer whose sub-calls may have overlapped.
	paired int
}

func newEvidence() evidence {
	hosts, _ := simplelru.NewLRU[string, byDepth](trackedHosts, nil) // fails only for a size below 1
	return evidence{hosts: hosts}
}

// trusted is the shallowest depth that predictions may be acted on for.
func (e *evidence) trusted() depth { return e.trust.first(enoughTrust) }

// likely is the depth to make room for before the host is known.
func (e *evidence) likely() depth { return max(e.recent.first(lookBack), e.trusted()) }

func (e *evidence) predicted(host string) depth {
	streaks, _ := e.hosts.Peek(host)
	return streaks.first(hostProof)
}

// reserve returns the depth that a call to host must reserve.
func (e *evidence) reserve(host string) depth {
	d := e.predicted(host)
	e.recent = e.recent.extend(d, 1, lookBack)
	return max(d, e.trusted())
}

// slots is how many of m's an auto call reserves. One call may run two proxy
// sub-calls at once, which shows as more sub-calls than its rung explains.
func (e *evidence) slots(m *meter) int {
	if e.paired > 0 && m.endpoint == fetcher.Proxy && m.slots.width >= 4 {
		return 2
	}
	return 1
}

// note records an answer, and reports whether it changed what calls must reserve.
func (e *evidence) note(host string, reached depth, subCalls int) (changed bool) {
	if e.paired = max(e.paired-1, 0); subCalls > max(int(reached)-1, 1) {
		e.paired = lookBack
	}
	predicted, trusted := e.predicted(host), e.trusted()
	for d := predicted; d < toBrowser; d++ {
		trust := &e.trust[d-1]
		if *trust = min(*trust+1, mostTrust); reached > d {
			*trust = max(*trust-wrongCost, -wrongCost)
		}
	}
	streaks, _ := e.hosts.Peek(host)
	e.hosts.Add(host, streaks.extend(reached, 1, hostProof))
	return e.trusted() != trusted || trusted < toBrowser && e.predicted(host) != predicted
}
