-- +goose Up

ALTER TABLE schedules ADD COLUMN notify TEXT /* a URL that hears of each run with changes or trouble: treat it as a secret */;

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

CREATE TABLE schedule_runs (
    -- Each tick of a schedule. Read it through the view runs.
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    schedule_id INTEGER NOT NULL,
    schedule    TEXT NOT NULL,
    batch       TEXT,
    started_at  TEXT NOT NULL,
    ended_at    TEXT,
    state       TEXT NOT NULL,
    reason      TEXT,
    new         INTEGER NOT NULL DEFAULT 0,
    changed     INTEGER NOT NULL DEFAULT 0,
    moved       INTEGER NOT NULL DEFAULT 0,
    gone        INTEGER NOT NULL DEFAULT 0,
    due_at      TEXT,    -- the time of its tick
    after_job   INTEGER, -- its jobs have greater ids
    progress    TEXT     -- JSON: how far comparing has come; NULL while its jobs run
);

CREATE INDEX schedule_runs_schedule ON schedule_runs (schedule_id);
CREATE INDEX schedule_runs_open ON schedule_runs (schedule_id) WHERE ended_at IS NULL;

CREATE TABLE run_changes (
    -- Read it through the view changes. old and new are JSON.
    seq    INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL,
    url    TEXT NOT NULL,
    key    TEXT,
    kind   TEXT NOT NULL,
    field  TEXT,
    old    TEXT,
    new    TEXT
);

CREATE INDEX run_changes_run ON run_changes (run_id);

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

CREATE TABLE watched_scopes (
    -- Each start page and set of crawl columns that a schedule has run with, as a hash. 0 is for listed pages.
    schedule_id INTEGER NOT NULL,
    scope       INTEGER NOT NULL,
    first_run   INTEGER NOT NULL,
    last_run    INTEGER NOT NULL,
    PRIMARY KEY (schedule_id, scope)
) WITHOUT ROWID;

CREATE TABLE watched_pages (
    -- What each schedule last saw of a page.
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    schedule_id INTEGER NOT NULL,
    key         INTEGER NOT NULL, -- a hash of which page it is
    form        INTEGER NOT NULL, -- a hash of how it was asked for and read
    scope       INTEGER NOT NULL,
    job_id      INTEGER NOT NULL, -- the last job that went there
    body_hash   INTEGER,
    digest      INTEGER,          -- of all that is compared; NULL if the next visit must be looked at
    url         TEXT NOT NULL,
    state       TEXT NOT NULL,    -- unseen, present, moved or gone
    read_at     TEXT,             -- where it was read, if not at url
    moved_to    TEXT,
    baseline    INTEGER NOT NULL, -- 1: it is not new when it is first seen
    failures    INTEGER NOT NULL, -- runs in a row that could not fetch it
    links       INTEGER NOT NULL,
    filled      TEXT              -- JSON: how many values each field had
);

CREATE INDEX watched_pages_key ON watched_pages (key);
CREATE INDEX watched_pages_schedule ON watched_pages (schedule_id);

CREATE TABLE watched_readings (
    -- A watched page's fields or text, compressed like a body.
    page_id INTEGER PRIMARY KEY,
    size    INTEGER NOT NULL,
    data    BLOB NOT NULL
);

CREATE TABLE watched_records (
    -- What each schedule last said of a record with a key.
    id          INTEGER PRIMARY KEY,
    schedule_id INTEGER NOT NULL,
    list        TEXT NOT NULL,
    key         TEXT NOT NULL,
    url         TEXT NOT NULL,
    dropped     INTEGER, -- a page has lost it. 1: it may be gone; 2: it may no longer be watched
    data        TEXT NOT NULL,
    UNIQUE (schedule_id, list, key)
);

CREATE INDEX watched_records_dropped ON watched_records (schedule_id) WHERE dropped IS NOT NULL;

CREATE TABLE record_places (
    -- Which pages show each record.
    page_id   INTEGER NOT NULL,
    record_id INTEGER NOT NULL,
    PRIMARY KEY (page_id, record_id)
) WITHOUT ROWID;

CREATE INDEX record_places_record ON record_places (record_id);

CREATE TABLE sightings (
    -- The jobs of open runs that did not find their page as it was. They are compared when the run ends.
    job_id      INTEGER PRIMARY KEY,
    schedule_id INTEGER NOT NULL,
    parent_id   INTEGER,
    url         TEXT,
    request     INTEGER, -- a hash of the method and body
    settings    INTEGER, -- a hash of the headers, options, session and extract
    scope       INTEGER,
    outcome     TEXT NOT NULL,
    why         TEXT,
    final_url   TEXT,
    body_hash   INTEGER,
    digest      INTEGER,
    links       INTEGER,
    baseline    INTEGER, -- 1: the pages that it led to are not new
    filled      TEXT,
    size        INTEGER,
    data        BLOB
);

CREATE INDEX sightings_schedule ON sightings (schedule_id);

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

CREATE TABLE alerts (
    -- The stops that the config's notify has been told of and that have not ended.
    reason TEXT PRIMARY KEY,
    until  TEXT -- when it ends by itself
) WITHOUT ROWID;

ALTER TABLE daemon_state ADD COLUMN jobs_deleted INTEGER NOT NULL DEFAULT 0 /* since the last sweep for what they left began */;
ALTER TABLE daemon_state ADD COLUMN sweep TEXT /* JSON: how far that sweep has come; NULL between sweeps */;

CREATE TABLE stray_bodies (
    -- Bodies that retention will not meet in time on its way through endings.
    body_id  INTEGER PRIMARY KEY,
    ended_at TEXT NOT NULL
);

CREATE INDEX stray_bodies_age ON stray_bodies (ended_at);

INSERT INTO stray_bodies
SELECT b.id, min(j.created_at) FROM jobs j CROSS JOIN bodies b ON b.id = json_extract(j.progress, '$.body')
WHERE j.state IN ('queued', 'leased') AND json_valid(j.progress) AND j.created_at IS NOT NULL GROUP BY 1;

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

-- An entry of lookups names its crawl by these bits.
CREATE INDEX crawls_tag ON crawls (id & 2147483647);
