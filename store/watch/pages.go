package watch

import (
	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Presence is what a schedule last said of a page.
type Presence string

// A page is Unseen until it has been read once.
const (
	Unseen  Presence = "unseen"
	Present Presence = "present"
	Away    Presence = "moved"
	Absent  Presence = "gone"
)

// Page is a row of watched_pages, where the columns are explained. ID is 0 until it is saved.
type Page struct {
	ID, Key, Form, JobID int64
	Scope                Scope
	BodyHash, Digest     int64
	URL, ReadAt, MovedTo string
	State                Presence
	Baseline             bool
	Failures, Links      int
	Filled               string
}

const pageColumns = "key, form, job_id, scope, body_hash, digest, url, read_at, moved_to, state, baseline, failures, links, filled"

func (rs Runs) readPages(where string, args ...any) (pages []*Page) {
	var p Page
	rs.conn.Each(`SELECT id, `+pageColumns+` FROM watched_pages `+where, args,
		[]any{&p.ID, sqlconn.Integer(&p.Key), sqlconn.Integer(&p.Form), sqlconn.Integer(&p.JobID), sqlconn.Integer((*int64)(&p.Scope)),
			sqlconn.Integer(&p.BodyHash), sqlconn.Integer(&p.Digest), (*sqlconn.Text)(&p.URL), (*sqlconn.Text)(&p.ReadAt), (*sqlconn.Text)(&p.MovedTo),
			(*sqlconn.Text)(&p.State), (*sqlconn.Flag)(&p.Baseline), sqlconn.Integer(&p.Failures), sqlconn.Integer(&p.Links), (*sqlconn.Text)(&p.Filled)},
		func() bool {
			pages = append(pages, new(p))
			return true
		})
	return pages
}

// Variant is one of the pages with a key, which are asked for in different ways.
type Variant struct {
	Form int64
	Last
}

// Variants returns the pages with these keys, oldest first.
func (rs Runs) Variants(keys []int64) map[int64][]Variant {
	var (
		found = make(map[int64][]Variant, len(keys))
		key   int64
		v     Variant
	)
	rs.conn.Each(`SELECT p.key, form, p.id, digest, body_hash, read_at FROM json_each(?) k CROSS JOIN watched_pages p ON p.key = k.value`,
		[]any{sqlconn.IDList(keys)}, []any{&key, sqlconn.Integer(&v.Form), &v.PageID, sqlconn.Integer(&v.Digest), sqlconn.Integer(&v.BodyHash), (*sqlconn.Text)(&v.ReadAt)},
		func() bool {
			found[key] = append(found[key], v)
			return true
		})
	return found
}

// FormerExtract returns the extract of the last job that went to a page, unless that is current.
func (rs Runs) FormerExtract(pageID int64, current string) string {
	var extract sqlconn.Text
	rs.conn.Row(`SELECT extract FROM jobs WHERE id = (SELECT job_id FROM watched_pages WHERE id = ?) AND extract <> ?`, []any{pageID, current}, &extract)
	return string(extract)
}

// PagesWith returns the pages with a key, oldest first.
func (r *Run) PagesWith(key int64) []*Page { return r.readPages(`WHERE key = ? ORDER BY id`, key) }

// SavePage stores a page, and gives it an ID if it has none.
func (r *Run) SavePage(p *Page) {
	const cells = `(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?`
	args := []any{p.Key, p.Form, p.JobID, int64(p.Scope), sqlconn.OrNull(p.BodyHash), sqlconn.OrNull(p.Digest), p.URL, sqlconn.OrNull(p.ReadAt),
		sqlconn.OrNull(p.MovedTo), string(p.State), p.Baseline, p.Failures, p.Links, sqlconn.OrNull(p.Filled)}
	if p.ID == 0 {
		r.conn.Row(`INSERT INTO watched_pages (`+pageColumns+`, schedule_id) VALUES `+cells+`, ?) RETURNING id`, append(args, r.ScheduleID), &p.ID)
		return
	}
	r.conn.Exec(`UPDATE watched_pages SET (`+pageColumns+`) = `+cells+`) WHERE id = ?`, append(args, p.ID)...)
}

// PagesThrough returns the id of the last of the schedule's next few pages, or 0 if none is left.
func (r *Run) PagesThrough(after int64, most int) (last int64) {
	r.conn.Row(`SELECT max(id) FROM (SELECT id FROM watched_pages WHERE schedule_id = ? AND id > ? ORDER BY id LIMIT ? + 0)`,
		[]any{r.ScheduleID, after, most}, sqlconn.Integer(&last))
	return last
}

const pagesBetween = `WHERE schedule_id = ? AND id > ? AND id <= ?`

// Unvisited returns the first few of the pages between two ids to which this run did not come.
func (r *Run) Unvisited(after, through int64, most int) []*Page {
	return r.readPages(pagesBetween+` AND job_id <= ? ORDER BY id LIMIT ? + 0`, r.ScheduleID, after, through, r.AfterJob, most)
}

// CountFilled counts, by their Filled, the pages between two ids that were present and that this run came to.
func (r *Run) CountFilled(after, through int64) map[string]int {
	var (
		counts = map[string]int{}
		filled sqlconn.Text
		pages  int
	)
	r.conn.Each(`SELECT filled, count(*) FROM watched_pages `+pagesBetween+` AND job_id > ? AND state = 'present' GROUP BY 1`,
		[]any{r.ScheduleID, after, through, r.AfterJob}, []any{&filled, &pages}, func() bool {
			counts[string(filled)] = pages
			return true
		})
	return counts
}

// Reading returns a page's last fields or text; nothing if it has none.
func (r *Run) Reading(pageID int64) (reading store.Blob) {
	r.conn.Row(`SELECT size, data FROM watched_readings WHERE page_id = ?`, []any{pageID}, sqlconn.Integer(&reading.Size), &reading.Data)
	return reading
}

// SaveReading replaces a page's fields or text.
func (r *Run) SaveReading(pageID int64, reading store.Blob) {
	r.conn.Exec(`INSERT OR REPLACE INTO watched_readings (page_id, size, data) VALUES (?, ?, ifnull(?, x''))`, pageID, reading.Size, reading.Data)
}

// ForgetPage deletes a page that shows no record any more.
func (r *Run) ForgetPage(pageID int64) {
	r.conn.Exec(`DELETE FROM watched_readings WHERE page_id = ?`, pageID)
	r.conn.Exec(`DELETE FROM watched_pages WHERE id = ?`, pageID)
}
