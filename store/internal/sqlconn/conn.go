// Package sqlconn runs statements on one SQLite connection, singly or in bulk,
// and scans what they return. It knows no table.
package sqlconn

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strconv"

	"crawld/store"

	"github.com/go-faster/jx"
	"github.com/jmoiron/sqlx"
)

// Conn is one connection with its prepared statements. After an error it
// does nothing until TakeError is called, so callers check once.
//
// No statement gets a context: a cancellable one costs a goroutine each time.
type Conn struct {
	// Plain is for statements whose errors the caller handles one by one.
	Plain      *sqlx.Conn
	statements map[string]*sqlx.Stmt
	shapes     map[bulkShape]driver.Stmt
	// args is execShape's buffer.
	args []driver.NamedValue
	// Explain adds the file, and any remedy, to an error.
	Explain func(error) error
	err     error
}

// New takes a connection from the pool of the file at path.
func New(pool *sqlx.DB, path string) (*Conn, error) {
	conn, err := pool.Connx(context.Background())
	if err != nil {
		return nil, store.Explain(path, err)
	}
	return &Conn{
		Plain: conn, statements: map[string]*sqlx.Stmt{}, shapes: map[bulkShape]driver.Stmt{},
		Explain: func(err error) error { return store.Explain(path, err) },
	}, nil
}

// Close gives the connection back. It does nothing on a nil Conn.
func (c *Conn) Close() error {
	if c == nil {
		return nil
	}
	c.forgetShapes()
	var errs []error
	for _, statement := range c.statements {
		errs = append(errs, statement.Close())
	}
	return errors.Join(append(errs, c.Plain.Close())...)
}

// Discard drops the connection, and its temporary tables with it.
func (c *Conn) Discard() {
	c.forgetShapes()
	_ = c.Plain.Raw(func(any) error { return driver.ErrBadConn })
}

// Err returns the first error since TakeError.
func (c *Conn) Err() error { return c.err }

// Fail records err, unless there is an error already.
func (c *Conn) Fail(err error) {
	if c.err == nil && err != nil {
		c.err = c.Explain(err)
	}
}

// Adopt moves the error of another connection to this one.
func (c *Conn) Adopt(other *Conn) { c.err = cmp.Or(c.err, other.TakeError()) }

// TakeError returns the first error and forgets it.
func (c *Conn) TakeError() (err error) {
	err, c.err = c.err, nil
	return err
}

func (c *Conn) prepared(query string) *sqlx.Stmt {
	if c.err != nil {
		return nil
	}
	statement := c.statements[query]
	if statement == nil {
		var err error
		if statement, err = c.Plain.PreparexContext(context.Background(), query); err != nil {
			c.Fail(err)
			return nil
		}
		c.statements[query] = statement
	}
	return statement
}

// Exec runs a statement and returns how many rows it changed.
func (c *Conn) Exec(query string, args ...any) (changed int64) {
	statement := c.prepared(query)
	if statement == nil {
		return 0
	}
	result, err := statement.Exec(args...)
	if c.Fail(err); err == nil {
		changed, _ = result.RowsAffected()
	}
	return changed
}

// Each scans every row into targets and calls visit, until that returns false.
// visit must not run the same query.
func (c *Conn) Each(query string, args, targets []any, visit func() bool) {
	statement := c.prepared(query)
	if statement == nil {
		return
	}
	rows, err := statement.Query(args...)
	if c.Fail(err); err != nil {
		return
	}
	defer rows.Close()
	for rows.Next() {
		if c.Fail(rows.Scan(targets...)); c.err != nil || !visit() {
			break
		}
	}
	c.Fail(rows.Err())
}

// Row scans the first row, and reports whether there is one.
func (c *Conn) Row(query string, args []any, targets ...any) (found bool) {
	c.Each(query, args, targets, func() bool {
		found = true
		return false
	})
	return found
}

// Exists reports whether a query of one column gives a row.
func (c *Conn) Exists(query string, args ...any) bool {
	return c.Row(query, args, new(int))
}

// Column returns the first column of every row.
func Column[T any](c *Conn, query string, args ...any) (values []T) {
	var value T
	c.Each(query, args, []any{&value}, func() bool {
		values = append(values, value)
		return true
	})
	return values
}

// DataVersion changes whenever another connection commits.
func (c *Conn) DataVersion() (version int64) {
	c.Row("PRAGMA data_version", nil, &version)
	return version
}

// IDList gives ids as a JSON array, for json_each.
func IDList(ids []int64) string {
	list := append(make([]byte, 0, 2+10*len(ids)), '[')
	for i, id := range ids {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendInt(list, id, 10)
	}
	return string(append(list, ']'))
}

// TextList is IDList for texts. It keeps their bytes, even those that are not UTF-8.
func TextList(texts []string) string {
	var list jx.Encoder
	list.ArrStart()
	for _, text := range texts {
		list.Str(text)
	}
	list.ArrEnd()
	return list.String()
}

// IgnoreNoRows treats a missing row as a zero one.
func IgnoreNoRows(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}
