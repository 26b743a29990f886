package report

import (
	"database/sql"
	"net/url"
	"strings"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Crawl says what a crawl has left out.
type Crawl struct {
	ID    int64
	URL   string
	Pages int
	Left  store.LeftOut
	// Incomplete is crawls.incomplete, and Intended whether that is only the max_pages that the user set.
	Incomplete string
	Intended   bool
	// Crowd is the page to which the most URLs were redirected, if those were many.
	Crowd Crowd
}

// Crowd is a page that many URLs of a crawl end at.
type Crowd struct {
	URL string
	// Temporary counts those of URLs that were not said to have moved for good.
	URLs, Temporary int
}

// leastCrowd is the fewest URLs that make a Crowd.
const leastCrowd = 5

// Walled is whether most of the crawl was sent to one page for the time being, as a
// login or consent form does it.
func (c *Crawl) Walled() bool {
	return c.Crowd.Temporary >= leastCrowd && 2*c.Crowd.Temporary > c.Pages
}

// FellShort is whether the crawl has not brought what it was asked for.
func (c *Crawl) FellShort() bool { return c.Incomplete != "" && !c.Intended || c.Walled() }

// crawls returns those in which a job of the wait has ended, unless they have nothing to tell.
func (w *Wait) crawls() (crawls []Crawl, err error) {
	rows, err := w.db.Main.Query(`SELECT c.id, j.url, c.pages, c.incomplete,
			j.max_pages <> '' AND c.incomplete GLOB 'it reached max_pages*', `+store.LeftOutColumns+`
		FROM crawls c CROSS JOIN jobs j ON j.id = c.id WHERE c.last_seq > :after AND `+inBatch+` ORDER BY c.id`,
		sql.Named("batch", w.scope.batch), sql.Named("after", w.lastSeq))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var c Crawl
		err := rows.Scan(append([]any{&c.ID, (*sqlconn.Text)(&c.URL), &c.Pages, (*sqlconn.Text)(&c.Incomplete), (*sqlconn.Flag)(&c.Intended)},
			c.Left.Counts()...)...)
		if err == nil && c.Pages >= leastCrowd {
			c.Crowd, err = w.crowdIn(c.ID)
		}
		if err != nil {
			return nil, err
		}
		if c != (Crawl{ID: c.ID, URL: c.URL, Pages: c.Pages}) {
			crawls = append(crawls, c)
		}
	}
	return crawls, rows.Err()
}

func (w *Wait) crowdIn(crawl int64) (largest Crowd, err error) {
	rows, err := w.db.Main.Query(`SELECT j.url, e.final_url, ifnull(e.redirects ->> '$[#-1].status', 0) NOT IN (301, 308)
		FROM page_links p CROSS JOIN endings e ON e.job_id = p.job_id CROSS JOIN jobs j ON j.id = p.job_id
		WHERE p.crawl_id = ? AND e.final_url IS NOT NULL AND j.state = 'done'`, crawl)
	if err != nil {
		return largest, err
	}
	defer rows.Close()
	crowds := map[string]Crowd{}
	for rows.Next() {
		var (
			asked, final string
			temporary    int
		)
		if err := rows.Scan(&asked, &final, &temporary); err != nil {
			return largest, err
		}
		final = withoutWayBack(final, asked)
		crowd := Crowd{final, crowds[final].URLs + 1, crowds[final].Temporary + temporary}
		crowds[final] = crowd
		if crowd.URLs >= leastCrowd && crowd.URLs > largest.URLs {
			largest = crowd
		}
	}
	return largest, rows.Err()
}

// withoutWayBack drops final's query if that names the page that was asked for, as /login?next=/a does.
func withoutWayBack(final, asked string) string {
	address, query, _ := strings.Cut(final, "?")
	from, err := url.Parse(asked)
	if err != nil || len(from.Path) <= 1 {
		return final
	}
	if query, err = url.QueryUnescape(query); err == nil && strings.Contains(query, from.Path) {
		return address
	}
	return final
}
