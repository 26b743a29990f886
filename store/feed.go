package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jmoiron/sqlx"
	sqlite3 "modernc.org/sqlite/lib"
)

// A spool writes this many rows, or bytes, with one statement.
const (
	spoolChunkRows  = 128
	spoolChunkBytes = 1 << 20
	// spoolCopyRows is how many rows move to the inbox with one statement.
	spoolCopyRows = 4096
)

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
	if resultCode(err) != sqlite3.SQLITE_CONSTRAINT {
		return err
	}
	return &FormError{Place: place, Cause: raisedWrapping.ReplaceAllString(err.Error(), "")}
}

// CheckForm returns a *FormError if the inbox would refuse row, which holds a
// value for each of InputColumns.
func (db *DB) CheckForm(row []string) error {
	values := make([]any, len(row))
	for i, value := range row {
		values[i] = orNull(value)
	}
	tx, err := db.inbox.Begin()
	if err != nil {
		return explain(InboxPath(db.path), err)
	}
	defer tx.Rollback() //nolint:errcheck // the row is only tried
	_, err = tx.Exec("INSERT INTO jobs ("+inputColumns+") VALUES (?"+strings.Repeat(", ?", len(row)-1)+")", values...)
	return asFormError(err, 0)
}

// Spool gathers rows in a temporary file, locking nobody out, and then puts all
// or none of them into the inbox.
type Spool struct {
	db   *DB
	ctx  context.Context
	conn *sqlx.Conn

	rows  int64
	used  columnSet // the columns that any row fills
	chunk spoolChunk
	// insert is kept for the next chunk, which nearly always has the same shape.
	insert      *sqlx.Stmt
	insertShape spoolShape
}

// columnSet has a bit for each of InputColumns.
type columnSet uint64

func (s columnSet) has(column int) bool { return s&(1<<column) != 0 }

func (s columnSet) names() (names []string) {
	for i, name := range InputColumns {
		if s.has(i) {
			names = append(names, name)
		}
	}
	return names
}

// spoolShape decides a chunk's statement. Binding is most of a spool's cost, so
// a value that all the rows share is bound once, and an empty column not at all.
type spoolShape struct {
	rows            int
	shared, varying columnSet
}

type spoolChunk struct {
	spoolShape
	places []int64
	cells  []string
	bytes  int
}

// NewSpool starts an empty spool. Close it, committed or not.
func (db *DB) NewSpool(ctx context.Context) (*Spool, error) {
	conn, err := db.inbox.Connx(ctx)
	if err != nil {
		return nil, explain(InboxPath(db.path), err)
	}
	// A context that can be cancelled costs a goroutine for each statement.
	s := &Spool{db: db, ctx: context.WithoutCancel(ctx), conn: conn}
	_, err = conn.ExecContext(s.ctx, `PRAGMA temp.page_size = 16384;
		CREATE TEMP TABLE spool AS SELECT 0 AS place, `+inputColumns+` FROM jobs WHERE 0; BEGIN`)
	if err != nil {
		s.Close()
		return nil, spoolFailure(err)
	}
	return s, nil
}

func spoolFailure(err error) error {
	return fmt.Errorf("gather the rows in a temporary file (TMPDIR says where): %w", err)
}

// Close drops the connection, and the temporary file with it.
func (s *Spool) Close() {
	if s.insert != nil {
		s.insert.Close()
	}
	_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
}

// Add copies row, which holds a value for each of InputColumns. place comes back
// in a FormError.
func (s *Spool) Add(place int64, row []string) error {
	c := &s.chunk
	c.places = append(c.places, place)
	c.cells = append(c.cells, row...)
	for i, value := range row {
		c.bytes += len(value)
		if value != c.cells[i] {
			c.varying |= 1 << i
		}
	}
	s.rows++
	if c.rows++; c.rows < spoolChunkRows && c.bytes < spoolChunkBytes {
		return nil
	}
	return s.flush()
}

func (s *Spool) flush() (err error) {
	c := &s.chunk
	if c.rows == 0 {
		return nil
	}
	width := len(InputColumns)
	var values []any
	for i, value := range c.cells[:width] {
		if value != "" && !c.varying.has(i) {
			c.shared |= 1 << i
			values = append(values, value)
		}
	}
	for row, place := range c.places {
		values = append(values, place)
		for i, value := range c.cells[row*width:][:width] {
			if c.varying.has(i) {
				values = append(values, orNull(value))
			}
		}
	}
	if c.spoolShape != s.insertShape {
		if s.insert != nil {
			s.insert.Close()
		}
		if s.insert, err = s.conn.PreparexContext(s.ctx, c.statement()); err != nil {
			return spoolFailure(err)
		}
		s.insertShape = c.spoolShape
	}
	if _, err := s.insert.Exec(values...); err != nil {
		return spoolFailure(err)
	}
	s.used |= c.shared | c.varying
	*c = spoolChunk{places: c.places[:0], cells: c.cells[:0]}
	return nil
}

func (s spoolShape) statement() string {
	shared, varying := s.shared.names(), s.varying.names()
	columns := append(append(shared, "place"), varying...)
	row := "(?" + strings.Repeat(", ?", len(varying)) + ")"
	return "INSERT INTO spool (" + strings.Join(columns, ", ") + ") SELECT " + strings.Repeat("?, ", len(shared)) +
		"* FROM (VALUES " + row + strings.Repeat(", "+row, s.rows-1) + ")"
}

// Commit moves the rows to the inbox in one transaction, and returns how many.
// With unique it leaves out each request that its batch already has. A row that
// the schema refuses gives a *FormError, and nothing is queued.
func (s *Spool) Commit(unique bool) (queued int64, err error) {
	if err := s.flush(); err != nil || s.rows == 0 {
		return 0, err
	}
	if _, err := s.conn.ExecContext(s.ctx, "COMMIT"); err != nil {
		return 0, spoolFailure(err)
	}
	queued, err = s.commit(unique)
	if _, refused := errors.AsType[*FormError](err); refused {
		return 0, err
	}
	return queued, explain(InboxPath(s.db.path), err)
}

func (s *Spool) commit(unique bool) (queued int64, err error) {
	var comparedThrough int64
	if unique {
		if comparedThrough, err = s.dropKnown(); err != nil {
			return 0, err
		}
	}
	tx, err := s.conn.BeginTxx(s.ctx, nil)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	if unique {
		if err := s.dropLatecomers(tx, comparedThrough); err != nil {
			return 0, err
		}
	}
	columns := strings.Join((s.used | 1).names(), ", ")
	copyRows, err := tx.Preparex("INSERT INTO jobs (" + columns + ") SELECT " + columns +
		" FROM spool WHERE rowid > ? AND rowid <= ? ORDER BY rowid")
	if err != nil {
		return 0, err
	}
	for after, step := int64(0), int64(spoolCopyRows); after < s.rows; {
		result, err := copyRows.Exec(after, after+step)
		switch {
		case err == nil:
			copied, _ := result.RowsAffected()
			queued, after = queued+copied, after+step
		case resultCode(err) != sqlite3.SQLITE_CONSTRAINT:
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
