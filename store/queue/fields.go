package queue

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// StoredFields gives the fields that the lease's extract found in its Previous
// version when that came from finalURL, or "" if no job that is done has them.
func (w *Writer) StoredFields(lease *Lease, finalURL string) (string, error) {
	var fields sqlconn.Text
	err := w.storedFields.QueryRow(lease.Previous.id, tables.ExtractHash(lease.Extract), lease.URL, finalURL).Scan(&fields)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return "", fmt.Errorf("read the last fields of a page: %w", err)
	}
	return string(fields), nil
}

const selectStoredFields = `SELECT ` + tables.FieldsOf + ` FROM endings e
	WHERE body_id = ? AND extract_hash = ? AND ifnull(final_url, ?) = ? AND error IS NULL ORDER BY seq DESC LIMIT 1`

// shareFields points each ending at the last result of the same request and
// extract, if that has the same fields. The page itself may have changed.
func (e *endings) shareFields(ends []ended) {
	var asked [][3]int64 // for each ending: its index, the body before it and the hash of its extract
	for i, end := range ends {
		if end.Extracted != "" && end.body.before != 0 {
			asked = append(asked, [3]int64{int64(i), end.body.before, tables.ExtractHash(end.job.Extract)})
		}
	}
	if len(asked) == 0 {
		return
	}
	list, _ := json.Marshal(asked) // cannot fail for numbers
	var (
		index, holder int64
		fields        sqlconn.Text
	)
	e.conn.Each(`SELECT a.value ->> 0, ifnull(e.fields_job, e.job_id), `+tables.FieldsOf+`
		FROM json_each(?) a CROSS JOIN endings e ON e.seq = (SELECT seq FROM endings
			WHERE body_id = a.value ->> 1 AND extract_hash = a.value ->> 2 ORDER BY seq DESC LIMIT 1)`,
		[]any{string(list)}, []any{&index, &holder, &fields}, func() bool {
			if ends[index].Extracted == string(fields) {
				ends[index].fieldsJob = holder
			}
			return true
		})
}
