package report

import (
	"time"

	"crawld/store"
)

// OverviewNotes holds the first few of each kind of thing that wants a look.
type OverviewNotes struct {
	Holds           []HoldNote
	RestingHosts    []Host
	BrokenSchedules []ScheduleNote
	SkippedTicks    []TickNote
	CutCrawls       []CrawlNote
	// Events are the latest, newest first.
	Events []EventNote
}

// HoldNote is a row of holds.
type HoldNote struct {
	Key, Reason string
	Jobs        int
	// More means that counting stopped at Jobs.
	More bool
}

// ScheduleNote is an enabled schedule that cannot run.
type ScheduleNote struct{ Name, Error string }

// TickNote is the latest tick that a schedule has skipped, if it has started no run since.
type TickNote struct {
	At           store.Time
	Name, Reason string
}

// CrawlNote is a crawl that max_pages has cut in the last day.
type CrawlNote struct {
	JobID    int64 `db:"id"`
	URL      string
	MaxPages int `db:"max_pages"`
}

// EventNote is a row of events.
type EventNote struct {
	At       store.Time `json:"at"`
	Endpoint string     `json:"endpoint"`
	Kind     string     `json:"kind"`
	Reason   string     `json:"reason"`
	Until    store.Time `json:"until"`
}

const overviewHolds = `
	WITH counted AS MATERIALIZED (
		SELECT key, reason, iif(key GLOB 'batch:*',
			(SELECT ifnull(sum(jobs), 0) FROM job_counts WHERE batch = substr(key, 7) AND state = 'queued'),
			(SELECT count(*) FROM (SELECT 1 FROM jobs WHERE hold = key LIMIT 10000))) AS jobs
		FROM (SELECT key, reason FROM holds ORDER BY key GLOB 'endpoint:*' DESC, since DESC LIMIT 10)
	)
	SELECT key, reason, jobs, jobs = 10000 AND key NOT GLOB 'batch:*' AS more FROM counted`

const overviewSkippedTicks = `
	SELECT s.name, r.started_at AS at, ifnull(r.reason, '') AS reason
	FROM schedules s CROSS JOIN schedule_runs r ON r.id = (SELECT max(id) FROM schedule_runs WHERE schedule_id = s.id)
	WHERE s.enabled AND ifnull(s.error, '') = '' AND r.state = 'skipped' LIMIT 10`

func (n *OverviewNotes) read(r *readBatch, now time.Time) {
	r.all(&n.Holds, overviewHolds)
	// A short rest for a host's usual delay is no news.
	r.all(&n.RestingHosts, `SELECT host, endpoint, ifnull(reason, '') AS reason, ready_at AS until
		FROM lanes WHERE ready_at > ?1 AND (trouble OR ready_at > ?2) ORDER BY ready_at DESC LIMIT 5`,
		store.At(now), store.At(now.Add(time.Minute)))
	r.all(&n.BrokenSchedules, `SELECT ifnull(name, '') AS name, error FROM schedules
		WHERE enabled AND error <> '' LIMIT 10`)
	r.all(&n.SkippedTicks, overviewSkippedTicks)
	r.all(&n.CutCrawls, `SELECT c.id, ifnull(j.url, '') AS url, c.max_pages
		FROM (SELECT * FROM crawls ORDER BY id DESC LIMIT 1000) c CROSS JOIN jobs j ON j.id = c.id
		WHERE cut_at > ? ORDER BY c.id DESC LIMIT 5`, store.At(now.Add(-24*time.Hour)))
	r.all(&n.Events, `SELECT at, ifnull(endpoint, '') AS endpoint, kind, ifnull(reason, '') AS reason, until
		FROM events ORDER BY id DESC LIMIT 8`)
}
