package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// grow fills an empty database with count finished jobs and count queued ones. The daemon makes one
// of each and SQL copies them, since fetching millions would take the better part of an hour.
// Finished jobs are a quarter of a second apart, in batches of 10,000, and have 128-byte pages.
func (c *instance) grow(count int, origin string) error {
	if err := c.queueSeries(1, setTiny.urlSQL(origin), direct); err != nil {
		return err
	}
	if _, err := c.drain(); err != nil {
		return err
	}
	at := fmt.Sprintf("strftime('%%Y-%%m-%%d %%H:%%M:%%f', 'now', ((value - %d) / 4.0) || ' seconds')", count)
	copies := cloner{instance: c, template: 1, last: count}
	copies.clone("jobs", "id", map[string]string{"url": setTiny.urlSQL(origin), "batch": "'old-' || (1000000 + value / 10000)"})
	copies.clone("attempts", "id", map[string]string{"job_id": "value", "started_at": at})
	copies.clone("bodies", "id", map[string]string{"request_check": "random()"})
	copies.clone("endings", "seq", map[string]string{"job_id": "value", "body_id": "value", "ended_at": at, "fetched_at": at})
	err := copies.run(fmt.Sprintf(`
		INSERT OR IGNORE INTO lookups (key, value)
		SELECT (value - %[1]d / 2) * (9000000000000000000 / %[1]d * 2), value FROM generate_series(2, %[1]d);
		INSERT INTO job_counts (batch, endpoint, state, jobs)
		SELECT batch, 'direct', 'done', count(*) FROM jobs WHERE batch IS NOT NULL GROUP BY batch;
		INSERT INTO batch_calls (batch, calls, refusals, credits, credits_billed, bytes, first_call_at, last_call_at)
		SELECT batch, jobs, 0, 0, 0, jobs * %[2]d, datetime('now'), datetime('now') FROM job_counts WHERE batch <> '';
		INSERT INTO minute_calls (minute, endpoint, outcome, calls, credits, credits_billed, bytes)
		SELECT substr(datetime(minute, -value || ' minutes'), 1, length(minute)), endpoint, outcome, 240, 0, 0, 240 * %[2]d
		FROM (SELECT * FROM minute_calls LIMIT 1), generate_series(1, %[1]d / 240);
		UPDATE pools SET state = 'paused' WHERE endpoint = 'direct';`, count, setTiny.size))
	if err = errors.Join(err, c.queueSeries(1, set1k.urlSQL(origin), direct)); err != nil {
		return err
	}

	_, err = c.withDaemon(func(daemon *process) error {
		return daemon.until("a job's admission", c.holds(fmt.Sprint("lane IS NOT NULL FROM jobs WHERE id = ", count+1)))
	})
	if err != nil {
		return err
	}
	copies = cloner{instance: c, template: count + 1, last: 2 * count}
	copies.clone("jobs", "id", map[string]string{"url": set1k.urlSQL(origin)})
	return copies.run(fmt.Sprintf(`
		UPDATE job_counts SET jobs = %d WHERE endpoint = 'direct' AND state = 'queued';
		UPDATE pools SET state = 'running' WHERE endpoint = 'direct';`, count))
}

// cloner builds a script that copies the row with key template to each later key up to last.
// It reads the columns from the file, so that it follows the schema.
type cloner struct {
	*instance
	template, last int
	script         strings.Builder
	err            error
}

// clone gives the changed columns SQL expressions of value, the new key.
func (c *cloner) clone(table, key string, changed map[string]string) {
	names, err := c.query(fmt.Sprintf("SELECT name FROM pragma_table_info('%s')", table))
	c.err = errors.Join(c.err, err)
	changed[key] = "value"
	var values []string
	for name := range strings.FieldsSeq(names) {
		values = append(values, cmp.Or(changed[name], fmt.Sprintf("t.%q", name)))
	}
	// Selecting from the table being filled would send every row through a temporary one.
	fmt.Fprintf(&c.script, `
		CREATE TEMP TABLE one AS SELECT * FROM %[1]s WHERE %[2]s = %[3]d;
		INSERT INTO %[1]s SELECT %[4]s FROM one t CROSS JOIN generate_series(%[3]d + 1, %[5]d);
		DROP TABLE one;`, table, key, c.template, strings.Join(values, ", "), c.last)
}

// run runs the script and then more, without a journal. The triggers of jobs are away during the script.
func (c *cloner) run(more string) error {
	const ofTriggers = " FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = 'jobs'"
	drop, err1 := c.query("SELECT 'DROP TRIGGER ' || name || ';'" + ofTriggers)
	restore, err2 := c.query("SELECT sql || ';'" + ofTriggers)
	if err := errors.Join(c.err, err1, err2); err != nil {
		return err
	}
	return run(c.sqlite(mainDB, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536",
		"BEGIN", drop, c.script.String(), restore, more, "COMMIT; PRAGMA journal_mode = WAL"))
}
