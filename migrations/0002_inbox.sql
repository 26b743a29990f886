-- +goose Up

CREATE TABLE jobs (
    -- Insert here. A running daemon only reads this file, so it never locks you out, and it
    -- turns each row into one job of the main database. NULL and '' mean the default.
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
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
    token        INTEGER NOT NULL DEFAULT (random()) -- how the daemon knows a row that it has taken
);

-- +goose StatementBegin
CREATE TRIGGER jobs_check_insert BEFORE INSERT ON jobs
WHEN NEW.id <> -1 OR trim(NEW.url) = '' OR NEW.url IS NULL OR coalesce( -- a bare URL needs no more
    NEW.endpoint, NEW.headers, NEW.options, NEW.priority, NEW.run_at, NEW.expires_at, NEW.max_attempts,
    NEW.meta, NEW.fallback, NEW.keep, NEW.depth, NEW.extract, NEW.sitemap, NEW.assets, NEW.max_pages) IS NOT NULL
BEGIN
    SELECT RAISE(ABORT, 'id is given by crawld: leave it out') WHERE NEW.id <> -1;
    INSERT INTO job_form VALUES (
        NEW.url, NEW.endpoint, NEW.headers, NEW.options, NEW.priority, NEW.run_at, NEW.expires_at,
        NEW.max_attempts, NEW.meta, NEW.fallback, NEW.keep, NEW.depth, NEW.extract, NEW.sitemap,
        NEW.assets, NEW.max_pages);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_refuse_update BEFORE UPDATE ON jobs
BEGIN
    SELECT RAISE(ABORT, 'an inbox row may be a job already: change the job in the main database');
END;
-- +goose StatementEnd

CREATE VIEW urls (
    -- For .import of a list with one URL a line.
    url
) AS SELECT url FROM jobs;

-- +goose StatementBegin
CREATE TRIGGER urls_insert INSTEAD OF INSERT ON urls
WHEN lower(trim(NEW.url, char(9, 10, 13, 32, 65279))) NOT IN ('', 'url') -- a blank line or the header
BEGIN
    INSERT INTO jobs (url) VALUES (trim(NEW.url, char(9, 10, 13, 32, 65279)));
END;
-- +goose StatementEnd
