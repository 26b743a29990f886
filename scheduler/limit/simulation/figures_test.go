package simulation

import (
	"flag"
	"fmt"
	"testing"

	"crawld/fetcher/foura/sandbox/gateway"
)

var long = flag.Bool("long", false, "simulate more seeds, plans and days")

// pick chooses between the quick run and the long one.
func pick[T any](quick, thorough T) T {
	if *long {
		return thorough
	}
	return quick
}

// size is a plan for the single endpoint.
type size struct{ slots, perMinute int }

func (s size) plan() gateway.Plan {
	return gateway.Plan{Single: gateway.Ceilings{Slots: s.slots, PerMinute: s.perMinute}}
}

// seeds runs a case for each seed: fewer the larger the plan, never fewer than
// both ways of counting, and five times as many in the long run.
func (f *figures) seeds(quick int, label any, run func(seed uint64)) {
	quick = max(quick, 2)
	for seed := range uint64(pick(quick, 5*quick)) {
		f.current = fmt.Sprintf("%+v seed %d", label, seed)
		run(seed)
	}
}

// figures keeps the worst value of each of a test's measures, and judges them
// when the test ends.
type figures struct {
	current string
	all     []*figure
}

type figure struct {
	name          string
	target, worst float64
	sign          float64 // 1 where more is worse, -1 where less is
	where         string
	runs, misses  int
}

func measure(t *testing.T) *figures {
	t.Parallel()
	f := &figures{}
	t.Cleanup(func() {
		for _, x := range f.all {
			line := fmt.Sprintf("%s: worst %.4g, target %g (%d runs; %s)", x.name, x.worst, x.target, x.runs, x.where)
			if x.misses > 0 {
				t.Errorf("MISSED %d times: %s", x.misses, line)
			} else {
				t.Log(line)
			}
		}
	})
	return f
}

func (f *figures) atMost(name string, value, target float64)  { f.note(name, value, target, 1) }
func (f *figures) atLeast(name string, value, target float64) { f.note(name, value, target, -1) }

func (f *figures) holds(claim string, ok bool) {
	broken := 1.0
	if ok {
		broken = 0
	}
	f.atMost("not so that "+claim, broken, 0)
}

func (f *figures) note(name string, value, target, sign float64) {
	var x *figure
	for _, known := range f.all {
		if known.name == name {
			x = known
		}
	}
	if x == nil {
		x = &figure{name: name, target: target, worst: value, sign: sign, where: f.current}
		f.all = append(f.all, x)
	}
	x.runs++
	if !(sign*value <= sign*target) {
		x.misses++
	}
	if !(sign*value <= sign*x.worst) {
		x.worst, x.where = value, f.current
	}
}

func percent[A, B int | float64](part A, whole B) float64 {
	return 100 * float64(part) / float64(whole)
}
