package sqlconn

import (
	"context"
	"database/sql/driver"
	"math/bits"
	"strconv"
	"strings"
)

// columnSet has a bit for each of a row's columns.
type columnSet uint64

func (s columnSet) has(column int) bool { return s&(1<<column) != 0 }

// of returns the set's members among all the columns' names.
func (s columnSet) of(columns []string) (names []string) {
	for column, name := range columns {
		if s.has(column) {
			names = append(names, name)
		}
	}
	return names
}

// bulkShape is one prepared form of a BulkStatement. Binding is much of a row's
// cost, so only the varying columns are bound for each row. A value that all the
// rows share is bound once, and a column that is always NULL not at all.
type bulkShape struct {
	statement       *BulkStatement
	rows            int
	shared, varying columnSet
}

// maxShapes bounds the memory of prepared statements however varied the rows are.
const maxShapes = 160

func (s bulkShape) sql() string {
	// An INSERT leaves its NULL columns out, which spares SQLite copying them. So a
	// column with a DEFAULT must never be given NULL.
	inserts := strings.Contains(s.statement.query, "$columns")
	var cells []string
	bound := 0
	for column, name := range s.statement.columns {
		switch {
		case s.shared.has(column):
			cells = append(cells, "? AS "+name)
		case s.varying.has(column):
			bound++
			cells = append(cells, "r.column"+strconv.Itoa(bound)+" AS "+name)
		case !inserts:
			cells = append(cells, "NULL AS "+name)
		}
	}
	row := "(?" + strings.Repeat(",?", bound-1) + ")"
	return strings.NewReplacer(
		"$columns", strings.Join((s.shared|s.varying).of(s.statement.columns), ", "),
		// An upsert's SELECT needs a WHERE.
		"$rows", "SELECT "+strings.Join(cells, ", ")+" FROM (VALUES "+row+strings.Repeat(","+row, s.rows-1)+") r WHERE true",
	).Replace(s.statement.query)
}

// execShape runs a shape over its rows' cells, and returns how many rows it changed.
// It calls the driver itself, since database/sql would check and copy every value.
func (c *Conn) execShape(shape bulkShape, cells []any) (changed int64) {
	if len(c.shapes) >= maxShapes {
		c.forgetShapes()
	}
	if c.err != nil {
		return 0
	}
	c.args = appendArgs(c.args[:0], cells, shape.shared)
	for ; len(cells) > 0; cells = cells[len(shape.statement.columns):] {
		c.args = appendArgs(c.args, cells, shape.varying)
	}
	defer clear(c.args)
	c.Fail(c.Plain.Raw(func(conn any) (err error) {
		prepared := c.shapes[shape]
		if prepared == nil {
			if prepared, err = conn.(driver.Conn).Prepare(shape.sql()); err != nil {
				return err
			}
			c.shapes[shape] = prepared
		}
		result, err := prepared.(driver.StmtExecContext).ExecContext(context.Background(), c.args)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		return err
	}))
	return changed
}

func appendArgs(args []driver.NamedValue, row []any, columns columnSet) []driver.NamedValue {
	for ; columns != 0; columns &= columns - 1 {
		args = append(args, driver.NamedValue{Ordinal: len(args) + 1, Value: row[bits.TrailingZeros64(uint64(columns))]})
	}
	return args
}

func (c *Conn) forgetShapes() {
	for _, prepared := range c.shapes {
		c.Fail(c.Plain.Raw(func(any) error { return prepared.Close() }))
	}
	clear(c.shapes)
}
