package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"
)

var edits = flag.Int("edits", 150, "how many edits each trial of people with sqlite3 makes")

// meddle runs random statements beside a busy daemon. A statement may be refused.
func meddle(t *testing.T, statement func(r *rig, random *rand.Rand, n int) string) (*rig, *process) {
	r := newRig(t, settings{"direct.host_concurrency": "4", "foura.single.concurrency": "2"})
	daemon := r.start()
	random, accepted := newRandom(3), 0
	for n := range *edits {
		if n%10 == 0 {
			r.sqlOn(r.inbox, fmt.Sprintf(`INSERT INTO jobs (url, endpoint, batch)
				SELECT iif(value %% 5, '%s/page/slow/', 'https://shop.example/item/') || '%d-' || value,
					iif(value %% 5, 'direct', 'single'), 'b' || (value %% 3) FROM generate_series(1, 30)`, r.site.URL, n))
		}
		if _, err := patiently(r.db, statement(r, random, n)); err == nil {
			accepted++
		} else if strings.Contains(err.Error(), "syntax error") {
			t.Fatal(err)
		}
	}
	t.Logf("seed %d: %d of %d statements were accepted", *seed, accepted, *edits)
	if accepted < *edits/3 {
		t.Fatal("too few to prove anything")
	}
	return r, daemon
}

func someJobs(random *rand.Rand) string {
	return oneOf(random, "state = 'leased'", "state = 'leased' AND id % 2", "state = 'queued' AND id % 3 = 0",
		fmt.Sprintf("id %% 23 = %d", random.IntN(23)))
}

// stillWorks checks that new jobs run, timers fire, and the daemon then comes to rest.
func (r *rig) stillWorks(daemon *process) {
	r.t.Helper()
	r.sqlOn(r.inbox, `INSERT INTO jobs (url, batch, run_at) VALUES ('`+r.site.URL+`/page/now', 'last', NULL),
		('`+r.site.URL+`/page/soon', 'last', strftime('%Y-%m-%d %H:%M:%f', 'now', '+0.5 seconds'))`)
	r.await(`SELECT count(*) FROM jobs WHERE batch = 'last' AND state = 'done'`, "2")
	daemon.awaitHealth(http.StatusOK, "ok")
	r.awaitQuiet(time.Second)
	eventually(r.t, "the daemon to stop spinning", func() bool {
		const cpu = "process_cpu_seconds_total"
		before := daemon.metrics()[cpu]
		time.Sleep(time.Second)
		return daemon.metrics()[cpu]-before < 0.035
	})
	if out := daemon.output(); strings.Contains(out, " ERR ") {
		r.t.Errorf("the daemon said:\n%s", out)
	}
	r.crawld("status")
	r.crawld("activity")
	r.crawld("export")
	daemon.stop()
}

func TestOrdinaryEditsBesideTheDaemon(t *testing.T) {
	t.Parallel()
	r, daemon := meddle(t, func(r *rig, random *rand.Rand, n int) string {
		where := " WHERE " + someJobs(random)
		if n%8 == 0 {
			return oneOf(random, "VACUUM", "ANALYZE", "REINDEX", "PRAGMA wal_checkpoint(TRUNCATE)",
				fmt.Sprintf("CREATE INDEX my_index%d ON jobs (%s)", n, oneOf(random, "url", "state, lane", "lower(batch)")),
				fmt.Sprintf("CREATE VIEW my_view%d AS SELECT * FROM results", n),
				fmt.Sprintf("ALTER TABLE jobs ADD COLUMN my_column%d", n),
				fmt.Sprintf(`CREATE TABLE my_log%d (id); CREATE TRIGGER my_trigger%[1]d AFTER %s
					BEGIN INSERT INTO my_log%[1]d VALUES (NEW.rowid); END`, n, oneOf(random, "INSERT ON endings", "UPDATE ON jobs")))
		}
		return oneOf(random,
			"UPDATE jobs SET state = 'cancelled'"+where,
			"UPDATE jobs SET state = 'queued'"+where,
			"UPDATE jobs SET state = 'cancelled'"+where+"; UPDATE jobs SET state = 'queued' WHERE state = 'cancelled' AND id % 2",
			"UPDATE jobs SET url = url || 'x'"+where+" AND state IN ('queued', 'leased')",
			"UPDATE jobs SET url = url || 'y', state = 'queued'"+where,
			"UPDATE jobs SET batch = 'moved', priority = id % 4"+where,
			"UPDATE jobs SET batch = 'gone', state = 'cancelled'"+where,
			"UPDATE jobs SET endpoint = 'single', url = 'https://shop.example/item/' || id"+where+" AND state IN ('queued', 'leased')",
			"UPDATE jobs SET run_at = unixepoch() + 1"+where,
			"UPDATE jobs SET expires_at = unixepoch() + id % 2 * 1000"+where,
			"DELETE FROM jobs"+where,
			fmt.Sprintf("DELETE FROM jobs WHERE id = (SELECT max(id) FROM jobs); INSERT INTO jobs (url) VALUES ('%s/page/slow/new%d')", r.site.URL, n),
			"UPDATE batches SET state = 'paused' WHERE batch = 'b1'", "DELETE FROM holds",
		)
	})
	r.sql(`DELETE FROM holds`)
	r.await(`SELECT count(*) FROM waiting`, "0")
	r.stillWorks(daemon)
	r.audit()
	r.expect(`SELECT url, error FROM results WHERE state = 'failed'`, "")
}

func nonsense(random *rand.Rand) string {
	return oneOf(random, "NULL", "''", "0", "1", "-1", "1.5", "9e999", "9223372036854775807", "'nonsense'", "'('",
		"x'00ff'", "CAST(x'ff00fe' AS TEXT)", "'{}'", "'[1]'", `'{"calls": "x", "tries": -9}'`, `'{"interruptions": 4}'`,
		"'0000-01-01'", "'9999-12-31 23:59:59'", "'single'", "hex(zeroblob(50000))")
}

func TestNonsenseInAnyColumn(t *testing.T) {
	t.Parallel()
	var columns []string
	r, daemon := meddle(t, func(r *rig, random *rand.Rand, _ int) string {
		if columns == nil {
			// A stray word in url would be a host's name, which a test must not look up.
			columns = strings.Fields(r.sql(`SELECT name FROM pragma_table_info('jobs') WHERE name <> 'url'`))
		}
		column, value := oneOf(random, columns...), nonsense(random)
		if random.IntN(20) == 0 {
			column, value = "url", oneOf(random, "x'00ff'", "'http://'", "'ftp://127.0.0.1/'", "url || hex(zeroblob(50000))")
		}
		// Only a FourA job's endpoint stays: sent directly, its host would be looked up.
		return fmt.Sprintf(`UPDATE jobs SET %s = %s WHERE %s AND state IN ('queued', 'leased') AND (url LIKE 'http://127.%%' OR %t)%s`,
			column, value, someJobs(random), column != "endpoint" && column != "lane" && column != "pool",
			oneOf(random, "", "", "", "; UPDATE jobs SET state = 'queued' WHERE id % 29 = 0"))
	})
	r.stillWorks(daemon)

	// Requeueing mends whatever was done to the daemon's own columns.
	r.sql(`UPDATE jobs SET state = 'queued', run_at = NULL, max_attempts = 1 WHERE state = 'queued'`)
	daemon = r.start()
	r.await(`SELECT count(*) FROM waiting`, "0")
	daemon.stop()
	r.expect(`PRAGMA integrity_check`, "ok")
}

func TestNonsenseInTheDaemonsRecords(t *testing.T) {
	t.Parallel()
	var columns []string
	r, daemon := meddle(t, func(r *rig, random *rand.Rand, _ int) string {
		if columns == nil {
			// Left out: where any value is an order, and the rowids, whose largest leaves no next one.
			columns = strings.Fields(r.sql(`SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
				WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND NOT (c.pk AND c.type = 'INTEGER') AND t.name NOT IN
					('jobs', 'lanes', 'pool_states', 'intakes', 'crawl_migrations')`))
		}
		table, column, _ := strings.Cut(oneOf(random, columns...), ".")
		return oneOf(random, "", "UPDATE jobs SET state = 'queued' WHERE id % 9 = 0; ") +
			oneOf(random, "DELETE FROM "+table, fmt.Sprintf("UPDATE %s SET %s = %s", table, column, nonsense(random)),
				fmt.Sprintf("UPDATE OR IGNORE %s SET %s = %s", table, column, nonsense(random)))
	})
	daemon.stop()
	daemon = r.start()
	r.sql(`UPDATE jobs SET state = 'queued'`)
	r.await(`SELECT DISTINCT state FROM jobs`, "done")
	daemon.stop()
}

func TestNonsenseInATimerStopsNoOtherJob(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	daemon := r.start()
	r.sql(`INSERT INTO jobs (url, run_at) SELECT '` + r.site.URL + `/page/' || value, '2999-01-01' FROM generate_series(1, 3)`)
	r.await(`SELECT count(wake_at) FROM jobs`, "3")
	// A schema that refuses such an edit would do as well.
	_, _ = patiently(r.db, `UPDATE jobs SET wake_at = CASE id WHEN 1 THEN 0 WHEN 2 THEN 'soon' ELSE x'00' END`)
	r.stillWorks(daemon)
}

func TestAUniqueIndexOnJobsSkipsWhatItRefuses(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	daemon := r.start()
	r.sql(`CREATE UNIQUE INDEX my_urls ON jobs (url)`)
	r.feed("/page/", 2)
	r.feed("/page/", 3)
	r.await(`SELECT jobs, done, skipped FROM batches`, "3|3|2")
	r.sql(`INSERT INTO jobs (url) SELECT ' ' || min(url) FROM jobs`)
	r.await(`SELECT error LIKE 'a unique index%' FROM results WHERE state = 'failed'`, "1")
	daemon.stop()
	r.audit()
}

func TestATriggerThatRefusesTheDaemonIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	daemon := r.start()
	r.sql(`CREATE TRIGGER mine BEFORE INSERT ON jobs BEGIN SELECT RAISE(ABORT, 'not today'); END`)
	r.feed("/page/", 4)
	daemon.awaitHealth(http.StatusServiceUnavailable, "not today")
	daemon.awaitLog("drop it")
	r.sql(`DROP TRIGGER mine`)
	r.await(`SELECT state, count(*) FROM jobs GROUP BY state`, "done|4")
	daemon.stop()
	r.audit()
}
