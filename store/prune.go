package store

import "github.com/jmoiron/sqlx"

// cursor is the last inbox row that became a job.
type cursor struct {
	Row   int64 `db:"last_row"`
	Token int64 `db:"last_token"`
	// CheckThrough is the last row that may have been taken out of turn, before
	// the inbox was replaced.
	CheckThrough int64 `db:"check_through"`
}

const selectCursor = `SELECT last_row, last_token, check_through FROM intakes ORDER BY id DESC LIMIT 1`

// takenThrough returns the id up to which all inbox rows have become jobs; 0 if
// the inbox was emptied or replaced and the daemon has yet to sort that out.
func takenThrough(main, inbox sqlx.Queryer) (int64, error) {
	var at cursor
	err := sqlx.Get(main, &at, selectCursor)
	if err == nil {
		err = sqlx.Get(inbox, &at.Row, `SELECT id FROM jobs WHERE id = ? AND token = ?`, at.Row, at.Token)
	}
	if err != nil {
		return 0, ignoreNoRows(err)
	}
	return at.Row, nil
}

// PruneInbox deletes the inbox rows that have become jobs, in short
// transactions. The last one stays, since the daemon finds its place by it.
func (db *DB) PruneInbox() error {
	for {
		deleted, err := db.pruneSome()
		if err != nil || deleted == 0 {
			return explain(InboxPath(db.path), err)
		}
	}
}

func (db *DB) pruneSome() (int64, error) {
	tx, err := db.inbox.Beginx()
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	taken, err := takenThrough(db.main, tx)
	if err != nil {
		return 0, err
	}
	result, err := tx.Exec(`DELETE FROM jobs WHERE id < min(?, (SELECT min(id) FROM jobs) + 100000)`, taken)
	if err != nil {
		return 0, err
	}
	deleted, _ := result.RowsAffected()
	return deleted, tx.Commit()
}
