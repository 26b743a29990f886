package rules

import (
	"bytes"

	"crawld/fetcher"
	"crawld/store/queue"
)

// maxRawAnswer is how much of an unreadable answer an attempt keeps.
const maxRawAnswer = 64 << 10

// Attempt is a call's row in the log.
func Attempt(r *fetcher.Result, facts Facts) *queue.Attempt {
	a := &queue.Attempt{
		Endpoint: string(facts.Endpoint), StartedAt: facts.StartedAt, Duration: facts.Now.Sub(facts.StartedAt),
		Outcome: string(r.Outcome), Status: r.Status, Error: r.Error, Bytes: len(r.Body),
		RequestID: r.RequestID, Credits: r.Credits, CreditsBilled: r.CreditsBilled, Rung: r.Rung, SubCalls: r.SubCalls,
		RawAnswer: bytes.Clone(r.RawAnswer[:min(len(r.RawAnswer), maxRawAnswer)]),
	}
	if refusal := r.Refusal; refusal != nil {
		a.Refusal = &queue.Refusal{
			Source: string(refusal.Source), Reason: string(refusal.Reason), ResetsAt: refusal.ResetsAt,
			Cooldown: refusal.Cooldown, Ceiling: refusal.Ceiling, InFlight: refusal.InFlight,
			Service: refusal.Service, Detail: refusal.Detail,
		}
		if refusal.HasWait {
			a.Refusal.RetryAfter = &refusal.Wait
		}
	}
	return a
}
