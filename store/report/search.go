package report

import (
	"context"
	"strings"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// A search reads this many ids at a time, so that no read holds up the daemon's checkpoints.
const searchStep = 20_000

// JobFilter selects jobs. Zero values select all.
type JobFilter struct {
	// Text is part of the URL, in upper or lower case. Accepts has the last word on a URL.
	Text    string
	Accepts func(url string) bool
	// State is queued, which includes leased jobs, or the state of ended ones.
	State       store.State
	Batch, Host string
	// Before is an id, itself left out.
	Before int64
}

// ListedJob is a job as a row in a list.
type ListedJob struct {
	ID       int64       `json:"id"`
	URL      string      `json:"url"`
	Endpoint string      `json:"endpoint"`
	Batch    string      `json:"batch"`
	State    store.State `json:"state"`
	Status   *int        `json:"status"`
	Error    string      `json:"error"`
	EndedAt  store.Time  `json:"ended_at" db:"ended_at"`
}

const listedJobColumns = `j.id, ifnull(j.url, '') AS url, coalesce(j.pool, j.endpoint, '') AS endpoint,
	ifnull(j.batch, '') AS batch, j.state, e.status, ifnull(e.error, '') AS error, e.ended_at`

// FoundJobs is what one search has found, newest first.
type FoundJobs struct {
	Jobs []ListedJob `json:"jobs"`
	// Before is where a further search goes on; 0 once every job has been looked at.
	Before int64 `json:"before"`
	// Oldest and Newest are the ends of all ids.
	Oldest int64 `json:"oldest"`
	Newest int64 `json:"newest"`
}

// FindJobs looks through the jobs, newest first, until it has limit of them or has used up its
// patience. URLs have no index, which every new job would have to write.
func FindJobs(ctx context.Context, db *store.DB, filter JobFilter, limit int, patience time.Duration) (FoundJobs, error) {
	found := FoundJobs{Jobs: []ListedJob{}}
	var possible bool
	err := db.Main.QueryRowContext(ctx, `SELECT (SELECT ifnull(min(id), 0) FROM jobs), (SELECT ifnull(max(id), 0) FROM jobs),
		EXISTS (SELECT 1 FROM job_counts WHERE jobs > 0 AND ?1 IN ('', batch) AND ?2 IN ('', state))`, filter.Batch, filter.State).
		Scan(&found.Oldest, &found.Newest, &possible)
	if err != nil || !possible {
		return found, store.Explain(db.Path(), err)
	}
	found.Before = found.Newest + 1
	if filter.Before > 0 {
		found.Before = min(found.Before, filter.Before)
	}
	query, args := filter.query()
	for deadline := time.Now().Add(patience); found.Before > found.Oldest; {
		var rows []ListedJob
		from, wanted := found.Before-searchStep, limit-len(found.Jobs)
		if err := db.Main.SelectContext(ctx, &rows, query, append(args, from, found.Before, wanted)...); err != nil {
			return found, store.Explain(db.Path(), err)
		}
		found.Before = from
		if len(rows) == wanted {
			found.Before = rows[wanted-1].ID
		}
		for _, job := range rows {
			if filter.Accepts == nil || filter.Accepts(job.URL) {
				found.Jobs = append(found.Jobs, job)
			}
		}
		if len(found.Jobs) == limit || !time.Now().Before(deadline) {
			break
		}
	}
	if found.Before <= found.Oldest {
		found.Before = 0
	}
	return found, nil
}

// query takes three more arguments: the first id, the id after the last, and a limit.
func (f JobFilter) query() (string, []any) {
	var pattern any
	if f.Text != "" {
		pattern = containing(f.Text)
	}
	terms, args := given([]condition{
		{`j.batch = ?`, sqlconn.OrNull(f.Batch)}, {`j.host = ?`, sqlconn.OrNull(f.Host)},
		{`iif(j.state = 'leased', 'queued', j.state) = ?`, sqlconn.OrNull(f.State)}, {`j.url LIKE ? ESCAPE '\'`, pattern},
	})
	return `SELECT ` + listedJobColumns + ` FROM jobs j LEFT JOIN endings e ON e.job_id = j.id
		WHERE ` + strings.Join(append(terms, "j.id >= ?", "j.id < ?"), " AND ") + ` ORDER BY j.id DESC LIMIT ?`, args
}

// condition is a term of a WHERE clause with one parameter.
type condition struct {
	sql   string
	value any
}

// given leaves out the conditions whose value is nil.
func given(conditions []condition) (terms []string, args []any) {
	for _, c := range conditions {
		if c.value != nil {
			terms, args = append(terms, c.sql), append(args, c.value)
		}
	}
	return terms, args
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// containing is a pattern for LIKE with the escape character \.
func containing(text string) string { return "%" + likeEscapes.Replace(text) + "%" }

// Host is a host that has had jobs on an endpoint. Reason and Until are set while it is left alone.
type Host struct {
	Host     string     `json:"host"`
	Endpoint string     `json:"endpoint"`
	Reason   string     `json:"reason"`
	Until    store.Time `json:"until"`
}

// Hosts whose name starts with the text come from the index. For the text elsewhere in a
// name, only the newest are read.
const selectHosts = `
	SELECT host, endpoint, ifnull(reason, '') AS reason, ready_at AS until FROM lanes WHERE id IN (
		SELECT id FROM (SELECT id FROM lanes WHERE host >= ?1 AND host < ?1 || char(127) ORDER BY host LIMIT ?3)
		UNION ALL
		SELECT id FROM (SELECT id FROM lanes
			WHERE id > (SELECT max(id) FROM lanes) - 200000 AND host LIKE ?2 ESCAPE '\' ORDER BY id DESC LIMIT ?3))
	ORDER BY instr(host, ?1) > 1, host, endpoint LIMIT ?3`

// FindHosts returns up to limit hosts whose name contains text.
func FindHosts(ctx context.Context, db *store.DB, text string, limit int) (hosts []Host, err error) {
	err = db.Main.SelectContext(ctx, &hosts, selectHosts, strings.ToLower(text), containing(text), limit)
	return hosts, store.Explain(db.Path(), err)
}
