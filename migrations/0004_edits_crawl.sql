-- +goose Up

-- These triggers keep the queue and its counters right when someone other than the daemon
-- writes. A job whose lane is NULL goes through the daemon's admission again.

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
    SELECT ifnull(NEW.batch, ''), '', iif(NEW.dedupe_key <> '' AND EXISTS (
        SELECT 1 FROM jobs WHERE dedupe_key = NEW.dedupe_key AND dedupe_key <> ''), 'skipped', 'queued'), 1
    WHERE true ON CONFLICT DO UPDATE SET jobs = jobs + 1;
    SELECT RAISE(IGNORE) FROM jobs WHERE dedupe_key = NEW.dedupe_key AND dedupe_key <> '';
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_stay_ended BEFORE UPDATE OF state ON jobs
WHEN NEW.state = 'cancelled' AND OLD.state IN ('done', 'failed')
BEGIN
    -- Cancelling a whole batch leaves its finished jobs and their pages alone.
    SELECT RAISE(IGNORE);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_edited AFTER UPDATE OF
    id, url, endpoint, method, headers, body, options, batch, priority, run_at, expires_at,
    max_attempts, dedupe_key, meta, fallback, session, keep, depth, extract, sitemap, assets,
    include, exclude, max_pages
ON jobs WHEN NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    SELECT RAISE(ABORT, 'id cannot change') WHERE NEW.id <> OLD.id;
    INSERT INTO job_form VALUES (
        NEW.url, NEW.endpoint, NEW.headers, NEW.options, NEW.priority, NEW.run_at, NEW.expires_at,
        NEW.max_attempts, NEW.meta, NEW.fallback, NEW.keep, NEW.depth, NEW.extract, NEW.sitemap,
        NEW.assets, NEW.max_pages);
    -- Another request starts afresh, so that a call under way does not become its result.
    UPDATE jobs SET state = 'queued' WHERE id = NEW.id AND state IN ('queued', 'leased')
        AND (NEW.url, NEW.endpoint, NEW.method, NEW.headers, NEW.body, NEW.options, NEW.session)
        IS NOT (OLD.url, OLD.endpoint, OLD.method, OLD.headers, OLD.body, OLD.options, OLD.session);
    UPDATE jobs SET lane = NULL, hold = NULL, host = iif(NEW.expires_at IS OLD.expires_at, host, NULL),
        wake_at = iif(NEW.run_at IS OLD.run_at, wake_at, NULL)
    WHERE id = NEW.id AND state IN ('queued', 'leased');
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_requeued AFTER UPDATE OF state ON jobs
WHEN NEW.state = 'queued' AND NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    UPDATE jobs SET pool = NULL, host = NULL, lane = NULL, wake_at = NULL, hold = NULL,
        progress = ifnull(
            (SELECT json_object('calls', attempts, 'credits', credits_billed, 'body', body_id) FROM endings WHERE job_id = NEW.id),
            iif(json_valid(progress), json_object(
                'calls', progress ->> 'calls', 'credits', progress ->> 'credits', 'body', progress ->> 'body'), NULL))
    WHERE id = NEW.id;
    -- A successful body stays until the next fetch has been compared with it.
    DELETE FROM bodies WHERE request_check IS NULL AND id = (SELECT body_id FROM endings WHERE job_id = NEW.id);
    DELETE FROM endings WHERE job_id = NEW.id;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_cancelled AFTER UPDATE OF state ON jobs
WHEN NEW.state = 'cancelled' AND OLD.state <> 'cancelled' AND NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    UPDATE jobs SET wake_at = NULL, hold = NULL WHERE id = NEW.id;
    DELETE FROM bodies WHERE id = iif(json_valid(NEW.progress), NEW.progress ->> 'body', NULL)
        AND NOT EXISTS (SELECT 1 FROM endings WHERE body_id = bodies.id);
    INSERT INTO endings (job_id, ended_at, error, attempts, credits_billed)
    VALUES (NEW.id, strftime('%Y-%m-%d %H:%M:%f', 'now'), 'cancelled',
        ifnull(iif(json_valid(NEW.progress), NEW.progress ->> 'calls', 0), 0),
        ifnull(iif(json_valid(NEW.progress), NEW.progress ->> 'credits', 0), 0));
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_moved AFTER UPDATE OF pool, host, lane, wake_at, hold ON jobs
WHEN NEW.lane IS NOT NULL AND NEW.state IN ('queued', 'leased') AND NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    UPDATE jobs SET lane = NULL WHERE id = NEW.id;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_recounted AFTER UPDATE OF state, batch, pool ON jobs
WHEN NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    SELECT RAISE(ABORT, 'pool is set by crawld: change endpoint') WHERE NEW.pool IS NOT OLD.pool AND NEW.pool IS NOT NULL;
    SELECT RAISE(ABORT, 'state can be set to queued or cancelled')
    WHERE NEW.state <> OLD.state AND NEW.state NOT IN ('queued', 'cancelled');
    INSERT INTO job_counts (batch, endpoint, state, jobs)
    VALUES (ifnull(OLD.batch, ''), ifnull(OLD.pool, ''), iif(OLD.state = 'leased', 'queued', OLD.state), -1)
    ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs;
    INSERT INTO job_counts (batch, endpoint, state, jobs)
    VALUES (ifnull(NEW.batch, ''), ifnull(NEW.pool, ''), iif(NEW.state = 'leased', 'queued', NEW.state), 1)
    ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_deleted AFTER DELETE ON jobs
BEGIN
    INSERT INTO job_counts (batch, endpoint, state, jobs)
    VALUES (ifnull(OLD.batch, ''), ifnull(OLD.pool, ''), iif(OLD.state = 'leased', 'queued', OLD.state), -1)
    ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs;
    DELETE FROM bodies WHERE id = ifnull((SELECT body_id FROM endings WHERE job_id = OLD.id),
            iif(json_valid(OLD.progress), OLD.progress ->> 'body', NULL))
        AND NOT EXISTS (SELECT 1 FROM endings WHERE body_id = bodies.id AND job_id <> OLD.id);
    DELETE FROM endings WHERE job_id = OLD.id;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER schedules_check_insert BEFORE INSERT ON schedules
BEGIN
    SELECT RAISE(ABORT, 'name is required') WHERE ifnull(trim(NEW.name), '') = '';
    SELECT RAISE(ABORT, 'enabled takes 0 or 1') WHERE NEW.enabled NOT IN (0, 1);
    INSERT INTO job_form VALUES (
        iif(NEW.repeat_batch <> '', 'none', NEW.url), NEW.endpoint, NEW.headers, NEW.options,
        NEW.priority, NEW.run_at, NEW.expires_at, NEW.max_attempts, NEW.meta, NEW.fallback,
        NEW.keep, NEW.depth, NEW.extract, NEW.sitemap, NEW.assets, NEW.max_pages);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER schedules_edited AFTER UPDATE OF
    cron, enabled, repeat_batch, url, endpoint, method, headers, body, options, batch, priority,
    run_at, expires_at, max_attempts, dedupe_key, meta, fallback, session, keep, depth, extract,
    sitemap, assets, include, exclude, max_pages
ON schedules
BEGIN
    SELECT RAISE(ABORT, 'enabled takes 0 or 1') WHERE NEW.enabled NOT IN (0, 1);
    INSERT INTO job_form VALUES (
        iif(NEW.repeat_batch <> '', 'none', NEW.url), NEW.endpoint, NEW.headers, NEW.options,
        NEW.priority, NEW.run_at, NEW.expires_at, NEW.max_attempts, NEW.meta, NEW.fallback,
        NEW.keep, NEW.depth, NEW.extract, NEW.sitemap, NEW.assets, NEW.max_pages);
    UPDATE schedules SET error = NULL, next_run_at = iif(NEW.next_run_at IS OLD.next_run_at
        AND (NEW.cron, NEW.enabled, NEW.run_at) IS NOT (OLD.cron, OLD.enabled, OLD.run_at), NULL, next_run_at)
    WHERE id = NEW.id;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER sessions_deleted AFTER DELETE ON sessions
BEGIN
    DELETE FROM holds WHERE key = 'session:' || OLD.name;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER lanes_stay BEFORE DELETE ON lanes
BEGIN
    SELECT RAISE(ABORT, 'queued jobs are found through lanes, so its rows cannot be deleted');
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER leases_stay BEFORE DELETE ON leases
WHEN NOT EXISTS (SELECT 1 FROM daemon_writing)
BEGIN
    SELECT RAISE(ABORT, 'without their rows of leases, jobs would be lost in a crash: cancel the jobs instead');
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER leases_refuse_update BEFORE UPDATE ON leases
BEGIN
    SELECT RAISE(ABORT, 'leases are set by crawld: change the jobs instead');
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER intakes_stay BEFORE DELETE ON intakes
BEGIN
    SELECT RAISE(ABORT, 'without the rows of intakes, the inbox would be fetched and paid for again');
END;
-- +goose StatementEnd
