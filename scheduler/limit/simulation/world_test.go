package simulation

import (
	"container/heap"
	"math/rand/v2"
	"testing"
	"time"

	"crawld/fetcher/foura/sandbox/gateway"
)

const (
	ms     = time.Millisecond
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
)

// epoch is the true time at which every world begins, far from a month's end.
var epoch = time.Date(2027, 3, 2, 9, 0, 0, 0, time.UTC)

// world is one account at FourA, the network before it, and a fake clock.
type world struct {
	t       *testing.T
	random  *rand.Rand
	elapsed time.Duration
	agenda  agenda
	planned int

	plan    gateway.Plan
	gateway *gateway.Gateway
	link    link
	// callTime is the mean length of a call, and spread how far one may differ, as a fraction.
	callTime time.Duration
	spread   float64
	fault    fault
	ladder   ladder
}

// newWorld picks the way of counting, its phase and the spread of call lengths by seed.
func newWorld(t *testing.T, seed uint64, plan gateway.Plan, callTime time.Duration) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 1)), link: nearby, callTime: callTime}
	plan.Counting, plan.Phase = gateway.Counting(seed%2), w.upTo(minute)
	w.spread = []float64{0, 0.2, 0.6}[seed%3]
	w.plan, w.gateway = plan, gateway.New(plan)
	return w
}

func (w *world) now() time.Time { return epoch.Add(w.elapsed) }

func (w *world) upTo(longest time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(longest) + 1))
}

func (w *world) after(wait time.Duration, do func()) {
	w.planned++
	heap.Push(&w.agenda, &event{w.elapsed + wait, w.planned, do})
}

// run lets time pass, and returns what the gateway saw meanwhile.
func (w *world) run(d time.Duration) usage {
	before := w.gateway.Stats(w.now())
	end := w.elapsed + d
	for len(w.agenda) > 0 && w.agenda[0].at <= end {
		next := heap.Pop(&w.agenda).(*event)
		w.elapsed = next.at
		next.do()
	}
	w.elapsed = end
	return usage{before, w.gateway.Stats(w.now()), d}
}

func (w *world) refusals() float64 {
	return usage{after: w.gateway.Stats(w.now())}.refusals()
}

// usage is what the gateway saw over a span of time.
type usage struct {
	before, after gateway.Stats
	span          time.Duration
}

func (u usage) calls(s gateway.Service) float64 {
	return float64(u.after[s].Admitted - u.before[s].Admitted)
}

// perMinute is the rate of calls to single.
func (u usage) perMinute() float64 { return u.calls(gateway.Single) / u.span.Minutes() }

// slots is the mean number in use.
func (u usage) slots(s gateway.Service) float64 {
	return float64(u.after[s].Busy-u.before[s].Busy) / float64(u.span)
}

func (u usage) refusals() (n float64) {
	for s := range u.after {
		n += float64(u.after[s].Refused() - u.before[s].Refused())
	}
	return n
}

func (u usage) refusalsFor(reason gateway.Reason) (n float64) {
	for s := range u.after {
		n += float64(u.after[s].Refusals[reason] - u.before[s].Refusals[reason])
	}
	return n
}

type event struct {
	at    time.Duration
	order int
	do    func()
}

type agenda []*event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}
func (a *agenda) Push(e any) { *a = append(*a, e.(*event)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
