-- +goose Up

CREATE VIEW activity AS
-- Every call, newest first.
SELECT a.id, a.started_at, a.endpoint, a.outcome, a.status, r.reason, ifnull(j.url, a.robots_url) AS url,
    a.duration_ms, a.bytes, a.credits, a.credits_billed, a.error, a.job_id, j.host, j.batch, a.request_id,
    r.source, r.retry_after_seconds, r.resets_at, r.cooldown, r.ceiling, r.in_flight
FROM attempts a
LEFT JOIN jobs j ON j.id = a.job_id
LEFT JOIN refusals r ON r.attempt_id = a.id
ORDER BY a.id DESC;

CREATE VIEW results AS
-- Every ended job. seq rises as jobs end: ask for seq > the last one you saw.
SELECT e.seq, e.job_id, j.url, ifnull(j.pool, j.endpoint) AS endpoint, j.batch, j.dedupe_key, j.meta,
    j.state, e.outcome, e.status, ifnull(e.final_url, iif(e.status IS NULL, NULL, j.url)) AS final_url,
    e.content_type, e.headers, e.fetched_at, e.attempts, e.credits_billed, e.error, e.changed,
    e.extracted, j.host, j.parent_id, j.crawl_id, e.ended_at
FROM endings e
JOIN jobs j ON j.id = e.job_id;

CREATE VIEW stored_pages AS
-- Every stored body as it is stored, for clients without sqlar_uncompress. data and text_data
-- are zlib streams unless their length equals size and text_size.
SELECT e.job_id, j.url, b.size, b.data,
    iif(b.is_text, ifnull(b.text_size, b.size), NULL) AS text_size,
    iif(b.is_text, ifnull(b.text_data, b.data), NULL) AS text_data
FROM endings e
JOIN jobs j ON j.id = e.job_id
JOIN bodies b ON b.id = e.body_id
WHERE e.kept;

CREATE VIEW pages AS
-- Every stored body: the bytes received, and their UTF-8 text (NULL for a binary file).
SELECT job_id, url, sqlar_uncompress(data, size) AS body,
    CAST(sqlar_uncompress(text_data, text_size) AS TEXT) AS text
FROM stored_pages;

CREATE VIEW waiting AS
-- Every job that has not ended, with the reason if it cannot start now.
SELECT j.id AS job_id, j.url, ifnull(j.pool, j.endpoint) AS endpoint, j.batch, j.state,
    coalesce(h.reason,
        iif(j.wake_at IS NULL, NULL, iif(j.wake_at = j.run_at, 'run_at', 'retry')),
        iif(j.state = 'queued', iif(l.ready_at IS NULL, p.reason, l.reason), NULL)) AS reason,
    coalesce(j.wake_at, l.ready_at, p.resumes_at) AS until
FROM jobs j
LEFT JOIN holds h ON h.key = j.hold
LEFT JOIN lanes l ON l.id = j.lane
LEFT JOIN pools p ON p.endpoint = j.pool
WHERE j.state IN ('queued', 'leased');

CREATE VIEW pools AS
-- Each endpoint against its ceilings. Set state to 'paused' or 'running' to pause or resume one.
SELECT endpoint,
    iif(paused_by_you, 'paused', iif(over, 'running', state)) AS state,
    iif(paused_by_you, 'paused by you', iif(over, NULL, reason)) AS reason,
    iif(paused_by_you OR over, NULL, resumes_at) AS resumes_at,
    max(0, (SELECT ifnull(sum(jobs), 0) FROM job_counts c
        WHERE c.endpoint = p.endpoint AND c.state = 'queued' AND c.jobs > 0) - in_flight) AS queued,
    in_flight, concurrency, per_minute,
    (SELECT ifnull(sum(calls), 0) FROM second_calls s
        WHERE s.endpoint = p.endpoint AND s.second > datetime('now', '-60 seconds')) AS used_this_minute,
    per_day,
    (SELECT ifnull(sum(calls), 0) FROM minute_calls m
        WHERE m.endpoint = p.endpoint AND m.minute >= date('now') AND m.outcome <> 'rate_limit')
        + in_flight AS used_today,
    bound_by, learned
FROM (SELECT *, ifnull(resumes_at <= strftime('%Y-%m-%d %H:%M:%f', 'now'), 0) AS over FROM pool_states) p;

-- +goose StatementBegin
CREATE TRIGGER pools_set_state INSTEAD OF UPDATE OF state ON pools
BEGIN
    SELECT RAISE(ABORT, 'state can be set to paused or running')
    WHERE ifnull(NEW.state, '') NOT IN ('paused', 'running');
    -- Resuming tries a stopped pool at once, but does not cut short a pause that FourA asked for.
    UPDATE pool_states
    SET paused_by_you = NEW.state = 'paused', try_now = NEW.state = 'running' AND state = 'stopped'
    WHERE endpoint = OLD.endpoint;
    DELETE FROM holds WHERE NEW.state = 'running' AND key GLOB 'feature:' || OLD.endpoint || ':*';
END;
-- +goose StatementEnd

CREATE VIEW usage AS
-- Each endpoint and minute. bound_by is what held the pool back for most of that minute.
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
GROUP BY c.minute, c.endpoint;

CREATE VIEW batches AS
-- Each batch's progress and cost; batch is NULL for jobs without one. likely_credits is the cost
-- so far carried over to the jobs left. Set state to 'paused' or 'running' to pause or resume one.
SELECT nullif(n.batch, '') AS batch,
    iif(h.key IS NOT NULL, 'paused', iif(queued > 0, 'running', 'ended')) AS state, h.reason,
    queued + done + failed + cancelled AS jobs, queued, done, failed, cancelled, skipped,
    round(100.0 * (done + failed + cancelled) / (queued + done + failed + cancelled), 1) AS percent,
    ifnull(c.calls, 0) AS calls, ifnull(c.refusals, 0) AS refusals,
    ifnull(c.credits, 0) AS credits, ifnull(c.credits_billed, 0) AS credits_billed,
    iif(queued = 0, ifnull(c.credits_billed, 0),
        CAST(round(1.0 * c.credits_billed * (queued + done + failed) / (done + failed)) AS INTEGER)) AS likely_credits,
    ifnull(c.bytes, 0) AS bytes, c.first_call_at, c.last_call_at
FROM (
    SELECT batch, sum(iif(state = 'queued', jobs, 0)) AS queued, sum(iif(state = 'done', jobs, 0)) AS done,
        sum(iif(state = 'failed', jobs, 0)) AS failed, sum(iif(state = 'cancelled', jobs, 0)) AS cancelled,
        sum(iif(state = 'skipped', jobs, 0)) AS skipped
    FROM job_counts GROUP BY batch
) n
LEFT JOIN batch_calls c ON c.batch = n.batch
LEFT JOIN holds h ON h.key = 'batch:' || n.batch;

-- +goose StatementBegin
CREATE TRIGGER batches_set_state INSTEAD OF UPDATE OF state ON batches
BEGIN
    SELECT RAISE(ABORT, 'state can be set to paused or running')
    WHERE ifnull(NEW.state, '') NOT IN ('paused', 'running');
    DELETE FROM holds WHERE NEW.state = 'running' AND key = 'batch:' || ifnull(OLD.batch, '');
    INSERT INTO holds (key) SELECT 'batch:' || ifnull(OLD.batch, '') WHERE NEW.state = 'paused'
    ON CONFLICT DO NOTHING;
END;
-- +goose StatementEnd
