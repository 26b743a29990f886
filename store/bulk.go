package store

import (
	"context"
	"strconv"
	"strings"
)

// bulkStatement is SQL with "VALUES ..." standing for rows of width values.
type bulkStatement struct {
	width int
	query string
}

// columnBits is a set of a row's columns.
type columnBits uint64

func (s columnBits) has(column int) bool { return s&(1<<column) != 0 }

// bulkShape is one prepared form of a bulkStatement. Binding is much of a row's
// cost, so only the varying columns are bound for each row. A text that all the
// rows share is bound once, and a column that is always NULL not at all.
type bulkShape struct {
	statement       *bulkStatement
	rows            int
	shared, varying columnBits
}

const (
	bulkRows = 64
	// maxShapes bounds the memory of prepared statements however varied the rows are.
	maxShapes = 160
)

// bulk runs statement over all the rows in values, many at a time: a statement
// that fires a trigger or touches several indexes costs more than its row does.
// It reports whether every row changed one in the table.
func (c *connection) bulk(statement *bulkStatement, values []any) (all bool) {
	if len(values) == 0 {
		return true
	}
	shape := shapeOf(statement, values)
	var args []any
	all = true
	for _, shape.rows = range [...]int{bulkRows, 8, 1} {
		for count := shape.rows * statement.width; len(values) >= count && c.err == nil; values = values[count:] {
			args = appendColumns(args[:0], values[:statement.width], shape.shared)
			for rest := values[:count]; len(rest) > 0; rest = rest[statement.width:] {
				args = appendColumns(args, rest[:statement.width], shape.varying)
			}
			all = c.execShape(shape, args) == int64(shape.rows) && all
		}
	}
	return all
}

// shapeOf sorts the columns. The first always counts as varying, so that rows exist.
func shapeOf(statement *bulkStatement, values []any) bulkShape {
	shape := bulkShape{statement: statement, varying: 1}
	many := len(values) >= bulkRows*statement.width // a few rows are not worth more shapes
	for column, first := range values[:statement.width] {
		_, isText := first.(string)
		same := column > 0 && (first == nil || isText && many)
		for i := column; same && i < len(values); i += statement.width {
			same = values[i] == first // never two slices, which would panic
		}
		if !same {
			shape.varying |= 1 << column
		} else if isText {
			shape.shared |= 1 << column
		}
	}
	return shape
}

func appendColumns(args, row []any, columns columnBits) []any {
	for column, value := range row {
		if columns.has(column) {
			args = append(args, value)
		}
	}
	return args
}

func (c *connection) execShape(shape bulkShape, args []any) (changed int64) {
	prepared := c.shapes[shape]
	if prepared == nil {
		if len(c.shapes) >= maxShapes {
			c.forgetShapes()
		}
		var err error
		if prepared, err = c.conn.PreparexContext(context.Background(), shape.sql()); err != nil {
			c.fail(err)
			return 0
		}
		c.shapes[shape] = prepared
	}
	return c.run(prepared, args)
}

func (c *connection) forgetShapes() {
	for _, prepared := range c.shapes {
		c.fail(prepared.Close())
	}
	clear(c.shapes)
}

func (s bulkShape) sql() string {
	cells, bound := make([]string, s.statement.width), 0
	for column := range cells {
		cell := "NULL"
		if s.shared.has(column) {
			cell = "?"
		} else if s.varying.has(column) {
			bound++
			cell = "r.column" + strconv.Itoa(bound)
		}
		cells[column] = cell + " AS column" + strconv.Itoa(column+1)
	}
	row := "(?" + strings.Repeat(",?", bound-1) + ")"
	// An upsert's SELECT needs a WHERE.
	rows := "SELECT " + strings.Join(cells, ", ") + " FROM (VALUES " + row + strings.Repeat(","+row, s.rows-1) + ") r WHERE true"
	return strings.Replace(s.statement.query, "VALUES ...", rows, 1)
}
