package report

import (
	"database/sql"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// LastSeq gives the seq of the newest result, or 0.
func LastSeq(db *store.DB) (seq int64, err error) {
	err = db.Main.Get(&seq, `SELECT ifnull(max(seq), 0) FROM endings`)
	return seq, store.Explain(db.Path(), err)
}

// FieldResults is the results after a seq that have fields, in a batch or, if that is empty, in all.
type FieldResults struct {
	DB    *store.DB
	Batch string
	After int64
}

func (r FieldResults) from() string {
	if r.Batch == "" {
		return ` FROM endings e WHERE e.seq > :after`
	}
	return ` FROM jobs j CROSS JOIN endings e ON e.job_id = j.id WHERE j.batch = :batch AND e.seq > :after`
}

func (r FieldResults) args(more ...any) []any {
	return append(more, sql.Named("batch", r.Batch), sql.Named("after", r.After))
}

// Extracts lists up to limit of the extracts that the results were read with, the most used first.
func (r FieldResults) Extracts(limit int) (extracts []string, err error) {
	err = r.DB.Main.Select(&extracts, `SELECT ifnull((SELECT CAST(extract AS TEXT) FROM jobs WHERE id = job), '') FROM (
			SELECT max(e.job_id) AS job`+r.from()+` AND e.extract_hash IS NOT NULL
			GROUP BY e.extract_hash ORDER BY count(*) DESC LIMIT :limit)`, r.args(sql.Named("limit", limit))...)
	return extracts, store.Explain(r.DB.Path(), err)
}

// Each visits the fields that were read with an extract, until visit returns false.
func (r FieldResults) Each(extract string, visit func(fields string) bool) error {
	rows, err := r.DB.Main.Query(`SELECT `+tables.FieldsOf+r.from()+` AND e.extract_hash = :hash`,
		r.args(sql.Named("hash", tables.ExtractHash(extract)))...)
	if err != nil {
		return store.Explain(r.DB.Path(), err)
	}
	defer rows.Close()
	for more := true; more && rows.Next(); {
		var fields sqlconn.Text
		if err := rows.Scan(&fields); err != nil {
			return err
		}
		more = visit(string(fields))
	}
	return store.Explain(r.DB.Path(), rows.Err())
}
