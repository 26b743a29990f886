package fetcher

// Party is who is at fault for a failure. Only that party should pay for it.
type Party uint8

// The parties.
const (
	Nobody       Party = iota
	PartyRequest       // the job as it was written
	PartyPage          // this one URL
	PartyHost          // the site as a whole
	PartyRoute         // the exit or outbound proxy that the call left by
	PartyService       // FourA, the account or the set-up
)

// Cause is why a call did not bring its page.
type Cause uint8

// The causes, grouped by party.
const (
	NoFault    Cause = iota // a success, a 304 to the Condition, or a 201 or 204 through FourA
	Redirected              // Result.Next is the request to make next

	BadRequest // malformed, a 4xx from FourA, or an impossible profile
	Guarded    // the address guard refused it

	BadPage          // a lasting status, a redirect loop, too large, a bad certificate, or damaged for good
	PageFailing      // a 408, a 5xx other than 503, or a body cut short
	TurnedAway       // a 403, a challenge or a failed validate rule, but never a 404 or 410
	TurnedAwayForNow // likewise, in a way that may pass
	Damaged          // bytes came as text: ask again with Request.Binary

	Throttled // the target's 429 or 503
	NoAnswer  // the target gave no HTTP answer

	ExitGone   // FourA no longer accepts the session's exit or profile
	ExitSilent // no answer by a fixed exit, so the exit or the host may be at fault
	RouteDown  // the outbound proxy is down or refuses us, or FourA found no exit that works

	Refused     // by FourA; Result.Refusal says why
	KeyRejected // the API key is missing or not accepted
	ServiceDown // FourA failed, or its answer was unreadable or lost
	Cancelled   // the context ended
)

var causes = [...]struct {
	name      string
	party     Party
	transient bool
}{
	NoFault:          {"no fault", Nobody, false},
	Redirected:       {"redirected", Nobody, false},
	BadRequest:       {"bad request", PartyRequest, false},
	Guarded:          {"guarded", PartyRequest, false},
	BadPage:          {"bad page", PartyPage, false},
	PageFailing:      {"page failing", PartyPage, true},
	TurnedAway:       {"turned away", PartyPage, false},
	TurnedAwayForNow: {"turned away for now", PartyPage, true},
	Damaged:          {"damaged", PartyPage, true},
	Throttled:        {"throttled", PartyHost, true},
	NoAnswer:         {"no answer", PartyHost, true},
	ExitGone:         {"exit gone", PartyRoute, true},
	ExitSilent:       {"exit silent", PartyRoute, true},
	RouteDown:        {"route down", PartyRoute, true},
	Refused:          {"refused", PartyService, true},
	KeyRejected:      {"key rejected", PartyService, false},
	ServiceDown:      {"service down", PartyService, true},
	Cancelled:        {"cancelled", PartyService, true},
}

// Party is who is at fault.
func (c Cause) Party() Party { return causes[c].party }

// Transient reports whether the same call may work later.
func (c Cause) Transient() bool { return causes[c].transient }

func (c Cause) String() string { return causes[c].name }
