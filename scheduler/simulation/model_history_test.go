package simulation

import (
	"math"
	"net/http"
	"slices"
	"time"
)

const never = time.Duration(math.MaxInt64 / 2)

// span is a stretch of time, counted from the epoch.
type span struct{ from, to time.Duration }

func (s span) has(at time.Duration) bool { return s.from <= at && at < s.to }

type spans []span

func (ss spans) has(at time.Duration) bool {
	return slices.ContainsFunc(ss, func(s span) bool { return s.has(at) })
}

// begin opens a span now, unless one is open.
func (ss spans) begin() spans {
	if ss.has(clock()) {
		return ss
	}
	return append(ss, span{clock(), never})
}

func (ss spans) end() {
	if len(ss) > 0 {
		last := &ss[len(ss)-1]
		last.to = min(last.to, clock())
	}
}

// call is one request of the daemon's, as a site or FourA saw it.
type call struct {
	span
	endpoint, url string
	page          *page
	site          *site
	life          int
	settings      *settings
	// answers holds what the sites said during it.
	answers []int
	// refused means that FourA or the outbound proxy did not carry it out. limit names the plan's limit, if that was why.
	refused bool
	limit   string
	// credits is the work that FourA reported, billed or not.
	credits int
}

func (c *call) met(statuses ...int) bool {
	return slices.ContainsFunc(c.answers, func(status int) bool { return slices.Contains(statuses, status) })
}

// metTrouble is whether the page or its host failed in a way that may pass.
func (c *call) metTrouble() bool {
	return c.met(silence, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable)
}

func (c *call) gotPage() bool { return c.met(http.StatusOK, http.StatusNotModified) }
func (c *call) paid() bool    { return c.endpoint != "direct" }

// lost is whether the route or the service failed it.
func (c *call) lost() bool { return c.refused || len(c.answers) == 0 }

// isHop is whether it follows a redirect.
func (c *call) isHop() bool { return c.url == c.page.movedTo }

// verb is what the user did to a job.
type verb int

const (
	edited    verb = iota
	rewritten      // its request was changed
	withdrawn      // it was cancelled or deleted
	requeued
)

type order struct {
	job
	verb verb
	at   time.Duration
}

// wait is one look of crawld wait. If that ended, jobs is how things stood.
type wait struct {
	at     time.Duration
	batch  string
	status int
	jobs   []job
}

const stillWaiting = -1

// history is what happened in a story.
type history struct {
	*story
	books
	lines  []event
	calls  []*call
	orders []order
	waits  []wait
	looks  []look
	// paused holds the user's pauses, by endpoint or batch.
	paused map[string]spans
	// stopped is when no daemon ran or it was stopping, and stops how long each stop took.
	stopped, stops spans
	crashes        []time.Duration
	// reloads holds each of the settings that has been in force.
	reloads   []*settings
	exitsDied bool
	// bill is what FourA charged.
	bill int
	// errors holds those that the daemon logged.
	errors []string
}

func newHistory(s *story) *history {
	return &history{story: s, paused: map[string]spans{}, reloads: []*settings{s.settings}}
}

func (h *history) say(text string) { h.lines = append(h.lines, event{at: clock(), text: text}) }

func (h *history) note(jobs []job, verb verb) {
	for _, j := range jobs {
		h.orders = append(h.orders, order{j, verb, clock()})
	}
}

func count[T any](items []T, which func(T) bool) (n int) {
	for _, item := range items {
		if which(item) {
			n++
		}
	}
	return n
}

func filter[T any](items []T, which func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !which(item) })
}

func (h *history) callsFor(p *page) []*call {
	return filter(h.calls, func(c *call) bool { return c.page == p })
}

// ordersOn counts the user's orders of some kinds for a page's jobs.
func (h *history) ordersOn(p *page, verbs ...verb) int {
	return count(h.orders, func(o order) bool { return o.URL == p.url && slices.Contains(verbs, o.verb) })
}

// withdrawals returns when a job was cancelled or deleted.
func (h *history) withdrawals(id int) (during spans) {
	for _, o := range h.orders {
		switch {
		case o.ID == id && o.verb == withdrawn && !during.has(o.at):
			during = append(during, span{o.at, never})
		case o.ID == id && o.verb == requeued && during.has(o.at):
			during[len(during)-1].to = o.at
		}
	}
	return during
}

// fault is a broken rule. page is the one that it concerns, if any.
type fault struct {
	check, text string
	page        *page
}

// judge applies every check.
func (h *history) judge() (faults []fault) {
	for _, text := range h.errors {
		faults = append(faults, fault{"log", text, nil})
	}
	return slices.Concat(faults, h.checkPages(), h.checkOrders(), h.checkLimits(), h.checkPromptness(), h.checkMoney(), h.checkCounters(), h.checkWaits(), h.checkStatus())
}
