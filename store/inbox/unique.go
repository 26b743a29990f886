package inbox

import (
	"context"
	"net/url"
	"path/filepath"
	"slices"

	"crawld/store/internal/tables"

	"github.com/jmoiron/sqlx"
)

// sameRequest is SQL that matches the spooled row s with the row j, URLs apart.
const sameRequest = `ifnull(s.batch, '') = ifnull(j.batch, '')
	AND upper(ifnull(s.method, 'GET')) = upper(ifnull(nullif(trim(j.method), ''), 'GET'))
	AND CAST(ifnull(s.body, '') AS BLOB) = CAST(ifnull(j.body, '') AS BLOB)`

// ownData is SQL for a table's meta, in a form in which the order of members does not count.
func ownData(table string) string {
	meta := "CAST(" + table + ".meta AS TEXT)"
	return `iif(json_valid(` + meta + `),
		(SELECT group_concat(fullkey || '=' || ifnull(atom, type), char(31) ORDER BY fullkey) FROM json_tree(` + meta + `)),
		ifnull(` + meta + `, ''))`
}

// dropKnown takes repeats, and requests that are jobs already, out of the spool.
// Settings tell rows of the spool apart, but not a row from a job: a list that
// is added again with other flags must not be paid for again.
//
// This is the slow part of the comparison, so it holds no lock. It returns the
// last job that it is sure to have seen.
func (s *Spool) dropKnown() (through int64, err error) {
	path, err := filepath.Abs(s.db.Path())
	if err != nil {
		return 0, err
	}
	ctx := context.Background()
	// Read-only, or the inbox's transaction would lock this file too.
	readOnly := url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro"}
	if _, err := s.conn.Plain.ExecContext(ctx, "ATTACH ? AS crawl", readOnly.String()); err != nil {
		return 0, err
	}
	if err := s.conn.Plain.GetContext(ctx, &through, "SELECT ifnull(max(id), 0) FROM crawl.jobs"); err != nil {
		return 0, err
	}
	_, err = s.conn.Plain.ExecContext(ctx, `
		PRAGMA temp.cache_size = -65536;
		ALTER TABLE spool ADD own_data TEXT;
		UPDATE spool SET own_data = `+ownData("spool")+`;
		CREATE INDEX temp.spool_url ON spool (url, own_data);
		DELETE FROM spool WHERE rowid IN (
			SELECT rowid FROM (
				SELECT rowid, row_number() OVER (
					PARTITION BY url, own_data, batch, upper(ifnull(method, 'GET')), body,
						headers, options, extract, session, dedupe_key ORDER BY rowid) AS nth
				FROM spool WHERE url IN (SELECT url FROM spool GROUP BY url HAVING count(*) > 1))
			WHERE nth > 1);
		CREATE TEMP TABLE spool_batches AS SELECT DISTINCT batch FROM spool`)
	if err != nil {
		return 0, err
	}
	var batches []bool
	if err := s.conn.Plain.SelectContext(ctx, &batches, "SELECT DISTINCT batch IS NULL FROM spool_batches"); err != nil {
		return 0, err
	}
	among := "j.batch IN spool_batches"
	if slices.Contains(batches, true) {
		among = "true" // jobs without a batch have no index
	}
	_, err = s.conn.Plain.ExecContext(ctx, dropMatches("crawl.jobs", among))
	return through, err
}

// dropLatecomers compares the spool with the inbox and with newer jobs. While tx
// locks the inbox no row enters or leaves it, and the daemon's cursor is read
// from the same snapshot as its jobs, so every row is seen in one or the other.
func (s *Spool) dropLatecomers(tx *sqlx.Tx, comparedThrough int64) error {
	taken, err := tables.TakenThrough(tx, tx)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(dropMatches("crawl.jobs", "j.id > ?"), comparedThrough); err != nil {
		return err
	}
	_, err = tx.Exec(dropMatches("main.jobs", "j.id > ?"), taken)
	return err
}

// A row inserted with SQL may still lack its scheme.
func dropMatches(table, among string) string {
	const url = `iif(trim(j.url) LIKE 'http%://%', '', 'https://') || trim(j.url)`
	return `DELETE FROM spool WHERE rowid IN (
		SELECT s.rowid FROM ` + table + ` j CROSS JOIN spool s
		WHERE ` + among + ` AND s.url = ` + url + ` AND s.own_data = ` + ownData("j") + `
			AND ` + sameRequest + `)`
}
