package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// guard decides who may read. Without a token it trusts this machine alone.
type guard struct{ token string }

func newGuard(options Options) (guard, error) {
	host, _, err := net.SplitHostPort(options.Listen)
	if err != nil {
		return guard{}, fmt.Errorf("listen: %w", err)
	}
	if options.Token == "" && !isLoopback(host) {
		return guard{}, fmt.Errorf("listen = %q is open to other machines: set CRAWLD_TOKEN or the systemd "+
			"credential crawld_token, or listen on 127.0.0.1", options.Listen)
	}
	return guard{options.Token}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// checkHost keeps out a web site that has pointed its own name at this machine.
// With a token any name will do, since a browser keeps the token for one origin.
func (g guard) checkHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.token == "" && !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "open this page as localhost or 127.0.0.1, or set CRAWLD_TOKEN to use another name",
				http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// admits reports whether r carries the token, as a bearer token or a password.
func (g guard) admits(r *http.Request) bool {
	_, given, isBasic := r.BasicAuth()
	if scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " "); !isBasic && strings.EqualFold(scheme, "Bearer") {
		given = value
	}
	// Hashes have one length, so the time taken does not tell the token's.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(g.token))
	return g.token == "" || subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func (g guard) checkToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.admits(r) {
			w.Header().Set("WWW-Authenticate", `Basic realm="crawld", charset="UTF-8"`)
			http.Error(w, "give the token as the password, with any user name, or as a bearer token", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
