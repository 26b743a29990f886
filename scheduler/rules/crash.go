package rules

import (
	"fmt"

	"crawld/fetcher"
	"crawld/store"
	"crawld/store/queue"
)

// What a crash means for a job that was leased at the time.
const (
	// From this many interruptions a job is marked only when its call starts, so
	// that merely waiting in a buffer no longer counts against it.
	cautiousAfter = 2
	// From this many it runs with no other call, so a further crash is its own doing.
	AloneAfter = 3
	// At this many it is set aside.
	SetAsideAfter = 6
)

// Cautious is whether a job's lease must not be marked as "may have been sent" until its
// call is about to start, because being taken for interrupted would harm it.
func Cautious(job *queue.Job) bool {
	return job.Progress.Interruptions >= cautiousAfter || job.Method != "" && !repeatable(job)
}

// RunsAlone is whether the job is suspected of killing the daemon.
func (t *Task) RunsAlone() bool { return t.Lease.Progress.Interruptions >= AloneAfter }

// Interrupted says what becomes of a lease that was open at a crash. price is what its
// call may have cost.
func Interrupted(lease *queue.Lease, price int) *queue.Report {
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
	case !mayResend(lease.Job):
		fail(notSentAgain)
	case report.Progress.Interruptions >= SetAsideAfter:
		fail(fmt.Sprintf("; set aside after %d crashes, the last ones while it ran alone", SetAsideAfter))
	}
	return report
}
