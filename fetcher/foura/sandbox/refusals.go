package sandbox

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"crawld/fetcher/foura/sandbox/gateway"
)

// problem is the flat body of every answer to a call that did not run.
type problem struct {
	Error  string `json:"error"`
	Detail string `json:"detail,omitempty"`

	// A plan's refusal.
	Reason            string `json:"reason,omitempty"`
	Documentation     string `json:"documentation,omitempty"`
	Limit             int    `json:"limit,omitempty"`
	InFlight          int    `json:"in_flight,omitempty"`
	RetryAfterSeconds int    `json:"retry_after_seconds,omitempty"`
	Cooldown          bool   `json:"cooldown,omitempty"`
	ResetsAt          string `json:"resets_at,omitempty"`

	// The platform's.
	Status        int             `json:"status,omitempty"`
	Service       string          `json:"service,omitempty"`
	RetryAfter    int             `json:"retryAfter,omitempty"`
	Current       *platformUse    `json:"current,omitempty"`
	Limits        *platformLimits `json:"limits,omitempty"`
	BackendStatus int             `json:"backend_status,omitempty"`
}

type platformUse struct {
	Slots     int `json:"concurrency"`
	PerMinute int `json:"rpm"`
}

type platformLimits struct {
	Slots     int `json:"maxConcurrency,omitempty"`
	PerMinute int `json:"maxRpm,omitempty"`
}

var refusalTexts = map[gateway.Reason]string{
	gateway.Concurrency:      "Too many requests in flight for your plan",
	gateway.Rate:             "Too many requests a minute for your plan",
	gateway.BrowserDaily:     "Your plan's browser requests for today are used up",
	gateway.Credits:          "Your plan's credits are used up",
	gateway.Bandwidth:        "Your plan's bandwidth is used up",
	gateway.PlatformRate:     "Rate limit exceeded",
	gateway.PlatformCapacity: "Service at capacity",
}

// reject keeps the cause out of the answer, as FourA does, and notes it in the stats.
func (s *Server) reject(w http.ResponseWriter, status int, text, cause string) {
	s.account.update(func(time.Time) {
		s.account.totals.Rejected++
		s.account.totals.LastRejection = cmp.Or(cause, text)
	})
	writeJSON(w, status, problem{Error: text})
}

func (s *Server) refuse(w http.ResponseWriter, refusal *gateway.Refusal, planInside200 bool) {
	s.account.countRefusal(string(refusal.Reason))
	body := problem{Error: refusalTexts[refusal.Reason]}
	status, wait := http.StatusTooManyRequests, int(refusal.RetryAfter/time.Second)
	if refusal.Reason.Platform() {
		if refusal.Reason == gateway.PlatformCapacity {
			status = http.StatusServiceUnavailable
		}
		body.Status, body.Service, body.RetryAfter = status, refusal.Scope, wait
		body.Current, body.Limits = new(platformUse(refusal.Current)), new(platformLimits(refusal.Limits))
		writeJSON(w, status, body)
		return
	}
	if wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(wait))
	}
	if !refusal.ResetsAt.IsZero() {
		body.ResetsAt = refusal.ResetsAt.UTC().Format("2006-01-02T15:04:05.000Z")
	}
	if planInside200 {
		status = http.StatusOK
	}
	body.Reason, body.RetryAfterSeconds, body.Cooldown = string(refusal.Reason), wait, refusal.Cooldown
	body.Limit, body.InFlight = refusal.Limit, refusal.InFlight
	writePlanRefusal(w, status, body)
}

func (s *Server) refuseFeature(w http.ResponseWriter, reason, text string) {
	s.account.countRefusal(reason)
	writePlanRefusal(w, http.StatusForbidden, problem{Error: text, Reason: reason})
}

func writePlanRefusal(w http.ResponseWriter, status int, body problem) {
	body.Documentation = "https://foura.ai/prices"
	w.Header().Set("X-FourA-Limit", body.Reason)
	writeJSON(w, status, body)
}

// unavailable answers the call, and reports true, unless the platform is up.
func (s *Server) unavailable(w http.ResponseWriter, endpoint *endpoint) bool {
	const (
		errorPage = "<html><body><h1>502 Bad Gateway</h1></body></html>"
		status    = http.StatusServiceUnavailable
	)
	mode := *s.mode.Load()
	if mode == "" || mode == Up {
		return false
	}
	s.account.countRefusal(string(mode))
	switch mode {
	case Maintenance:
		writeJSON(w, status, problem{Error: "Service disabled", Status: status, Service: endpoint.name, RetryAfter: 60, Current: &platformUse{}})
	case Outage:
		writeJSON(w, status, problem{Error: "Backend service unavailable", BackendStatus: http.StatusBadGateway, Detail: errorPage})
	default:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusBadGateway)
		_, _ = io.WriteString(w, errorPage)
	}
	return true
}

func writeJSON[T problem | Stats](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the caller has gone
}
