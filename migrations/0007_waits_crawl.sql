-- +goose Up

-- What ends a hold by itself: first_job, login or pool. NULL: only you do.
ALTER TABLE holds ADD COLUMN awaits TEXT;
-- The job that a session waits for. It passes the hold, as does any other for that URL.
ALTER TABLE holds ADD COLUMN job_id INTEGER;
ALTER TABLE holds ADD COLUMN url TEXT;
UPDATE holds SET awaits = 'first_job' WHERE reason = 'waiting for the session''s first job';

-- How many pauses in a row the host has had; NULL where ready_at is its ordinary delay.
ALTER TABLE lanes ADD COLUMN trouble INTEGER;
UPDATE lanes SET trouble = 1 WHERE ready_at IS NOT NULL AND reason <> 'the host''s delay';

-- The URL of the job that filled the session.
ALTER TABLE sessions ADD COLUMN filled_by TEXT;
UPDATE sessions SET filled_by = first.url FROM (
    SELECT session, url, min(id) FROM jobs
    WHERE EXISTS (SELECT 1 FROM sessions) AND state = 'done' AND session IS NOT NULL GROUP BY session
) first WHERE first.session = name AND ready;

-- Each session's open jobs, its first one first. A schedule's run comes before what is left of its list.
CREATE INDEX jobs_session ON jobs (session, priority DESC, schedule_id IS NULL, id)
    WHERE session <> '' AND state IN ('queued', 'leased');
