package simulation

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"crawld/scheduler/snapshot"
)

// Looks come at odd moments, soon after anything has happened and then more and more rarely.
const firstLook = 1237 * time.Millisecond

// watch lets time pass while the user looks at crawld status.
func (r *run) watch(d time.Duration) {
	end := clock() + d
	for gap := firstLook; clock()+gap < end; gap += gap / 2 {
		r.sleep(gap)
		r.look()
	}
	r.sleep(end - clock())
}

func (r *run) look() {
	if r.daemon == nil {
		return
	}
	l := look{at: clock(), reasons: map[string]string{}, inFlight: map[string]int{}}
	r.must(r.user.Select(&l.due, `SELECT id, batch, `+selectURL+` FROM jobs
		WHERE state IN ('queued', 'leased') AND hold IS NULL AND (wake_at IS NULL OR wake_at IS NOT run_at)`))
	if len(l.due) == 0 {
		return
	}
	s, err := snapshot.Read(context.Background(), r.daemon.writer.DB)
	r.must(err)
	for _, p := range s.Pools {
		if p.Backlog > 0 {
			l.reasons[string(p.Endpoint)], l.inFlight[string(p.Endpoint)] = string(p.BoundBy), p.InFlight
		}
	}
	if eta := s.Jobs.ETASeconds; eta != nil {
		l.eta = time.Duration(*eta) * time.Second
	}
	r.looks = append(r.looks, l)
}

// longStory keeps a seed's settings and sites, but its work is two long lists and it has no luck or orders.
func longStory(seed uint64) *story {
	s := newStory(seed)
	s.works, s.events, s.plan.quota, s.settings.cap = nil, nil, 0, 0
	for _, site := range s.sites {
		site.dead, site.down, site.overloaded, site.needs = false, nil, nil, ""
	}
	for _, name := range []string{"long1", "long2"} {
		w := &work{name: name, kind: list, ladder: []string{pick(s.dice, "direct", "direct", "single", "proxy", "browser")}, addedAt: 1}
		for i := range s.dice.between(30, 90) {
			s.addPage(w, pick(s.dice, s.sites...), fmt.Sprintf("/%s/p%d", name, i))
		}
		w.listed, s.works = w.pages, append(s.works, w)
		s.on(w.addedAt, "queue "+name, func(r *run) { r.queue(w) })
	}
	return s
}

// Most stories are over before an ETA can be given.
func TestETAsInLongStories(t *testing.T) {
	judged := 0
	for seed := *firstSeed; seed < *firstSeed+max(*seeds/8, 3); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(epoch))
				h := play(t, longStory(seed))
				if faults := h.checkStatus(); len(faults) > 0 {
					t.Errorf("seed %d: %s", seed, h.tell(faults, false))
				}
				judged += count(h.looks, func(l look) bool {
					_, foreseeable := h.timeLeft(l)
					return l.eta > 0 && foreseeable
				})
			})
		})
	}
	t.Logf("%d ETAs were judged", judged)
	if judged == 0 {
		t.Fail()
	}
}
