package simulation

import (
	"context"
	"fmt" //DBG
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
	r.must(r.user.Select(&l.due, `SELECT id, url, batch FROM jobs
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
	{ //DBG
		var x []string
		r.must(r.user.Select(&x, `SELECT printf('%d %s %s %s w=%s h=%s l=%s', j.id, url, state, pool, substr(wake_at,15), hold, (select printf('%s/%s',first_job,substr(ready_at,15)) from lanes where id=lane)) FROM jobs j WHERE state in ('queued','leased') limit 5`))
		r.say(fmt.Sprintf("LOOK %v %v %q", l.reasons, l.eta, x))
	} //DBG
	r.looks = append(r.looks, l)
}
