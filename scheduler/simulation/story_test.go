package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// epoch is where the fake clock starts: later than the real one, which the views read, and
// soon before a cap's day ends.
var epoch = time.Date(2090, 3, 1, 23, 55, 0, 0, time.UTC)

const midnight = 5 * time.Minute

func clock() time.Duration { return time.Since(epoch) }

// story is all that a seed decides.
type story struct {
	seed uint64
	dice dice
	// settings is how the daemon starts, and plan what FourA allows.
	settings *settings
	plan     plan
	sites    []*site
	works    []*work
	// pages holds every page by its URL, and by the one that it redirects to.
	pages  map[string]*page
	events []event
}

// settings is the config file. It is replaced, never changed.
type settings struct {
	directSlots int
	// hostSlots and hostDelay limit each host on direct.
	hostSlots int
	hostDelay time.Duration
	// limited is the site, if any, on which they hold for all endpoints together.
	limited       *site
	cap           int
	outboundProxy bool
}

// plan is the account's limits, which the config states rightly.
type plan struct {
	slots, perMinute int
	// quota credits may be spent until midnight; 0 is any number.
	quota  int
	prices map[string]int
}

// event is a stroke of luck or an order.
type event struct {
	at   time.Duration
	text string
	do   func(*run)
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool          { return d.IntN(n) == 0 }
func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }
func pick[T any](d dice, from ...T) T    { return from[d.IntN(len(from))] }

// upTo gives a time to the nanosecond, so that no two things happen at once.
func (d dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.Int64N(int64(limit))) }

func newStory(seed uint64) *story {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := &story{seed: seed, dice: d, pages: map[string]*page{}}
	for i := range d.between(1, 3) {
		s.addSite(fmt.Sprintf("%c.example", 'a'+i))
	}
	s.plan = plan{slots: pick(d, 1, 2, 4, 8), perMinute: pick(d, 20, 600, 600, 600), quota: pick(d, 0, 0, 0, 0, 0, 0, 0, 30)}
	s.plan.prices = map[string]int{"single": 2, "proxy": 4, "browser": 5}
	if d.oneIn(6) {
		s.plan.prices = map[string]int{"single": 7, "proxy": 9, "browser": 14}
	}
	s.settings = &settings{cap: pick(d, 0, 0, 0, 0, 0, 60), outboundProxy: d.oneIn(5)}
	if d.oneIn(4) {
		s.settings.limited = pick(d, s.sites...)
	}
	s.settings = s.withNewLimits(s.settings)
	for i := range d.between(1, 3) {
		s.addWork(fmt.Sprintf("w%d", i+1))
	}
	for range d.between(0, 3) {
		s.addBadLuck()
	}
	for range d.between(0, 3) {
		s.addOrder()
	}
	slices.SortStableFunc(s.events, func(a, b event) int { return int(a.at - b.at) })
	return s
}

func (s *story) withNewLimits(old *settings) *settings {
	fresh := *old
	fresh.directSlots, fresh.hostSlots = pick(s.dice, 2, 4, 128), pick(s.dice, 1, 2, 2, 4)
	fresh.hostDelay = pick(s.dice, 0, 250*time.Millisecond, 250*time.Millisecond, 1500*time.Millisecond)
	return &fresh
}

func (s *story) on(at time.Duration, text string, do func(*run)) {
	s.events = append(s.events, event{at, text, do})
}

// moment picks a time at which a work is likely to be under way.
func (s *story) moment(w *work) time.Duration {
	began := w.addedAt
	if w.runs > 0 {
		began += time.Duration(s.dice.between(0, w.runs)) * tickEvery
	}
	return began + 1 + s.dice.upTo(pick(s.dice, 300*time.Millisecond, 2*time.Second, 2*time.Second, 10*time.Second))
}

// while picks how long something lasts.
func (s *story) while() time.Duration {
	return 1 + s.dice.upTo(pick(s.dice, 500*time.Millisecond, 5*time.Second, 20*time.Second, 2*time.Minute))
}
