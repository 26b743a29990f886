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

// Redirect is a URL, without its login, that answered with a redirect.
type Redirect struct {
	URL    string `json:"url"`
	Status int    `json:"status"`
}

// Result is everything that one call came to. A failed call is a Result too.
type Result struct {
	// Outcome is the word for reports. Decisions go by Cause.
	Outcome Outcome
	Cause   Cause
	// Error says in words, free of secrets, why Outcome is not Success.
	Error string
	// Unsent means that the request cannot have reached the target. It is never
	// set after a redirect, since the first request of the chain did.
	Unsent bool

	// Status is the target's HTTP status, or 0 if it gave none.
	Status int
	// Header holds the target's final response headers.
	Header http.Header
	// Body is the complete body without its content encoding, or nil if there is none.
	Body []byte
	// Decoded means that FourA sent Body as text, so it is UTF-8 whatever
	// charset the page declares.
	Decoded bool
	// HostWait is the target's own Retry-After on a 429 or 503; 0 if it gave none.
	HostWait time.Duration

	// Redirects lists the hops that have redirected so far, in order.
	Redirects []Redirect
	// FinalURL is where they lead; the request's URL if there were none.
	FinalURL string
	// Next is the request for FinalURL. It is set exactly when Cause is Redirected.
	Next *Request

	// Refusal is set exactly when Outcome is RateLimit.
	Refusal *Refusal
	// RawAnswer is the start of an answer from FourA that could not be read.
	RawAnswer []byte
	// RequestID is FourA's key into its Activity Log.
	RequestID string
	// Credits is the work that FourA reported, billed or not.
	Credits int
	// CreditsBilled estimates the bill: what FourA counts as a success, all of an
	// auto call, and a call whose answer was lost. If Credits is 0 it is only the
	// usual price, which a caller who knows better should replace.
	CreditsBilled int
	// Rung and SubCalls are what an auto call reported in meta.
	Rung     string
	SubCalls int

	memory *body.Account
}

// NotModified reports whether the result is a 304 to the request's Condition.
// A 304 that validate accepts is instead a page with an empty Body.
func (r *Result) NotModified() bool {
	return r.Cause == NoFault && r.Status == http.StatusNotModified && r.Body == nil
}

// Attach ties the memory that Body lies in to the result, until Release.
func (r *Result) Attach(memory *body.Account) { r.memory = memory }

// Release returns Body's share of the client's memory budget. Call it once
// Body is no longer needed: its bytes are then reused for another page. Further
// calls, on copies of the Result too, do nothing.
func (r *Result) Release() {
	if r.memory != nil {
		r.memory.Close()
	}
}
