package fetcher

import (
	"net/http"
	"time"

	"crawld/fetcher/internal/body"
)

// Outcome classifies a call as FourA's dashboard does, on every endpoint.
type Outcome string

// FourA's seven outcomes, and two of crawld's own.
const (
	Success          Outcome = "success"
	ApplicationError Outcome = "application_error" // the target said 200, but the answer is no good
	ApplicationFail  Outcome = "application_fail"  // the target gave another status, or nothing
	ClientError      Outcome = "client_error"      // the request or the key is at fault
	RateLimit        Outcome = "rate_limit"        // any refusal by FourA, or a 429 on direct
	ServiceError     Outcome = "service_error"     // FourA gave a 5xx or something unreadable
	ServiceFail      Outcome = "service_fail"      // FourA could not be reached, or hung up
	Blocked          Outcome = "blocked"           // robots.txt, crawl scope or the address guard
	Interrupted      Outcome = "interrupted"       // crawld died mid-call, or cancelled the call
)

// Result is everything that one call came to. A failed call is a Result too.
type Result struct {
	Outcome Outcome
	// Error is the cause in words, free of secrets; empty on a success.
	Error string
	// Status is the target's HTTP status, or 0 if it gave none.
	Status int
	// Header holds the target's final response headers.
	Header http.Header
	// FinalURL is where redirects ended; the request's URL if there were none.
	FinalURL string
	// Body is the complete body without its content encoding, or nil if there
	// is none. If Raw is set it is instead FourA's unreadable answer.
	Body []byte
	Raw  bool
	// Decoded means that FourA sent Body as text, so it is UTF-8 whatever
	// charset the page declares.
	Decoded bool
	// NotModified marks a success that is a 304 to the request's Condition.
	NotModified bool

	// Transient means that the same call may work later: a timeout, a network
	// error, a 5xx, a target's 408 or 429.
	Transient bool
	// Unsent means that the request cannot have reached the target.
	Unsent bool
	// Unreachable means that the target gave no HTTP answer at all.
	Unreachable bool
	// Rejected means that the target turned this way of fetching away: a 403,
	// a challenge page or a failed validate rule. It is never set for a 404 or 410.
	Rejected bool
	// Damaged means that a binary body came back as text. Ask again with
	// Request.Binary, where the endpoint has that (Transient is then set).
	Damaged bool
	// KeyRejected means that FourA does not accept the API key.
	KeyRejected bool
	// SessionStale means that FourA no longer accepts the session's exit.
	SessionStale bool
	// HostWait is the target's own Retry-After on a 429 or 503; 0 if it gave none.
	HostWait time.Duration
	// Refusal is set exactly when Outcome is RateLimit.
	Refusal *Refusal
	// Stopped is the error by which Request.BeforeHop ended the call.
	Stopped error

	// RequestID is FourA's key into its Activity Log.
	RequestID string
	// Credits is the work that FourA reported, billed or not.
	Credits int
	// CreditsBilled estimates the bill: what FourA counts as a success, and as
	// an upper bound auto calls and calls whose answer was lost.
	CreditsBilled int
	// Rung and SubCalls are what an auto call reported in meta.
	Rung     string
	SubCalls int

	memory *body.Account
}

// Release returns Body's share of the client's memory budget. Call it once
// Body is no longer needed: its bytes are then reused for another page. Further
// calls, on copies of the Result too, do nothing.
func (r *Result) Release() {
	if r.memory != nil {
		r.memory.Close()
	}
}
