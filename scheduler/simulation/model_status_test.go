package simulation

import (
	"fmt"
	"slices"
	"time"
)

// look is what crawld status said at one moment.
type look struct {
	at time.Duration
	// reasons holds bound_by for each pool that had jobs to do, and due those jobs.
	reasons  map[string]string
	inFlight map[string]int
	due      []job
	// eta is 0 if none was given.
	eta time.Duration
}

// lag is how old the figures of a look may be.
const lag = 1100 * time.Millisecond

// checkStatus has each stated reason be true, and each ETA within a quarter of the real end.
func (h *history) checkStatus() (faults []fault) {
	for _, l := range h.looks {
		page := h.pages[l.due[0].URL]
		for _, endpoint := range sortedKeys(l.reasons) {
			if reason := l.reasons[endpoint]; !h.bearsOut(reason, endpoint, l) {
				faults = append(faults, fault{"status", fmt.Sprintf("at %s %s was said to be bound by %q", seconds(l.at), endpoint, reason), page})
			}
		}
		if left, foreseeable := h.timeLeft(l); l.eta > 0 && foreseeable && (l.eta-left).Abs() > left/4+lag+time.Second {
			faults = append(faults, fault{"status", fmt.Sprintf("at %s the ETA was %v, with %s left", seconds(l.at), l.eta, seconds(left)), page})
		}
	}
	return faults
}

func (ss spans) meets(other span) bool {
	return slices.ContainsFunc(ss, func(s span) bool { return s.from <= other.to && other.from <= s.to })
}

// bearsOut is whether the web and the user had given cause for a reason.
func (h *history) bearsOut(reason, endpoint string, l look) bool {
	lately, paid := span{l.at - lag, l.at}, endpoint != "direct"
	before := filter(h.calls, func(c *call) bool { return c.from <= l.at })
	calling := func(during span) bool {
		return slices.ContainsFunc(h.calls, func(c *call) bool { return c.endpoint == endpoint && spans{c.span}.meets(during) })
	}
	anyDue := func(holds func(*page, job) bool) bool {
		return slices.ContainsFunc(l.due, func(j job) bool { return holds(h.pages[j.URL], j) })
	}
	// One commit hands a pool new calls, and the next stores why they wait.
	justTakenUp := l.inFlight[endpoint] == 0 && h.stirred(span{l.at - 2*lag, l.at})
	switch reason {
	case "":
		return calling(span{lately.from, l.at + lag}) || justTakenUp
	case "holds", "run_at": // and yet it had jobs to do
		return justTakenUp
	case "slots", "ramp":
		return calling(lately) && (reason == "ramp" || paid) || h.poolBusy(endpoint).meets(lately)
	case "minute":
		return paid && count(before, func(c *call) bool { return c.paid() && c.from > l.at-2*time.Minute-lag }) >= h.plan.perMinute/either(h.usesAuto(), 10, 4) ||
			paid && slices.ContainsFunc(h.crashes, func(at time.Duration) bool { return span{at, at + 3*time.Minute}.has(l.at) })
	case "lost_calls":
		return paid && slices.ContainsFunc(h.crashes, func(at time.Duration) bool { return at <= l.at })
	case "credits":
		return paid && h.settings.cap > 0
	case "paused", "stopped":
		return h.pauses([]string{endpoint}, "").meets(lately) || slices.ContainsFunc(before, func(c *call) bool { return c.paid() == paid && c.lost() })
	case "hosts":
		return anyDue(func(p *page, _ job) bool {
			robotsKnown := slices.ContainsFunc(h.callsFor(p.site.robots), func(c *call) bool { return c.gotPage() && c.to < lately.from })
			return endpoint == "browser" && !robotsKnown && !slices.Contains(p.work.listed, p) || slices.ContainsFunc(p.sites(), func(s *site) bool {
				at := &page{site: s, work: p.work}
				return slices.Concat(h.hostBusy(at, endpoint), h.hostResting(s, endpoint, spans{{0, l.at}})).meets(lately) ||
					slices.ContainsFunc(before, func(c *call) bool { return c.site == s && !c.gotPage() && !c.met(302) })
			})
		})
	case "trial":
		return anyDue(func(p *page, _ job) bool { return p.work.kind == session || len(p.work.ladder) > 1 }) &&
			slices.ContainsFunc(h.calls, func(c *call) bool { return spans{c.span}.meets(lately) })
	case "retry":
		return anyDue(func(p *page, _ job) bool {
			return slices.ContainsFunc(before, func(c *call) bool { return c.page == p || c.page.work == nil && !c.gotPage() }) || len(h.crashes) > 0
		})
	}
	return false
}

// stirred is whether something happened that may have brought a pool new jobs.
func (h *history) stirred(during span) bool {
	return slices.ContainsFunc(h.events, func(e event) bool { return during.has(e.at) }) ||
		slices.ContainsFunc(h.calls, func(c *call) bool { return during.has(c.from) || during.has(c.to) })
}

// timeLeft is how long the jobs of a look took to end. That was foreseeable unless the user, luck,
// a host's first answer, a page's first failure, auto's further steps or a free call under a cap came in between.
func (h *history) timeLeft(l look) (left time.Duration, foreseeable bool) {
	for _, j := range h.jobs {
		if slices.ContainsFunc(l.due, func(due job) bool { return due.ID == j.ID }) {
			if j.open() && h.mayBeStuck(h.pages[j.URL]) {
				return never, false
			}
			left = max(left, j.endedAt()-l.at)
		}
	}
	if over := h.waits[len(h.waits)-1].at; l.at+left > over && l.at+l.eta > over {
		return left, false // the story ends first
	}
	ahead := span{l.at - lag, l.at + max(left, l.eta)}
	surprised := slices.ContainsFunc(h.events, func(e event) bool { return e.at >= ahead.from }) ||
		slices.ContainsFunc(h.calls, func(c *call) bool {
			seen := func(alike func(*call) bool) bool {
				return slices.ContainsFunc(h.calls, func(o *call) bool { return o.to < ahead.from && alike(o) })
			}
			costsOtherwise := c.endpoint == "auto" && len(c.answers) > 1 || h.settings.cap > 0 && c.paid() && !c.gotPage()
			return ahead.has(c.to) && (costsOtherwise || !seen(func(o *call) bool { return o.site == c.site }) || !c.gotPage() && !seen(func(o *call) bool { return o.page == c.page }))
		})
	return left, !surprised
}
