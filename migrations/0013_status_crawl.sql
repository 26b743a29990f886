-- +goose Up

ALTER TABLE minute_loads ADD COLUMN waited TEXT /* JSON: the seconds for each bound_by */;
ALTER TABLE pool_states ADD COLUMN wake_hosts INTEGER NOT NULL DEFAULT 0 /* asks, once, to end its hosts' pauses */;
ALTER TABLE daemon_state ADD COLUMN host_limits TEXT /* JSON: the limits on hosts that are in force */;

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
