package dispatch

import (
	"crawld/fetcher"
	"crawld/scheduler/rules"
)

// features knows which sets of options the plan has granted a pool. Until then they go
// one call at a time, so that a plan without them refuses one job and not a poolful.
type features map[string]*feature

type feature struct {
	trial
	granted bool
}

// of returns the record for a set of options; nil for none.
func (f features) of(options string) *feature {
	if options != "" && f[options] == nil {
		f[options] = &feature{trial: trial{poolWide: true}}
	}
	return f[options]
}

func (f features) observe(options string, r *fetcher.Result) {
	switch known := f.of(options); {
	case known == nil:
	case rules.FeatureRefused(r):
		known.granted = false
	case r.Cause.Party() != fetcher.PartyService:
		known.granted = true
	}
}
