// Package web serves the read-only status page, /metrics and /healthz.
package web

import (
	"fmt"
	"net/http"

	"crawld/cmd/internal/plain"
	"crawld/store"
)

// Options say where the handler is served and what guards it.
type Options struct {
	// Listen is the server's address, as host:port.
	Listen string
	// Token, if set, is required for all data. It must be set off loopback.
	Token string
	// Health says why the daemon is unwell; nil means that it never is.
	Health func() error
}

// New returns the handler for everything that is served at options.Listen.
func New(db *store.DB, options Options) (http.Handler, error) {
	guard, err := newGuard(options)
	if err != nil {
		return nil, err
	}
	s := &server{db: db, health: options.Health}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.healthz)
	return guard.checkHost(mux), nil
}

type server struct {
	db     *store.DB
	health func() error
}

func (s *server) healthz(w http.ResponseWriter, _ *http.Request) {
	if s.health != nil {
		if err := s.health(); err != nil {
			http.Error(w, plain.Line(err.Error()), http.StatusServiceUnavailable)
			return
		}
	}
	fmt.Fprintln(w, "ok")
}
