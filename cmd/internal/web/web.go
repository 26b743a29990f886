// Package web serves the read-only status page, /metrics and /healthz.
package web

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"

	"crawld/cmd/internal/plain"
	"crawld/store"
)

//go:embed assets
var assets embed.FS

// contentPolicy allows the page's own files and no way of turning text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Options say where the handler is served and what guards it.
type Options struct {
	// Listen is the server's address, as host:port.
	Listen string
	// Token, if set, is required for all but /healthz. It must be set off loopback.
	Token string
	// Health says why the daemon is unwell; nil means that it never is.
	Health func() error
}

type server struct {
	db     *store.DB
	guard  guard
	health func() error
}

// New returns the handler for everything that is served at options.Listen.
func New(db *store.DB, options Options) (http.Handler, error) {
	guard, err := newGuard(options)
	if err != nil {
		return nil, err
	}
	files, err := fs.Sub(assets, "assets")
	if err != nil {
		return nil, err
	}
	s := &server{db: db, guard: guard, health: options.Health}
	if s.health == nil {
		s.health = func() error { return nil }
	}
	guarded := http.NewServeMux()
	guarded.Handle("GET /", http.FileServerFS(files))
	guarded.HandleFunc("GET /api/status", asJSON(s.status))
	guarded.HandleFunc("GET /api/activity", asJSON(s.activity))
	guarded.HandleFunc("GET /api/jobs/{id}", asJSON(s.job))
	guarded.HandleFunc("GET /api/jobs", asJSON(s.jobs))
	guarded.HandleFunc("GET /api/names", asJSON(s.names))
	guarded.HandleFunc("GET /api/batches", asJSON(s.batches))
	guarded.HandleFunc("GET /api/schedules", asJSON(s.schedules))
	guarded.HandleFunc("GET /api/schedule", asJSON(s.schedule))
	guarded.Handle("GET /metrics", s.metrics())

	all := http.NewServeMux()
	all.HandleFunc("GET /healthz", s.healthz)
	all.Handle("/", guard.checkToken(guarded))
	return withSafeHeaders(guard.checkHost(all)), nil
}

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// healthz answers probes that have no token, but tells them no cause.
func (s *server) healthz(w http.ResponseWriter, r *http.Request) {
	switch err := s.health(); {
	case err == nil:
		fmt.Fprintln(w, "ok")
	case s.guard.admits(r):
		http.Error(w, plain.Line(err.Error()), http.StatusServiceUnavailable)
	default:
		http.Error(w, "unhealthy", http.StatusServiceUnavailable)
	}
}
