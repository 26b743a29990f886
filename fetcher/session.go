package fetcher

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"crawld/fetcher/internal/jar"
)

// Session is the exit, user agent and cookies that jobs with one session name
// share. Fetch sends what the endpoint can take and adds what the answer
// brings. The zero value is empty, and it is safe for concurrent calls.
type Session struct {
	mu      sync.Mutex
	state   sessionState
	changed bool
	// cookiesOnly is set before the session is shared.
	cookiesOnly bool
}

type sessionState struct {
	Identity
	Cookies jar.Jar `json:"cookies,omitempty"`
}

// Identity is how a session appears to a site, cookies aside.
type Identity struct {
	Exit      string `json:"exit,omitempty"`
	UserAgent string `json:"user_agent,omitempty"`
	// Profile is an id from FourA's catalogue of browsers to imitate.
	Profile string `json:"profile,omitempty"`
}

// LoadSession restores what Save returned; nothing gives an empty session.
func LoadSession(saved []byte) (*Session, error) {
	session := new(Session)
	if len(saved) > 0 && json.Unmarshal(saved, &session.state) != nil {
		return nil, errors.New("the saved session is unreadable: delete it to start afresh")
	}
	return session, nil
}

// LoadCookies is LoadSession for a session that keeps cookies alone, and so ties its
// jobs to no exit.
func LoadCookies(saved []byte) *Session {
	session, err := LoadSession(saved)
	if err != nil {
		session = new(Session)
	}
	session.cookiesOnly = true
	return session
}

// Save returns the session, which is a secret, and whether it has changed since
// it was loaded or last saved.
func (s *Session) Save() (saved []byte, changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	saved, _ = json.Marshal(s.state) // strings and numbers always encode
	changed, s.changed = s.changed, false
	return saved, changed
}

// String describes the session without its secrets.
func (s *Session) String() string {
	if s == nil {
		return "no session"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return fmt.Sprintf("session(exit=%t cookies=%d)", s.state.Exit != "", len(s.state.Cookies))
}

// GoString keeps %#v from printing the secrets.
func (s *Session) GoString() string { return s.String() }

// LogValue keeps slog from printing the secrets.
func (s *Session) LogValue() slog.Value { return slog.StringValue(s.String()) }

// Identity returns how the session appears to a site. A nil session has none.
func (s *Session) Identity() Identity {
	if s == nil {
		return Identity{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Identity
}

// Adopt takes in an identity that got through. The first exit and user agent
// stay. A profile replaces the last, since FourA names one only after switching to it.
func (s *Session) Adopt(worked Identity) {
	if s.cookiesOnly {
		return
	}
	if !httpguts.ValidHeaderFieldValue(worked.UserAgent) {
		worked.UserAgent = ""
	}
	s.update(func(state *sessionState) bool {
		old := state.Identity
		state.Identity = Identity{cmp.Or(old.Exit, worked.Exit), cmp.Or(old.UserAgent, worked.UserAgent), cmp.Or(worked.Profile, old.Profile)}
		return state.Identity != old
	})
}

// CookiesFor returns the cookies to send to target. A nil session has none.
func (s *Session) CookiesFor(target *url.URL) []jar.Cookie {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Cookies.For(target, time.Now())
}

// Receive stores the Set-Cookie lines that from answered with.
func (s *Session) Receive(from *url.URL, setCookies []string) {
	if len(setCookies) > 0 {
		s.update(func(state *sessionState) bool { return state.Cookies.Receive(from, setCookies, time.Now()) })
	}
}

// Put stores one cookie.
func (s *Session) Put(cookie jar.Cookie) {
	s.update(func(state *sessionState) bool { return state.Cookies.Put(cookie, time.Now()) })
}

func (s *Session) update(change func(*sessionState) (changed bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed = change(&s.state) || s.changed
}
