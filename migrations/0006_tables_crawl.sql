-- +goose Up

-- ---- Counting and retries ----

-- A new job is counted once it is in the table, since a unique index may still turn it away.
-- SQLite fires the newest trigger first, and jobs_check_crawl must see a row before this one skips it.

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

-- ---- Holds, pauses and sessions ----

-- What ends a hold by itself: first_job, login or pool. NULL: only you do.
ALTER TABLE holds ADD COLUMN awaits TEXT;
-- The job that a session waits for. It passes the hold, as does any other for that URL.
ALTER TABLE holds ADD COLUMN job_id INTEGER;
ALTER TABLE holds ADD COLUMN url TEXT;
UPDATE holds SET awaits = 'first_job' WHERE reason = 'waiting for the session''s first job';

-- How many pauses in a row the host has had; NULL where ready_at is its ordinary delay.
ALTER TABLE lanes ADD COLUMN trouble INTEGER;
UPDATE lanes SET trouble = 1 WHERE ready_at IS NOT NULL AND reason <> 'the host''s delay';

-- The job that filled the session, or is to fill it. If that is a login, no other job goes while the session is not ready.
ALTER TABLE sessions ADD COLUMN first_job INTEGER;
ALTER TABLE sessions ADD COLUMN first_url TEXT;
ALTER TABLE sessions ADD COLUMN first_priority INTEGER;
ALTER TABLE sessions ADD COLUMN first_is_login INTEGER;
-- Whether a hold has been placed for that login. If it is gone, you have let the other jobs go.
ALTER TABLE sessions ADD COLUMN first_has_hold INTEGER;
UPDATE sessions SET first_url = first.url FROM (
    SELECT session, url, min(id) FROM jobs
    WHERE EXISTS (SELECT 1 FROM sessions) AND state = 'done' AND session IS NOT NULL GROUP BY session
) first WHERE first.session = name AND ready;

-- Each session's open jobs, its first one first. A schedule's run comes before what is left of its list.
CREATE INDEX jobs_session ON jobs (session, priority DESC, schedule_id IS NULL, id)
    WHERE session <> '' AND state IN ('queued', 'leased');

-- ---- Fields ----

-- A result whose fields are those of an earlier one points to it, and stores none.

ALTER TABLE endings ADD COLUMN extract_hash INTEGER /* of the extract that its fields were read with */;
ALTER TABLE endings ADD COLUMN fields_job INTEGER /* the job whose row holds its fields, if not its own */;

CREATE INDEX endings_fields ON endings (fields_job, job_id) WHERE fields_job IS NOT NULL;

-- ---- Crawls ----

ALTER TABLE schedules ADD COLUMN next TEXT /* how to find the following page: link, an extract value, or ?NAME=VALUE */;
ALTER TABLE schedules ADD COLUMN follow TEXT /* JSON object that widens or narrows a crawl */;

-- No page waits for its depth any more.
DELETE FROM holds WHERE key GLOB 'crawl:*';
DROP INDEX IF EXISTS jobs_crawling;
CREATE INDEX jobs_crawling ON jobs (crawl_id) WHERE crawl_id IS NOT NULL AND state IN ('queued', 'leased');

ALTER TABLE jobs ADD COLUMN role TEXT /* what a crawl wants it as: NULL for a page, asset, or check for an outside link */;
ALTER TABLE bodies ADD COLUMN validator_url TEXT /* which URL gave etag and last_modified, if not the request's own */;
ALTER TABLE endings ADD COLUMN redirects TEXT /* JSON array of the hops that redirected */;
ALTER TABLE endings ADD COLUMN same_as INTEGER /* the job of the same crawl that has the page which it led to */;

CREATE INDEX endings_same ON endings (same_as) WHERE same_as IS NOT NULL;

ALTER TABLE crawls ADD COLUMN left_depth INTEGER NOT NULL DEFAULT 0 /* distinct URLs left out, for each links.why_not */;
ALTER TABLE crawls ADD COLUMN left_outside INTEGER NOT NULL DEFAULT 0;
ALTER TABLE crawls ADD COLUMN left_nofollow INTEGER NOT NULL DEFAULT 0;
ALTER TABLE crawls ADD COLUMN left_include INTEGER NOT NULL DEFAULT 0;
ALTER TABLE crawls ADD COLUMN left_exclude INTEGER NOT NULL DEFAULT 0;
ALTER TABLE crawls ADD COLUMN left_max_pages INTEGER NOT NULL DEFAULT 0;
ALTER TABLE crawls ADD COLUMN left_trap INTEGER NOT NULL DEFAULT 0;
ALTER TABLE crawls ADD COLUMN left_logout INTEGER NOT NULL DEFAULT 0;
ALTER TABLE crawls ADD COLUMN followed INTEGER NOT NULL DEFAULT 0 /* how many of pages a link or a sitemap led to */;
ALTER TABLE crawls ADD COLUMN dead_end TEXT /* why a page gave nothing to follow */;
ALTER TABLE crawls ADD COLUMN gap TEXT /* why paging stopped early */;
ALTER TABLE crawls ADD COLUMN last_seq INTEGER /* results.seq when a page of it last ended */;
ALTER TABLE crawls ADD COLUMN from_0_1 INTEGER NOT NULL DEFAULT 0 /* begun by 0.1.0, whose URLs are in lookups alone */;
ALTER TABLE crawls ADD COLUMN incomplete TEXT /* NULL, or why it cannot have reached all that it was asked to */
    GENERATED ALWAYS AS (coalesce(gap, iif(followed = 0, dead_end, NULL),
        iif(cut_at IS NULL, NULL, 'it reached max_pages (' || max_pages || ')'),
        iif(left_max_pages = 0, NULL, 'the pages with the links that max_pages left out have been deleted'))) VIRTUAL;

UPDATE crawls SET from_0_1 = 1, followed = pages - 1;

CREATE INDEX crawls_resumable ON crawls (id) WHERE cut_at IS NOT NULL AND pages < max_pages;

CREATE TABLE crawl_urls (
    -- Each distinct URL that a crawl has met, in the one spelling by which it is known.
    crawl_id INTEGER NOT NULL,
    n        INTEGER NOT NULL,
    url      TEXT NOT NULL,
    job_id   INTEGER, -- the job that stands for it
    why_not  TEXT,    -- why none does
    passed   INTEGER, -- 1: that job was redirected on from here
    PRIMARY KEY (crawl_id, n)
) WITHOUT ROWID;

CREATE TABLE page_links (
    -- The links of each page of a crawl. Read it through the view links.
    job_id   INTEGER PRIMARY KEY,
    crawl_id INTEGER NOT NULL,
    gap      TEXT, -- why paging stopped early here
    links    TEXT NOT NULL -- JSON array of crawl_urls.n, or of [n, kind + flags] with the URL if it is spelt otherwise
);

CREATE INDEX page_links_crawl ON page_links (crawl_id);
CREATE INDEX page_links_gaps ON page_links (crawl_id) WHERE gap IS NOT NULL;

CREATE TABLE crawl_cookies (
    -- Live cookies of the crawls that name no session: treat this table as a secret. A row goes when its crawl ends.
    crawl_id INTEGER PRIMARY KEY,
    saved    BLOB NOT NULL
);

-- ---- Watching ----

ALTER TABLE schedules ADD COLUMN notify TEXT /* a URL that hears of each run with changes or trouble: treat it as a secret */;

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

CREATE TABLE alerts (
    -- The stops that the config's notify has been told of and that have not ended.
    reason TEXT PRIMARY KEY,
    until  TEXT -- when it ends by itself
) WITHOUT ROWID;

-- ---- Retention ----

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

-- An entry of lookups names its crawl by these bits.
CREATE INDEX crawls_tag ON crawls (id & 2147483647);

-- ---- Status ----

ALTER TABLE minute_loads ADD COLUMN waited TEXT /* JSON: the seconds for each bound_by */;
ALTER TABLE pool_states ADD COLUMN wake_hosts INTEGER NOT NULL DEFAULT 0 /* asks, once, to end its hosts' pauses */;
ALTER TABLE daemon_state ADD COLUMN host_limits TEXT /* JSON: the limits on hosts that are in force */;
