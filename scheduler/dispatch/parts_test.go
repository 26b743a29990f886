package dispatch

import (
	"fmt"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/internal/canned"
)

var epoch = time.Date(2090, 3, 1, 12, 0, 0, 0, time.UTC)

func TestHostObserve(t *testing.T) {
	challenge := canned.Status(503)
	challenge.Cause = fetcher.TurnedAwayForNow
	type answers = []fetcher.Result
	for name, c := range map[string]struct {
		answers         answers
		together        bool
		pause, slowdown time.Duration
	}{
		"404 and 500":         {answers: answers{canned.Status(404), canned.Status(500)}},
		"challenge as 503":    {answers: answers{challenge}},
		"FourA's own trouble": {answers: answers{canned.FourADown, canned.FourADown, canned.FourADown, canned.Refusal(fetcher.PlanRate, fetcher.Refusal{})}},
		"429":                 {answers: answers{canned.Status(429)}, pause: time.Second, slowdown: 50 * time.Millisecond},
		"503 with a wait":     {answers: answers{canned.Busy(503, time.Hour)}, pause: time.Hour, slowdown: 50 * time.Millisecond},
		"three 429s in turn":  {answers: answers{canned.Status(429), canned.Status(429), canned.Status(429)}, pause: 2250 * time.Millisecond, slowdown: 200 * time.Millisecond},
		"three 429s at once":  {answers: answers{canned.Status(429), canned.Status(429), canned.Status(429)}, together: true, pause: time.Second, slowdown: 50 * time.Millisecond},
		"longest wait wins":   {answers: answers{canned.Busy(429, time.Minute), canned.Busy(429, time.Hour), canned.Busy(429, time.Second), canned.OK("")}, together: true, pause: time.Hour, slowdown: 50 * time.Millisecond},
		"recovery is gradual": {answers: answers{canned.Status(429), canned.OK("")}, slowdown: 45 * time.Millisecond},
		"two silences":        {answers: answers{canned.Timeout, canned.Timeout, canned.OK(""), canned.Timeout}},
		"three silences":      {answers: answers{canned.Timeout, canned.Timeout, canned.Timeout}, pause: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			h, now := &host{}, epoch
			for i, r := range c.answers {
				if !c.together {
					now = now.Add(time.Minute)
				}
				h.observe(evidence{Result: &r, url: fmt.Sprint(i), start: now.Add(-time.Second)}, now)
			}
			if pause := max(h.answers.pausedUntil.Sub(now), 0); pause != c.pause || h.slowdown != c.slowdown {
				t.Errorf("pause %v and slowdown %v, want %v and %v", pause, h.slowdown, c.pause, c.slowdown)
			}
		})
	}
}

func TestTrack(t *testing.T) {
	// Each letter is what the endpoint would say to one job: y for a page, n for a 403.
	// In the result, a dot is a job that skipped it.
	for name, c := range map[string]struct{ answers, want string }{
		"never works":     {"nnnnnnnnnnnnnnnnnn", "nn....n........n.."},
		"some pages fail": {"ynnnnnnnnnynnn", "ynnnnnnnnnynnn"},
		"stops working":   {"ynnnnnnnnnnnn", "ynnnnnnnnnn.."},
		"works again":     {"nnyyyyyyy", "nn....yyy"},
	} {
		t.Run(name, func(t *testing.T) {
			known, got := &track{}, ""
			for i, answer := range c.answers {
				if job := (&Job{track: known}); job.skipsEndpoint() {
					got += "."
					continue
				}
				known.observe(fmt.Sprint(i), new(canned.When(answer == 'n', canned.Status(403))))
				got += string(answer)
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
