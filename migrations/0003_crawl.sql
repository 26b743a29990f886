-- +goose Up

-- Times are UTC text, YYYY-MM-DD HH:MM:SS.SSS, so they compare with datetime('now').

CREATE TABLE jobs (
    -- One row for each URL to fetch. NULL and '' mean the default. While the daemon runs you
    -- may insert, edit and delete rows, and set state to 'queued' or 'cancelled'.
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    state        TEXT NOT NULL DEFAULT 'queued', -- queued, leased, done, failed or cancelled
    pool         TEXT,    -- the endpoint that it runs on now, which fallback changes
    url          TEXT,    -- the only required column; example.com/a means https
    endpoint     TEXT,    -- direct, single, proxy, browser or auto
    method       TEXT,    -- GET by default
    headers      TEXT,    -- JSON object of request headers
    body         BLOB,    -- the request's body
    options      TEXT,    -- JSON object of FourA request fields, given flat
    batch        TEXT,    -- a label to report, export, retry and cancel by
    priority     INTEGER, -- higher first, then oldest first; 0 by default
    run_at       TEXT,    -- not before: a date with optional time and offset, or Unix seconds
    expires_at   TEXT,    -- cancelled if still waiting then
    max_attempts INTEGER, -- 4 by default; 1 on auto, and for a POST or PATCH that may have arrived
    dedupe_key   TEXT,    -- a row whose key some job holds is skipped
    meta         TEXT,    -- your own JSON, carried to results
    fallback     TEXT,    -- endpoints to move on to when blocked, such as 'proxy,browser'
    session      TEXT,    -- jobs that share this name share an exit and cookies
    keep         TEXT,    -- which bodies to store: all (default), failed or none
    depth        INTEGER, -- how many links deep to follow within the site; 0 by default
    extract      TEXT,    -- JSON object of field name to CSS selector or selector@attr
    sitemap      INTEGER, -- 1: the URL is a sitemap, or a site whose robots.txt names one
    assets       INTEGER, -- 1: also follow images, scripts and style sheets
    include      TEXT,    -- follow only URLs that match this regular expression
    exclude      TEXT,    -- never follow URLs that match this one
    max_pages    INTEGER, -- the most pages that this crawl may queue
    -- The rest, like pool, is the daemon's to write.
    created_at   TEXT DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now')),
    host         TEXT,
    lane         INTEGER, -- lanes.id; NULL until the daemon has admitted the job
    wake_at      TEXT,    -- waiting for this time: run_at, or a retry's back-off
    hold         TEXT,    -- waiting for the row of holds with this key
    progress     TEXT,    -- JSON: attempts used, calls made, credits billed
    parent_id    INTEGER, -- the job on whose page this URL was found
    crawl_id     INTEGER, -- the job that started that crawl
    schedule_id  INTEGER  -- the schedule whose run this job is part of
);

CREATE INDEX jobs_new ON jobs (id) WHERE lane IS NULL AND hold IS NULL AND state = 'queued';
CREATE INDEX jobs_due ON jobs (lane, priority DESC, id)
    WHERE state = 'queued' AND lane IS NOT NULL AND wake_at IS NULL AND hold IS NULL;
CREATE INDEX jobs_later ON jobs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX jobs_held ON jobs (hold) WHERE hold IS NOT NULL;
CREATE INDEX jobs_leased ON jobs (id) WHERE state = 'leased';
CREATE INDEX jobs_expiring ON jobs (expires_at)
    WHERE expires_at IS NOT NULL AND state = 'queued' AND host IS NOT NULL;
CREATE INDEX jobs_scheduled ON jobs (schedule_id)
    WHERE schedule_id IS NOT NULL AND state IN ('queued', 'leased');
CREATE INDEX jobs_crawling ON jobs (crawl_id, depth)
    WHERE crawl_id IS NOT NULL AND depth > 0 AND state IN ('queued', 'leased');
CREATE INDEX jobs_batch ON jobs (batch) WHERE batch IS NOT NULL;
CREATE UNIQUE INDEX jobs_dedupe_key ON jobs (dedupe_key) WHERE dedupe_key <> '';

CREATE TABLE attempts (
    -- One row for each call, refused ones too. The view activity adds the URL.
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id         INTEGER,          -- NULL for a robots.txt fetched through FourA
    endpoint       TEXT NOT NULL,
    started_at     TEXT NOT NULL,
    duration_ms    INTEGER,          -- NULL if the call was interrupted
    outcome        TEXT NOT NULL,    -- success, application_error, application_fail, client_error,
                                     -- rate_limit, service_error, service_fail, blocked, interrupted
    status         INTEGER,          -- the target's HTTP status
    error          TEXT,
    bytes          INTEGER NOT NULL,
    request_id     TEXT,             -- the key into FourA's Activity Log
    credits        INTEGER NOT NULL, -- the work that FourA reported
    credits_billed INTEGER NOT NULL, -- an estimate: successes, and at most this for auto and lost answers
    rung           TEXT,             -- the step on which an auto call ended
    sub_calls      INTEGER,          -- how many calls an auto call made
    robots_url     TEXT,             -- what was fetched, where job_id is NULL
    raw_answer     BLOB              -- the start of an answer that could not be understood
);

CREATE INDEX attempts_job ON attempts (job_id);
CREATE INDEX attempts_foura ON attempts (started_at) WHERE endpoint <> 'direct';
CREATE INDEX attempts_trouble ON attempts (outcome)
    WHERE outcome = 'application_error' OR outcome = 'application_fail'
        OR outcome = 'client_error' OR outcome = 'rate_limit' OR outcome = 'service_error'
        OR outcome = 'service_fail' OR outcome = 'blocked' OR outcome = 'interrupted';

CREATE TABLE refusals (
    -- One row for each refused attempt, with all that was said.
    attempt_id          INTEGER PRIMARY KEY,
    source              TEXT NOT NULL, -- plan, platform or host
    reason              TEXT NOT NULL,
    retry_after_seconds INTEGER,
    resets_at           TEXT,
    cooldown            INTEGER NOT NULL,
    ceiling             INTEGER,
    in_flight           INTEGER,
    service             TEXT,          -- a platform limit's scope; api spans all endpoints
    detail              TEXT           -- the refusal's body
);

CREATE TABLE events (
    -- Starts, stops, pauses, holds and learned limits.
    id       INTEGER PRIMARY KEY,
    at       TEXT NOT NULL,
    endpoint TEXT,
    kind     TEXT NOT NULL,
    reason   TEXT,
    until    TEXT
);

CREATE TABLE schedules (
    -- One row for each recurring job. Changes take effect without a restart.
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    name         TEXT UNIQUE,
    cron         TEXT,    -- five fields, @daily or @every 6h; UTC unless it starts with CRON_TZ=
    enabled      INTEGER NOT NULL DEFAULT 1,
    next_run_at  TEXT,    -- kept by the daemon; set it to datetime('now') to run at once
    repeat_batch TEXT,    -- in place of url: queue the jobs of this batch again
    url          TEXT,    -- example.com/a means https
    endpoint     TEXT,    -- direct, single, proxy, browser or auto
    method       TEXT,    -- GET by default
    headers      TEXT,    -- JSON object of request headers
    body         BLOB,    -- the request's body
    options      TEXT,    -- JSON object of FourA request fields, given flat
    batch        TEXT,    -- by default the name and the time of the run
    priority     INTEGER, -- higher first, then oldest first; 0 by default
    run_at       TEXT,    -- no run before: a date with optional time and offset, or Unix seconds
    expires_at   TEXT,    -- no run after
    max_attempts INTEGER, -- 4 by default; 1 on auto, and for a POST or PATCH that may have arrived
    dedupe_key   TEXT,    -- each run's job gets this key, then @ and the time
    meta         TEXT,    -- your own JSON, carried to results
    fallback     TEXT,    -- endpoints to move on to when blocked, such as 'proxy,browser'
    session      TEXT,    -- jobs that share this name share an exit and cookies
    keep         TEXT,    -- which bodies to store: all (default), failed or none
    depth        INTEGER, -- how many links deep to follow within the site; 0 by default
    extract      TEXT,    -- JSON object of field name to CSS selector or selector@attr
    sitemap      INTEGER, -- 1: the URL is a sitemap, or a site whose robots.txt names one
    assets       INTEGER, -- 1: also follow images, scripts and style sheets
    include      TEXT,    -- follow only URLs that match this regular expression
    exclude      TEXT,    -- never follow URLs that match this one
    max_pages    INTEGER, -- the most pages that this crawl may queue
    -- The rest is the daemon's to write.
    error        TEXT,    -- why the schedule does not run
    last_run_at  TEXT,
    last_batch   TEXT,
    copy_after   INTEGER, -- while a run of repeat_batch is being queued: the job ids still to copy
    copy_through INTEGER
);

CREATE TABLE holds (
    -- Why some queued jobs are not being sent. Delete a row to let its jobs go.
    key    TEXT PRIMARY KEY, -- batch:NAME, session:NAME, feature:ENDPOINT:OPTIONS, crawl:ID:DEPTH or endpoint:unset
    reason TEXT NOT NULL DEFAULT 'paused by you',
    since  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now'))
) WITHOUT ROWID;

CREATE TABLE crawls (
    -- One row for each job whose links or sitemap were followed.
    id        INTEGER PRIMARY KEY, -- that job's id
    pages     INTEGER NOT NULL,    -- queued so far, the first included
    max_pages INTEGER NOT NULL,
    cut_at    TEXT                 -- when max_pages first kept a page out
);

CREATE TABLE endings (
    -- How each ended job ended. Read it through the view results.
    seq            INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id         INTEGER NOT NULL,
    ended_at       TEXT NOT NULL,
    outcome        TEXT,
    status         INTEGER,
    attempts       INTEGER NOT NULL,
    credits_billed INTEGER NOT NULL,
    body_id        INTEGER,
    kept           INTEGER NOT NULL DEFAULT 0, -- whether pages shows the body
    changed        INTEGER,
    fetched_at     TEXT,
    final_url      TEXT,                       -- NULL where it is the job's url
    content_type   TEXT,
    error          TEXT,
    extracted      TEXT,
    headers        TEXT
);

CREATE UNIQUE INDEX endings_job ON endings (job_id);
CREATE INDEX endings_body ON endings (body_id) WHERE body_id IS NOT NULL;

CREATE TABLE bodies (
    -- Each version of a page, once. Read it through the view pages. data and text_data are
    -- zlib streams, or the bytes themselves where their length equals size and text_size.
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    request_check INTEGER,          -- with its key in lookups, a hash of the request; NULL for a failure's body
    hash          BLOB NOT NULL,
    etag          TEXT,
    last_modified TEXT,
    content_type  TEXT,
    size          INTEGER NOT NULL,
    is_text       INTEGER NOT NULL,
    text_size     INTEGER,
    data          BLOB,             -- NULL where only the hash is kept
    text_data     BLOB              -- the UTF-8 text, where it differs from data
);

CREATE TABLE sessions (
    -- Live cookies: treat this table as a secret. Delete a row to start that session afresh.
    name  TEXT PRIMARY KEY,
    ready INTEGER NOT NULL, -- whether a first job has filled it
    saved BLOB
);

CREATE TABLE robots (
    -- Each robots.txt, cached for a day.
    url        TEXT PRIMARY KEY,
    fetched_at TEXT NOT NULL,
    status     INTEGER NOT NULL,
    body       BLOB
);

CREATE TABLE lanes (
    -- One row for each endpoint and host, so that picking never steps over jobs that cannot start.
    id        INTEGER PRIMARY KEY,
    endpoint  TEXT NOT NULL,
    host      TEXT NOT NULL,
    priority  INTEGER, -- no due job of the lane comes before this priority and first_job
    first_job INTEGER, -- NULL: none is due
    ready_at  TEXT,    -- the host is being left alone until then
    reason    TEXT,
    UNIQUE (host, endpoint)
);

CREATE INDEX lanes_ready ON lanes (endpoint, priority DESC, first_job)
    WHERE first_job IS NOT NULL AND ready_at IS NULL;
CREATE INDEX lanes_resting ON lanes (ready_at) WHERE ready_at IS NOT NULL;

CREATE TABLE leases (
    -- The jobs that are running, or ready to. After a crash each counts as an interrupted call.
    id        INTEGER PRIMARY KEY,
    endpoint  TEXT NOT NULL,
    batch     TEXT NOT NULL,
    since     TEXT,          -- NULL: these are not sent before they have moved to another row
    jobs      TEXT NOT NULL, -- JSON array of jobs.id
    void_jobs TEXT NOT NULL  -- likewise, for those since cancelled, changed or deleted
);

CREATE TABLE lookups (
    -- Hashes of requests (value: the latest bodies.id) and of links that a crawl has seen (their jobs.id).
    key   INTEGER PRIMARY KEY,
    value INTEGER NOT NULL
);

CREATE TABLE lookup_log (
    -- New entries for lookups, merged in sorted batches: one by one, each would rewrite a page.
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    entries BLOB NOT NULL
);

CREATE TABLE intakes (
    -- The inbox rows taken so far. The newest row is the cursor. The tokens tell taken rows
    -- from new ones after the inbox is emptied or replaced, even if their jobs were deleted.
    id            INTEGER PRIMARY KEY,
    last_row      INTEGER NOT NULL,
    last_token    INTEGER NOT NULL,
    check_through INTEGER NOT NULL, -- later rows up to this one may have been taken before
    tokens        BLOB NOT NULL
);

CREATE TABLE job_counts (
    -- Kept in step with jobs, so that reports need not count them. Leased jobs count as queued.
    batch    TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    state    TEXT NOT NULL, -- also skipped, for rows whose dedupe_key was taken
    jobs     INTEGER NOT NULL,
    PRIMARY KEY (batch, endpoint, state)
) WITHOUT ROWID;

CREATE INDEX job_counts_queued ON job_counts (endpoint, jobs) WHERE state = 'queued' AND jobs > 0;

CREATE TABLE batch_calls (
    -- Totals of attempts for each batch. They outlive the attempts.
    batch          TEXT PRIMARY KEY,
    calls          INTEGER NOT NULL,
    refusals       INTEGER NOT NULL,
    credits        INTEGER NOT NULL,
    credits_billed INTEGER NOT NULL,
    bytes          INTEGER NOT NULL,
    first_call_at  TEXT NOT NULL,
    last_call_at   TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE minute_calls (
    -- Totals of attempts by the minute of their start. They outlive the attempts.
    minute         TEXT NOT NULL,
    endpoint       TEXT NOT NULL,
    outcome        TEXT NOT NULL,
    calls          INTEGER NOT NULL,
    credits        INTEGER NOT NULL,
    credits_billed INTEGER NOT NULL,
    bytes          INTEGER NOT NULL,
    PRIMARY KEY (minute, endpoint, outcome)
) WITHOUT ROWID;

CREATE TABLE minute_loads (
    -- How hard each pool worked in a minute, and what held it back for most of it.
    minute         TEXT NOT NULL,
    endpoint       TEXT NOT NULL,
    peak_in_flight INTEGER NOT NULL,
    bound_by       TEXT,
    PRIMARY KEY (minute, endpoint)
) WITHOUT ROWID;

CREATE TABLE second_calls (
    -- Calls started and not refused in each of the last seconds.
    second   TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    calls    INTEGER NOT NULL,
    PRIMARY KEY (second, endpoint)
) WITHOUT ROWID;

CREATE TABLE pool_states (
    -- What the daemon last said of each pool. Read and change it through the view pools.
    endpoint      TEXT PRIMARY KEY,
    state         TEXT NOT NULL DEFAULT 'running',
    reason        TEXT,
    resumes_at    TEXT,
    in_flight     INTEGER NOT NULL DEFAULT 0,
    concurrency   INTEGER,
    per_minute    INTEGER,
    per_day       INTEGER,
    learned       TEXT,
    bound_by      TEXT,
    paused_by_you INTEGER NOT NULL DEFAULT 0,
    try_now       INTEGER NOT NULL DEFAULT 0
);

INSERT INTO pool_states (endpoint) VALUES ('single'), ('proxy'), ('browser'), ('auto'), ('direct');

CREATE TABLE daemon_state (
    -- One row: what the daemon remembers across restarts.
    limits          TEXT,    -- JSON: learned ceilings, pauses and stops
    credits_per_day INTEGER, -- the spending cap in force
    bodies_expired  INTEGER NOT NULL DEFAULT 0 -- retention has been through endings up to this seq
);

INSERT INTO daemon_state DEFAULT VALUES;

CREATE TABLE daemon_writing (
    -- Has a row only inside the daemon's own transactions, which do the triggers' work in bulk.
    yes INTEGER
);
