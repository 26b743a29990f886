package simulation

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"
)

// promptly is how long a job may wait with nothing in its way.
const promptly = 3 * time.Second

// checkPromptness has each job's first call start soon after all that may hold it back has passed.
func (h *history) checkPromptness() (faults []fault) {
	for _, j := range h.jobs {
		p := h.pages[j.URL]
		due := j.createdAt() + either(j.Batch == p.work.name, p.runAt-time.Millisecond, 0)
		calls := filter(h.callsFor(p), func(c *call) bool { return span{due, j.endedAt()}.has(c.from) })
		if len(calls) == 0 || p.forbidden() {
			continue // checkPages asks why
		}
		for _, o := range filter(h.orders, func(o order) bool { return o.ID == j.ID && o.verb == requeued && o.at <= calls[0].from }) {
			due = max(due, o.at) // it had ended without a call
		}
		if idle := longestGap(span{due, calls[0].from}, h.obstacles(p, j, due)); idle.to-idle.from > promptly {
			text := fmt.Sprintf("nothing kept %s in %s from starting between %s and %s", j.URL, j.Batch, seconds(idle.from), seconds(idle.to))
			faults = append(faults, fault{"promptness", text, p})
		}
	}
	return faults
}

// longestGap returns the longest part of whole that none of some spans covers.
func longestGap(whole span, covered spans) (longest span) {
	covered = append(covered, span{whole.to, never})
	slices.SortFunc(covered, func(a, b span) int { return int(a.from - b.from) })
	for _, s := range covered {
		if gap := (span{whole.from, min(s.from, whole.to)}); gap.to-gap.from > longest.to-longest.from {
			longest = gap
		}
		whole.from = max(whole.from, s.to)
	}
	return longest
}

// obstacles returns the times at which the manual lets a job wait that is due from some time on.
func (h *history) obstacles(p *page, j job, due time.Duration) spans {
	w := p.work
	all := slices.Concat(h.stopped, h.withdrawals(j.ID), h.pauses(w.ladder, j.Batch), h.outOfCredits(w))
	endpoints := w.ladder
	if slices.Contains(endpoints, "browser") && (j.Found || p.isSitemap()) {
		endpoints = append(slices.Clone(endpoints), "single")
	}
	if w.kind == session && !p.isLogin() {
		all = append(all, h.awaitingLogin(p, due))
	}
	for _, endpoint := range endpoints {
		all = slices.Concat(all, h.poolBusy(endpoint))
	}
	away := append(slices.Clone(all), span{0, due})
	for _, endpoint := range endpoints {
		all = slices.Concat(all, h.hostBusy(p, endpoint), h.hostResting(p.site, endpoint, away))
	}
	return all
}

// awaitingLogin is the time until the last login before a page's first call.
func (h *history) awaitingLogin(p *page, due time.Duration) span {
	first := filter(h.callsFor(p), func(c *call) bool { return c.from >= due })[0]
	until := due
	for _, c := range filter(h.callsFor(p.work.listed[0]), func(c *call) bool { return c.from < first.from }) {
		until = max(until, c.to)
	}
	return span{due, until}
}

// poolBusy returns when an endpoint's slots or minute were used up, or it was backing off.
func (h *history) poolBusy(endpoint string) (busy spans) {
	paid := endpoint != "direct"
	// Auto takes room in every pool, and under a cap the calls in flight may have reserved what is left.
	shared := paid && (h.usesAuto() || h.settings.cap > 0)
	calls := filter(h.calls, func(c *call) bool { return c.endpoint == endpoint || shared && c.paid() })
	for _, c := range calls {
		inFlight := filter(calls, func(o *call) bool { return o.has(c.from) })
		if shared || len(inFlight) >= min(h.slots(c.settings, endpoint), h.slots(h.settings, endpoint), either(paid, 4, math.MaxInt)) {
			busy = append(busy, c.span)
		}
		if paid && count(calls, func(o *call) bool { return o.from <= c.from && o.from > c.from-2*time.Minute }) >= h.plan.perMinute/either(h.usesAuto(), 10, either(shared, 4, 2)) {
			busy = append(busy, span{c.from, c.from + 2*time.Minute})
		}
	}
	inARow := 0
	for _, c := range filter(h.calls, func(c *call) bool { return c.paid() == paid }) {
		if c.refused || c.lost() && c.endpoint == "auto" {
			inARow++
			busy = append(busy, span{c.from, c.to + either(paid, 70*time.Second, pauseAfter(inARow))})
		}
	}
	for _, at := range h.crashes {
		// Lost calls keep their slots for three times the usual length, or while that is unknown until they time out.
		known := !shared && slices.ContainsFunc(calls, func(c *call) bool { return c.to < at-time.Second && c.gotPage() })
		busy = append(busy, span{at, at + either(paid, either(known && h.plan.perMinute > 100, 20*time.Second, 3*time.Minute), 0)})
	}
	return busy
}

// hostBusy returns when a page's host had its fill of calls, or its delay had not passed.
func (h *history) hostBusy(p *page, endpoint string) (busy spans) {
	s, slots, delay := h.settings, math.MaxInt, p.site.crawlDelay
	for _, each := range filter(h.reloads, func(s *settings) bool { return s.limitsHost(p.site, endpoint) }) {
		slots, delay = min(slots, each.hostSlots), max(delay, each.hostDelay)
	}
	calls := filter(h.calls, func(c *call) bool { return s.sharesHost(p.site, endpoint, c) })
	for _, c := range calls {
		busy = append(busy, span{c.from, c.from + delay})
		onTrial := len(p.work.ladder) > 1 || c.page.work == nil
		if onTrial || count(calls, func(o *call) bool { return o.has(c.from) }) >= slots {
			busy = append(busy, c.span)
		}
	}
	return append(busy, h.robotsPending(p.site)...)
}

// robotsPending returns when a site's robots.txt was being fetched, or the job that asked was backing off.
func (h *history) robotsPending(site *site) (pending spans) {
	backoff := 2500 * time.Millisecond
	for _, c := range h.callsFor(site.robots) {
		if pending = append(pending, c.span); !c.gotPage() {
			pending = append(pending, span{c.to, c.to + backoff})
			backoff = min(2*backoff, 10*time.Minute)
		}
	}
	return pending
}

func pauseAfter(failuresInARow int) time.Duration {
	return time.Duration(min(math.Pow(1.5, float64(failuresInARow)), 600) * float64(time.Second))
}

// hostResting returns when a host was paused, probed or slowed for its failures. A broken URL's job
// counts against its host once, but for the times when the job in question was away and could not probe.
// A hop that is in line goes before it too.
func (h *history) hostResting(site *site, endpoint string, away spans) (resting spans) {
	inARow, slowdown, failures := 0, time.Duration(0), map[*page]int{}
	for _, c := range filter(h.calls, func(c *call) bool { return h.settings.sharesHost(site, endpoint, c) }) {
		throttled := c.met(http.StatusServiceUnavailable, http.StatusTooManyRequests)
		hostsOwn := site.dead || site.down.has(c.from) || site.overloaded.has(c.from) || c.lost() || !c.page.broken()
		jobs := count(h.jobs, func(j job) bool { return j.URL == c.page.url }) + h.ordersOn(c.page, rewritten, requeued)
		if inARow > 0 {
			resting = append(resting, c.span) // it may be the probe
		}
		switch {
		case (throttled || c.met(silence) || c.lost()) && (hostsOwn || failures[c.page] < max(jobs, 1) || away.has(c.from) || c.isHop()):
			inARow++
			failures[c.page] += either(away.has(c.from), 0, 1)
			resting = append(resting, span{c.from, c.to + max(pauseAfter(inARow), 2*time.Second)})
			if throttled {
				slowdown = min(max(2*slowdown, 50*time.Millisecond), 30*time.Second)
			}
		case c.gotPage() && c.endpoint == endpoint && !resting[:max(len(resting)-1, 0)].has(c.to):
			inARow = 0
		}
		resting = append(resting, span{c.from, c.from + slowdown})
	}
	return resting
}
