package simulation

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// autoReserve is what an auto call reserves under a cap.
const autoReserve = 41

// unsaved is how long an answer may wait for its commit.
const unsaved = time.Second

// billed is what FourA charged for a call, or for auto the most that it can have.
func (c *call) billed() int { return either(c.gotPage() || c.endpoint == "auto", c.credits, 0) }

// cutOff is whether a crash may have lost a call's answer.
func (h *history) cutOff(c *call) bool {
	return slices.ContainsFunc(h.crashes, span{c.from, c.to + unsaved}.has)
}

func (h *history) spent(during span) (credits int) {
	for _, c := range filter(h.calls, func(c *call) bool { return during.has(c.from) }) {
		credits += c.billed()
	}
	return credits
}

// outOfCredits returns when the quota or the cap may have stopped a work.
func (h *history) outOfCredits(w *work) (out spans) {
	if slices.Equal(w.ladder, []string{"direct"}) {
		return nil
	}
	lost := 0
	for _, a := range filter(h.attempts, func(a attempt) bool { return a.Outcome == "interrupted" }) {
		lost += a.Billed
	}
	for _, day := range []span{{0, midnight}, {midnight, never}} {
		reserve := either(w.ladder[0] == "auto", autoReserve, max(10, h.plan.prices["browser"]))
		if h.settings.cap > 0 && lost+reserve > h.settings.cap {
			out = append(out, day)
		}
		for _, c := range filter(h.calls, func(c *call) bool { return day.has(c.to) }) {
			if c.limit == "plan_limit_credits" || h.settings.cap > 0 && h.spent(span{day.from - 10*time.Second, c.to})+lost+reserve > h.settings.cap {
				out = append(out, span{c.from, day.to + min(never-day.to, 5*time.Second)})
			}
		}
	}
	return out
}

// checkMoney has the books match the bill, and the bill stay within the cap and near the least that works.
func (h *history) checkMoney() (faults []fault) {
	objectf := func(format string, args ...any) {
		faults = append(faults, fault{"money", fmt.Sprintf(format, args...), nil})
	}
	booked, lost, lostCalls := 0, 0, map[string]int{}
	for _, a := range h.attempts {
		if booked += a.Billed; a.Outcome == "interrupted" && a.Endpoint != "direct" {
			lost += a.Billed
			lostCalls[a.Endpoint]++
		}
	}
	// A call that a crash cut off is booked at a guess, which may be too low if FourA has yet to show its price.
	cutOff := 0
	for _, c := range filter(h.calls, h.cutOff) {
		cutOff += c.billed()
	}
	if most := h.spent(span{0, never}); booked-lost > most || booked-lost < h.bill-cutOff {
		objectf("%d credits are booked, %d of them for a crash, and the bill is %d", booked, lost, h.bill)
	}
	for _, endpoint := range sortedKeys(lostCalls) {
		if most := 4 * max(h.slots(h.settings, endpoint), 2) * len(h.crashes); lostCalls[endpoint] > most {
			objectf("%d calls on %s are booked for crashes", lostCalls[endpoint], endpoint)
		}
	}
	for _, day := range []span{{0, midnight}, {midnight, never}} {
		// Each endpoint's first call of a day shows its price, and until then is reserved at the usual one.
		surprise := either(h.plan.prices["single"] > 2, 14+cutOff, 0)
		if spent := h.spent(day); h.settings.cap > 0 && spent > h.settings.cap+surprise && !h.usesAuto() {
			objectf("%d credits were spent in a day, under a cap of %d", spent, h.settings.cap)
		}
	}
	return slices.Concat(faults, h.checkRepeats(), h.checkFallbacks())
}

// checkRepeats has no page paid for twice, unless a crash or an order lost its answer.
func (h *history) checkRepeats() (faults []fault) {
	for _, url := range sortedKeys(h.pages) {
		p := h.pages[url]
		bought := count(h.callsFor(p), func(c *call) bool { return c.paid() && c.gotPage() })
		needed := len(h.works) // each endpoint may ask for robots.txt until one has it
		if p.work != nil {
			needed = max(1, count(h.jobs, func(j job) bool { return j.URL == url })) + h.ordersOn(p, rewritten, requeued)
		}
		if bought > needed+len(h.crashes) && url == p.url {
			faults = append(faults, fault{"money", fmt.Sprintf("%s was paid for %d times", url, bought), p})
		}
	}
	return faults
}

// checkFallbacks has few pages bought dearer than their site needs. After two URLs that an endpoint
// could not get, four jobs may skip it, and twice as many after each further one.
func (h *history) checkFallbacks() (faults []fault) {
	for _, site := range h.sites {
		dearer, turnedAway := 0, map[*page]bool{}
		for _, c := range filter(h.calls, func(c *call) bool { return c.page.site == site && c.page.work != nil }) {
			ladder := c.page.work.ladder
			enough := slices.IndexFunc(ladder, func(e string) bool { return slices.Index(byPrice, e) >= slices.Index(byPrice, site.needs) })
			switch rung := slices.Index(ladder, c.endpoint); {
			case rung >= enough && (c.met(http.StatusForbidden) || c.metTrouble() && c.endpoint == "proxy"):
				turnedAway[c.page] = true
			case enough >= 0 && rung > enough && c.gotPage() && !turnedAway[c.page]:
				dearer++
			}
		}
		if allowed := 4<<min(max(len(turnedAway)-1, 0), 10) - 4; dearer > allowed*len(h.stopped) {
			faults = append(faults, fault{"money", fmt.Sprintf("%d pages of %s were bought dearer than needed", dearer, site.name), site.robots})
		}
	}
	return faults
}
