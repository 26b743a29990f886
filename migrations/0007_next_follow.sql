-- +goose Up

ALTER TABLE jobs ADD COLUMN next TEXT /* how to find the following page: link, an extract value, or ?NAME=VALUE */;
ALTER TABLE jobs ADD COLUMN follow TEXT /* JSON object that widens or narrows a crawl */;

CREATE VIEW crawl_form (
    -- Like job_form, for these two columns.
    next, follow
) AS SELECT 0, 0 WHERE 0;

-- +goose StatementBegin
CREATE TRIGGER crawl_form_check INSTEAD OF INSERT ON crawl_form
BEGIN
    SELECT RAISE(ABORT, 'next takes link, a value that gives a URL such as a.more@href, or ?NAME=VALUE such as ?cursor=$.next_cursor')
    WHERE NEW.next <> '' AND (trim(NEW.next) NOT GLOB '*[^0-9]*'
        OR trim(NEW.next) LIKE 'http://%' OR trim(NEW.next) LIKE 'https://%' OR trim(NEW.next) GLOB '[{/]*'
        OR trim(NEW.next) GLOB '[?]*' AND trim(NEW.next) NOT GLOB '[?][^=]*=?*');
    SELECT RAISE(ABORT, 'follow takes a JSON object, such as {"subdomains": true}')
    WHERE NEW.follow <> '' AND iif(json_valid(CAST(NEW.follow AS TEXT)), json_type(CAST(NEW.follow AS TEXT)) <> 'object', 1);
    SELECT CASE
        WHEN f.key = 'subdomains' OR f.key = 'nofollow'
            THEN iif(f.atom IS 0 OR f.atom IS 1, NULL, RAISE(ABORT, 'follow takes true or false for subdomains and nofollow'))
        WHEN f.key = 'external'
            THEN iif(f.atom IS 'check' OR f.atom IS 'assets', NULL, RAISE(ABORT, 'follow takes "check" or "assets" for external'))
        WHEN f.key = 'drop_params'
            THEN iif(iif(f.type = 'array', NOT EXISTS (SELECT 1 FROM json_each(f.value) p WHERE p.type <> 'text' OR p.atom = ''), 0),
                NULL, RAISE(ABORT, 'follow takes a list of names for drop_params, such as ["sort"]'))
        ELSE RAISE(ABORT, 'follow takes the keys subdomains, nofollow, external and drop_params')
    END FROM json_each(nullif(CAST(NEW.follow AS TEXT), '')) f;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER jobs_check_crawl BEFORE INSERT ON jobs
WHEN NEW.id = -1 AND ifnull(NEW.next, NEW.follow) IS NOT NULL -- only the daemon gives an id
BEGIN
    INSERT INTO crawl_form VALUES (NEW.next, NEW.follow);
END;
-- +goose StatementEnd
