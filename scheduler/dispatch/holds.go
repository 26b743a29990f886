package dispatch

import (
	"fmt"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/rules"
	"crawld/store"
	"crawld/store/queue"
)

// vainLimit jobs in a row that cost credits and give nothing pause their batch.
const vainLimit = 200

// holds mirrors the table of that name, with the edits that are on their way to it.
type holds struct {
	rules.Holds
	out *outbox
	// lent is whether a snapshot shares the set, so that an edit must copy it first.
	lent bool
	// vain counts, by batch, the last jobs that were paid for in vain.
	vain map[string]int
}

func newHolds(out *outbox) holds { return holds{out: out, vain: map[string]int{}} }

func (h *holds) snapshot() rules.Holds {
	h.lent = true
	return h.Holds
}

// replace takes the table as it is stored, and keeps the edits that are not.
func (h *holds) replace(stored []queue.Hold) {
	h.Holds, h.lent = rules.Holds{}, false
	for _, hold := range stored {
		h.Apply(queue.HoldEdit{Hold: hold})
	}
	for _, edit := range h.out.changes.Holds {
		h.Apply(edit)
	}
}

func (h *holds) edit(edit queue.HoldEdit) {
	if h.lent {
		h.Holds, h.lent = h.Clone(), false
	}
	h.Apply(edit)
	changes := h.out.write()
	changes.Holds = append(changes.Holds, edit)
	h.out.ask(CommitSoon)
}

// place places a hold and reports whether it is new. It leaves alone one that waits
// for a person.
func (h *holds) place(hold queue.Hold) bool {
	if old, found := h.Get(hold.HoldKey); found && (old == hold || old.Awaits == queue.AwaitsPerson) {
		return false
	}
	h.edit(queue.HoldEdit{Hold: hold})
	return true
}

// announce places a hold that a person should know of, and reports whether it is new.
func (h *holds) announce(hold queue.Hold, endpoint fetcher.Endpoint, now time.Time) bool {
	isNew := h.place(hold)
	if isNew {
		h.out.log(queue.Event{At: now, Endpoint: string(endpoint), Kind: queue.EventHold, Reason: hold.Reason, Hold: hold.Kind})
	}
	return isNew
}

func (h *holds) lift(key queue.HoldKey) {
	if _, found := h.Get(key); found {
		h.edit(queue.HoldEdit{Hold: queue.Hold{HoldKey: key}, Lift: true})
	}
}

// onCall returns the key of a hold that a call must wait for, or zero.
func (h *holds) onCall(c *Call) queue.HoldKey {
	if c.mustFinish() {
		return queue.HoldKey{}
	}
	return h.On(c.Lease.Job, c.Asks)
}

// keepBack is whether a hold or the operator's pause keeps a call from starting.
func (h *holds) keepBack(p *pool, c *Call) bool {
	return p.pausedByUser && !c.mustFinish() || h.onCall(c) != queue.HoldKey{}
}

// placeForRefusal holds the jobs that ask for what the plan has just refused, if it has.
func (h *holds) placeForRefusal(t *rules.Task, endpoint fetcher.Endpoint, r *fetcher.Result, now time.Time) (key queue.HoldKey, isNew bool) {
	if !rules.FeatureRefused(r) {
		return queue.HoldKey{}, false
	}
	hold := t.FeatureHold(endpoint, r.Refusal)
	return hold.HoldKey, h.announce(hold, endpoint, now)
}

// countVain pauses a batch that keeps paying for nothing.
func (h *holds) countVain(t *rules.Task, end rules.Conclusion, now time.Time) {
	ending, batch := end.Report.Ending, t.Lease.Batch
	switch {
	case ending == nil || t.Endpoint == fetcher.Direct:
	case ending.State == store.Done && !end.Empty:
		delete(h.vain, batch)
	case end.Report.Progress.Credits > 0:
		h.vain[batch]++
	}
	if h.vain[batch] >= vainLimit {
		delete(h.vain, batch)
		h.announce(queue.Hold{
			HoldKey: queue.HoldKey{Kind: queue.BatchHold, Name: batch},
			Reason: fmt.Sprintf("the last %d jobs of batch %q cost credits and gave nothing: "+
				"look at their results, then run crawld resume --batch NAME", vainLimit, batch),
		}, t.Endpoint, now)
	}
}
