package queue

import (
	"fmt"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// crawl is a row of crawls, while a transaction changes it.
type crawl struct {
	id                        int64
	pages, followed, maxPages int
	left                      store.LeftOut
	cutAt                     store.Time
	deadEnd                   string
	fromRelease01             bool
	// urls is the number of the last URL that it has met.
	urls    int64
	unsaved []*metURL
}

// crawls knows which URLs each crawl has met, and which job stands for each.
type crawls struct {
	*base
	lookups *lookups
	met     *metURLs
	// open holds those that this transaction has read.
	open map[int64]*crawl
}

// of returns the crawl that a job is in or starts. maxPages is for a new one.
func (cs *crawls) of(job *Job, maxPages int) *crawl {
	id := job.Crawl()
	if c := cs.open[id]; c != nil {
		return c
	}
	c := &crawl{id: id, pages: 1, maxPages: maxPages}
	cs.conn.Row(`SELECT pages, followed, max_pages, cut_at, dead_end, from_0_1,
			(SELECT max(n) FROM crawl_urls WHERE crawl_id = ?1), `+store.LeftOutColumns+` FROM crawls WHERE id = ?1`, []any{id},
		append([]any{sqlconn.Integer(&c.pages), sqlconn.Integer(&c.followed), sqlconn.Integer(&c.maxPages), (*sqlconn.LooseTime)(&c.cutAt),
			(*sqlconn.Text)(&c.deadEnd), (*sqlconn.Flag)(&c.fromRelease01), sqlconn.Integer(&c.urls)},
			c.left.Counts()...)...)
	cs.open[id] = c
	return c
}

// crawlStarts remembers the first job of each crawl, or nil where it was deleted.
type crawlStarts struct {
	conn  *sqlconn.Conn
	known map[int64]*store.Input
}

// of returns the first job of the crawl that found a job, or else the job itself.
func (s *crawlStarts) of(job *Job) *store.Input {
	if job.CrawlID == 0 {
		return &job.Input
	}
	start, known := s.known[job.CrawlID]
	if !known {
		start = new(store.Input)
		if !s.conn.Row(`SELECT `+selectInput+` FROM jobs WHERE id = ?`, []any{job.CrawlID}, inputTargets(start)...) {
			start = nil
		}
		s.known[job.CrawlID] = start
	}
	if start == nil {
		return &job.Input
	}
	return start
}

func (c *crawl) change(u *metURL) {
	if !u.unsaved {
		u.unsaved, c.unsaved = true, append(c.unsaved, u)
	}
}

// assign makes a job stand for a URL.
func (c *crawl) assign(u *metURL, job int64, passed bool) {
	if u.job != job || u.passed != passed {
		c.left[u.whyNot]--
		u.job, u.passed, u.whyNot, u.onlyChecked = job, passed, 0, false
		c.change(u)
	}
}

// leaveOut notes why a link is not followed, unless its URL has a job or a nearer reason.
func (c *crawl) leaveOut(u *metURL, why store.WhyNot) {
	if u.job == 0 && why > u.whyNot {
		c.left[u.whyNot]--
		c.left[why]++
		u.whyNot = why
		c.change(u)
	}
}

// cut leaves a URL out because the crawl is full.
func (cs *crawls) cut(c *crawl, u *metURL) {
	c.leaveOut(u, store.LeftMaxPages)
	if c.cutAt.IsZero() {
		c.cutAt = cs.now
		cs.Log(Event{At: cs.now.Time, Kind: EventCrawlLimit,
			Reason: fmt.Sprintf("the crawl from job %d reached max_pages (%d), so further links are left out", c.id, c.maxPages)})
	}
}

var saveMetURLs = sqlconn.NewBulkStatement("n, crawl_id, url, job_id, why_not, passed", `INSERT OR REPLACE INTO crawl_urls ($columns) $rows`)

func (cs *crawls) save() {
	if len(cs.open) == 0 {
		return
	}
	rows := cs.conn.Bulk(saveMetURLs)
	for _, c := range cs.open {
		cs.conn.Exec(`INSERT OR REPLACE INTO crawls (id, pages, followed, max_pages, cut_at, dead_end, from_0_1, `+
			store.LeftOutColumns+`, last_seq, gap) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT max(seq) FROM endings),
			(SELECT gap FROM page_links INDEXED BY page_links_gaps WHERE crawl_id = ?1 AND gap IS NOT NULL))`,
			append([]any{c.id, c.pages, c.followed, c.maxPages, c.cutAt, sqlconn.OrNull(c.deadEnd), c.fromRelease01},
				c.left.Counts()...)...)
		for _, u := range c.unsaved {
			u.unsaved = false
			rows.Integer(u.n).Integer(c.id).Text(u.url).Nonzero(u.job).Text(u.whyNot.String()).Nonzero(sqlconn.Bit(u.passed))
		}
	}
	rows.Flush()
	if cs.met.bytes > maxMetBytes {
		*cs.met = newMetURLs()
	}
}
