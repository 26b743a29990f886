package report

import (
	"context"

	"crawld/store"
)

// A job's story is cut at these sizes, which a reader's screen would not hold anyway.
const (
	maxFields      = 200
	maxValueLength = 4000
)

// JobStory says what has become of a job, and nothing of its request but the URL.
type JobStory struct {
	ListedJob
	Host     string `json:"host"`
	ParentID *int64 `json:"parent_id" db:"parent_id"`
	// Reason is why the job waits, or why it failed.
	Reason   string     `json:"reason"`
	Until    store.Time `json:"until"`
	FinalURL string     `json:"final_url" db:"final_url"`
	// SameAs is the job of the same crawl that has the page which this one led to.
	SameAs    *int64     `json:"same_as" db:"same_as"`
	Redirects []Redirect `json:"redirects" db:"-"`
	Fields    []Field    `json:"fields" db:"-"`
}

// Redirect is a hop that redirected. Status is 0 if it is not known.
type Redirect struct {
	URL    string `json:"url"`
	Status int    `json:"status"`
}

// Field is an extracted field: a string as it is, and any other value as JSON.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Cut means that Value is only the start.
	Cut bool `json:"cut"`
}

const selectStory = `
	SELECT ` + listedJobColumns + `, ifnull(j.host, '') AS host, j.parent_id, e.same_as, ifnull(e.final_url, '') AS final_url,
		coalesce(e.error, CASE WHEN j.hold GLOB 'session:*' THEN 'held until its session is ready'
			WHEN j.hold GLOB 'feature:*' THEN 'held, since the plan does not allow it' END,
			(SELECT reason FROM waiting WHERE job_id = ?1), '') AS reason,
		(SELECT until FROM waiting WHERE job_id = ?1) AS until
	FROM jobs j LEFT JOIN endings e ON e.job_id = j.id WHERE j.id = ?1`

const selectFields = `
	SELECT name, substr(value, 1, ?2) AS value, length(value) > ?2 AS cut FROM (
		SELECT ifnull(f.key, '') AS name, iif(f.type IN ('null', 'true', 'false'), f.type, CAST(f.value AS TEXT)) AS value
		FROM results r, json_each(iif(json_valid(extracted), extracted, NULL)) f WHERE r.job_id = ?1 LIMIT ?3)`

const selectRedirects = `
	SELECT ifnull(h.value ->> 'url', '') AS url, ifnull(h.value ->> 'status', 0) AS status
	FROM endings e, json_each(iif(json_valid(redirects), redirects, NULL)) h WHERE e.job_id = ?`

// Story returns the story of the job with this id; nil if there is none.
func Story(ctx context.Context, db *store.DB, id int64) (*JobStory, error) {
	var found []JobStory
	redirects, fields := []Redirect{}, []Field{}
	err := readTogether(ctx, db, func(r *readBatch) {
		r.all(&found, selectStory, id)
		r.all(&redirects, selectRedirects, id)
		r.all(&fields, selectFields, id, maxValueLength, maxFields)
	})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	found[0].Redirects, found[0].Fields = redirects, fields
	return &found[0], nil
}
