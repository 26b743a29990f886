package retention

import "crawld/store/internal/sqlconn"

// isNeeded is whether the ended job j stays whatever its age: its crawl or its run is still
// open, or it is in a batch that a schedule repeats, and not a copy or an outdated run there.
const isNeeded = `(EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_crawling
		WHERE crawl_id = ifnull(j.crawl_id, j.id) AND state IN ('queued', 'leased'))
	OR EXISTS (SELECT 1 FROM schedule_runs WHERE schedule_id = j.schedule_id AND ended_at IS NULL AND after_job < j.id)
	OR j.batch IS NOT NULL AND j.batch IN (SELECT repeat_batch FROM schedules WHERE repeat_batch <> '')
		AND NOT EXISTS (SELECT 1 FROM schedules s WHERE s.id = j.schedule_id
			AND (s.repeat_batch = j.batch OR s.last_batch = j.batch AND s.last_run_at > j.created_at)))`

// expireJobs deletes the next old jobs. Triggers delete what hangs on each.
func (s step) expireJobs() bool {
	seqs := s.oldRun(s.cutoffs.Jobs, jobsPerStep, `SELECT seq, ended_at FROM endings WHERE seq > ? ORDER BY seq`, s.after)
	if len(seqs) == 0 {
		return false
	}
	last := seqs[len(seqs)-1]
	ids := sqlconn.IDList(sqlconn.Column[int64](s.conn, `SELECT j.id FROM endings e CROSS JOIN jobs j ON j.id = e.job_id
		WHERE seq BETWEEN ? AND ? AND NOT `+isNeeded, seqs[0], last))
	// A trigger would delete all of a crawl's URLs at once.
	if !s.deleteSome("crawl_urls", "crawl_id, n", "crawl_id IN (SELECT value FROM json_each(?))", ids) {
		s.conn.Exec(`DELETE FROM jobs WHERE id IN (SELECT value FROM json_each(?))`, ids)
		s.after = last
	}
	return true
}

// mostWaiting bounds the jobs that a step looks through for their lanes. With more, lanes stay for now.
const mostWaiting = 20_000

// expireLanes deletes the lanes in which no job stands. A held job finds its lane afresh when
// it is let go. The last lane stays, so that no id is used twice.
func (s step) expireLanes() bool {
	if s.cutoffs.Jobs.IsZero() {
		return false
	}
	var last int64
	s.conn.Row(`SELECT max(id) FROM (SELECT id FROM lanes WHERE id > ? ORDER BY id LIMIT ? + 0)`, []any{s.after, rowsPerStep}, sqlconn.Integer(&last))
	if last == 0 || s.conn.Exists(`SELECT 1 FROM jobs INDEXED BY jobs_later WHERE wake_at IS NOT NULL LIMIT 1 OFFSET ? + 0`, mostWaiting) {
		return false
	}
	idle := sqlconn.Column[int64](s.conn, `SELECT id FROM lanes l WHERE id > ? AND id <= ? AND id < (SELECT max(id) FROM lanes)
		AND first_job IS NULL AND ready_at IS NULL
		AND NOT EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_due
			WHERE lane = l.id AND state = 'queued' AND lane IS NOT NULL AND wake_at IS NULL AND hold IS NULL)
		AND id NOT IN (SELECT ifnull(lane, 0) FROM jobs INDEXED BY jobs_later WHERE wake_at IS NOT NULL
			UNION ALL SELECT ifnull(lane, 0) FROM jobs INDEXED BY jobs_leased WHERE state = 'leased')`, s.after, last)
	if len(idle) > 0 {
		s.writer.MuteTriggers()
		s.conn.Exec(`DELETE FROM lanes WHERE id IN (SELECT value FROM json_each(?))`, sqlconn.IDList(idle))
	}
	s.after = last
	return s.conn.Exists(`SELECT 1 FROM lanes WHERE id > ?`, last)
}

// forgetSchedules deletes what a deleted schedule last saw. Its runs and changes stay.
func (s step) forgetSchedules() bool {
	var id int64
	found := s.conn.Row(`SELECT schedule_id FROM watched_scopes WHERE schedule_id NOT IN (SELECT id FROM schedules)
		AND schedule_id NOT IN (SELECT schedule_id FROM schedule_runs WHERE ended_at IS NULL)`, nil, &id)
	if !found {
		return false
	}
	s.swept = true
	for _, part := range [...]struct{ table, child, link string }{
		{"watched_records", "record_places", "record_id"}, {"watched_pages", "watched_readings", "page_id"},
	} {
		ids := sqlconn.Column[int64](s.conn, `SELECT id FROM `+part.table+` WHERE schedule_id = ? LIMIT ? + 0`, id, rowsPerStep)
		if len(ids) > 0 {
			s.conn.Exec(`DELETE FROM `+part.child+` WHERE `+part.link+` IN (SELECT value FROM json_each(?))`, sqlconn.IDList(ids))
			s.conn.Exec(`DELETE FROM `+part.table+` WHERE id IN (SELECT value FROM json_each(?))`, sqlconn.IDList(ids))
			return true
		}
	}
	return s.deleteSome("watched_scopes", "schedule_id, scope", "schedule_id = ?", id)
}
