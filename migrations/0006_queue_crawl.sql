-- +goose Up

-- A new job is counted once it is in the table, since a unique index may still turn it away.

DROP TRIGGER IF EXISTS jobs_check_insert;
-- +goose StatementBegin
CREATE TRIGGER jobs_check_insert BEFORE INSERT ON jobs
WHEN NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    SELECT RAISE(ABORT, 'id, state and the columns from host on are set by crawld: leave them out')
    WHERE NEW.id <> -1 OR NEW.state <> 'queued'
        OR coalesce(NEW.pool, NEW.host, NEW.lane, NEW.wake_at, NEW.hold) IS NOT NULL;
    INSERT INTO job_form VALUES (
        NEW.url, NEW.endpoint, NEW.headers, NEW.options, NEW.priority, NEW.run_at, NEW.expires_at,
        NEW.max_attempts, NEW.meta, NEW.fallback, NEW.keep, NEW.depth, NEW.extract, NEW.sitemap,
        NEW.assets, NEW.max_pages);
    INSERT INTO job_counts (batch, endpoint, state, jobs)
    SELECT ifnull(NEW.batch, ''), '', 'skipped', 1 FROM jobs WHERE dedupe_key = NEW.dedupe_key AND dedupe_key <> ''
    ON CONFLICT DO UPDATE SET jobs = job_counts.jobs + 1;
    SELECT RAISE(IGNORE) FROM jobs WHERE dedupe_key = NEW.dedupe_key AND dedupe_key <> '';
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_inserted AFTER INSERT ON jobs
WHEN NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    INSERT INTO job_counts (batch, endpoint, state, jobs) VALUES (ifnull(NEW.batch, ''), '', 'queued', 1)
    ON CONFLICT DO UPDATE SET jobs = jobs + 1;
END;
-- +goose StatementEnd

-- Release 0.1.0 counted the rows that were turned away.
WITH recount AS MATERIALIZED (
    SELECT ifnull(batch, '') AS batch, count(*) AS jobs FROM jobs WHERE pool IS NULL AND state = 'queued' GROUP BY 1)
UPDATE job_counts SET jobs = ifnull((SELECT jobs FROM recount WHERE recount.batch = job_counts.batch), 0)
WHERE endpoint = '' AND state = 'queued' AND jobs <> 0;

-- A retry on another endpoint is for that retry: a schedule that repeats the batch goes on
-- using the endpoint that the job was listed with. Any other change of endpoint edits the list.

ALTER TABLE jobs ADD COLUMN listed_endpoint TEXT /* its endpoint before a retry moved it */;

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
