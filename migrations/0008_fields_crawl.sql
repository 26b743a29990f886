-- +goose Up

-- A result whose fields are those of an earlier one points to it, and stores none.

ALTER TABLE endings ADD COLUMN extract_hash INTEGER /* of the extract that its fields were read with */;
ALTER TABLE endings ADD COLUMN fields_job INTEGER /* the job whose row holds its fields, if not its own */;

CREATE INDEX endings_fields ON endings (fields_job, job_id) WHERE fields_job IS NOT NULL;

CREATE VIEW fields_handover (
    -- Insert here to give a job's fields to the newest of the results that point to it.
    job_id, extracted
) AS SELECT NULL, NULL WHERE false;

-- +goose StatementBegin
CREATE TRIGGER fields_handed_over INSTEAD OF INSERT ON fields_handover
BEGIN
    UPDATE endings SET fields_job = (SELECT max(job_id) FROM endings WHERE fields_job = NEW.job_id)
    WHERE fields_job = NEW.job_id AND job_id < (SELECT max(job_id) FROM endings WHERE fields_job = NEW.job_id);
    UPDATE endings SET extracted = NEW.extracted, fields_job = NULL WHERE fields_job = NEW.job_id;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER fields_deleted AFTER DELETE ON endings
WHEN EXISTS (SELECT 1 FROM endings WHERE fields_job = OLD.job_id)
BEGIN
    INSERT INTO fields_handover VALUES (OLD.job_id, OLD.extracted);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER fields_replaced AFTER UPDATE OF extracted ON endings
WHEN EXISTS (SELECT 1 FROM endings WHERE fields_job = OLD.job_id) AND OLD.extracted IS NOT NULL AND OLD.extracted IS NOT NEW.extracted
BEGIN
    INSERT INTO fields_handover VALUES (OLD.job_id, OLD.extracted);
END;
-- +goose StatementEnd

DROP VIEW results;
CREATE VIEW results AS
-- Every ended job. seq rises as jobs end: ask for seq > the last one you saw.
SELECT e.seq, e.job_id, j.url, ifnull(j.pool, j.endpoint) AS endpoint, j.batch, j.dedupe_key, j.meta,
    j.state, e.outcome, e.status, ifnull(e.final_url, iif(e.status IS NULL, NULL, j.url)) AS final_url,
    e.content_type, e.headers, e.fetched_at, e.attempts, e.credits_billed, e.error, e.changed,
    iif(j.state = 'done', ifnull(e.extracted, (SELECT extracted FROM endings WHERE job_id = e.fields_job)), NULL) AS extracted,
    j.host, j.parent_id, j.crawl_id, e.ended_at
FROM endings e
JOIN jobs j ON j.id = e.job_id;

CREATE VIEW items AS
-- Every record that was extracted. n counts a field's records on one page from 1, and data is a JSON object.
SELECT r.job_id, r.batch, r.url, f.key AS field, i.key + 1 AS n, i.value AS data
FROM results r
CROSS JOIN json_each(r.extracted) f
CROSS JOIN json_each(iif(f.type = 'array', f.value, NULL)) i
WHERE i.type = 'object' AND NOT EXISTS (
    -- Other fields can be lists of objects too.
    SELECT 1 FROM jobs j, json_each(nullif(CAST(j.extract AS TEXT), '')) s
    WHERE j.id = r.job_id AND s.key IN (f.key, f.key || '!') AND s.type <> 'object');
