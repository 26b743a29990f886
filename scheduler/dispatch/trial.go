package dispatch

import "github.com/zeebo/xxh3"

// trial lets a few calls go first while the rest wait to see how they fare. It serves
// a host's slots, the probe of a host or route in trouble, a robots.txt, an option that
// the plan may lack, an empty session, and an endpoint that a host may block.
type trial struct {
	calls   int
	waiting []*lane
	// poolWide means that other hosts' jobs are likely to wait for it too.
	poolWide bool
}

// sizedTrial is a trial with how many calls it takes at once just now; 0 for any number.
type sizedTrial struct {
	*trial
	width int
}

func (t sizedTrial) full() bool { return t.width > 0 && t.calls >= t.width }

// await has the lane woken when one of the trial's calls ends.
func (t *trial) await(l *lane) {
	if l.awaited != t {
		l.awaited = t
		t.waiting = append(t.waiting, l)
	}
}

// end counts a call out, and returns the lanes to wake.
func (t *trial) end() (woken []*lane) {
	t.calls--
	woken, t.waiting = t.waiting, nil
	for _, l := range woken {
		if l.awaited == t {
			l.awaited = nil
		}
	}
	return woken
}

// maxTrials is the most that one call joins.
const maxTrials = 7

// appendTrials appends the trials that a call must join, of which the first is its host's slots.
func (p *pool) appendTrials(trials []sizedTrial, l *lane, c *Call) []sizedTrial {
	trials = append(trials, sizedTrial{&l.host.slots, l.limit.Concurrency})
	for _, h := range l.healths() {
		if h.troubled() {
			trials = append(trials, sizedTrial{&h.probe, 1})
		}
	}
	if c.rank() != rankJob {
		return trials
	}
	if feature := p.features.of(c.Features); feature != nil && !feature.granted {
		trials = append(trials, sizedTrial{&feature.trial, 1})
	}
	if c.Session != nil && !c.Session.Filled {
		trials = append(trials, sizedTrial{&c.Session.filling, 1})
	}
	if track := p.trackOf(c.Job); track != nil {
		trials = append(trials, sizedTrial{&track.trial, track.width()})
	}
	return trials
}

// streak counts the different URLs that have failed in a row. Something shared is
// judged only by those, so that one broken URL proves nothing however often it fails.
type streak map[uint64]bool

// longestStreak is more than any rule asks for.
const longestStreak = 32

// add notes a failure and returns the count.
func (s *streak) add(url string) int {
	if *s == nil {
		*s = streak{}
	}
	if len(*s) < longestStreak {
		(*s)[xxh3.HashString(url)] = true
	}
	return len(*s)
}
