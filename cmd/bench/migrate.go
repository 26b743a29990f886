package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// createReleased makes both files empty, as release 0.1.0 does, from its migrations.
func (c *instance) createReleased() error {
	for _, file := range []struct {
		name, versions, layout string
		migrations             []string
	}{
		{mainDB, "crawl_migrations", "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL",
			[]string{"0001_form", "0003_crawl", "0004_edits_crawl", "0005_reports_crawl"}},
		{inboxDB, "inbox_migrations", "PRAGMA page_size = 4096", []string{"0001_form", "0002_inbox"}},
	} {
		script := fmt.Sprintf(`%s; PRAGMA journal_mode = WAL; BEGIN;
			CREATE TABLE %s (id INTEGER PRIMARY KEY AUTOINCREMENT, version_id INTEGER NOT NULL,
				is_applied INTEGER NOT NULL, tstamp TIMESTAMP DEFAULT (datetime('now')));
			INSERT INTO %[2]s (version_id, is_applied) VALUES (0, 1);`, file.layout, file.versions)
		for _, name := range file.migrations {
			text, err := os.ReadFile(filepath.Join(repository, "migrations", name+".sql"))
			if err != nil {
				return err
			}
			script += fmt.Sprintf("\n%s\nINSERT INTO %s (version_id, is_applied) VALUES (%s, 1);", text, file.versions, name[:4])
		}
		shell := c.sqlite(file.name)
		shell.Stdin = strings.NewReader(script + "COMMIT;\n")
		if err := run(shell); err != nil {
			return err
		}
	}
	return nil
}

// releasedJobs fills the schema of 0.1.0 with jobs in batches of 10,000, each batch one crawl.
// Every tenth batch is still queued, and every hundredth job has a session.
const releasedJobs = `
	PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536;
	BEGIN;
	INSERT INTO daemon_writing VALUES (1);
	INSERT INTO lanes (id, endpoint, host, priority, first_job) VALUES (1, 'direct', '127.0.0.1', 0, 1);
	INSERT INTO jobs (id, state, pool, url, endpoint, batch, priority, session, depth, host, lane, crawl_id)
	SELECT value, iif(value / 10000 %% 10, 'done', 'queued'), 'direct', %[2]s, 'direct', 'old-' || (1000000 + value / 10000), 0,
		iif(value %% 100, NULL, 'user-' || (value / 10000)), 1, '127.0.0.1', 1, nullif(max(1, value / 10000 * 10000), value)
	FROM generate_series(1, %[1]d);
	INSERT INTO crawls (id, pages, max_pages) SELECT id, 10000, 10000 FROM jobs WHERE crawl_id IS NULL;
	INSERT INTO sessions (name, ready) SELECT DISTINCT session, 1 FROM jobs WHERE session IS NOT NULL;
	INSERT INTO attempts (job_id, endpoint, started_at, duration_ms, outcome, status, bytes, credits, credits_billed)
	SELECT id, 'direct', created_at, 100, 'success', 200, 128, 0, 0 FROM jobs NOT INDEXED WHERE state = 'done';
	INSERT INTO bodies (id, request_check, hash, content_type, size, is_text, data)
	SELECT job_id, random(), randomblob(16), 'text/html', 128, 1, CAST(hex(randomblob(64)) AS BLOB) FROM attempts NOT INDEXED;
	INSERT INTO endings (job_id, ended_at, outcome, status, attempts, credits_billed, body_id, kept, fetched_at, content_type, headers)
	SELECT job_id, started_at, 'success', 200, 1, 0, job_id, 1, started_at, 'text/html',
		json_object('content-type', 'text/html', 'date', started_at, 'etag', hex(randomblob(16)), 'server', 'nginx') FROM attempts;
	INSERT INTO lookups SELECT (id - %[1]d / 2) * (9000000000000000000 / %[1]d * 2), id FROM bodies;
	INSERT INTO job_counts SELECT batch, 'direct', state, count(*) FROM jobs GROUP BY batch, state;
	DELETE FROM daemon_writing;
	COMMIT;
	PRAGMA journal_mode = WAL`

var migrated = regexp.MustCompile(`migrated db=(\S+) migration=(\S+) took=(\S+)`)

func (b *bench) migrate() error {
	c := &instance{bench: b, dir: b.scratch}
	log.Printf("[building %s jobs]", count(b.jobs))
	if err := errors.Join(c.configure(settings{}), c.createReleased()); err != nil {
		return err
	}
	err1 := run(c.sqlite(mainDB, fmt.Sprintf(releasedJobs, b.jobs, setTiny.urlSQL(b.nginx.origin))))
	const contents = "SELECT (SELECT count(*) FROM jobs), (SELECT sum(jobs) FROM batches), count(*), sum(size) FROM stored_pages"
	before, err2 := c.query(contents)
	size, err3 := c.bytesUnder("crawl*.db*")
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}

	syscall.Sync()
	upgrade, err := start(c.cli("init"))
	if err != nil {
		return err
	}
	read, peak := c.readsAndRoom(upgrade)
	used, err := upgrade.wait()
	if err != nil {
		return err
	}
	steps := migrated.FindAllStringSubmatch(upgrade.stderr.String(), -1)
	after, err := c.query(contents)
	if err != nil || after != before || len(steps) == 0 {
		return errors.Join(err, fmt.Errorf("%d migrations were logged, and the counts went from %s to %s", len(steps), before, after))
	}
	header("File", "Migration", "Time")
	for _, step := range steps {
		row(filepath.Base(step[1]), step[2], step[3])
	}
	note("`crawld init` upgraded %s jobs in %s, with %s of CPU and %s of memory; one round, from whatever the page cache held.",
		count(b.jobs), span(used.wall), span(used.cpu), megabytes(used.peak))
	note("The files were %s and grew to %s at most. It read %s and wrote %s.",
		megabytes(size), megabytes(peak), megabytes(read), megabytes(used.written))
	return nil
}

// readsAndRoom samples, until p exits, the bytes that it has read and the most that the files took.
func (c *instance) readsAndRoom(p *process) (read, room int64) {
	for {
		// Either can fail as the process or its log goes away.
		readSoFar, _ := p.counter("io", "rchar")
		size, _ := c.bytesUnder("crawl*.db*")
		read, room = max(read, readSoFar), max(room, size)
		select {
		case <-p.exited:
			return read, room
		case <-time.After(5 * time.Millisecond):
		}
	}
}
