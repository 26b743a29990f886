package sandbox

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"crawld/fetcher/foura/sandbox/gateway"
)

// Mode is the platform's health. The empty Mode is Up.
type Mode string

// In every mode but Up, all calls fail at once and cost nothing.
const (
	Up          Mode = "up"
	Maintenance Mode = "maintenance" // 503 "Service disabled", with a wait of 60 s
	Outage      Mode = "outage"      // 503 "Backend service unavailable", with no wait
	BadGateway  Mode = "bad-gateway" // 502 with an HTML body
)

// SetMode changes the platform's health for calls that arrive from now on.
func (s *Server) SetMode(mode Mode) { s.mode.Store(&mode) }

// SetNeighbour has another client of the account hold this many slots; 0 sends it away.
func (s *Server) SetNeighbour(service gateway.Service, slots int) {
	s.account.update(func(time.Time) { s.account.gateway.SetNeighbour(service, slots) })
}

// SetPlan changes the limits, as an upgrade does. What was counted stays counted.
func (s *Server) SetPlan(plan gateway.Plan) {
	s.account.update(func(now time.Time) { s.account.gateway.SetPlan(plan, now) })
}

// ExpireExits makes every exit id handed out so far stale.
func (s *Server) ExpireExits() { s.exits.expire() }

func (s *Server) controlRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /sandbox/stats", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, s.Stats())
	})
	mux.HandleFunc("POST /sandbox/mode/{mode}", func(w http.ResponseWriter, r *http.Request) {
		mode := Mode(r.PathValue("mode"))
		if !slices.Contains([]Mode{Up, Maintenance, Outage, BadGateway}, mode) {
			http.Error(w, "the modes are up, maintenance, outage and bad-gateway", http.StatusBadRequest)
			return
		}
		s.SetMode(mode)
	})
	mux.HandleFunc("POST /sandbox/neighbour/{service}/{slots}", func(w http.ResponseWriter, r *http.Request) {
		slots, err := strconv.ParseUint(r.PathValue("slots"), 10, 31)
		for service := range gateway.Service(gateway.NumServices) {
			if err == nil && service.String() == r.PathValue("service") {
				s.SetNeighbour(service, int(slots))
				return
			}
		}
		http.Error(w, "want /sandbox/neighbour/(single|proxy|browser)/SLOTS", http.StatusBadRequest)
	})
	mux.HandleFunc("POST /sandbox/expire-exits", func(http.ResponseWriter, *http.Request) { s.ExpireExits() })
	// These routes take no key, so keep web pages from calling them.
	return http.NewCrossOriginProtection().Handler(mux)
}
