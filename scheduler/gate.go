package scheduler

import (
	"fmt"
	"math"
	"net"
	"net/http"
	"time"

	"crawld/fetcher"
	"crawld/store"
	"crawld/store/queue"
)

// How a host that is in trouble is treated.
const (
	// deadAfter calls running without any answer make a host count as down.
	deadAfter    = 3
	firstPause   = time.Second
	longestPause = 10 * time.Minute
	// A 429 or 503 doubles the time between starts, within these bounds, and each
	// good answer takes a tenth off it.
	leastSlowdown = 50 * time.Millisecond
	mostSlowdown  = 30 * time.Second
	// A lane that must wait longer than restAfter waits in the database, not in memory.
	restAfter = time.Second
)

// gateKey names what shares a gate: a host's direct calls, its FourA calls, or
// all of them where the config gives it limits.
type gateKey struct {
	host   string
	direct bool
}

// gate counts and spaces the calls to one host.
type gate struct {
	lanes   []*lane
	running int
	// away counts calls that began here and wait for a redirect's next hop. They
	// hold back new jobs, but not other hops.
	away           int
	fetchingRobots bool
	lastStart      time.Time
	crawlDelay     time.Duration

	silences, failures    int
	slowdown              time.Duration
	pausedAt, pausedUntil time.Time
	reason                string
}

// hostEntry finds the config's entry for host: with its port, or else without.
func (c *Config) hostEntry(host string) (name string, found bool) {
	if len(c.Hosts) == 0 {
		return "", false
	}
	if _, found = c.Hosts[host]; found {
		return host, true
	}
	if _, port, err := net.SplitHostPort(host); err == nil {
		name = host[:len(host)-len(port)-1]
		_, found = c.Hosts[name]
	}
	return name, found
}

func (c *Config) hostLimit(endpoint fetcher.Endpoint, host string) (limit HostLimit) {
	if endpoint == fetcher.Direct {
		limit = c.DirectHost
	}
	if name, found := c.hostEntry(host); found {
		own := c.Hosts[name]
		if own.Concurrency != nil {
			limit.Concurrency = *own.Concurrency
		}
		if own.Delay != nil {
			limit.Delay = *own.Delay
		}
	}
	return limit
}

func (c *Config) gateKey(endpoint fetcher.Endpoint, host string) gateKey {
	if name, found := c.hostEntry(host); found {
		return gateKey{host: name}
	}
	return gateKey{host, endpoint == fetcher.Direct}
}

// renameGates keeps a host's calls and pauses counted when it gains or loses its entry
// in the config. Where two gates become one, the other only sees its calls out.
func (s *Scheduler) renameGates(cfg *Config) {
	for old, g := range s.gates {
		if key := cfg.gateKey(g.lanes[0].pool.endpoint, g.lanes[0].host); s.gates[key] == nil {
			delete(s.gates, old)
			s.gates[key] = g
		}
	}
}

func (s *Scheduler) findLane(p *pool, host string) *lane {
	if g := s.gates[s.config.Load().gateKey(p.endpoint, host)]; g != nil {
		for _, l := range g.lanes {
			if l.pool == p && l.host == host {
				return l
			}
		}
	}
	return nil
}

// lane finds or makes a pool's lane for a host.
func (s *Scheduler) lane(p *pool, host string) *lane {
	if l := s.findLane(p, host); l != nil {
		return l
	}
	cfg := s.config.Load()
	key := cfg.gateKey(p.endpoint, host)
	if s.gates[key] == nil {
		s.gates[key] = &gate{}
	}
	l := &lane{pool: p, gate: s.gates[key], host: host, limit: cfg.hostLimit(p.endpoint, host), index: -1}
	l.gate.lanes = append(l.gate.lanes, l)
	return l
}

func (s *Scheduler) eachLane(visit func(*lane)) {
	for _, g := range s.gates {
		for _, l := range g.lanes {
			visit(l)
		}
	}
}

func (l *lane) delay() time.Duration { return max(l.limit.Delay, l.gate.crawlDelay, l.gate.slowdown) }

// readyAt is the earliest time for the lane's next start.
func (l *lane) readyAt() time.Time {
	return latest(l.gate.pausedUntil, l.gate.lastStart.Add(l.delay()))
}

// hasSlot is whether the host can take one more call, time aside.
func (l *lane) hasSlot(t *ticket) bool {
	g, slots := l.gate, l.limit.Concurrency
	if g.failures > 0 {
		slots = 1 // a probe
	}
	if t.hop != nil {
		return slots == 0 || g.running < slots
	}
	return !g.fetchingRobots && (slots == 0 || g.running+g.away < slots)
}

func (g *gate) offerLanes() {
	for _, l := range g.lanes {
		l.offer()
	}
}

// forgives counts a 503 that names no wait as a silence, and reports whether the
// host goes on regardless. Through FourA a stray one would idle a whole plan.
func (g *gate) forgives(r *fetcher.Result) bool {
	if r.Status != http.StatusServiceUnavailable || r.HostWait > 0 || g.failures > 0 {
		return false
	}
	g.silences++
	return g.silences < deadAfter
}

// observe takes in how the host answered a call that began at start, and reports
// whether that paused it. Calls that were already running at the last pause
// belong to it, so many failures at once are one step.
func (g *gate) observe(r *fetcher.Result, robotsFile bool, start, now time.Time) (paused bool) {
	throttled := r.Status == http.StatusTooManyRequests || r.Status == http.StatusServiceUnavailable ||
		robotsFile && robotsDown(r)
	fresh := start.After(g.pausedAt)
	switch {
	case r.Outcome == fetcher.Success || r.Status != 0 && (!throttled || rejected(r)):
		if g.silences = 0; fresh {
			g.failures = 0
			if g.slowdown -= g.slowdown / 10; g.slowdown < leastSlowdown/5 {
				g.slowdown = 0
			}
		}
		return false
	case throttled:
		g.reason = fmt.Sprintf("the host answered %d", r.Status)
		if robotsFile {
			g.reason = "its robots.txt is unavailable"
		}
		if fresh {
			g.slowdown = min(max(2*g.slowdown, leastSlowdown), mostSlowdown)
		}
	case silent(r):
		if g.silences++; g.silences < deadAfter {
			return false
		}
		g.reason = "the host does not answer"
	default:
		return false
	}
	wait := r.HostWait
	if fresh {
		if wait == 0 {
			wait = time.Duration(min(float64(firstPause)*math.Pow(1.5, float64(g.failures)), float64(longestPause)))
		}
		g.failures++
		g.pausedAt = now
	}
	if !now.Add(wait).After(g.pausedUntil) {
		return false
	}
	g.pausedUntil = now.Add(wait)
	return wait > 0
}

// rest moves a lane's wait into the database, where it outlasts a restart and
// costs no memory.
func (s *Scheduler) rest(l *lane, until, now time.Time) {
	reason := store.DelayReason
	if l.gate.pausedUntil.After(now) {
		reason = l.gate.reason
		if l.gate.pausedUntil.Sub(now) > hopPatience {
			s.deferHops(l, until)
		}
	}
	s.withdrawAll(l)
	rest := queue.Rest{Endpoint: string(l.pool.endpoint), Host: l.host, Until: until, Reason: reason}
	s.write(func(tx *queue.Tx) { tx.Rest(rest) })
}

// sweep gives back leases that have waited too long, and forgets the gates that
// no longer hold anything back.
func (s *Scheduler) sweep(now time.Time) {
	for _, p := range s.pools {
		s.trim(p, now)
	}
	s.giveUpOnFirsts(now)
	for key, g := range s.gates {
		linger := leadTime
		switch {
		case g.failures > 0 || g.slowdown > 0:
			linger = longestPause
		case g.silences > 0:
			linger = time.Minute
		}
		idle := g.running+g.away == 0
		for _, l := range g.lanes {
			if len(l.tickets) > 0 {
				s.withdraw(l, func(t *ticket) bool { return t.outlived(now) })
				idle = false
			}
			idle = idle && now.Sub(l.readyAt()) > linger
		}
		if idle {
			delete(s.gates, key)
		}
	}
}

// outlived is whether a job's lease may no longer be used.
func (t *ticket) outlived(now time.Time) bool {
	return t.lease.Void() || t.lease.Edited() || now.Sub(t.leasedAt) >= leaseLife || t.lease.Expired(now)
}
