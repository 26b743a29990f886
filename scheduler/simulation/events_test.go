package simulation

import (
	"fmt"
	"strings"
	"time"

	"crawld/fetcher/foura/sandbox"
)

func (s *story) addBadLuck() {
	d, w := s.dice, pick(s.dice, s.works...)
	from := s.moment(w)
	during := span{from, from + s.while()}
	spell := func(text string, set func(r *run, on bool)) {
		s.on(during.from, text, func(r *run) { set(r, true) })
		s.on(during.to, "no longer: "+text, func(r *run) { set(r, false) })
	}
	site := pick(d, w.pages...).site
	switch d.IntN(11) {
	case 0, 1, 2:
		s.on(from, "crash", (*run).crash)
		s.on(from+time.Second, "start", (*run).start)
	case 3:
		s.on(from, "stop", (*run).stop)
		s.on(from+1, "start", (*run).start)
	case 4:
		site.down = append(site.down, during)
		spell(site.name+" is down", func(*run, bool) {})
	case 5:
		site.overloaded = append(site.overloaded, during)
		spell(site.name+" is overloaded", func(*run, bool) {})
	case 6:
		mode := pick(d, sandbox.Maintenance, sandbox.Outage, sandbox.BadGateway)
		spell("FourA: "+string(mode), func(r *run, on bool) { r.net.fourA.SetMode(either(on, mode, sandbox.Up)) })
	case 7:
		share := pick(d, 0.2, 0.4, 1)
		spell(fmt.Sprintf("exits, auto and the outbound proxy fail %v of calls", share), func(r *run, on bool) {
			r.net.setRouteFaults(either(on, share, 0))
		})
	case 8:
		s.on(from, "the exits die", func(r *run) {
			r.net.fourA.KillExits()
			r.exitsDied = true
		})
	case 9:
		share := pick(d, 0.2, 0.4)
		during = span{0, during.to + time.Minute}
		spell(fmt.Sprintf("FourA fails %v of calls", share), func(r *run, on bool) { r.net.setServiceFaults(either(on, share, 0), nil) })
	case 10:
		spell("FourA fails on "+site.name, func(r *run, on bool) { r.net.setServiceFaults(either(on, 1.0, 0), site) })
	}
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// inWork narrows jobs to a work and its schedule's runs, given its name.
const inWork = ` (batch = ?1 OR batch GLOB ?1 || '@*')`

func (s *story) addOrder() {
	d, w := s.dice, pick(s.dice, s.works...)
	from, p := s.moment(w), pick(d, w.pages...)
	until := from + s.while()
	// Some orders are for the whole work, and some for one page. A login must not be taken from its pages.
	what, where, args := w.name, inWork, []any{w.name}
	if w.kind != session && d.oneIn(2) {
		what, where, args = p.url, ` url = ?1`, []any{p.url}
	}
	switch d.IntN(9) {
	case 0:
		endpoint := pick(d, w.ladder[0], pick(d, w.ladder...), "single")
		s.pause(from, until, endpoint, `UPDATE pools SET state = ? WHERE endpoint = ?`)
	case 1:
		s.pause(from, until, w.name, `UPDATE batches SET state = ? WHERE batch = ?`)
	case 2, 3:
		if w.runs > 0 {
			where += ` AND schedule_id IS NOT NULL` // or it would change the list that is repeated
		}
		s.on(from, "cancel "+what, func(r *run) {
			r.withdraw(`UPDATE jobs SET state = 'cancelled' WHERE state IN ('queued', 'leased') AND`+where, args...)
		})
		if w.runs == 0 && !d.oneIn(4) {
			s.on(until, "retry the cancelled of "+what, func(r *run) { r.requeue(`state = 'cancelled' AND`+where, args...) })
		}
	case 4:
		if w.runs == 0 || w.kind != session {
			s.on(until, "retry the failed of "+what, func(r *run) { r.requeue(`state = 'failed' AND`+where, args...) })
		}
	case 5:
		change := pick(d, `priority = priority + 2`, `meta = '{"seen":1}'`, `headers = json_object('X-Edit', 'yes')`)
		s.on(from, "edit "+what+": "+change, func(r *run) {
			ids := r.change(`UPDATE jobs SET `+change+` WHERE state IN ('queued', 'leased') AND`+where, args...)
			r.note(ids, either(strings.HasPrefix(change, "headers"), rewritten, edited))
		})
	case 6:
		if (w.kind == list || w.kind == forms) && w.runs == 0 {
			s.on(from, "delete "+what, func(r *run) { r.withdraw(`DELETE FROM jobs WHERE`+where, args...) })
		}
	case 7:
		fresh := s.withNewLimits(s.settings)
		s.on(from, "reload: "+fresh.String(), func(r *run) { r.reload(fresh) })
	case 8:
		s.on(from, "wait --batch "+w.name, func(r *run) { r.glance(w.name) })
	}
}

// pause has the user pause and later resume an endpoint or a batch.
func (s *story) pause(from, until time.Duration, name, statement string) {
	s.on(from, "pause "+name, func(r *run) {
		r.order(statement, "paused", name)
		r.paused[name] = r.paused[name].begin()
	})
	s.on(until, "resume "+name, func(r *run) {
		r.order(statement, "running", name)
		r.paused[name].end()
	})
}
