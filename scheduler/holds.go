package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"crawld/fetcher"
	"crawld/store"
	"crawld/store/queue"
)

const (
	batchHold   = "batch:"
	sessionHold = "session:"
	featureHold = "feature:"

	// barrenLimit jobs running that cost credits and give nothing pause their batch.
	barrenLimit = 200
)

// holds mirrors the table of that name, with the edits that are on their way to it.
type holds struct {
	reasons map[string]string
	// features lists the keys that start with featureHold.
	features []string
	// barren counts, by batch, the last jobs that were paid for in vain.
	barren map[string]int
	// firsts holds, by session, the job that the others wait for.
	firsts map[string]*firstJob
}

func newHolds() holds {
	return holds{reasons: map[string]string{}, barren: map[string]int{}, firsts: map[string]*firstJob{}}
}

// holdEdit places a hold, or lifts it if it has no reason.
type holdEdit queue.Hold

func (e holdEdit) store(tx *queue.Tx) {
	if e.Reason == "" {
		tx.LiftHold(e.Key)
	} else {
		tx.PlaceHold(queue.Hold(e))
	}
}

func (h *holds) apply(e holdEdit) {
	if e.Reason == "" {
		delete(h.reasons, e.Key)
		return
	}
	if _, known := h.reasons[e.Key]; !known && strings.HasPrefix(e.Key, featureHold) {
		h.features = append(h.features, e.Key)
	}
	h.reasons[e.Key] = e.Reason
}

func (h *holds) replace(stored map[string]string, unsaved []holdEdit) {
	h.reasons, h.features = map[string]string{}, nil
	for key, reason := range stored {
		h.apply(holdEdit{key, cmp.Or(reason, "held")})
	}
	for _, edit := range unsaved {
		h.apply(edit)
	}
}

// on returns the key of a hold that the job must wait for, or "".
func (h *holds) on(job *queue.Job, endpoint fetcher.Endpoint, asks string) string {
	if len(h.reasons) == 0 {
		return ""
	}
	if key := batchHold + job.Batch; h.reasons[key] != "" {
		return key
	}
	if key := sessionHold + job.Session; job.Session != "" && h.reasons[key] != "" {
		if first := h.firsts[job.Session]; first == nil || first.id != job.ID || h.reasons[key] != store.FillingReason {
			return key
		}
	}
	for _, key := range h.features {
		refused, sameEndpoint := strings.CutPrefix(key, featureHold+string(endpoint)+":")
		asked := splitFeatures(asks)
		if sameEndpoint && !slices.ContainsFunc(splitFeatures(refused), func(f string) bool { return !slices.Contains(asked, f) }) {
			return key
		}
	}
	return ""
}

func splitFeatures(features string) []string {
	return strings.FieldsFunc(features, func(r rune) bool { return r == ',' })
}

func (s *Scheduler) holdOn(t *ticket) string { return s.holds.on(t.lease.Job, t.endpoint, t.asks) }

func (s *Scheduler) editHold(edit holdEdit) {
	s.holds.apply(edit)
	s.outbox.holds = append(s.outbox.holds, edit)
	signal(s.kicked)
}

func (s *Scheduler) liftHold(key string) { s.editHold(holdEdit{Key: key}) }

// placeHold places a hold that only the operator lifts, and reports whether it is new.
func (s *Scheduler) placeHold(key, reason string, endpoint fetcher.Endpoint, now time.Time) bool {
	if known := s.holds.reasons[key]; known != "" && known != store.FillingReason {
		return false
	}
	s.editHold(holdEdit{key, reason})
	s.event(queue.Event{At: now, Endpoint: string(endpoint), Kind: eventHold, Reason: reason})
	return true
}

// holdAfter places the hold that a result calls for, if any.
func (s *Scheduler) holdAfter(c *call, r *fetcher.Result, now time.Time) (key string, isNew bool) {
	switch {
	case r.Cause == fetcher.ExitGone && c.session != nil && !c.session.dropped:
		return s.holdSession(c, "FourA no longer accepts its exit", now), false
	case !gated(r):
		return "", false
	}
	refused := refusedFeatures(c.ticket, r.Refusal)
	what := "the endpoint " + string(c.endpoint)
	if refused != "" {
		what = refused + " on " + string(c.endpoint)
	}
	key = featureHold + string(c.endpoint) + ":" + refused
	return key, s.placeHold(key, fmt.Sprintf("%s: the plan does not include %s; change the jobs or the plan, then run crawld resume %s",
		r.Refusal.Reason, what, c.endpoint), c.endpoint, now)
}

// gated is whether the plan refused what the request asked for, not how often.
func gated(r *fetcher.Result) bool {
	return r.Refusal != nil && (r.Refusal.Reason == fetcher.PlanFeature || r.Refusal.Reason == fetcher.PlanPremium)
}

// refusedFeatures narrows a request's options to those that the refusal points at.
// Where it points at none, the likely ones count, or else all unless it names the endpoint.
func refusedFeatures(t *ticket, refusal *fetcher.Refusal) string {
	words := strings.FieldsFunc(refusal.Detail, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' })
	named := slices.DeleteFunc(splitFeatures(t.asks), func(feature string) bool {
		if refusal.Reason == fetcher.PlanPremium {
			return !strings.HasSuffix(feature, "premium")
		}
		name, _, _ := strings.Cut(feature, "=")
		return !slices.Contains(words, name)
	})
	refused := cmp.Or(strings.Join(named, ","), t.features)
	if slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, string(t.endpoint)) }) {
		return refused
	}
	return cmp.Or(refused, t.asks)
}

// countBarren pauses a batch that keeps paying for nothing.
func (s *Scheduler) countBarren(c *call, report *queue.Report, yield harvest, now time.Time) {
	if report.Ending == nil || c.endpoint == fetcher.Direct {
		return
	}
	batch := c.lease.Batch
	switch {
	case report.Ending.State == store.Done && !yield.empty:
		delete(s.holds.barren, batch)
	case report.Progress.Credits > 0:
		if s.holds.barren[batch]++; s.holds.barren[batch] < barrenLimit {
			return
		}
		delete(s.holds.barren, batch)
		s.placeHold(batchHold+batch, fmt.Sprintf("the last %d jobs of batch %q cost credits and gave nothing: "+
			"look at their results, then run crawld resume --batch NAME", barrenLimit, batch), c.endpoint, now)
	}
}

// featureTrials sends the first request with some set of features alone, so that
// a plan without them refuses one job and not a whole pool of them.
type featureTrials struct {
	state   map[string]trialState
	stalled []*lane
}

type trialState int

const (
	untried trialState = iota
	trying
	granted
)

func (f *featureTrials) mustWait(features string) bool {
	return features != "" && f.state[features] == trying
}

func (f *featureTrials) stall(l *lane) {
	if !slices.Contains(f.stalled, l) {
		f.stalled = append(f.stalled, l)
	}
}

// begin reports whether a call that is starting is the trial.
func (f *featureTrials) begin(features string) bool {
	if features == "" || f.state[features] != untried {
		return false
	}
	f.state[features] = trying
	return true
}

func (f *featureTrials) end(features string, r *fetcher.Result) {
	if f.state[features] = granted; refusedByFourA(r) || serviceFault(r) || r.Unsent && r.Outcome != fetcher.ClientError {
		delete(f.state, features)
	}
	for _, l := range f.stalled {
		l.offer()
	}
	f.stalled = nil
}
