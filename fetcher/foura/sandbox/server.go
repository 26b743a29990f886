// Package sandbox is a local stand-in for the FourA API. It speaks the wire
// contract strictly, enforces a plan, and serves generated pages; it opens no
// connection and looks up no name.
//
// It imports nothing from the rest of crawld, whose mistakes it exists to catch.
package sandbox

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"crawld/fetcher/foura/sandbox/gateway"
	"crawld/fetcher/foura/sandbox/web"
)

const maxRequestBytes = 16 << 20

// Web answers the requests that the sandbox pretends to send, several at a
// time. It says how long an answer takes in Page.Delay, and does not wait.
type Web interface {
	Serve(*web.Visit) web.Page
}

// Server serves the API under /api/ and its own controls under /sandbox/.
type Server struct {
	options   Options
	site      Web
	chance    *chance
	prices    atomic.Pointer[Prices]
	account   *account
	exits     exits
	control   http.Handler
	mode      atomic.Pointer[Mode]
	autoCalls atomic.Int64
	worked    *lru.Cache[string, session] // by host, for auto
}

// New returns a sandbox for options that pass Validate. It needs no closing.
func New(options Options) *Server {
	worked, _ := lru.New[string, session](100_000) // fails only on a size below 1
	s := &Server{
		options: options,
		site:    options.Web,
		chance:  newChance(options.Seed, options.Faults),
		account: newAccount(options.Plan(time.Now())),
		exits:   exits{lifetime: options.ExitLifetime, random: rand.New(rand.NewPCG(options.Seed, 0))},
		worked:  worked,
	}
	if s.site == nil {
		s.site = web.New(web.Config{PageSize: options.PageSize, Products: options.Products, PriceEvery: options.PriceEvery})
	}
	s.SetPrices(options.Prices)
	s.control = s.controlRoutes()
	s.SetMode(options.Mode)
	s.SetNeighbour(gateway.Single, options.Neighbour)
	return s
}

// Body returns the bytes that a GET of rawURL gives now, at the end of its
// redirects, to a visitor whom the host lets in. It counts as no call.
func (s *Server) Body(rawURL string) ([]byte, error) {
	target, err := parseTarget(rawURL)
	if err != nil {
		return nil, err
	}
	got := load(s.site, &request{method: http.MethodGet, url: target, redirects: maxRedirects}, visitor{trusted: true})
	if got.Failure != "" {
		return nil, errors.New(got.Failure)
	}
	return []byte(got.Body.String()), nil
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/sandbox/") {
		s.control.ServeHTTP(w, r)
		return
	}
	w.Header().Set("X-FourA-Request-Id", uuid.NewString())
	endpoint := endpoints[r.URL.Path]
	switch {
	case endpoint == nil:
		s.reject(w, http.StatusNotFound, "Not found: the endpoints are /api/single/, /api/proxy/, /api/browser/ and /api/auto/", "")
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		s.reject(w, http.StatusMethodNotAllowed, "Method not allowed: use POST", "")
	default:
		s.account.countCall(endpoint.name)
		if !s.unavailable(w, endpoint) && s.authorised(w, r) {
			if req := s.readRequest(w, r, endpoint); req != nil {
				s.run(w, r, endpoint, req)
			}
		}
	}
}

func (s *Server) authorised(w http.ResponseWriter, r *http.Request) bool {
	switch key := r.Header.Get("X-API-Key"); {
	case key == "":
		s.reject(w, http.StatusUnauthorized, "Missing API key. Send it in the X-API-Key header.", "")
	case s.options.APIKey != "" && key != s.options.APIKey:
		s.reject(w, http.StatusUnauthorized, "Invalid API key", "")
	default:
		return true
	}
	return false
}

// readRequest returns nil once it has answered a request that cannot run.
func (s *Server) readRequest(w http.ResponseWriter, r *http.Request, endpoint *endpoint) *request {
	const malformed = "Invalid request body format"
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		s.reject(w, http.StatusBadRequest, malformed, "Content-Type must be application/json")
		return nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		s.reject(w, http.StatusBadRequest, malformed, fmt.Sprintf("want a whole body of at most %d bytes: %v", maxRequestBytes, err))
		return nil
	}
	req, err := endpoint.parse(body)
	if err == nil {
		req.exit, err = s.exits.resolve(req.proxy)
	}
	if unusable, ok := errors.AsType[addressError](err); ok {
		s.reject(w, http.StatusBadRequest, unusable.Error(), "")
		return nil
	} else if err != nil {
		s.reject(w, http.StatusBadRequest, malformed, err.Error())
		return nil
	}
	return req
}

func (s *Server) run(w http.ResponseWriter, r *http.Request, endpoint *endpoint, req *request) {
	for _, feature := range s.options.Gated {
		if feature == "/"+endpoint.name+"/" || slices.Contains(req.given, feature) {
			s.refuseFeature(w, "plan_limit_feature", "Your plan does not include "+feature)
			return
		}
	}
	if s.options.NoPremium && req.exitClass == premium {
		s.refuseFeature(w, "plan_limit_premium", "Your plan does not include premium exits")
		return
	}

	c := &call{Server: s, luck: s.chance.deal(req.url.String()), ctx: r.Context(), endpoint: endpoint.name, req: req}
	time.Sleep(c.upTo(s.options.ArrivalJitter))
	answer, err := endpoint.run(c)
	c.finish()
	if c.credits > 0 || err == nil {
		w.Header().Set("X-FourA-Credits", strconv.Itoa(c.credits))
	}
	if refusal, ok := errors.AsType[refused](err); ok {
		s.refuse(w, refusal.Refusal, endpoint.name == "auto" && s.options.AutoRefusalIn200)
	} else if err == nil {
		answer.write(w)
	}
}
