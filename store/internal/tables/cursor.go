package tables

import (
	"github.com/jmoiron/sqlx"

	"crawld/store/internal/sqlconn"
)

// Cursor is the last inbox row that became a job.
type Cursor struct {
	Row   int64 `db:"last_row"`
	Token int64 `db:"last_token"`
	// CheckThrough is the last row that may have been taken out of turn, before
	// the inbox was replaced.
	CheckThrough int64 `db:"check_through"`
}

// SelectCursor reads the Cursor from the main file.
const SelectCursor = `SELECT last_row, last_token, check_through FROM intakes ORDER BY id DESC LIMIT 1`

// TakenThrough returns the id up to which all inbox rows have become jobs; 0 if
// the inbox was emptied or replaced and the daemon has yet to sort that out.
func TakenThrough(main, inbox sqlx.Queryer) (int64, error) {
	var at Cursor
	err := sqlx.Get(main, &at, SelectCursor)
	if err == nil {
		err = sqlx.Get(inbox, &at.Row, `SELECT id FROM jobs WHERE id = ? AND token = ?`, at.Row, at.Token)
	}
	if err != nil {
		return 0, sqlconn.IgnoreNoRows(err)
	}
	return at.Row, nil
}
