package limit

import (
	"time"

	"crawld/fetcher"
)

// Bound names what keeps an endpoint from going faster; it is empty if nothing does.
type Bound string

// The bounds.
const (
	BoundNone      Bound = ""
	BoundSlots     Bound = "slots"
	BoundMinute    Bound = "minute"
	BoundRamp      Bound = "ramp" // climbing with care towards a ceiling that is not yet proven
	BoundDay       Bound = "day"
	BoundCredits   Bound = "credits"
	BoundLostCalls Bound = "lost_calls" // slots are kept for calls that were in flight at a crash
	BoundPaused    Bound = "paused"
	BoundStopped   Bound = "stopped"
)

// Verdict says whether a call may start now.
type Verdict struct {
	OK    bool
	Bound Bound
	// RetryAt is when to ask again. Zero means only after a Finish or a change
	// of demand.
	RetryAt time.Time
}

// State says whether an endpoint starts calls.
type State string

// The states. A pause is worth waiting for; a stop may last hours.
const (
	Running State = "running"
	Paused  State = "paused"
	Stopped State = "stopped"
)

// The reasons for a pause or a stop, beside FourA's own (fetcher.Reason).
const (
	ReasonCooldown      = "cooldown"
	ReasonNoKey         = "no_key"
	ReasonKeyRejected   = "key_rejected"
	ReasonCreditsPerDay = "credits_per_day"
	ReasonPerDay        = "per_day"
	ReasonOutage        = "outage"
)

// ReasonNeeds is why auto is stopped while the operator has paused e.
func ReasonNeeds(e fetcher.Endpoint) string { return "needs_" + string(e) }

// Status describes one endpoint.
type Status struct {
	State  State
	Reason string
	// ResumesAt is when the quota returns, or else when the endpoint next tries a
	// call; zero if it runs, or if only the operator can help. In a long outage
	// it may have passed: the stop then stands, but a probe may start.
	ResumesAt time.Time
	InFlight  int
	// The ceilings in force; 0 means that none is known.
	Concurrency, PerMinute, PerDay       int
	ConcurrencyLearned, PerMinuteLearned bool
	// Bound is what last kept back a waiting call.
	Bound Bound
}

// The kinds of Event.
const (
	EventPause    = "pause"
	EventStop     = "stop"
	EventResume   = "resume"
	EventLearned  = "learned"
	EventNarrowed = "narrowed"
)

// Event is a change in an endpoint that is worth a line in the log.
type Event struct {
	At       time.Time
	Endpoint fetcher.Endpoint
	Kind     string
	Reason   string
	// Until is zero if the event has no known end.
	Until time.Time
}

// Past is what an earlier run left behind.
type Past struct {
	// Memory is the last state that Governor.Memory gave.
	Memory []byte
	// Recent holds, in any order, every FourA call that started in the last two
	// minutes and was not refused, and every lease that was open at a crash.
	Recent       []PastCall
	CallsToday   map[fetcher.Endpoint]int
	CreditsToday int
}

// PastCall is a call of an earlier run.
type PastCall struct {
	Endpoint  fetcher.Endpoint
	StartedAt time.Time
	Rung      string
	SubCalls  int
	// HeldUntil is set for a lease that was open at a crash. The call may have
	// been sent at any time from StartedAt to SentBy, and has timed out by
	// HeldUntil.
	HeldUntil, SentBy time.Time
}
