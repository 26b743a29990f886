-- +goose Up

ALTER TABLE schedules ADD COLUMN next TEXT /* how to find the following page: link, an extract value, or ?NAME=VALUE */;
ALTER TABLE schedules ADD COLUMN follow TEXT /* JSON object that widens or narrows a crawl */;

-- +goose StatementBegin
CREATE TRIGGER jobs_crawl_edited AFTER UPDATE OF next, follow ON jobs
BEGIN
    INSERT INTO crawl_form VALUES (NEW.next, NEW.follow);
    UPDATE jobs SET lane = NULL, hold = NULL WHERE id = NEW.id AND state IN ('queued', 'leased');
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER schedules_check_crawl BEFORE INSERT ON schedules
BEGIN
    INSERT INTO crawl_form VALUES (NEW.next, NEW.follow);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER schedules_crawl_edited AFTER UPDATE OF next, follow ON schedules
BEGIN
    INSERT INTO crawl_form VALUES (NEW.next, NEW.follow);
    UPDATE schedules SET error = NULL WHERE id = NEW.id;
END;
-- +goose StatementEnd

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

-- +goose StatementBegin
CREATE TRIGGER jobs_max_pages_edited AFTER UPDATE OF max_pages ON jobs
WHEN NEW.crawl_id IS NULL AND typeof(NEW.max_pages) = 'integer'
BEGIN
    -- 0.1.0 kept no links to go on from.
    UPDATE crawls SET max_pages = NEW.max_pages WHERE id = NEW.id AND (cut_at IS NULL OR NOT from_0_1);
END;
-- +goose StatementEnd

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

-- +goose StatementBegin
CREATE TRIGGER jobs_crawl_deleted AFTER DELETE ON jobs
WHEN EXISTS (SELECT 1 FROM crawls WHERE id = ifnull(OLD.crawl_id, OLD.id))
BEGIN
    DELETE FROM page_links WHERE job_id = OLD.id;
    DELETE FROM crawls WHERE id = ifnull(OLD.crawl_id, OLD.id)
        AND NOT EXISTS (SELECT 1 FROM jobs WHERE id = crawls.id)
        AND NOT EXISTS (SELECT 1 FROM page_links WHERE crawl_id = crawls.id)
        AND NOT EXISTS (SELECT 1 FROM jobs WHERE crawl_id = crawls.id AND state IN ('queued', 'leased'));
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER crawls_deleted AFTER DELETE ON crawls
BEGIN
    DELETE FROM page_links WHERE crawl_id = OLD.id;
    DELETE FROM crawl_urls WHERE crawl_id = OLD.id;
    DELETE FROM crawl_cookies WHERE crawl_id = OLD.id;
END;
-- +goose StatementEnd

CREATE VIEW links AS
-- Each page of a crawl (job_id) and distinct URL on it. target_id is the job that stands for the URL,
-- and why_not says why there is none.
SELECT p.job_id, ifnull(iif(l.type = 'array', json_extract(l.value, '$[2]'), NULL), u.url) AS url,
    u.job_id AS target_id, u.why_not,
    CASE iif(l.type = 'array', json_extract(l.value, '$[1]') % 8, 0)
        WHEN 0 THEN 'link' WHEN 1 THEN 'asset' WHEN 2 THEN 'next' WHEN 3 THEN 'listed' WHEN 4 THEN 'sitemap' ELSE 'redirect'
    END AS kind,
    p.crawl_id
FROM page_links p
CROSS JOIN json_each(p.links) l
CROSS JOIN crawl_urls u ON u.crawl_id = p.crawl_id AND u.n = ifnull(l.atom, json_extract(l.value, '$[0]'));

DROP VIEW results;
CREATE VIEW results AS
-- Every ended job. seq rises as jobs end: ask for seq > the last one you saw.
SELECT e.seq, e.job_id, j.url, ifnull(j.pool, j.endpoint) AS endpoint, j.batch, j.dedupe_key, j.meta,
    j.state, e.outcome, e.status, ifnull(e.final_url, iif(e.status IS NULL, NULL, j.url)) AS final_url,
    e.content_type, e.headers, e.fetched_at, e.attempts, e.credits_billed, e.error, e.changed,
    iif(j.state = 'done', ifnull(e.extracted, (SELECT extracted FROM endings WHERE job_id = e.fields_job)), NULL) AS extracted,
    j.host, j.parent_id, j.crawl_id, e.ended_at, e.redirects, e.same_as
FROM endings e
JOIN jobs j ON j.id = e.job_id;
