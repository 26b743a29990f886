package scheduler

import (
	"fmt"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
	"crawld/store"
	"crawld/store/queue"
)

// What a crash means for a job that was leased at the time.
const (
	// From this many interruptions a job is marked only when its call starts, so
	// that merely waiting in a buffer no longer counts against it.
	cautiousAfter = 2
	// From this many it runs with no other call, so a further crash is its own doing.
	soloAfter = 3
	// At this many it is set aside.
	setAsideAfter = 6
)

// lookBack covers the longest call, the life of a lease, and FourA's minute.
const lookBack = 7 * time.Minute

// recover ends the leases that an earlier run left open, and tells the governor
// what that run had used of the plan.
func (s *Scheduler) recover(now time.Time) error {
	var (
		past   queue.Past
		events []queue.Event
	)
	err := s.store.Write(now, s.admit, func(tx *queue.Tx) {
		tx.Log(queue.Event{At: now, Kind: eventStart})
		var reports []*queue.Report
		lost, memory := 0, tx.Past(now).Limits
		for _, lease := range tx.Abandoned() {
			report := interrupted(lease, limit.RememberedPrice(memory, fetcher.Endpoint(lease.Pool)))
			if reports = append(reports, report); report.Attempt != nil {
				lost++
			}
		}
		tx.Record(reports)
		if lost > 0 {
			tx.Log(queue.Event{At: now, Kind: eventRecovered,
				Reason: fmt.Sprintf("the last run ended without stopping; %d calls may have been sent and their answers are lost", lost)})
		}
		for key, reason := range tx.Holds() {
			if reason == store.FillingReason {
				tx.LiftHold(key)
			}
		}
		past, events = tx.Past(now.Add(-lookBack)), tx.Events
	})
	s.nextAt = now
	if err != nil {
		return err
	}
	for _, event := range events {
		s.logEvent(event)
	}
	s.store.Recheck() // the next commit reads the operator's orders
	s.recovered = true
	s.mu.Lock()
	defer s.mu.Unlock()
	s.governor.Restore(planUse(past, now), now)
	s.applyConfig(now)
	return nil
}

// interrupted says what becomes of a lease that was open at a crash.
func interrupted(lease *queue.Lease, price int) *queue.Report {
	report := &queue.Report{Lease: lease, Progress: lease.Progress}
	if lease.Since.IsZero() {
		return report // it was still waiting for its slot
	}
	report.Attempt = &queue.Attempt{
		Endpoint: lease.Pool, StartedAt: lease.Since, Duration: -1, Outcome: string(fetcher.Interrupted),
		Error: "crawld died while this call may have been under way", CreditsBilled: price,
	}
	report.Progress.Calls++
	report.Progress.Credits += price
	report.Progress.Interruptions++
	fail := func(why string) {
		report.Ending = &queue.Ending{State: store.Failed, Outcome: report.Attempt.Outcome, Error: report.Attempt.Error + why}
	}
	switch {
	case !repeatable(lease.Job) && lease.MaxAttempts <= 1:
		fail(notSentAgain)
	case report.Progress.Interruptions >= setAsideAfter:
		fail(fmt.Sprintf("; set aside after %d crashes, the last ones while it ran alone", setAsideAfter))
	}
	return report
}

func planUse(past queue.Past, now time.Time) limit.Past {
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
			recent.SentBy = earliest(now, call.StartedAt.Add(leaseLife))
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
