package scheduler

import (
	"maps"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/rules"
	"crawld/store/queue"
)

// crawlCookies keeps the cookies of the crawls that name no session, until each ends.
// The committer owns it.
type crawlCookies struct {
	jars    map[int64]*crawlJar
	sweptAt time.Time
}

type crawlJar struct {
	cookies *fetcher.Session
	// filled is whether there has been anything to save.
	filled bool
	usedAt time.Time
}

// load returns the cookies that a job shares with its crawl; nil if it has none.
func (cc *crawlCookies) load(tx *queue.Tx, job *queue.Job, now time.Time) *fetcher.Session {
	if !rules.SharesCookies(job) {
		return nil
	}
	jar := cc.jars[job.Crawl()]
	if jar == nil {
		jar = &crawlJar{cookies: fetcher.LoadCookies(tx.Sites.CrawlCookies(job.Crawl()))}
	}
	if !tx.Failed() {
		cc.jars[job.Crawl()], jar.usedAt = jar, now
	}
	return jar.cookies
}

// save stores the cookies of the crawls that the reports, which have been applied, are of.
func (cc *crawlCookies) save(tx *queue.Tx, reports []*queue.Report) {
	seen := map[*crawlJar]bool{}
	for _, report := range reports {
		if report.Lease == nil {
			continue
		}
		id := report.Lease.Crawl()
		jar := cc.jars[id]
		if jar == nil || seen[jar] {
			continue
		}
		seen[jar] = true
		saved, changed := jar.cookies.Save()
		jar.filled = jar.filled || changed
		switch open := tx.Sites.CrawlIsOpen(id); {
		case tx.Failed():
		case !open:
			tx.Sites.DropCrawlCookies(id)
			delete(cc.jars, id)
		case jar.filled:
			tx.Sites.SaveCrawlCookies(id, saved)
		}
	}
}

// forgetIdle is for when every changeset has been stored.
func (cc *crawlCookies) forgetIdle(now time.Time) {
	if now.Sub(cc.sweptAt) >= time.Minute {
		cc.sweptAt = now
		maps.DeleteFunc(cc.jars, func(_ int64, jar *crawlJar) bool { return now.Sub(jar.usedAt) > sessionIdle })
	}
}
