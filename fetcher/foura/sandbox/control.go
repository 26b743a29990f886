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

// SetPrices changes what the calls that end from now on cost.
func (s *Server) SetPrices(prices Prices) { s.prices.Store(&prices) }

// SetFault lets one of Faults strike this share of the calls that arrive from now on.
func (s *Server) SetFault(fault Fault, rate float64) { s.chance.setRate(fault, rate) }

// KillExits makes every exit handed out so far fail with a transport error.
func (s *Server) KillExits() { s.exits.killAll() }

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
	mux.HandleFunc("POST /sandbox/kill-exits", func(http.ResponseWriter, *http.Request) { s.KillExits() })
	mux.HandleFunc("POST /sandbox/fault/{fault}/{rate}", s.serveSetFault)
	mux.HandleFunc("POST /sandbox/price/{call}/{credits}", s.serveSetPrice)
	// These routes take no key, so keep web pages from calling them.
	return http.NewCrossOriginProtection().Handler(mux)
}

func (s *Server) serveSetFault(w http.ResponseWriter, r *http.Request) {
	fault := Fault(r.PathValue("fault"))
	rate, err := strconv.ParseFloat(r.PathValue("rate"), 64)
	if err == nil {
		err = fault.checkRate(rate)
	}
	if err != nil {
		http.Error(w, "want /sandbox/fault/NAME/RATE: "+err.Error(), http.StatusBadRequest)
		return
	}
	s.SetFault(fault, rate)
}

func (s *Server) serveSetPrice(w http.ResponseWriter, r *http.Request) {
	prices := *s.prices.Load()
	price := map[string]*int{"single": &prices.Single, "proxy": &prices.Proxy, "browser": &prices.Browser, "solved": &prices.Solved}[r.PathValue("call")]
	credits, err := strconv.ParseUint(r.PathValue("credits"), 10, 20)
	if price == nil || err != nil || credits == 0 {
		http.Error(w, "want /sandbox/price/(single|proxy|browser|solved)/CREDITS, with at least 1 credit", http.StatusBadRequest)
		return
	}
	*price = int(credits)
	s.SetPrices(prices)
}
