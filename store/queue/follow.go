package queue

import (
	"cmp"
	"maps"
	"slices"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Pages end in any order, so a page may be fetched before its shortest path is known.
// Its links are stored, and followed again whenever it turns out to have more depth left.

// linkedPage is a page whose links are to be followed. Its job has the depth that it has now.
type linkedPage struct {
	job   Job
	crawl *crawl
	edges []edge
}

// nearer is the better place that a link has shown for a job.
type nearer struct {
	depth  int
	parent int64
}

// pagesAtOnce bounds the stored links in memory.
const pagesAtOnce = 512

var savePageLinks = sqlconn.NewBulkStatement("job_id, crawl_id, gap, links", `INSERT OR REPLACE INTO page_links ($columns) $rows`)

// follower turns the links of crawled pages into jobs.
type follower struct {
	*base
	starts    *crawlStarts
	crawls    *crawls
	admission *admission
}

// followLinks stores the links of the pages among ends, and queues what they lead to.
func (f *follower) followLinks(ends []ended) {
	var pages []*linkedPage
	rows := f.conn.Bulk(savePageLinks)
	for _, end := range ends {
		if end.Found == nil {
			continue
		}
		page := f.linkedPageOf(end)
		if len(page.edges) > 0 || end.job.Role == PageRole {
			rows.Integer(page.job.ID).Integer(page.crawl.id).Text(end.Found.Gap).Text(packEdges(page.edges))
			pages = append(pages, page)
		}
	}
	rows.Flush()
	f.followOn(pages)
}

// followOn queues what pages lead to, and then what the pages that they bring nearer lead to.
func (f *follower) followOn(pages []*linkedPage) {
	for shorter := f.spread(pages); len(shorter) > 0 && !f.Failed(); {
		further := map[int64]nearer{}
		for ids := range slices.Chunk(f.bringNearer(shorter), pagesAtOnce) {
			maps.Copy(further, f.spread(f.storedPages(ids)))
		}
		shorter = further
	}
}

func (f *follower) linkedPageOf(end ended) *linkedPage {
	found := end.Found
	c := f.crawls.of(end.job, found.MaxPages)
	c.deadEnd = cmp.Or(c.deadEnd, found.DeadEnd)
	page := &linkedPage{job: *end.job, crawl: c, edges: make([]edge, len(found.Links))}
	page.job.Batch = end.batch
	if depth, known := f.crawls.met.depths[end.job.ID]; known {
		page.job.Depth = depth
	}
	for i, link := range found.Links {
		e := edge{to: link.met, way: link.Way}
		if e.to == nil {
			e.to = f.crawls.meet(c, link.Identity, link.URL)
		}
		if link.URL != link.Identity {
			e.url = link.URL
		}
		if link.WhyNot != 0 {
			e.way = e.way.Kind() | barred
			c.leaveOut(e.to, link.WhyNot)
		}
		page.edges[i] = e
	}
	return page
}

// spread queues the new URLs that pages lead to, and returns the jobs to which they
// are a shorter path.
func (f *follower) spread(pages []*linkedPage) map[int64]nearer {
	// Those nearer the start claim their links first.
	slices.SortStableFunc(pages, func(a, b *linkedPage) int { return cmp.Compare(b.job.Depth, a.job.Depth) })
	var children []*Job
	shorter := map[int64]nearer{}
	for _, page := range pages {
		c := page.crawl
		for _, e := range page.edges {
			way, depth := e.way.from(page.job.Depth)
			switch {
			case way&barred != 0:
			case depth < 0:
				c.leaveOut(e.to, store.LeftDepth)
			case e.to.job != 0 && (!e.to.onlyChecked || way&Check != 0):
				if had, isPage := f.crawls.met.depths[e.to.job]; isPage && had < depth && e.to.job != c.id {
					f.crawls.met.depths[e.to.job], shorter[e.to.job] = depth, nearer{depth, page.job.ID}
				}
			case c.pages >= c.maxPages:
				f.crawls.cut(c, e.to)
			default:
				children = append(children, f.adopt(page, edge{e.to, e.url, way}, depth))
			}
		}
	}
	f.admission.insert(children)
	return shorter
}

// from gives the way in which a link is followed from a page of some depth, and the
// depth that its target has left. That is negative if there is too little.
func (w Way) from(depth int) (Way, int) {
	switch {
	case w&Check != 0, w.Kind() == AssetLink:
		return w, 0
	case w.Kind() != PageLink:
		return w, depth
	case depth == 0 && w&AlsoAsset != 0:
		return w | AssetLink, 0
	}
	return w, depth - 1
}

// adopt makes the job for a link.
func (f *follower) adopt(page *linkedPage, e edge, depth int) *Job {
	parent, c := &page.job, page.crawl
	child := childOf(&parent.Input, f.starts.of(parent), cmp.Or(e.url, e.to.url), e.way)
	child.ID, child.Depth = f.ids.next("jobs"), depth
	child.ParentID, child.CrawlID, child.ScheduleID = parent.ID, c.id, parent.ScheduleID
	c.pages++
	c.assign(e.to, child.ID, false)
	e.to.onlyChecked = child.Role == CheckRole
	if child.Role == PageRole {
		f.crawls.met.depths[child.ID] = depth
		if kind := e.way.Kind(); kind == PageLink || kind == ListedLink {
			c.followed++
		}
	}
	return child
}

var setDepths = sqlconn.NewBulkStatement("id, depth, parent_id",
	`UPDATE jobs SET depth = v.depth, parent_id = v.parent_id FROM ($rows) v WHERE jobs.id = v.id`)

// bringNearer gives jobs their shorter paths, and returns their ids.
func (f *follower) bringNearer(shorter map[int64]nearer) []int64 {
	ids := slices.Sorted(maps.Keys(shorter))
	rows := f.conn.Bulk(setDepths)
	for _, id := range ids {
		rows.Integer(id).Integer(int64(shorter[id].depth)).Integer(shorter[id].parent)
	}
	rows.Flush()
	return ids
}

// storedPages reads those of the jobs whose links are stored.
func (f *follower) storedPages(ids []int64) (pages []*linkedPage) {
	var (
		job    Job
		packed sqlconn.Text
	)
	f.conn.Each(`SELECT (SELECT links FROM page_links WHERE job_id = value), `+selectJob+`
		FROM (SELECT value FROM json_each(?)) CROSS JOIN jobs ON id = value
		WHERE EXISTS (SELECT 1 FROM page_links WHERE job_id = value)`,
		[]any{sqlconn.IDList(ids)}, append([]any{&packed}, job.targets()...), func() bool {
			pages = append(pages, &linkedPage{job: job, edges: unpackEdges(string(packed))})
			return true
		})
	for _, page := range pages {
		page.crawl = f.crawls.of(&page.job, 0)
		page.edges = f.crawls.recallEdges(page.crawl.id, page.edges)
	}
	return pages
}
