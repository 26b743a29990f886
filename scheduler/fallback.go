package scheduler

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"crawld/fetcher"
)

// When a host's jobs stop trying an endpoint, and how often they try it again.
const (
	// blockedAfter rejections running rule out an endpoint that never worked for the
	// host, and blockedAfterWorking one that did: some pages fail anywhere.
	blockedAfter        = 2
	blockedAfterWorking = 10
	firstProbeAfter     = 4
	rarestProbe         = 100
)

// rung is how one endpoint has fared with one host, for jobs that can fall back.
// The methods accept nil, which stands for a job that cannot.
type rung struct {
	worked     bool
	rejections int
	running    int
	// Once it is ruled out, a job tries it after every probeAfter that skipped it.
	skipped, probeAfter int
}

type rungKey struct {
	endpoint fetcher.Endpoint
	host     string
}

type rungs struct{ *lru.Cache[rungKey, *rung] }

func newRungs() rungs { return rungs{newCache[rungKey, *rung](1 << 16)} }

// skips reports whether the job should move to its next endpoint without a call.
func (known rungs) skips(t *ticket) bool {
	if t.nextRung() == "" || t.probes {
		return false
	}
	if t.rung == nil {
		key := rungKey{t.endpoint, t.url.Host}
		if t.rung, _ = known.Get(key); t.rung == nil {
			t.rung = &rung{}
			known.Add(key, t.rung)
		}
	}
	r := t.rung
	if !r.ruledOut() {
		return false
	}
	if r.skipped++; r.skipped <= max(r.probeAfter, firstProbeAfter) {
		return true
	}
	r.skipped, r.probeAfter, t.probes = 0, min(2*max(r.probeAfter, firstProbeAfter), rarestProbe), true
	return false
}

func (r *rung) ruledOut() bool {
	return r.rejections >= blockedAfterWorking || !r.worked && r.rejections >= blockedAfter
}

// onTrial is whether enough calls are under way to tell if the endpoint works, so
// that more must wait for them.
func (r *rung) onTrial() bool {
	return r != nil && !r.worked && !r.ruledOut() && r.running+r.rejections >= blockedAfter
}

func (r *rung) begin() {
	if r != nil {
		r.running++
	}
}

func (r *rung) end(result *fetcher.Result) {
	if r == nil {
		return
	}
	switch r.running--; {
	case rejected(result):
		r.rejections++
	case succeeded(result):
		*r = rung{worked: true, running: r.running}
	case result.Status != 0 && !r.ruledOut():
		r.worked = true // it got through, if only to a 404
	}
}
