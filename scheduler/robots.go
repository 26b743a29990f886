package scheduler

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"crawld/fetcher"
	"crawld/fetcher/robots"
	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/queue"
)

const (
	robotsLife = 24 * time.Hour
	// After robotsPatience failures running, a robots.txt that is down starts to use
	// up the attempts of the jobs that wait for it, so that they end some day.
	robotsPatience = 10
)

func robotsURL(u weburl.URL) string { return u.Origin() + "/robots.txt" }

// robotsRules is a site's robots.txt as it was at one time.
type robotsRules struct {
	*robots.Rules
	fetchedAt time.Time
}

// forbids says why u may not be fetched, or returns "".
func (r *robotsRules) forbids(u weburl.URL) string {
	if allowed, rule := r.Allows(u.Text); !allowed {
		return "robots.txt forbids it: " + rule
	}
	return ""
}

// robotsCache holds the files of the sites in use, by origin. The database has the rest.
type robotsCache struct {
	*lru.Cache[string, *robotsRules]
}

func newRobotsCache() robotsCache { return robotsCache{newCache[string, *robotsRules](8192)} }

func (c robotsCache) fresh(u weburl.URL, now time.Time) *robotsRules {
	if rules, ok := c.Get(u.Origin()); ok && now.Sub(rules.fetchedAt) < robotsLife {
		return rules
	}
	return nil
}

func (s *Scheduler) storedRobots(tx *queue.Tx, u weburl.URL, now time.Time) *robotsRules {
	if rules := s.robots.fresh(u, now); rules != nil {
		return rules
	}
	file, found := tx.Robots(robotsURL(u))
	if !found || now.Sub(file.FetchedAt.Time) >= robotsLife {
		return nil
	}
	rules := &robotsRules{robots.Parse(file.Body, s.config.Load().UserAgent), file.FetchedAt.Time}
	s.robots.Add(u.Origin(), rules)
	return rules
}

func (t *ticket) needsRobots() bool { return t.obeysRobots && t.rules == nil }

// borrows is whether the ticket's next call counts against single and not its own
// pool: a browser cannot return a plain text file.
func (t *ticket) borrows() bool { return t.endpoint == fetcher.Browser && t.needsRobots() }

// borrow has a lane wait for a slot of single.
func (s *Scheduler) borrow(l *lane, now time.Time) {
	if !slices.Contains(s.borrowers, l) {
		s.borrowers = append(s.borrowers, l)
	}
	s.wakeAt(s.governor.Check(fetcher.Single, now).RetryAt, now)
}

// lendSlot gives single's next slot to a borrower, which single's own backlog would
// otherwise starve. It returns when to ask again.
func (s *Scheduler) lendSlot(now time.Time) time.Time {
	if len(s.borrowers) == 0 {
		return time.Time{}
	}
	if verdict := s.governor.Check(fetcher.Single, now); !verdict.OK {
		return verdict.RetryAt
	}
	for _, l := range s.borrowers {
		l.offer()
	}
	s.borrowers = nil
	s.startNext(s.pool(fetcher.Browser), now)
	return time.Time{}
}

// robotsDown is whether the site answered for robots.txt, but not with anything that
// settles what it allows. r has been through readRobots.
func robotsDown(r *fetcher.Result) bool { return r.Status != 0 && r.Cause.Transient() }

// forbidden says why robots.txt keeps the job from running. It returns "" if it
// does not, or while the file is unknown.
func (s *Scheduler) forbidden(l *lane, t *ticket, now time.Time) string {
	if !t.obeysRobots || t.allowed {
		return ""
	}
	if t.rules == nil {
		if t.rules = s.robots.fresh(t.url, now); t.rules == nil {
			return ""
		}
	}
	l.gate.crawlDelay = t.rules.CrawlDelay()
	why := t.rules.forbids(t.url)
	t.allowed = why == ""
	return why
}

// readRobots returns the rules in an answer for robots.txt: none if the site has
// no such file for us. If the answer settles nothing it returns nil, and turns r
// into the result of a job that was not sent.
func (s *Scheduler) readRobots(u weburl.URL, r *fetcher.Result) *robotsRules {
	down := r.Status >= http.StatusInternalServerError || r.Status == http.StatusTooManyRequests
	fromTarget := r.Outcome == fetcher.ApplicationFail || r.Outcome == fetcher.ApplicationError
	switch {
	case r.Outcome == fetcher.Success:
		return &robotsRules{robots.Parse(r.Body, s.config.Load().UserAgent), time.Now()}
	case fromTarget && !down && (rejected(r) || r.Status != 0 && !r.Cause.Transient()):
		r.Body = nil
		return &robotsRules{nil, time.Now()}
	}
	if r.Status != 0 {
		r.Error = robotsURL(u) + " is unavailable: " + r.Error
	}
	if down || r.Cause == fetcher.Damaged {
		r.Cause = fetcher.PageFailing
	}
	r.Unsent, r.Header, r.FinalURL, r.Body = true, nil, "", nil
	return nil
}

func (s *Scheduler) saveRobots(u weburl.URL, r *fetcher.Result, rules *robotsRules) {
	s.robots.Add(u.Origin(), rules)
	file := queue.RobotsFile{URL: robotsURL(u), FetchedAt: store.At(rules.fetchedAt), Status: r.Status, Body: bytes.Clone(r.Body)}
	s.write(func(tx *queue.Tx) { tx.SaveRobots(file) })
}

// reuseAsRobots caches what a job got for robots.txt itself, so that the jobs it
// finds need not pay for the file again.
func (s *Scheduler) reuseAsRobots(t *ticket, r fetcher.Result) {
	whole := r.Status == http.StatusOK && r.Outcome == fetcher.Success && t.request.Method == http.MethodGet
	if !whole && r.Status != http.StatusNotFound || len(r.Body) > robots.MaxBytes {
		return
	}
	if rules := s.readRobots(t.url, &r); rules != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.saveRobots(t.url, &r, rules)
	}
}

// robotsKnown puts the job back in line. A call through FourA costs credits, so it
// is logged.
func (s *Scheduler) robotsKnown(c *call, r *fetcher.Result, rules *robotsRules, now time.Time) *queue.Report {
	s.saveRobots(c.url, r, rules)
	c.rules = rules
	s.enqueue(c.ticket)
	if c.endpoint == fetcher.Direct {
		return nil
	}
	attempt := attemptOf(c, r, now)
	attempt.RobotsURL, attempt.Batch = robotsURL(c.url), c.lease.Batch
	return &queue.Report{Attempt: attempt}
}
