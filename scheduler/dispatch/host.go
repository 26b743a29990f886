package dispatch

import (
	"fmt"
	"iter"
	"net/http"
	"slices"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/internal/times"
)

const (
	// A 429 or 503 doubles the time between starts, within these bounds, and each
	// good answer takes a tenth off it.
	leastSlowdown = 50 * time.Millisecond
	mostSlowdown  = 30 * time.Second
	// blockedAfter different URLs that no endpoint could get make a host count as blocking all.
	blockedAfter = 20
	// A host that has been down for giveUpAfter while others answered fails its waiting
	// jobs, for giveUpFor after each probe that fails.
	giveUpAfter = time.Hour
	giveUpFor   = 10 * time.Second
)

// host counts and spaces the calls to one host, and knows how it is faring.
type host struct {
	key   hostKey
	lanes int
	slots trial
	// lastStart is when a call last took a slot or went out, and lastSent when one went out.
	lastStart, lastSent time.Time
	crawlDelay          time.Duration
	// promised is the latest time at which a redirected job was told to come back.
	promised time.Time
	// keptUntil is how long lastStart matters after a reload, when the next job has yet to bring the Crawl-delay again.
	keptUntil time.Time

	// answers is whether it answers at all, and blocks whether it turns FourA away.
	answers, blocks health
	// downSince is its first pause since it last gave a sign of life, or zero.
	downSince, givenUpUntil time.Time

	slowdown time.Duration
	slowedAt time.Time
	// slowedBy holds the last URLs for which the slowdown was doubled.
	slowedBy []string
}

// evidence is a call's result, as a witness to how its host is faring.
type evidence struct {
	*fetcher.Result
	// url is the page that was wanted, and failedBefore whether its job has used an attempt.
	url          string
	failedBefore bool
	robotsDown   bool
	// byExit means that the call left by one of FourA's exits, which a lone 503 may be meant for.
	byExit bool
	start  time.Time
}

// down is whether the host gave neither what was wanted nor a time to come back.
func (e evidence) down() bool { return e.Cause == fetcher.NoAnswer || e.robotsDown && e.HostWait == 0 }

// observe takes in how the host answered, and reports whether that paused it.
func (h *host) observe(e evidence, now time.Time) (paused bool) {
	if e.Status != 0 && !e.down() {
		h.downSince = time.Time{}
	}
	silent, throttled := e.Cause == fetcher.NoAnswer, e.Cause == fetcher.Throttled
	switch {
	case e.robotsDown:
		h.slowDown(e, now)
		return h.answers.pause("its robots.txt is unavailable", e.HostWait, e.start, now)
	case !silent && !throttled:
		if e.Status != 0 {
			h.speedUp(e.start)
			h.answers.serve(e.start)
		}
		return false
	case e.failedBefore && !h.answers.troubled():
		h.acquit(e.url) // the host serves other pages, so the fault is this one's
		return false
	}
	saidSo := throttled && (e.Status != http.StatusServiceUnavailable || e.HostWait > 0)
	inTrouble := h.answers.fail(e.url, troubleAfter) || saidSo
	reason := "the host does not answer"
	if throttled {
		reason = fmt.Sprintf("the host answered %d", e.Status)
		if inTrouble || !e.byExit {
			h.slowDown(e, now)
		}
	}
	return inTrouble && h.answers.pause(reason, e.HostWait, e.start, now)
}

// giveUp is for a host that a call has just found down and paused. If that has lasted, and
// another host has answered since it began, it ends the pause so that the waiting jobs fail.
func (h *host) giveUp(answeredAt, now time.Time) (givenUp bool) {
	if h.downSince.IsZero() {
		h.downSince = now
	}
	if now.Sub(h.downSince) < giveUpAfter || !answeredAt.After(h.downSince) {
		return false
	}
	h.answers.resume(now)
	h.givenUpUntil = now.Add(giveUpFor)
	return true
}

func (h *host) slowDown(e evidence, now time.Time) {
	if !e.start.Before(h.slowedAt) {
		h.slowdown, h.slowedAt = min(max(2*h.slowdown, leastSlowdown), mostSlowdown), now
		h.slowedBy = append(h.slowedBy[max(len(h.slowedBy)-longestStreak, 0):], e.url)
	}
}

func (h *host) speedUp(start time.Time) {
	if !start.Before(h.slowedAt) {
		h.setSlowdown(h.slowdown - h.slowdown/10)
	}
}

// acquit takes back the slowdown that a URL caused.
func (h *host) acquit(url string) {
	if i := slices.Index(h.slowedBy, url); i >= 0 {
		h.slowedBy = slices.Delete(h.slowedBy, i, i+1)
		h.setSlowdown(h.slowdown / 2)
	}
}

func (h *host) setSlowdown(slowdown time.Duration) {
	if slowdown < leastSlowdown/5 {
		slowdown, h.slowedBy = 0, nil
	}
	h.slowdown = slowdown
}

// hosts holds the hosts that are in use or in trouble.
type hosts struct {
	config Config
	known  map[hostKey]*host
}

func newHosts(cfg Config) hosts { return hosts{cfg, map[hostKey]*host{}} }

// attach gives a lane its host and limit. A lane that has a host passes it on, unless
// another host has the key already.
func (hs *hosts) attach(endpoint fetcher.Endpoint, l *lane) {
	key, limit := hs.config.host(endpoint, l.name)
	h := hs.known[key]
	if h == nil {
		h = l.host
		if h == nil || h.lanes > 0 {
			h = &host{}
		}
		h.key, hs.known[key] = key, h
	}
	h.lanes++
	l.host, l.limit = h, limit
}

func (hs *hosts) release(h *host) {
	h.lanes--
	if h.lanes == 0 {
		delete(hs.known, h.key)
	}
}

// configure applies new limits. A host's calls and pauses stay counted when it gains
// or loses its entry in the config.
func (hs *hosts) configure(cfg Config, lanes iter.Seq2[*pool, *lane]) {
	for _, h := range hs.known {
		h.lanes, h.crawlDelay, h.keptUntil = 0, 0, times.Latest(h.keptUntil, h.lastStart.Add(h.crawlDelay))
	}
	*hs = newHosts(cfg)
	for p, l := range lanes {
		hs.attach(p.endpoint, l)
	}
}
