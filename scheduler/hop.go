package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
)

// A redirect waits in line for its next host, unless that host is paused for
// longer than hopPatience or maxWaitingHops wait for it already.
const (
	hopPatience    = 10 * time.Second
	maxWaitingHops = 256
)

// hostBusy ends a call whose redirect cannot go on for a while. The job starts again later.
type hostBusy struct {
	host  string
	until time.Time
}

func (e hostBusy) Error() string {
	return "redirected to " + e.host + ", which cannot take a call now; the job will try again"
}

// follow fetches to the end of any redirects. Each waits for c's leave, unless c is nil.
func (s *Scheduler) follow(request *fetcher.Request, c *call) fetcher.Result {
	for {
		result := s.fetcher.Fetch(s.calls, request)
		if request = result.Next; request == nil {
			return result
		}
		if c == nil {
			continue
		}
		next, err := weburl.Settle(request.URL)
		if err == nil {
			err = s.beforeHop(s.calls, c, next)
		}
		if c.stopped = err; err != nil {
			result.Outcome, result.Error = fetcher.Blocked, err.Error()
			return result
		}
	}
}

// beforeHop applies the crawl's scope, robots.txt and the host's limits to a
// redirect on direct.
func (s *Scheduler) beforeHop(ctx context.Context, c *call, next weburl.URL) error {
	c.redirected = true
	if c.staysInScope() && !c.inScope(c.url, next) {
		return fmt.Errorf("redirected out of the crawl, to %s", next.Redacted())
	}
	if !c.obeysRobots {
		return s.hopTo(ctx, c, next)
	}
	rules := s.robots.fresh(next, time.Now())
	if rules == nil {
		err := s.hopTo(ctx, c, next)
		if err != nil {
			return err
		}
		if rules = s.robots.fresh(next, time.Now()); rules != nil {
			return rules.forbidsHop(next) // another call fetched it while this one waited
		}
		if rules, err = s.robotsForHop(ctx, c, next); err != nil {
			return err
		}
	}
	if err := rules.forbidsHop(next); err != nil {
		return err
	}
	return s.hopTo(ctx, c, next)
}

func (r *robotsRules) forbidsHop(next weburl.URL) error {
	if why := r.forbids(next); why != "" {
		return errors.New("redirected to " + next.Redacted() + ": " + why)
	}
	return nil
}

// robotsForHop fetches next's robots.txt, in the slot that c holds at that host.
func (s *Scheduler) robotsForHop(ctx context.Context, c *call, next weburl.URL) (*robotsRules, error) {
	result := s.follow(c.request.ForRobots(robotsURL(next)), nil)
	defer result.Release()
	rules := s.readRobots(next, &result)
	s.mu.Lock()
	defer s.mu.Unlock()
	g := c.lane.gate
	if rules != nil {
		s.saveRobots(next, &result, rules)
		g.crawlDelay = rules.CrawlDelay()
		return rules, nil
	}
	s.vacate(c, &result, true, time.Now())
	switch {
	case robotsDown(&result) && g.failures < robotsPatience:
		return nil, hostBusy{next.Host, g.pausedUntil}
	case result.Cause.Transient():
		return nil, hopFailed{next.Host, result.Error}
	}
	return nil, errors.New("redirected to " + next.Host + ": " + result.Error)
}

// hopFailed ends a call because the next host's robots.txt cannot be had for now.
type hopFailed struct{ host, cause string }

func (e hopFailed) Error() string { return "redirected to " + e.host + ": " + e.cause }

// hopTo gives up the call's slots and waits for those of the next host.
func (s *Scheduler) hopTo(ctx context.Context, c *call, next weburl.URL) error {
	s.mu.Lock()
	now := time.Now()
	l := s.lane(c.pool, next.Host)
	if rules := s.robots.fresh(next, now); rules != nil {
		l.gate.crawlDelay = rules.CrawlDelay()
	}
	crowded := len(l.tickets) > maxWaitingHops && l.tickets[maxWaitingHops].hop != nil
	if at := l.readyAt(); crowded || l.gate.pausedUntil.Sub(now) > hopPatience || s.stopping && at.Sub(now) > hopPatience {
		s.mu.Unlock()
		return hostBusy{next.Host, at}
	}
	t := hopTicket(c, next)
	s.vacate(c, &fetcher.Result{Outcome: fetcher.Success}, false, now)
	c.lane.gate.away++
	l.add(t)
	s.dispatch(now)
	s.mu.Unlock()

	select {
	case err := <-t.hop:
		return err
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deferHops(l, now)
	return ctx.Err()
}

// deferHops ends the calls that wait in a lane.
func (s *Scheduler) deferHops(l *lane, until time.Time) {
	var origins []*gate
	l.remove(func(t *ticket) bool {
		if t.hop != nil {
			origins = append(origins, t.call.lane.gate)
			t.hop <- hostBusy{l.host, until}
		}
		return t.hop != nil
	})
	for _, g := range origins {
		g.away--
		g.offerLanes()
	}
}
