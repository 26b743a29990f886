package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"crawld/fetcher"
	"crawld/store/queue"
)

// Holds is a set of holds, and knows which jobs each of them keeps back. The zero
// value is empty.
type Holds struct {
	all map[queue.HoldKey]queue.Hold
	// features lists the keys of the kind queue.FeatureHold, which are matched and not looked up.
	features []queue.HoldKey
}

// Clone returns a copy that shares nothing.
func (h Holds) Clone() Holds { return Holds{maps.Clone(h.all), slices.Clone(h.features)} }

// Get returns the hold with a key, and whether there is one.
func (h Holds) Get(key queue.HoldKey) (queue.Hold, bool) {
	hold, found := h.all[key]
	return hold, found
}

// Apply places or lifts a hold.
func (h *Holds) Apply(edit queue.HoldEdit) {
	h.features = slices.DeleteFunc(h.features, func(key queue.HoldKey) bool { return key == edit.HoldKey })
	if edit.Lift {
		delete(h.all, edit.HoldKey)
		return
	}
	if h.all == nil {
		h.all = map[queue.HoldKey]queue.Hold{}
	}
	h.all[edit.HoldKey] = edit.Hold
	if edit.Kind == queue.FeatureHold {
		h.features = append(h.features, edit.HoldKey)
	}
}

// On returns the key of a hold that a job must wait for, or zero. asks names the
// options that it sends on its pool's endpoint.
func (h Holds) On(job *queue.Job, asks []string) queue.HoldKey {
	if len(h.all) == 0 {
		return queue.HoldKey{}
	}
	if hold, found := h.all[queue.HoldKey{Kind: queue.BatchHold, Name: job.Batch}]; found {
		return hold.HoldKey
	}
	if hold, found := h.all[queue.HoldKey{Kind: queue.SessionHold, Name: job.Session}]; found && job.Session != "" && !hold.Admits(job) {
		return hold.HoldKey
	}
	for _, key := range h.features {
		refused, sameEndpoint := strings.CutPrefix(key.Name, job.Pool+":")
		notAsked := func(option string) bool { return option != "" && !slices.Contains(asks, option) }
		if sameEndpoint && !slices.ContainsFunc(strings.Split(refused, ","), notAsked) {
			return key
		}
	}
	return queue.HoldKey{}
}

// Screen returns the test that each due job passes before it is leased.
func (h Holds) Screen(forms *Forms) queue.ScreenFunc {
	return func(job *queue.Job) (hold queue.HoldKey, cautious bool) {
		var asks []string
		if len(h.features) > 0 {
			if form, err := forms.Read(&job.Input); err == nil {
				request := form.RequestOn(fetcher.Endpoint(job.Pool))
				asks = request.Asks()
			}
		}
		return h.On(job, asks), Cautious(job)
	}
}

// FeatureRefused is whether the plan refused what the request asked for, not how often.
func FeatureRefused(r *fetcher.Result) bool {
	return r.Refusal != nil && (r.Refusal.Reason == fetcher.PlanFeature || r.Refusal.Reason == fetcher.PlanPremium)
}

// FeatureHold is the hold for the jobs that ask an endpoint for what it has refused this one.
func (t *Task) FeatureHold(endpoint fetcher.Endpoint, refusal *fetcher.Refusal) queue.Hold {
	refused := t.refusedOptions(endpoint, refusal)
	what := "the endpoint " + string(endpoint)
	if refused != "" {
		what = refused + " on " + string(endpoint)
	}
	return queue.Hold{
		HoldKey: queue.HoldKey{Kind: queue.FeatureHold, Name: string(endpoint) + ":" + refused},
		Reason: fmt.Sprintf("%s: the plan does not include %s; change the jobs or the plan, then run crawld resume %s",
			refusal.Reason, what, endpoint),
	}
}

// refusedOptions narrows a request's options to those that the refusal points at.
// Where it points at none, the likely ones count, or else all unless it names the endpoint.
func (t *Task) refusedOptions(endpoint fetcher.Endpoint, refusal *fetcher.Refusal) string {
	words := strings.FieldsFunc(refusal.Detail, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' })
	named := slices.DeleteFunc(slices.Clone(t.Asks), func(option string) bool {
		if refusal.Reason == fetcher.PlanPremium {
			return !strings.HasSuffix(option, "premium")
		}
		name, _, _ := strings.Cut(option, "=")
		return !slices.Contains(words, name)
	})
	refused := cmp.Or(strings.Join(named, ","), t.Features)
	if slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, string(endpoint)) }) {
		return refused
	}
	return cmp.Or(refused, strings.Join(t.Asks, ","))
}
