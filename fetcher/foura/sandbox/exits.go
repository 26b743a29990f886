package sandbox

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

var exitCountries = strings.Fields("US GB DE FR NL ES IT PL BG CA BR JP AU IN")

// exit is an address to leave from. The zero exit is FourA's own.
type exit struct {
	id        string
	premium   bool
	dead      bool // its id is still known, but nothing gets through it
	handedOut time.Time
}

// exits is a fixed number of places that are handed out in turn. A place gets
// a new id once its old one is stale or dead, so such an id never works again.
type exits struct {
	lifetime time.Duration
	random   *rand.Rand // used under mu

	mu     sync.Mutex
	places [4096]string
	next   int
	byID   map[string]exit
}

func (e *exits) handOut(ignore []string, premium bool) exit {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byID == nil {
		e.byID = map[string]exit{}
	}
	var id *string
	for range e.places {
		e.next = (e.next + 1) % len(e.places)
		if id = &e.places[e.next]; !slices.Contains(ignore, *id) {
			break
		}
	}
	if old, ok := e.live(*id); !ok || old.dead {
		delete(e.byID, *id)
		*id = strconv.FormatUint(e.random.Uint64()>>16, 36)
	}
	e.byID[*id] = exit{id: *id, premium: premium, handedOut: time.Now()}
	return e.byID[*id]
}

func (e *exits) live(id string) (exit, bool) {
	found, ok := e.byID[id]
	return found, ok && (e.lifetime == 0 || time.Since(found.handedOut) < e.lifetime)
}

// resolve turns a request's proxy value, which may be empty, into an exit.
func (e *exits) resolve(proxy string) (exit, error) {
	if proxy == "" {
		return exit{}, nil
	}
	if strings.Contains(proxy, "://") {
		address, err := url.Parse(proxy)
		if err != nil || (address.Scheme != "http" && address.Scheme != "socks5") || address.Hostname() == "" {
			return exit{}, addressError("Invalid proxy value: want an http:// or socks5:// URL, or an exit id")
		}
		return exit{id: address.Host}, checkPublic(address.Hostname())
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	found, ok := e.live(proxy)
	if !ok {
		return exit{}, addressError(fmt.Sprintf("Invalid proxy value %q: unknown or expired exit id", proxy))
	}
	return found, nil
}

// kill does nothing to an id that is not one of the exits.
func (e *exits) kill(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if found, ok := e.byID[id]; ok {
		found.dead = true
		e.byID[id] = found
	}
}

func (e *exits) killAll() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for id, found := range e.byID {
		found.dead = true
		e.byID[id] = found
	}
}

func (e *exits) isDead(id string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.byID[id].dead
}

func (e *exits) expire() {
	e.mu.Lock()
	defer e.mu.Unlock()
	clear(e.byID)
}
