-- +goose Up

-- ---- Edits to jobs ----

-- +goose StatementBegin
CREATE TRIGGER jobs_endpoint_set AFTER UPDATE OF endpoint ON jobs
WHEN NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    UPDATE jobs SET listed_endpoint = iif(NEW.state = 'queued' AND OLD.state NOT IN ('queued', 'leased'),
        coalesce(OLD.listed_endpoint, OLD.endpoint, ''), NULL)
    WHERE id = NEW.id;
END;
-- +goose StatementEnd

-- These do what they did, without the JSON operator that sqlite3 3.37 cannot parse.

DROP TRIGGER IF EXISTS jobs_requeued;
-- +goose StatementBegin
CREATE TRIGGER jobs_requeued AFTER UPDATE OF state ON jobs
WHEN NEW.state = 'queued' AND NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    UPDATE jobs SET pool = NULL, host = NULL, lane = NULL, wake_at = NULL, hold = NULL,
        progress = ifnull(
            (SELECT json_object('calls', attempts, 'credits', credits_billed, 'body', body_id) FROM endings WHERE job_id = NEW.id),
            iif(json_valid(progress), json_object(
                'calls', json_extract(progress, '$.calls'), 'credits', json_extract(progress, '$.credits'),
                'body', json_extract(progress, '$.body')), NULL))
    WHERE id = NEW.id;
    -- A successful body stays until the next fetch has been compared with it.
    DELETE FROM bodies WHERE request_check IS NULL AND id = (SELECT body_id FROM endings WHERE job_id = NEW.id);
    DELETE FROM endings WHERE job_id = NEW.id;
END;
-- +goose StatementEnd

DROP TRIGGER IF EXISTS jobs_cancelled;
-- +goose StatementBegin
CREATE TRIGGER jobs_cancelled AFTER UPDATE OF state ON jobs
WHEN NEW.state = 'cancelled' AND OLD.state <> 'cancelled' AND NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    UPDATE jobs SET wake_at = NULL, hold = NULL WHERE id = NEW.id;
    DELETE FROM bodies WHERE id = iif(json_valid(NEW.progress), json_extract(NEW.progress, '$.body'), NULL)
        AND NOT EXISTS (SELECT 1 FROM endings WHERE body_id = bodies.id);
    INSERT INTO endings (job_id, ended_at, error, attempts, credits_billed)
    VALUES (NEW.id, strftime('%Y-%m-%d %H:%M:%f', 'now'), 'cancelled',
        ifnull(iif(json_valid(NEW.progress), json_extract(NEW.progress, '$.calls'), 0), 0),
        ifnull(iif(json_valid(NEW.progress), json_extract(NEW.progress, '$.credits'), 0), 0));
END;
-- +goose StatementEnd

DROP TRIGGER IF EXISTS jobs_deleted;
-- +goose StatementBegin
CREATE TRIGGER jobs_deleted AFTER DELETE ON jobs
BEGIN
    INSERT INTO job_counts (batch, endpoint, state, jobs)
    VALUES (ifnull(OLD.batch, ''), ifnull(OLD.pool, ''), iif(OLD.state = 'leased', 'queued', OLD.state), -1)
    ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs;
    DELETE FROM bodies WHERE id = ifnull((SELECT body_id FROM endings WHERE job_id = OLD.id),
            iif(json_valid(OLD.progress), json_extract(OLD.progress, '$.body'), NULL))
        AND NOT EXISTS (SELECT 1 FROM endings WHERE body_id = bodies.id AND job_id <> OLD.id);
    DELETE FROM endings WHERE job_id = OLD.id;
END;
-- +goose StatementEnd

-- ---- Fields ----

CREATE VIEW fields_handover (
    -- Insert here to give a job's fields to the newest of the results that point to it.
    job_id, extracted
) AS SELECT NULL, NULL WHERE false;

-- +goose StatementBegin
CREATE TRIGGER fields_handed_over INSTEAD OF INSERT ON fields_handover
BEGIN
    UPDATE endings SET fields_job = (SELECT max(job_id) FROM endings WHERE fields_job = NEW.job_id)
    WHERE fields_job = NEW.job_id AND job_id < (SELECT max(job_id) FROM endings WHERE fields_job = NEW.job_id);
    UPDATE endings SET extracted = NEW.extracted, fields_job = NULL WHERE fields_job = NEW.job_id;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER fields_deleted AFTER DELETE ON endings
WHEN EXISTS (SELECT 1 FROM endings WHERE fields_job = OLD.job_id)
BEGIN
    INSERT INTO fields_handover VALUES (OLD.job_id, OLD.extracted);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER fields_replaced AFTER UPDATE OF extracted ON endings
WHEN EXISTS (SELECT 1 FROM endings WHERE fields_job = OLD.job_id) AND OLD.extracted IS NOT NULL AND OLD.extracted IS NOT NEW.extracted
BEGIN
    INSERT INTO fields_handover VALUES (OLD.job_id, OLD.extracted);
END;
-- +goose StatementEnd

-- ---- Crawls ----

-- +goose StatementBegin
CREATE TRIGGER jobs_crawl_edited AFTER UPDATE OF next, follow ON jobs
BEGIN
    INSERT INTO crawl_form VALUES (NEW.next, NEW.follow);
    UPDATE jobs SET lane = NULL, hold = NULL WHERE id = NEW.id AND state IN ('queued', 'leased');
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER schedules_check_crawl BEFORE INSERT ON schedules
BEGIN
    INSERT INTO crawl_form VALUES (NEW.next, NEW.follow);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER schedules_crawl_edited AFTER UPDATE OF next, follow ON schedules
BEGIN
    INSERT INTO crawl_form VALUES (NEW.next, NEW.follow);
    UPDATE schedules SET error = NULL WHERE id = NEW.id;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_max_pages_edited AFTER UPDATE OF max_pages ON jobs
WHEN NEW.crawl_id IS NULL AND typeof(NEW.max_pages) = 'integer'
BEGIN
    -- 0.1.0 kept no links to go on from.
    UPDATE crawls SET max_pages = NEW.max_pages WHERE id = NEW.id AND (cut_at IS NULL OR NOT from_0_1);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_crawl_deleted AFTER DELETE ON jobs
WHEN EXISTS (SELECT 1 FROM crawls WHERE id = ifnull(OLD.crawl_id, OLD.id))
BEGIN
    DELETE FROM page_links WHERE job_id = OLD.id;
    DELETE FROM crawls WHERE id = ifnull(OLD.crawl_id, OLD.id)
        AND NOT EXISTS (SELECT 1 FROM jobs WHERE id = crawls.id)
        AND NOT EXISTS (SELECT 1 FROM page_links WHERE crawl_id = crawls.id)
        AND NOT EXISTS (SELECT 1 FROM jobs WHERE crawl_id = crawls.id AND state IN ('queued', 'leased'));
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER crawls_deleted AFTER DELETE ON crawls
BEGIN
    DELETE FROM page_links WHERE crawl_id = OLD.id;
    DELETE FROM crawl_urls WHERE crawl_id = OLD.id;
    DELETE FROM crawl_cookies WHERE crawl_id = OLD.id;
END;
-- +goose StatementEnd

-- ---- Results ----

DROP VIEW results;
CREATE VIEW results AS
-- Every ended job. seq rises as jobs end: ask for seq > the last one you saw.
SELECT e.seq, e.job_id, j.url, ifnull(j.pool, j.endpoint) AS endpoint, j.batch, j.dedupe_key, j.meta,
    j.state, e.outcome, e.status, ifnull(e.final_url, iif(e.status IS NULL, NULL, j.url)) AS final_url,
    e.content_type, e.headers, e.fetched_at, e.attempts, e.credits_billed, e.error, e.changed,
    iif(j.state = 'done', ifnull(e.extracted, (SELECT extracted FROM endings WHERE job_id = e.fields_job)), NULL) AS extracted,
    j.host, j.parent_id, j.crawl_id, e.ended_at, e.redirects, e.same_as
FROM endings e
JOIN jobs j ON j.id = e.job_id;

CREATE VIEW items AS
-- Every record that was extracted. n counts a field's records on one page from 1, and data is a JSON object.
SELECT r.job_id, r.batch, r.url, f.key AS field, i.key + 1 AS n, i.value AS data
FROM results r
CROSS JOIN json_each(r.extracted) f
CROSS JOIN json_each(iif(f.type = 'array', f.value, NULL)) i
WHERE i.type = 'object' AND NOT EXISTS (
    -- Other fields can be lists of objects too.
    SELECT 1 FROM jobs j, json_each(nullif(CAST(j.extract AS TEXT), '')) s
    WHERE j.id = r.job_id AND s.key IN (f.key, f.key || '!') AND s.type <> 'object');

CREATE VIEW links AS
-- Each page of a crawl (job_id) and distinct URL on it. target_id is the job that stands for the URL,
-- and why_not says why there is none.
SELECT p.job_id, ifnull(iif(l.type = 'array', json_extract(l.value, '$[2]'), NULL), u.url) AS url,
    u.job_id AS target_id, u.why_not,
    CASE iif(l.type = 'array', json_extract(l.value, '$[1]') % 8, 0)
        WHEN 0 THEN 'link' WHEN 1 THEN 'asset' WHEN 2 THEN 'next' WHEN 3 THEN 'listed' WHEN 4 THEN 'sitemap' ELSE 'redirect'
    END AS kind,
    p.crawl_id
FROM page_links p
JOIN json_each(p.links) l
-- Naming the primary key, and l in both its terms, makes SQLite read a link before its URL. CROSS JOIN
-- would too, but would read every link again for each row of a table that is named before the view.
JOIN crawl_urls u INDEXED BY sqlite_autoindex_crawl_urls_1
    ON u.crawl_id = iif(l.key >= 0, p.crawl_id, NULL) AND u.n = ifnull(l.atom, json_extract(l.value, '$[0]'));

-- ---- Watching ----

-- +goose StatementBegin
CREATE TRIGGER schedules_check_notify BEFORE INSERT ON schedules
WHEN NEW.notify <> '' AND NEW.notify NOT LIKE 'http://_%' AND NEW.notify NOT LIKE 'https://_%'
BEGIN
    SELECT RAISE(ABORT, 'notify takes a URL that starts with http:// or https://');
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER schedules_notify_edited BEFORE UPDATE OF notify ON schedules
WHEN NEW.notify <> '' AND NEW.notify NOT LIKE 'http://_%' AND NEW.notify NOT LIKE 'https://_%'
BEGIN
    SELECT RAISE(ABORT, 'notify takes a URL that starts with http:// or https://');
END;
-- +goose StatementEnd

CREATE VIEW runs AS
-- Every run of a schedule, and every tick that was skipped. The counts are of its rows in changes.
SELECT id, schedule, batch, started_at, ended_at, state, reason, new, changed, moved, gone FROM schedule_runs;

CREATE VIEW changes AS
-- Every difference from what a schedule last saw. seq rises: ask for seq > the last one you saw.
SELECT c.seq, r.schedule, r.batch, c.url, c.key, c.kind, c.field,
    json_extract(c.old, '$') AS old, json_extract(c.new, '$') AS new, c.run_id, r.started_at
FROM run_changes c
JOIN schedule_runs r ON r.id = c.run_id;

-- +goose StatementBegin
CREATE TRIGGER changes_deleted INSTEAD OF DELETE ON changes
BEGIN
    DELETE FROM run_changes WHERE seq = OLD.seq;
END;
-- +goose StatementEnd

-- Cancelling a job clears its hold. A trigger on state would cost every job time.
-- +goose StatementBegin
CREATE TRIGGER run_job_cancelled AFTER UPDATE OF hold ON jobs
WHEN NEW.schedule_id IS NOT NULL AND NEW.state = 'cancelled' AND NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    DELETE FROM sightings WHERE job_id = NEW.id;
    INSERT INTO sightings (job_id, schedule_id, url, outcome, why)
    SELECT NEW.id, NEW.schedule_id, NEW.url, 'withdrawn', 'cancelled' FROM schedule_runs
    WHERE schedule_id = NEW.schedule_id AND ended_at IS NULL AND progress IS NULL AND after_job < NEW.id;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER run_job_deleted AFTER DELETE ON jobs
WHEN OLD.schedule_id IS NOT NULL AND OLD.state IN ('queued', 'leased')
BEGIN
    DELETE FROM sightings WHERE job_id = OLD.id;
    INSERT INTO sightings (job_id, schedule_id, url, outcome, why)
    SELECT OLD.id, OLD.schedule_id, OLD.url, 'withdrawn', 'deleted' FROM schedule_runs
    WHERE schedule_id = OLD.schedule_id AND ended_at IS NULL AND progress IS NULL AND after_job < OLD.id;
END;
-- +goose StatementEnd

-- ---- Retention ----

-- +goose StatementBegin
CREATE TRIGGER jobs_left_traces AFTER DELETE ON jobs
BEGIN
    UPDATE daemon_state SET jobs_deleted = jobs_deleted + 1;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER body_left AFTER DELETE ON endings
WHEN OLD.body_id IS NOT NULL
BEGIN
    INSERT INTO stray_bodies SELECT id, OLD.ended_at FROM bodies
    WHERE id = OLD.body_id AND NOT EXISTS (SELECT 1 FROM endings WHERE body_id = OLD.body_id AND (kept OR NOT OLD.kept))
    ON CONFLICT DO UPDATE SET ended_at = excluded.ended_at;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER body_reread AFTER UPDATE OF seq ON endings
WHEN NEW.kept
BEGIN
    INSERT INTO stray_bodies VALUES (NEW.body_id, NEW.ended_at)
    ON CONFLICT DO UPDATE SET ended_at = max(ended_at, excluded.ended_at);
END;
-- +goose StatementEnd

DROP TRIGGER lanes_stay;
-- +goose StatementBegin
CREATE TRIGGER lanes_stay BEFORE DELETE ON lanes
WHEN NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    SELECT RAISE(ABORT, 'queued jobs are found through lanes, so its rows cannot be deleted');
END;
-- +goose StatementEnd

-- ---- Status ----

CREATE VIEW waits AS
-- For how many seconds of a minute each thing held a pool back.
SELECT minute, endpoint, w.key AS bound_by, w.value AS seconds
FROM minute_loads, json_each(waited) w;

DROP VIEW usage;
CREATE VIEW usage AS
-- Each endpoint and minute in which it made calls or was held back. bound_by is what held it back for longest.
SELECT c.minute, c.endpoint, sum(calls) AS calls, sum(iif(outcome = 'rate_limit', calls, 0)) AS refusals,
    sum(iif(outcome = 'success', calls, 0)) AS success,
    sum(iif(outcome = 'application_error', calls, 0)) AS application_error,
    sum(iif(outcome = 'application_fail', calls, 0)) AS application_fail,
    sum(iif(outcome = 'client_error', calls, 0)) AS client_error,
    sum(iif(outcome = 'rate_limit', calls, 0)) AS rate_limit,
    sum(iif(outcome = 'service_error', calls, 0)) AS service_error,
    sum(iif(outcome = 'service_fail', calls, 0)) AS service_fail,
    sum(iif(outcome = 'blocked', calls, 0)) AS blocked,
    sum(iif(outcome = 'interrupted', calls, 0)) AS interrupted,
    sum(credits) AS credits, sum(credits_billed) AS credits_billed, sum(bytes) AS bytes,
    l.peak_in_flight, l.bound_by
FROM minute_calls c
LEFT JOIN minute_loads l ON l.minute = c.minute AND l.endpoint = c.endpoint
GROUP BY c.minute, c.endpoint
UNION ALL
SELECT minute, endpoint, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, peak_in_flight, bound_by
FROM minute_loads l
WHERE bound_by IS NOT NULL AND NOT EXISTS (SELECT 1 FROM minute_calls c WHERE c.minute = l.minute AND c.endpoint = l.endpoint);

-- +goose StatementBegin
CREATE TRIGGER pools_wake_hosts INSTEAD OF UPDATE OF state ON pools
WHEN NEW.state = 'running'
BEGIN
    UPDATE pool_states SET wake_hosts = 1 WHERE endpoint = OLD.endpoint;
END;
-- +goose StatementEnd
