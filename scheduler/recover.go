package scheduler

import (
	"fmt"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/internal/times"
	"crawld/scheduler/limit"
	"crawld/scheduler/rules"
	"crawld/store/poolstate"
	"crawld/store/queue"
)

// lookBack covers the longest call, the life of a lease, and FourA's minute.
const lookBack = 7 * time.Minute

// recover ends the leases that an earlier run left open, and tells the dispatcher
// what that run had used of the plan.
func (c *committer) recover(now time.Time) error {
	var past poolstate.Past
	done, err := c.db.Write(now, c.admit, func(tx *queue.Tx) {
		changes := queue.Changeset{Events: []queue.Event{{At: now, Kind: queue.EventStart}}}
		lost, memory := 0, tx.Pools.Past(now).Limits
		for _, lease := range tx.Leases.Abandoned() {
			if lease.Pool == queue.MessagePool { // it is sent again, with the same id
				changes.Reports = append(changes.Reports, &queue.Report{Lease: lease, Progress: lease.Progress})
				continue
			}
			report := rules.Interrupted(lease, limit.RememberedPrice(memory, fetcher.Endpoint(lease.Pool)))
			changes.Reports = append(changes.Reports, report)
			if report.Attempt != nil {
				lost++
			}
		}
		if lost > 0 {
			changes.Events = append(changes.Events, queue.Event{At: now, Kind: queue.EventRecovered,
				Reason: fmt.Sprintf("the last run ended without stopping; %d calls may have been sent and their answers are lost", lost)})
		}
		for _, hold := range tx.Holds.All() {
			if hold.Awaits == queue.AwaitsFirstJob { // only that run knew how the job was faring
				changes.Holds = append(changes.Holds, queue.HoldEdit{Hold: hold, Lift: true})
			}
		}
		tx.Apply(&changes)
		past = tx.Pools.Past(now.Add(-lookBack))
	})
	if err != nil {
		return err
	}
	logEvents(c.log, done.Events)
	c.db.Recheck() // the next commit reads the operator's orders
	c.recovered = true
	c.dispatcher.tell(func(d *dispatch.Dispatcher, now time.Time) {
		d.Restore(planUse(past, now), now)
		d.Configure(c.config.Load().Config, now)
	})
	return nil
}

func planUse(past poolstate.Past, now time.Time) limit.Past {
	use := limit.Past{Memory: past.Limits, CallsToday: map[fetcher.Endpoint]int{}, CreditsToday: past.CreditsToday}
	for endpoint, calls := range past.CallsToday {
		use.CallsToday[fetcher.Endpoint(endpoint)] = calls
	}
	for _, call := range past.Calls {
		endpoint, err := fetcher.ParseEndpoint(call.Endpoint)
		if err != nil {
			continue
		}
		recent := limit.PastCall{Endpoint: endpoint, StartedAt: call.StartedAt, Rung: call.Rung, SubCalls: call.SubCalls}
		if call.Outcome == string(fetcher.Interrupted) {
			recent.SentBy = times.Earliest(now, call.StartedAt.Add(dispatch.LeaseLife))
			recent.HeldUntil = recent.SentBy.Add(longestCall(endpoint, call.Options))
		}
		use.Recent = append(use.Recent, recent)
	}
	return use
}

// longestCall is when a call with these options must have timed out.
func longestCall(endpoint fetcher.Endpoint, options string) time.Duration {
	request, err := fetcher.NewRequest(fetcher.Spec{Endpoint: endpoint, Fallback: fetcher.Endpoints, Options: options})
	if err != nil {
		return longestCall(endpoint, "")
	}
	return request.Deadline()
}
