package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

const planSlots = 50

// situation is a plan of 50 slots, a backlog and what happens meanwhile.
type situation struct {
	name         string
	perMinute    int
	latency      time.Duration
	flags        []string // further ones of the sandbox
	jobs         int      // for each daemon
	daemons      int
	unconfigured bool
	crawldOnly   bool // the others cannot work without the plan's numbers, or share them
	// observe starts with the first call, and says what the client achieved.
	observe func(*trial) string
}

func (b *bench) situations() []situation {
	const slow, quick = 400 * time.Millisecond, 100 * time.Millisecond
	bySlots := situation{perMinute: 30_000, latency: slow, jobs: 8000 * (b.minutes + 2), daemons: 1, observe: slotsInUse}
	byMinute := situation{perMinute: 1200, latency: quick, jobs: 1200 * (b.minutes + 2), daemons: 1, observe: minutesFrom(0)}
	vary := func(s situation, name string, change func(*situation)) situation {
		s.name = name
		if change != nil {
			change(&s)
		}
		return s
	}
	weighted := []string{"--minute=weighted", "--minute-phase=17s"}
	learning := func(s *situation) { s.unconfigured, s.crawldOnly, s.observe = true, true, minutesFrom(2) }
	shared := func(s *situation) { s.daemons, s.crawldOnly = 2, true }
	return []situation{
		vary(byMinute, "1,000 jobs on an idle plan", func(s *situation) { s.jobs, s.observe = 1000, burst }),
		vary(bySlots, "Bound by slots", nil),
		vary(byMinute, "Bound by the minute, exact log", nil),
		vary(byMinute, "Bound by the minute, weighted", func(s *situation) { s.flags = weighted }),
		vary(bySlots, "No limits configured, bound by slots", func(s *situation) { learning(s); s.observe = slotsLearned }),
		vary(byMinute, "No limits configured, exact log", learning),
		vary(byMinute, "No limits configured, weighted", func(s *situation) { learning(s); s.flags = weighted }),
		vary(bySlots, "A neighbour takes 20 slots, then leaves", func(s *situation) { s.observe = neighbour }),
		vary(bySlots, "Two daemons at half each, bound by slots", shared),
		vary(byMinute, "Two daemons at half each, bound by the minute", shared),
		vary(byMinute, "`kill -9` and restart in a full minute", func(s *situation) { s.observe = killed }),
	}
}

// plan runs every trial side by side, each against its own sandbox, since they mostly sleep.
func (b *bench) plan() error {
	var trials []*trial
	var group sync.WaitGroup
	for _, s := range b.situations() {
		for i, client := range []planClient{crawldClient, fixedPool, evenPacing} {
			if i > 0 && s.crawldOnly {
				break
			}
			t := &trial{bench: b, situation: s, client: client}
			trials = append(trials, t)
			group.Go(t.run)
			// Each trial's start gets the cores to itself, and the first one its whole burst.
			_ = sleep(b.ctx, time.Second+time.Duration(max(0, 2-len(trials)))*4*time.Second) // trials report a cancellation
		}
	}
	group.Wait()

	header("Situation", "Client", "Result", "Calls", "Refused", "Cooldowns")
	var failures []error
	for _, t := range trials {
		if t.err != nil {
			failures = append(failures, fmt.Errorf("%s, %s: %w", t.name, t.client.name, t.err))
			continue
		}
		refused := fmt.Sprintf("%s (%s)", count(t.last.Refused), percent(float64(t.last.Refused), float64(t.last.Calls)))
		row(t.name, t.client.name, t.result, count(t.last.Calls), refused, count(t.last.Cooldowns))
	}
	note("One round. The plan has 50 slots. Where they bind, calls take 400 ms; elsewhere 100 ms, at 1,200 a minute.")
	return errors.Join(failures...)
}

// trial is one client in one situation. After its first error, its methods return at once.
type trial struct {
	*bench
	situation
	client  planClient
	gateway *sandbox
	work    func(context.Context) error
	stop    func() // kills the client

	first, last stats
	result      string
	err         error
}

func (t *trial) fail(err error) { t.err = cmp.Or(t.err, err) }

func (t *trial) run() {
	t.gateway, t.err = t.startSandbox(append([]string{"--page-size=1024", fmt.Sprint("--single-slots=", planSlots),
		fmt.Sprint("--single-per-minute=", t.perMinute), fmt.Sprint("--single-latency=", t.situation.latency)}, t.flags...)...)
	if t.err != nil {
		return
	}
	defer t.gateway.kill()
	if t.work, t.err = t.client.prepare(t.bench, t.situation, t.gateway); t.err != nil {
		return
	}
	t.startClient()
	t.first = t.until("a first call", func(s stats) bool { return s.Calls > 0 })
	t.result = t.observe(t)
	t.stop()
	if t.last.Rejected > 0 {
		t.fail(fmt.Errorf("the sandbox rejected %d malformed calls", t.last.Rejected))
	}
}

func (t *trial) startClient() {
	ctx, cancel := context.WithCancel(t.ctx)
	ended := make(chan error)
	go func() { ended <- t.work(ctx) }()
	t.stop = func() {
		cancel()
		t.err = errors.Join(t.err, <-ended)
	}
}

// at returns the gateway's totals this many seconds after the first call.
func (t *trial) at(second int) stats {
	if t.err == nil {
		t.err = sleep(t.ctx, time.Until(t.first.FirstCall.Add(time.Duration(second)*time.Second)))
	}
	if t.err == nil {
		t.last, t.err = t.gateway.stats()
	}
	return t.last
}

func (t *trial) until(what string, done func(stats) bool) stats {
	t.fail(t.gateway.until(what, func() (bool, error) { return done(t.at(0)), t.err }))
	return t.last
}

// busy returns how many slots were in use, on average, between two seconds.
func (t *trial) busy(from, to int) float64 {
	before, after := t.at(from), t.at(to)
	return (after.Services.Single.Busy - before.Services.Single.Busy) / after.at.Sub(before.at).Seconds()
}

// recovery waits for the first second from then on in which 90% of the slots are busy.
func (t *trial) recovery(then int) string {
	const longest = 45
	for passed := 1; passed <= longest; passed++ {
		if t.busy(then+passed-1, then+passed) >= 0.9*planSlots {
			return fmt.Sprintf("at 90%% of the slots within %d s", passed)
		}
	}
	return fmt.Sprintf("not at 90%% of the slots in %d s", longest)
}

func slotsInUse(t *trial) string { return percent(t.busy(2, 55), planSlots) + " of the slots busy" }

func slotsLearned(t *trial) string {
	return "Was " + t.recovery(0) + "; " + percent(t.busy(45, 60*t.minutes), planSlots) + " busy from 45 s on"
}

func neighbour(t *trial) string {
	const taken, arrives, leaves = 20, 5, 65
	t.at(arrives)
	t.fail(t.gateway.setNeighbour(taken))
	free := percent(t.busy(arrives+2, leaves), planSlots-taken)
	t.fail(t.gateway.setNeighbour(0))
	return free + " of the free slots busy; then " + t.recovery(leaves)
}

func burst(t *trial) string {
	t.until("the last call", func(s stats) bool { return s.Services.Single.Admitted >= t.situation.jobs })
	t.fail(sleep(t.ctx, time.Second)) // for the last answers
	return "Done in " + span(t.at(0).LastAnswer.Sub(t.first.FirstCall))
}

// minutesFrom reports the calls admitted in each minute, and their share of the ceiling after skip minutes.
func minutesFrom(skip int) func(*trial) string {
	return func(t *trial) string {
		skipped := min(skip, t.minutes-1)
		admitted := make([]int, t.minutes)
		for second, calls := range t.at(60 * t.minutes).Services.Single.PerSecond {
			if second/60 < t.minutes {
				admitted[second/60] += calls
			}
		}
		var each []string
		var counted int
		for minute, calls := range admitted {
			if each = append(each, count(calls)); minute >= skipped {
				counted += calls
			}
		}
		return fmt.Sprintf("%s of the ceiling from minute %d (%s)",
			percent(float64(counted), float64((t.minutes-skipped)*t.perMinute)), skipped+1, strings.Join(each, "; "))
	}
}

func killed(t *trial) string {
	t.at(10)
	t.stop()
	t.startClient()
	return minutesFrom(0)(t)
}
