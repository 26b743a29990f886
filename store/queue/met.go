package queue

import (
	"slices"

	"github.com/zeebo/xxh3"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// metURL is a row of crawl_urls.
type metURL struct {
	n   int64
	url string
	// job stands for the URL, or is 0. passed means that it was redirected on from here.
	job    int64
	whyNot store.WhyNot
	passed bool
	// onlyChecked means that the job keeps no page, so it cannot stand for a link that wants one.
	onlyChecked bool

	unsaved bool
}

// metURLs remembers the URLs that crawls have met lately, since most links lead to those.
type metURLs struct {
	byKey    map[int64]*metURL
	byNumber map[[2]int64]*metURL
	// depths holds the depth of each of their jobs that is a page.
	depths map[int64]int
	bytes  int
}

// maxMetBytes bounds metURLs between transactions. A URL takes metOverhead beside its text.
const maxMetBytes, metOverhead = 32 << 20, 160

func newMetURLs() metURLs {
	return metURLs{byKey: map[int64]*metURL{}, byNumber: map[[2]int64]*metURL{}, depths: map[int64]int{}}
}

// urlKey is the key in lookups of a URL's number in a crawl.
func urlKey(crawl int64, url string) int64 { return int64(xxh3.HashStringSeed(url, ^uint64(crawl))) }

func (m *metURLs) add(crawl int64, u *metURL) {
	m.byKey[urlKey(crawl, u.url)], m.byNumber[[2]int64{crawl, u.n}] = u, u
	m.bytes += len(u.url) + metOverhead
}

// recallURLs reads into memory those URLs of the reports that their crawls have met.
func (cs *crawls) recallURLs(reports []*Report) {
	unsure := map[int64][]int64{}
	for _, report := range reports {
		if report.Ending == nil || report.Ending.Found == nil {
			continue
		}
		id, found := report.Lease.Crawl(), report.Ending.Found
		note := func(url string) *metURL {
			key := urlKey(id, url)
			u := cs.met.byKey[key]
			if u == nil {
				unsure[id] = append(unsure[id], key)
			}
			return u
		}
		note(found.Self)
		note(found.Final)
		for _, url := range found.Passed {
			note(url)
		}
		for i := range found.Links {
			found.Links[i].met = note(found.Links[i].Identity)
		}
	}
	for id, keys := range unsure {
		cs.recallKeys(id, keys)
	}
}

func (cs *crawls) recallKeys(crawl int64, keys []int64) {
	var numbers []int64
	for _, entry := range cs.lookups.get(keys) {
		numbers = append(numbers, tables.URLNumber(entry))
	}
	cs.recallNumbers(crawl, numbers)
}

func (cs *crawls) recallNumbers(crawl int64, numbers []int64) {
	if len(numbers) == 0 {
		return
	}
	var (
		u      metURL
		depth  int
		isPage bool
	)
	cs.conn.Each(`SELECT u.n, u.url, u.job_id, u.why_not, u.passed, j.depth, j.id IS NOT NULL AND j.role IS NULL, j.role IS 'check'
		FROM json_each(?) k CROSS JOIN crawl_urls u ON u.crawl_id = ? AND u.n = k.value LEFT JOIN jobs j ON j.id = u.job_id`,
		[]any{sqlconn.IDList(numbers), crawl},
		[]any{&u.n, (*sqlconn.Text)(&u.url), sqlconn.Integer(&u.job), &u.whyNot, (*sqlconn.Flag)(&u.passed),
			sqlconn.Integer(&depth), &isPage, &u.onlyChecked},
		func() bool {
			if cs.met.byNumber[[2]int64{crawl, u.n}] == nil {
				cs.met.add(crawl, new(u))
			}
			if _, known := cs.met.depths[u.job]; isPage && !known {
				cs.met.depths[u.job] = depth
			}
			return true
		})
}

// meet returns a crawl's record of a URL, which has been recalled if there is one.
// spelt is the URL as it was found.
func (cs *crawls) meet(c *crawl, url, spelt string) *metURL {
	key := urlKey(c.id, url)
	if u := cs.met.byKey[key]; u != nil {
		return u
	}
	c.urls++
	u := &metURL{n: c.urls, url: url}
	if c.fromRelease01 {
		u.job = cs.jobOfRelease01(c.id, spelt)
	}
	cs.met.add(c.id, u)
	cs.lookups.put(key, tables.URLEntry(c.id, u.n))
	c.change(u)
	return u
}

// jobOfRelease01 returns the job that release 0.1.0 queued for a URL, or 0.
func (cs *crawls) jobOfRelease01(crawl int64, url string) int64 {
	key := int64(xxh3.HashStringSeed(url, uint64(crawl)))
	id := cs.lookups.get([]int64{key})[key]
	var depth int
	if id != 0 && cs.conn.Row(`SELECT depth FROM jobs WHERE id = ?`, []any{id}, sqlconn.Integer(&depth)) {
		cs.met.depths[id] = max(depth, cs.met.depths[id])
	}
	return id
}

// recallEdges gives unpacked edges the records of their URLs.
func (cs *crawls) recallEdges(crawl int64, edges []edge) []edge {
	var unknown []int64
	for _, e := range edges {
		if cs.met.byNumber[[2]int64{crawl, e.to.n}] == nil {
			unknown = append(unknown, e.to.n)
		}
	}
	cs.recallNumbers(crawl, unknown)
	for i, e := range edges {
		edges[i].to = cs.met.byNumber[[2]int64{crawl, e.to.n}]
	}
	return slices.DeleteFunc(edges, func(e edge) bool { return e.to == nil })
}
