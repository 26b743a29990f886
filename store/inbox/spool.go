// Package inbox feeds jobs through the inbox file, and clears out the rows that were taken.
package inbox

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

var inputColumns = strings.Join(store.InputColumns, ", ")

// spoolCopyRows is how many rows move to the inbox with one statement.
const spoolCopyRows = 4096

// FormError is a row that the schema refuses.
type FormError struct {
	// Place is what was given to Spool.Add with the row.
	Place int64
	Cause string
}

func (e *FormError) Error() string { return e.Cause }

// The driver wraps a trigger's message in the result code's name and number.
var raisedWrapping = regexp.MustCompile(`^constraint failed: | \(\d+\)$`)

func asFormError(err error, place int64) error {
	if !store.IsConstraint(err) {
		return err
	}
	return &FormError{Place: place, Cause: raisedWrapping.ReplaceAllString(err.Error(), "")}
}

// CheckForm returns a *FormError if the inbox would refuse row, which holds a
// value for each of InputColumns.
func CheckForm(db *store.DB, row []string) error {
	values := make([]any, len(row))
	for i, value := range row {
		values[i] = sqlconn.OrNull(value)
	}
	tx, err := db.Inbox.Begin()
	if err != nil {
		return store.Explain(store.InboxPath(db.Path()), err)
	}
	defer tx.Rollback() //nolint:errcheck // the row is only tried
	_, err = tx.Exec("INSERT INTO jobs ("+inputColumns+") VALUES (?"+strings.Repeat(", ?", len(row)-1)+")", values...)
	return asFormError(err, 0)
}

// Spool gathers rows in a temporary file, locking nobody out, and then puts all
// or none of them into the inbox.
type Spool struct {
	db    *store.DB
	conn  *sqlconn.Conn
	added *sqlconn.Bulk
}

var insertSpool = sqlconn.NewBulkStatement(inputColumns+", place", `INSERT INTO spool ($columns) $rows`)

// NewSpool starts an empty spool. Close it, committed or not.
func NewSpool(db *store.DB) (*Spool, error) {
	conn, err := sqlconn.New(db.Inbox, store.InboxPath(db.Path()))
	if err != nil {
		return nil, err
	}
	conn.Explain = func(err error) error {
		return fmt.Errorf("gather the rows in a temporary file (TMPDIR says where): %w", err)
	}
	s := &Spool{db: db, conn: conn, added: conn.Bulk(insertSpool)}
	s.conn.Exec(`PRAGMA temp.page_size = 16384;
		CREATE TEMP TABLE spool AS SELECT 0 AS place, ` + inputColumns + ` FROM jobs WHERE 0; BEGIN`)
	if s.conn.Err() != nil {
		defer s.Close()
		return nil, s.conn.Err()
	}
	return s, nil
}

// Close drops the connection, and the temporary file with it.
func (s *Spool) Close() { s.conn.Discard() }

// Add copies row, which holds a value for each of InputColumns. place comes back
// in a FormError.
func (s *Spool) Add(place int64, row []string) error {
	for _, value := range row {
		s.added.Text(value)
	}
	s.added.Integer(place)
	return s.conn.Err()
}

// Commit moves the rows to the inbox in one transaction, and returns how many.
// With unique it leaves out each request that its batch already has. A row that
// the schema refuses gives a *FormError, and nothing is queued.
func (s *Spool) Commit(unique bool) (queued int64, err error) {
	s.added.Flush()
	s.conn.Exec("COMMIT")
	if s.conn.Err() != nil || s.added.Rows() == 0 {
		return 0, s.conn.Err()
	}
	queued, err = s.commit(unique)
	if _, refused := errors.AsType[*FormError](err); refused {
		return 0, err
	}
	return queued, store.Explain(store.InboxPath(s.db.Path()), err)
}

func (s *Spool) commit(unique bool) (queued int64, err error) {
	var comparedThrough int64
	if unique {
		if comparedThrough, err = s.dropKnown(); err != nil {
			return 0, err
		}
	}
	tx, err := s.conn.Plain.BeginTxx(context.Background(), nil)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	if unique {
		if err := s.dropLatecomers(tx, comparedThrough); err != nil {
			return 0, err
		}
	}
	columns := strings.Join(slices.DeleteFunc(s.added.Filled(), func(name string) bool { return name == "place" }), ", ")
	copyRows, err := tx.Preparex("INSERT INTO jobs (" + columns + ") SELECT " + columns +
		" FROM spool WHERE rowid > ? AND rowid <= ? ORDER BY rowid")
	if err != nil {
		return 0, err
	}
	for after, step := int64(0), int64(spoolCopyRows); after < int64(s.added.Rows()); {
		result, err := copyRows.Exec(after, after+step)
		switch {
		case err == nil:
			copied, _ := result.RowsAffected()
			queued, after = queued+copied, after+step
		case !store.IsConstraint(err):
			return 0, err
		case step > 1:
			step = 1 // to find the row that is refused
		default:
			var place int64
			if err := tx.Get(&place, "SELECT place FROM spool WHERE rowid = ?", after+1); err != nil {
				return 0, err
			}
			return 0, asFormError(err, place)
		}
	}
	return queued, tx.Commit()
}
