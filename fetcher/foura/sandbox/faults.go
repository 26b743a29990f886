package sandbox

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/zeebo/xxh3"

	"crawld/fetcher/foura/sandbox/web"
)

// Fault is a way in which a call fails inside HTTP 200. It strikes every call
// to a host whose name contains it, and other calls at the rate set for it.
// It lasts for the whole call, through all tries and steps.
type Fault string

// The faults. Those that name an endpoint leave the others alone.
const (
	ConnReset    Fault = "conn-reset"    // the host drops the connection
	TimesOut     Fault = "times-out"     // the host never answers
	BotWall      Fault = "bot-wall"      // a challenge that nothing clears
	StubPage     Fault = "stub-page"     // status 200 and an empty page, which only a check notices
	WAFPage      Fault = "waf-page"      // single and browser: a defence's own page, with status 202
	StuckBrowser Fault = "stuck-browser" // browser: a challenge that does not complete
	DeadExit     Fault = "dead-exit"     // the exit that the call reuses dies for good
	NoExit       Fault = "no-exit"       // proxy, and auto's proxy step: no exit answers
	NoCountry    Fault = "no-country"    // proxy: no exit is in exitCountries
	AutoDown     Fault = "auto-down"     // auto gives up at once, having spent nothing
)

// Faults lists every Fault.
var Faults = []Fault{ConnReset, TimesOut, BotWall, StubPage, WAFPage, StuckBrowser, DeadExit, NoExit, NoCountry, AutoDown}

func (f Fault) checkRate(rate float64) error {
	switch {
	case !slices.Contains(Faults, f):
		return fmt.Errorf("%q is not a fault; the faults are %s", f, Faults)
	case !(rate >= 0 && rate <= 1):
		return fmt.Errorf("the rate of %s is %v but must be from 0 to 1", f, rate)
	}
	return nil
}

// chance deals each call its luck. That depends on the seed, the URL and how
// many calls asked for the URL before, so the order in which calls for
// different URLs arrive changes nothing.
type chance struct {
	seed uint64

	mu    sync.Mutex
	rates map[Fault]float64
	calls *simplelru.LRU[uint64, uint64] // by the hash of the URL
}

// luck is what chance holds in store for one call.
type luck struct {
	random *rand.Rand
	drawn  []Fault
}

func newChance(seed uint64, rates map[Fault]float64) *chance {
	calls, _ := simplelru.NewLRU[uint64, uint64](100_000, nil) // fails only on a size below 1
	c := &chance{seed: seed, rates: map[Fault]float64{}, calls: calls}
	maps.Copy(c.rates, rates)
	return c
}

func (c *chance) setRate(fault Fault, rate float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rates[fault] = rate
}

func (c *chance) deal(url string) luck {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := xxh3.HashStringSeed(url, c.seed)
	earlier, _ := c.calls.Get(key)
	c.calls.Add(key, earlier+1)
	dealt := luck{random: rand.New(rand.NewPCG(key, earlier))}
	for _, fault := range Faults {
		if dealt.random.Float64() < c.rates[fault] {
			dealt.drawn = append(dealt.drawn, fault)
		}
	}
	return dealt
}

// upTo returns a random time that is above zero if limit is.
func (l luck) upTo(limit time.Duration) time.Duration {
	if limit <= 0 {
		return 0
	}
	return 1 + time.Duration(l.random.Int64N(int64(limit)))
}

func (c *call) suffers(fault Fault) bool {
	return slices.Contains(c.drawn, fault) || strings.Contains(strings.ToLower(c.req.url.Hostname()), string(fault))
}

// Serve is the web as this call finds it.
func (c *call) Serve(visit *web.Visit) web.Page {
	switch {
	case c.suffers(ConnReset):
		return web.Page{Failure: "Recv failure: Connection reset by peer"}
	case c.suffers(TimesOut):
		return web.Page{Failure: "Operation timed out", Delay: time.Hour}
	case c.suffers(BotWall), c.endpoint == "browser" && c.suffers(StuckBrowser):
		return web.Challenge(http.StatusForbidden)
	case c.suffers(StubPage):
		return web.Stub()
	case (c.endpoint == "single" || c.endpoint == "browser") && c.suffers(WAFPage):
		return web.WAFChallenge()
	}
	return c.site.Serve(visit)
}

// loadAgain loads the page through an exit that an earlier call was given, if any.
func (c *call) loadAgain(who visitor) loaded {
	if c.suffers(DeadExit) {
		c.exits.kill(who.Proxy)
	}
	if c.exits.isDead(who.Proxy) {
		return failed("TLS handshake failed: unexpected end of file")
	}
	return load(c, c.req, who)
}
