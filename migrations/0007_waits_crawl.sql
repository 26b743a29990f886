-- +goose Up

-- What ends a hold by itself: first_job, login or pool. NULL: only you do.
ALTER TABLE holds ADD COLUMN awaits TEXT;
-- The job that a session waits for. It passes the hold, as does any other for that URL.
ALTER TABLE holds ADD COLUMN job_id INTEGER;
ALTER TABLE holds ADD COLUMN url TEXT;
UPDATE holds SET awaits = 'first_job' WHERE reason = 'waiting for the session''s first job';

-- 1 where ready_at is a pause of a host in trouble, and not its ordinary delay.
ALTER TABLE lanes ADD COLUMN trouble INTEGER;
UPDATE lanes SET trouble = 1 WHERE ready_at IS NOT NULL AND reason <> 'the host''s delay';

-- The URL of the job that filled the session.
ALTER TABLE sessions ADD COLUMN filled_by TEXT;
