package rules

import (
	"bytes"
	"net/http"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/robots"
	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/sitestate"
)

const robotsLife = 24 * time.Hour

// RobotsURL is the address of the robots.txt that governs u.
func RobotsURL(u weburl.URL) string { return u.Origin() + "/robots.txt" }

// Robots is a site's robots.txt as it was at one time.
type Robots struct {
	Origin    string
	rules     *robots.Rules
	fetchedAt time.Time
}

// ParseRobots reads the robots.txt that governs u, for a user agent.
func ParseRobots(u weburl.URL, file *sitestate.RobotsFile, userAgent string) *Robots {
	return &Robots{u.Origin(), robots.Parse(file.Body, userAgent), file.FetchedAt.Time}
}

// Fresh is whether the file still counts.
func (r *Robots) Fresh(now time.Time) bool { return now.Sub(r.fetchedAt) < robotsLife }

// Size is roughly the memory that it takes.
func (r *Robots) Size() int { return 512 + len(r.Origin) + r.rules.Size() }

// Permit is what robots.txt says of one URL. It is zero while the file is unknown.
type Permit struct {
	Known bool
	// Forbidden says why the URL may not be fetched; empty if it may.
	Forbidden  string
	CrawlDelay time.Duration
}

// Permit says whether u may be fetched. A nil Robots does not know.
func (r *Robots) Permit(u weburl.URL) Permit {
	if r == nil {
		return Permit{}
	}
	permit := Permit{Known: true, CrawlDelay: r.rules.CrawlDelay()}
	if allowed, rule := r.rules.Allows(u.Text); !allowed {
		permit.Forbidden = "robots.txt forbids it: " + rule
	}
	return permit
}

// RobotsIn returns the file in an answer for u's robots.txt, which is empty if the site
// says that it has none for us. It returns nil if the answer settles nothing.
func RobotsIn(r *fetcher.Result, u weburl.URL, now time.Time) *sitestate.RobotsFile {
	file := &sitestate.RobotsFile{URL: RobotsURL(u), FetchedAt: store.At(now), Status: r.Status}
	down := r.Status == 0 || r.Status >= http.StatusInternalServerError ||
		r.Status == http.StatusTooManyRequests || r.Status == http.StatusRequestTimeout
	switch {
	case r.Cause == fetcher.NoFault:
		file.Body = bytes.Clone(r.Body)
	case r.Status == http.StatusOK && r.Cause == fetcher.BadPage && r.Body == nil:
		return nil // there is a file, but it could not be read
	case down || r.Cause != fetcher.BadPage && !TurnedAway(r):
		return nil
	}
	return file
}

// OwnRobots returns the file if the job has fetched its site's robots.txt for itself,
// so that the jobs it finds need not pay for it again. Otherwise it returns nil.
func (t *Task) OwnRobots(r *fetcher.Result, now time.Time) *sitestate.RobotsFile {
	whole := r.Status == http.StatusOK && t.Request.Method == http.MethodGet && len(r.Body) <= robots.MaxBytes
	if !t.Crawl.seeksSitemap() || !whole && r.Status != http.StatusNotFound {
		return nil
	}
	return RobotsIn(r, t.URL, now)
}

// WithoutRobots turns an answer that settles nothing about u's robots.txt into the
// result of the request for u, which has not been sent.
func WithoutRobots(r *fetcher.Result, u weburl.URL) {
	if r.Cause.Party() == fetcher.PartyPage && (r.Status != 0 || r.Cause != fetcher.BadPage) {
		r.Cause = fetcher.PageFailing // no other endpoint or attempt is owed to the job for it
	}
	if RobotsDown(r) {
		r.Error = RobotsURL(u) + " is unavailable: " + r.Error
	}
	r.Unsent, r.Header, r.FinalURL, r.Redirects, r.Body = true, nil, "", nil, nil
}

// RobotsDown is whether the site did not give its robots.txt although it could be
// reached. r has been through WithoutRobots.
func RobotsDown(r *fetcher.Result) bool {
	return r.Cause == fetcher.PageFailing || r.Cause == fetcher.Throttled
}
