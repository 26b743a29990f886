package simulation

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// checkPages has each run of each work hold exactly the pages that can be reached, and each of
// those end with its own body unless it has a reason not to.
func (h *history) checkPages() (faults []fault) {
	for _, w := range h.works {
		runs := map[string][]job{w.name: nil}
		for _, j := range h.jobs {
			if name, _, _ := strings.Cut(j.Batch, "@"); name == w.name {
				runs[j.Batch] = append(runs[j.Batch], j)
			}
		}
		if len(runs) > 1+w.runs || len(runs) < 1+w.runs && h.isCalm(w) {
			faults = append(faults, fault{"pages", fmt.Sprintf("%s was repeated %d times, not %d", w.name, len(runs)-1, w.runs), nil})
		}
		for _, batch := range sortedKeys(runs) {
			faults = append(faults, h.checkRun(w, batch, runs[batch])...)
		}
	}
	return faults
}

// isCalm is whether nothing could have kept a work's run from ending before the next tick.
func (h *history) isCalm(w *work) bool {
	return len(h.stopped) <= 1 && !slices.ContainsFunc(h.calls, func(c *call) bool {
		return c.page.work == w && (c.to-w.addedAt)%tickEvery > tickEvery/3 || c.lost()
	}) && len(h.paused) == 0 && len(h.outOfCredits(w)) == 0 && h.plan.perMinute > 100 &&
		!slices.ContainsFunc(w.pages, func(p *page) bool { return p.runAt > 0 || h.mayBeStuck(p) })
}

func (h *history) checkRun(w *work, batch string, jobs []job) (faults []fault) {
	jobsFor := func(p *page) []job { return filter(jobs, func(j job) bool { return j.URL == p.url }) }
	// copies counts the jobs that have a page's body, and excuses those that were to bring it and did not.
	tally := func(p *page, which func(job) bool) (n int) {
		for _, name := range p.names() {
			n += count(jobsFor(name), which)
		}
		return n
	}
	copies := func(p *page) int { return tally(p, func(j job) bool { return j.State == "done" && !j.Merged }) }
	excuses := func(p *page) int { return tally(p, func(j job) bool { return j.State != "done" }) }
	// The two differ only where one of several ways to a page has failed or been cancelled.
	may := w.reach(func(p *page) bool { return copies(p) > 0 })
	must := w.reach(func(p *page) bool { return copies(p) > 0 && excuses(p) == 0 })
	for _, p := range w.pages {
		deleted := w.runs == 0 && (w.kind == list || w.kind == forms) && h.ordersOn(p, withdrawn) > 0
		why := ""
		switch got := len(jobsFor(p)); {
		case got > 1 || copies(p) > 1:
			why = "has %s twice"
		case got > 0 && !slices.Contains(may, p):
			why = "has %s, which is out of reach"
		case slices.Contains(must, p) && !deleted && (copies(p)+excuses(p) == 0 || got == 0 && len(p.aliases) == 0):
			why = "lacks %s"
		default:
			continue
		}
		faults = append(faults, fault{"pages", batch + " " + fmt.Sprintf(why, p.url), p})
	}
	for _, j := range jobs {
		if p := h.pages[j.URL]; p.url != j.URL {
			faults = append(faults, fault{"pages", batch + " has a job for " + j.URL, p})
		} else if why := h.objection(p, j); why != "" {
			faults = append(faults, fault{"pages", fmt.Sprintf("%s in %s %s (%s)", j.URL, batch, why, j.Error), p})
		}
	}
	return faults
}

// reach returns the pages within a work's depth, by the links of those that were fetched.
// The next page of a listing costs no depth.
func (w *work) reach(fetched func(*page) bool) []*page {
	depthLeft := map[*page]int{}
	var visit func(p *page, depth int)
	visit = func(p *page, depth int) {
		if known, seen := depthLeft[p]; p == nil || depth < 0 || seen && known >= depth {
			return
		}
		if depthLeft[p] = depth; fetched(p) {
			visit(p.content().next, depth)
			for _, link := range p.content().links {
				visit(link, depth-1)
			}
		}
	}
	for _, p := range w.listed {
		visit(p, either(w.kind == sitemap, 1, w.depth))
	}
	return slices.Collect(maps.Keys(depthLeft))
}

// objection says what is wrong with how a job has ended, or returns "".
func (h *history) objection(p *page, j job) string {
	want, _ := p.content().body()
	switch {
	case h.withdrawals(j.ID).has(never - 1):
		return either(j.State == "cancelled", "", "is "+j.State+" although it was cancelled")
	case j.State == "done" && !j.Merged && j.body() != want:
		return fmt.Sprintf("is done with the body %q", j.body())
	case j.State == "done" && p.forbidden() && j.Found:
		return "was fetched against robots.txt"
	case j.State == "failed" && !h.mayFail(p, j):
		return "failed through no fault of its own"
	case j.State == "cancelled" && (j.Batch == p.work.name || !h.mayBeStuck(p) && !h.hostHadTrouble(p)):
		return "was cancelled for no reason"
	case j.open() && !h.mayBeStuck(p) && !h.outOfCredits(p.work).has(never-1) && !p.broken():
		return "never ended"
	}
	return ""
}

// mayFail is whether the page or its host has given a job cause to fail. Faults of the route or
// the service are none, unless the request may be sent only once or has met more than ten.
func (h *history) mayFail(p *page, j job) bool {
	calls := h.callsFor(p)
	if p.aliasOf != nil {
		calls = append(calls, h.callsFor(p.aliasOf)...)
	}
	troubles := count(calls, (*call).metTrouble)
	for _, site := range p.sites() {
		troubles += count(h.callsFor(site.robots), func(c *call) bool { return c.met(silence) })
	}
	switch {
	case p.broken(), slices.ContainsFunc(p.sites(), func(s *site) bool { return s.dead }):
		return true
	case p.forbidden() && (j.Found || p.work.ladder[0] == "direct"):
		return true
	case p.posts:
		return troubles > 0 || slices.ContainsFunc(calls, (*call).lost) || len(h.crashes) > 0
	}
	return troubles >= either(j.Endpoint == "auto", 1, 4) || count(calls, (*call).lost) > 10
}

// mayBeStuck is whether a job may wait for what only a person or a long time can mend.
func (h *history) mayBeStuck(p *page) bool {
	w := p.work
	if w.kind == session {
		noLogin := h.mayFail(w.listed[0], job{Endpoint: w.ladder[0]}) || h.ordersOn(w.listed[0], withdrawn) > 0
		// Through an exit, a host in trouble looks like a dead exit or a block, and the session goes stale.
		byExit := slices.Contains(w.ladder, "proxy") || w.ladder[0] == "auto"
		if noLogin || byExit && (h.exitsDied || h.hostHadTrouble(p)) {
			return true
		}
	}
	// Proxy cannot tell a page that is silent from exits that are.
	return slices.ContainsFunc(p.sites(), func(s *site) bool { return s.dead }) ||
		p.broken() && p.status == silence && slices.Contains(w.ladder, "proxy")
}

func (h *history) hostHadTrouble(p *page) bool {
	return slices.ContainsFunc(h.calls, func(c *call) bool {
		return slices.Contains(p.sites(), c.site) && (c.lost() || c.met(silence, http.StatusServiceUnavailable, http.StatusTooManyRequests))
	})
}
