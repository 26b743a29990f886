package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strconv"

	"github.com/jmoiron/sqlx"
)

// connection is one connection with its prepared statements. After an error it
// does nothing until takeError is called, so callers check once.
//
// No statement gets a context: a cancellable one costs a goroutine each time.
type connection struct {
	conn       *sqlx.Conn
	statements map[string]*sqlx.Stmt
	shapes     map[bulkShape]driver.Stmt
	// args is execShape's buffer.
	args []driver.NamedValue
	// explain adds the file, and any remedy, to an error.
	explain func(error) error
	err     error
}

func newConnection(pool *sqlx.DB, path string) (*connection, error) {
	conn, err := pool.Connx(context.Background())
	if err != nil {
		return nil, explain(path, err)
	}
	return &connection{
		conn: conn, statements: map[string]*sqlx.Stmt{}, shapes: map[bulkShape]driver.Stmt{},
		explain: func(err error) error { return explain(path, err) },
	}, nil
}

func (c *connection) close() error {
	if c == nil {
		return nil
	}
	c.forgetShapes()
	var errs []error
	for _, statement := range c.statements {
		errs = append(errs, statement.Close())
	}
	return errors.Join(append(errs, c.conn.Close())...)
}

func (c *connection) fail(err error) {
	if c.err == nil && err != nil {
		c.err = c.explain(err)
	}
}

func (c *connection) takeError() (err error) {
	err, c.err = c.err, nil
	return err
}

func (c *connection) prepared(query string) *sqlx.Stmt {
	if c.err != nil {
		return nil
	}
	statement := c.statements[query]
	if statement == nil {
		var err error
		if statement, err = c.conn.PreparexContext(context.Background(), query); err != nil {
			c.fail(err)
			return nil
		}
		c.statements[query] = statement
	}
	return statement
}

// exec runs a statement and returns how many rows it changed.
func (c *connection) exec(query string, args ...any) (changed int64) {
	statement := c.prepared(query)
	if statement == nil {
		return 0
	}
	result, err := statement.Exec(args...)
	if c.fail(err); err == nil {
		changed, _ = result.RowsAffected()
	}
	return changed
}

// each scans every row into targets and calls visit, until that returns false.
// visit must not run the same query.
func (c *connection) each(query string, args, targets []any, visit func() bool) {
	statement := c.prepared(query)
	if statement == nil {
		return
	}
	rows, err := statement.Query(args...)
	if c.fail(err); err != nil {
		return
	}
	defer rows.Close()
	for rows.Next() {
		if c.fail(rows.Scan(targets...)); c.err != nil || !visit() {
			break
		}
	}
	c.fail(rows.Err())
}

// row scans the first row, and reports whether there is one.
func (c *connection) row(query string, args []any, targets ...any) (found bool) {
	c.each(query, args, targets, func() bool {
		found = true
		return false
	})
	return found
}

// exists reports whether a query of one column gives a row.
func (c *connection) exists(query string, args ...any) bool {
	return c.row(query, args, new(int))
}

// column returns the first column of every row.
func column[T any](c *connection, query string, args ...any) (values []T) {
	var value T
	c.each(query, args, []any{&value}, func() bool {
		values = append(values, value)
		return true
	})
	return values
}

// dataVersion changes whenever another connection commits.
func (c *connection) dataVersion() (version int64) {
	c.row("PRAGMA data_version", nil, &version)
	return version
}

// idList gives ids as a JSON array, for json_each.
func idList(ids []int64) string {
	list := append(make([]byte, 0, 2+10*len(ids)), '[')
	for i, id := range ids {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendInt(list, id, 10)
	}
	return string(append(list, ']'))
}

// ignoreNoRows treats a missing row as a zero one.
func ignoreNoRows(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}
