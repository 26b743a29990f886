package limit

import (
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"crawld/fetcher"
)

// depth says how far down auto's ladder a call goes, as the number of pools
// that it may use: single, then proxy, then browser.
type depth int

const (
	toSingle depth = iota + 1
	toProxy
	toBrowser
)

const (
	trackedHosts = 4096
	// A host is trusted to stay shallow after this many such answers running.
	// The number doubles when trust proves wrong, and halves when it holds.
	shortestProof = 3
	longestProof  = 192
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

// runs counts a host's latest answers that stopped at single, and by proxy.
type runs [toBrowser - 1]int

// evidence is what auto's answers have shown of the pools that each host needs.
type evidence struct {
	hosts   *simplelru.LRU[string, runs]
	proof   int
	trusted int // answers running that bore trust out
	// since counts the calls since one reserved proxy, and browser.
	since [toBrowser - 1]int
	// paired counts down from the last answer whose sub-calls may have overlapped.
	paired int
}

func newEvidence() evidence {
	hosts, _ := simplelru.NewLRU[string, runs](trackedHosts, nil) // fails only for a size below 1
	return evidence{hosts: hosts, proof: shortestProof}
}

// firstAtLeast is the depth of the first count that reaches least.
func firstAtLeast(counts [toBrowser - 1]int, least int) depth {
	for i, n := range counts {
		if n >= least {
			return depth(i + 1)
		}
	}
	return toBrowser
}

// likely is the depth to make room for before the host is known.
func (e *evidence) likely() depth { return firstAtLeast(e.since, lookBack) }

// slots is how many of p's an auto call reserves. One call may run two proxy
// sub-calls at once, which shows as more sub-calls than its rung explains.
func (e *evidence) slots(p *pool) int {
	if e.paired > 0 && p.endpoint == fetcher.Proxy && p.slots.width >= 4 {
		return 2
	}
	return 1
}

// reserve returns the depth that a call to host must reserve.
func (e *evidence) reserve(host string) depth {
	seen, _ := e.hosts.Peek(host)
	d := firstAtLeast(seen, e.proof)
	e.since = extend(e.since, d, lookBack)
	return d
}

// extend lengthens the runs that a call of depth d keeps up, and ends the others.
func extend(r runs, d depth, longest int) runs {
	for i := range r {
		if r[i] = min(r[i]+1, longest); d > depth(i+1) {
			r[i] = 0
		}
	}
	return r
}

// note records an answer, and reports whether it changed what host must reserve.
func (e *evidence) note(host string, reserved, reached depth, subCalls int) (changed bool) {
	if e.paired = max(e.paired-1, 0); subCalls > max(int(reached)-1, 1) {
		e.paired = lookBack
	}
	seen, _ := e.hosts.Peek(host)
	before := firstAtLeast(seen, e.proof)
	switch {
	case reached > reserved:
		e.proof, e.trusted = min(2*e.proof, longestProof), 0
	case reserved < toBrowser:
		if e.trusted++; e.trusted >= 2*longestProof {
			e.proof, e.trusted = max(e.proof/2, shortestProof), 0
		}
	}
	seen = extend(seen, reached, longestProof)
	e.hosts.Add(host, seen)
	return firstAtLeast(seen, e.proof) != before
}
