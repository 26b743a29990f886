package simulation

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// notice is how long the daemon may take to learn of an order.
const notice = 50 * time.Millisecond

// pauses returns when the user had paused a batch, or an endpoint that one of some others needs.
func (h *history) pauses(endpoints []string, batch string) spans {
	all := slices.Clone(h.paused[batch])
	for _, endpoint := range endpoints {
		all = append(all, h.paused[endpoint]...)
		switch endpoint {
		case "auto":
			all = slices.Concat(all, h.paused["single"], h.paused["proxy"], h.paused["browser"])
		case "browser": // for robots.txt and sitemaps
			all = append(all, h.paused["single"]...)
		}
	}
	return all
}

// checkOrders has no call break a pause, a cancel, a run_at or robots.txt, and no POST arrive twice.
func (h *history) checkOrders() (faults []fault) {
	for _, c := range h.calls {
		if why := h.banOn(c); why != "" {
			faults = append(faults, fault{"orders", fmt.Sprintf("the call for %s at %s %s", c.url, seconds(c.from), why), c.page})
		}
	}
	for _, url := range sortedKeys(h.pages) {
		p := h.pages[url]
		if !p.posts || url != p.url {
			continue
		}
		arrived := 0
		for _, c := range filter(h.callsFor(p), func(c *call) bool { return !c.isHop() && len(c.answers) > 0 }) {
			if first := c.answers[0]; first != http.StatusForbidden && first != http.StatusTooManyRequests {
				arrived += either(p.movedTo == "", len(c.answers), 1)
			}
		}
		if arrived > 1+p.work.runs+h.ordersOn(p, rewritten, requeued) {
			faults = append(faults, fault{"orders", fmt.Sprintf("the POST to %s arrived %d times", url, arrived), p})
		}
	}
	return faults
}

func (h *history) banOn(c *call) string {
	p, w := c.page, c.page.work
	inForce := func(during spans) bool {
		return slices.ContainsFunc(during, func(s span) bool { return s.from+notice < c.from && c.from < s.to })
	}
	// The redirect of a POST is followed even during a pause, and so is the robots.txt that it needs.
	mustFinish := c.isHop() && p.posts || w == nil && !c.paid() && slices.ContainsFunc(h.calls, func(o *call) bool {
		return o.page.posts && o.page.movedToSite == c.site && o.to <= c.from
	})
	paused := either(c.endpoint == "auto", h.pauses([]string{"auto"}, ""), h.paused[c.endpoint])
	switch {
	case inForce(paused) && !mustFinish:
		return "broke the pause of " + c.endpoint
	case w == nil:
		return ""
	case !slices.Contains(w.ladder, c.endpoint) && !p.isSitemap():
		return "went to " + c.endpoint
	case p.forbidden() && !c.paid():
		return "broke robots.txt"
	}
	// Some job for the page must have been free to go.
	jobs := filter(h.jobs, func(j job) bool { return h.pages[j.URL].content() == p.content() && j.createdAt() <= c.from })
	for _, o := range filter(h.orders, func(o order) bool { return o.URL == p.url }) {
		if !slices.ContainsFunc(h.jobs, func(j job) bool { return j.ID == o.ID }) {
			jobs = append(jobs, o.job)
		}
	}
	why := "had no job"
	for _, j := range jobs {
		switch {
		case inForce(h.withdrawals(j.ID)):
			why = "came after a cancel"
		case inForce(h.paused[j.Batch]) && !mustFinish:
			why = "broke the pause of " + j.Batch
		case j.Batch == w.name && c.from < w.addedAt+p.runAt-time.Millisecond:
			why = "came before its run_at"
		default:
			return ""
		}
	}
	return why
}

// sharesHost is whether two calls count against one host's limits.
func (s *settings) sharesHost(site *site, endpoint string, other *call) bool {
	return other.site == site && (site == s.limited || (endpoint != "direct") == other.paid())
}

// limitsHost is whether the config limits a site's calls on an endpoint.
func (s *settings) limitsHost(site *site, endpoint string) bool {
	return endpoint == "direct" || site == s.limited
}

func (h *history) slots(s *settings, endpoint string) int {
	return either(endpoint == "direct", s.directSlots, either(endpoint == "auto", 4, h.plan.slots))
}

// checkLimits has no call pass a pool's or a host's limits.
func (h *history) checkLimits() (faults []fault) {
	for i, c := range h.calls {
		s, inPool, atHost, why := c.settings, 1, 1, ""
		for _, o := range filter(h.calls[:i], func(o *call) bool { return o.life == c.life }) {
			if o.endpoint == c.endpoint && o.to > c.from {
				inPool++
			}
			if !s.sharesHost(c.site, c.endpoint, o) {
				continue
			}
			if o.to > c.from {
				atHost++
			}
			if delay := h.delayBetween(o, c); c.from < o.from+delay {
				why = fmt.Sprintf("came %v after another, and the delay is %v", c.from-o.from, delay)
			}
		}
		switch {
		case inPool > h.slots(s, c.endpoint):
			why = fmt.Sprintf("made %d at once on %s", inPool, c.endpoint)
		case atHost > s.hostSlots && s.limitsHost(c.site, c.endpoint):
			why = fmt.Sprintf("made %d at once at its host", atHost)
		case (c.limit == "plan_limit_concurrency" || c.limit == "plan_limit_rate") && len(h.crashes) == 0 && !h.usesAuto():
			why = "was refused: " + c.limit
		}
		if why != "" {
			faults = append(faults, fault{"limits", fmt.Sprintf("the call for %s at %s %s", c.url, seconds(c.from), why), c.page})
		}
	}
	return faults
}

func (h *history) usesAuto() bool {
	return slices.ContainsFunc(h.works, func(w *work) bool { return w.ladder[0] == "auto" })
}

// delayBetween is the least time from one call to a later one for the same host.
func (h *history) delayBetween(first, next *call) (delay time.Duration) {
	if next.settings.limitsHost(next.site, next.endpoint) {
		delay = min(first.settings.hostDelay, next.settings.hostDelay)
	}
	if first.obeysRobots() && next.obeysRobots() {
		delay = max(delay, next.site.crawlDelay)
	}
	return delay
}

// obeysRobots is whether the call is for a page on direct, or for one that crawld found itself.
func (c *call) obeysRobots() bool {
	w := c.page.work
	return w != nil && (!c.paid() || !slices.Contains(w.listed, c.page))
}
