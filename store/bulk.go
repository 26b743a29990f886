package store

import (
	"context"
	"strings"
)

// bulkStatement is SQL with "VALUES ..." standing for rows of width values.
type bulkStatement struct {
	width int
	query string
}

// bulkShape is one prepared form of a bulkStatement. Binding is much of a row's
// cost and most columns are empty, so only those in the set bound are parameters.
type bulkShape struct {
	statement *bulkStatement
	rows      int
	bound     uint64
}

// maxShapes bounds the memory of prepared statements however varied the rows are.
const maxShapes = 160

// bulk runs statement over all the rows in values, many at a time: a statement
// that fires a trigger or touches several indexes costs more than its row does.
// It overwrites values, and reports whether every row changed one in the table.
func (c *connection) bulk(statement *bulkStatement, values []any) (all bool) {
	all = true
	width := statement.width
	var bound uint64
	for rest := values; len(rest) > 0; rest = rest[width:] {
		for i, value := range rest[:width] {
			if value != nil {
				bound |= 1 << i
			}
		}
	}
	for _, rows := range [...]int{64, 8, 1} {
		for count := rows * width; len(values) >= count && c.err == nil; values = values[count:] {
			args := values[:0]
			for rest := values[:count]; len(rest) > 0; rest = rest[width:] {
				for i, value := range rest[:width] {
					if bound&(1<<i) != 0 {
						args = append(args, value)
					}
				}
			}
			all = c.execShape(bulkShape{statement, rows, bound}, args) == int64(rows) && all
		}
	}
	return all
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
	cells := make([]string, s.statement.width)
	for i := range cells {
		if cells[i] = "NULL"; s.bound&(1<<i) != 0 {
			cells[i] = "?"
		}
	}
	row := "(" + strings.Join(cells, ",") + ")"
	return strings.Replace(s.statement.query, "...", row+strings.Repeat(","+row, s.rows-1), 1)
}
