-- +goose Up

CREATE VIEW job_form (
    -- Not a report: triggers insert a row here to have its form checked. A CHECK
    -- would not do, since INSERT OR IGNORE drops a row that fails one without a word.
    url, endpoint, headers, options, priority, run_at, expires_at, max_attempts, meta, fallback,
    keep, depth, extract, sitemap, assets, max_pages
) AS SELECT 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 WHERE 0;

-- +goose StatementBegin
CREATE TRIGGER job_form_check INSTEAD OF INSERT ON job_form
BEGIN
    -- No IN list here has more than two items: a longer one builds a table for every row.
    SELECT CASE
        WHEN ifnull(trim(NEW.url), '') = ''
            THEN RAISE(ABORT, 'url is required')
        WHEN CASE lower(trim(ifnull(NEW.endpoint, ''))) WHEN '' THEN 0 WHEN 'direct' THEN 0
                WHEN 'single' THEN 0 WHEN 'proxy' THEN 0 WHEN 'browser' THEN 0 WHEN 'auto' THEN 0 ELSE 1 END
            THEN RAISE(ABORT, 'endpoint takes direct, single, proxy, browser or auto')
        WHEN NEW.headers <> '' AND iif(json_valid(CAST(NEW.headers AS TEXT)),
                json_type(CAST(NEW.headers AS TEXT)) <> 'object', 1)
            THEN RAISE(ABORT, 'headers takes a JSON object, such as {"Accept-Language": "de"}')
        WHEN NEW.options <> '' AND iif(json_valid(CAST(NEW.options AS TEXT)),
                json_type(CAST(NEW.options AS TEXT)) <> 'object', 1)
            THEN RAISE(ABORT, 'options takes a JSON object, such as {"timeout_ms": 30000}')
        WHEN NEW.extract <> '' AND iif(json_valid(CAST(NEW.extract AS TEXT)),
                json_type(CAST(NEW.extract AS TEXT)) <> 'object', 1)
            THEN RAISE(ABORT, 'extract takes a JSON object, such as {"price": ".price"}')
        WHEN NEW.meta <> '' AND NOT json_valid(CAST(NEW.meta AS TEXT))
            THEN RAISE(ABORT, 'meta takes JSON, such as {"sku": "A-1"}')
        WHEN NEW.priority <> '' AND (typeof(NEW.priority) <> 'integer')
            THEN RAISE(ABORT, 'priority takes a whole number; higher runs first')
        WHEN NEW.max_attempts <> '' AND (typeof(NEW.max_attempts) <> 'integer' OR NEW.max_attempts < 1)
            THEN RAISE(ABORT, 'max_attempts takes a whole number, 1 or more')
        WHEN NEW.depth <> '' AND (typeof(NEW.depth) <> 'integer' OR NEW.depth < 0)
            THEN RAISE(ABORT, 'depth takes a whole number, 0 or more')
        WHEN NEW.max_pages <> '' AND (typeof(NEW.max_pages) <> 'integer' OR NEW.max_pages < 1)
            THEN RAISE(ABORT, 'max_pages takes a whole number, 1 or more')
        WHEN NEW.sitemap <> '' AND NEW.sitemap NOT IN (0, 1)
            THEN RAISE(ABORT, 'sitemap takes 0 or 1')
        WHEN NEW.assets <> '' AND NEW.assets NOT IN (0, 1)
            THEN RAISE(ABORT, 'assets takes 0 or 1')
        WHEN NEW.run_at <> '' AND NOT ifnull(iif(NEW.run_at GLOB '*[^0-9.]*',
                date(substr(NEW.run_at, 1, 10), '+0 days') = substr(NEW.run_at, 1, 10)
                    AND datetime(NEW.run_at) IS NOT NULL,
                CAST(NEW.run_at AS REAL) BETWEEN 1e9 AND 1e11), 0)
            THEN RAISE(ABORT, 'run_at takes a date, such as 2027-01-02, 2027-01-02 01:00 (UTC) or 2027-01-02T01:00:00+02:00, or Unix seconds')
        WHEN NEW.expires_at <> '' AND NOT ifnull(iif(NEW.expires_at GLOB '*[^0-9.]*',
                date(substr(NEW.expires_at, 1, 10), '+0 days') = substr(NEW.expires_at, 1, 10)
                    AND datetime(NEW.expires_at) IS NOT NULL,
                CAST(NEW.expires_at AS REAL) BETWEEN 1e9 AND 1e11), 0)
            THEN RAISE(ABORT, 'expires_at takes a date, such as 2027-01-02, 2027-01-02 01:00 (UTC) or 2027-01-02T01:00:00+02:00, or Unix seconds')
        WHEN NEW.keep <> '' AND CASE lower(trim(NEW.keep))
                WHEN 'all' THEN 0 WHEN 'failed' THEN 0 WHEN 'none' THEN 0 ELSE 1 END
            THEN RAISE(ABORT, 'keep takes all, failed or none')
        WHEN NEW.fallback <> '' AND trim(replace(replace(replace(replace(replace(
                ',' || replace(replace(lower(NEW.fallback), ' ', ''), ',', ',,') || ',',
                ',direct,', ''), ',single,', ''), ',proxy,', ''), ',browser,', ''), ',auto,', ''), ',') <> ''
            THEN RAISE(ABORT, 'fallback takes endpoints with commas between them, such as proxy,browser')
    END;
END;
-- +goose StatementEnd
