package store

import "strings"

// bulkStatement is SQL that takes many rows at a time, since starting a statement
// that has triggers and indexes costs more than a row does. $rows in query stands
// for a SELECT of them, and $columns, in an INSERT, for the names of its columns.
type bulkStatement struct {
	columns []string
	query   string
}

func newBulkStatement(columns, query string) *bulkStatement {
	return &bulkStatement{strings.Fields(strings.ReplaceAll(columns, ",", " ")), query}
}

const (
	bulkRows = 64
	// SQLite copies a statement's values, so large ones go a few at a time.
	bulkBytes = 512 << 10
)

// bulk runs a statement over rows that it is given one cell at a time, in the order
// of the statement's columns. It may run it at the end of any row; flush runs the rest.
type bulk struct {
	conn      *connection
	statement *bulkStatement

	// cells holds the rows not yet run, and last each column's latest cell, which
	// the next row reuses if it can: making a value an "any" allocates.
	cells, last []any
	column      int
	rows, bytes int
	// filled holds the columns that were ever not NULL, and varying those that ever changed.
	filled, varying columnSet
	missed          bool

	lastMilli int64
	lastTime  string
}

func (c *connection) bulk(statement *bulkStatement) *bulk {
	return &bulk{conn: c, statement: statement, last: make([]any, len(statement.columns))}
}

// text adds NULL for an empty text.
func (b *bulk) text(value string) *bulk {
	if value == "" {
		return b.null()
	}
	b.bytes += len(value)
	return addCell(b, value)
}

func (b *bulk) integer(value int64) *bulk { return addCell(b, value) }

// nonzero adds NULL for 0.
func (b *bulk) nonzero(value int64) *bulk { return b.integerIf(value != 0, value) }

func (b *bulk) integerIf(known bool, value int64) *bulk {
	if !known {
		return b.null()
	}
	return addCell(b, value)
}

// blob adds NULL for nil. value must stay as it is until the flush.
func (b *bulk) blob(value []byte) *bulk {
	if value == nil {
		return b.null()
	}
	b.bytes += len(value)
	return b.change(value)
}

func (b *bulk) time(value Time) *bulk {
	if value.IsZero() {
		return b.null()
	}
	if milli := value.UnixMilli(); milli != b.lastMilli || b.lastTime == "" {
		b.lastMilli, b.lastTime = milli, value.String()
	}
	return b.text(b.lastTime)
}

// scanned adds a value as the driver read it.
func (b *bulk) scanned(value any) *bulk {
	if value == nil {
		return b.null()
	}
	return b.change(value)
}

func (b *bulk) null() *bulk {
	if b.last[b.column] != nil {
		return b.change(nil)
	}
	return b.repeat()
}

func addCell[T string | int64](b *bulk, value T) *bulk {
	if last, ok := b.last[b.column].(T); ok && last == value {
		return b.repeat()
	}
	return b.change(value)
}

// change adds a cell that is not the one above it.
func (b *bulk) change(cell any) *bulk {
	b.last[b.column] = cell
	b.filled |= 1 << b.column
	if b.rows > 0 {
		b.varying |= 1 << b.column
	}
	return b.repeat()
}

func (b *bulk) repeat() *bulk {
	b.cells = append(b.cells, b.last[b.column])
	if b.column++; b.column == len(b.last) {
		b.column = 0
		if b.rows++; len(b.cells) == bulkRows*len(b.last) || b.bytes >= bulkBytes {
			b.flush()
		}
	}
	return b
}

// flush runs the rows that are left, and reports whether every row so far changed
// one in the table.
func (b *bulk) flush() (all bool) {
	// The first column always counts as varying, so that rows exist.
	shape := bulkShape{statement: b.statement, varying: b.varying | 1}
	if len(b.cells) < bulkRows*len(b.last) {
		shape.varying |= b.filled // a few rows are not worth more shapes
	}
	shape.shared = b.filled &^ shape.varying
	rest := b.cells
	for _, shape.rows = range [...]int{bulkRows, 8, 1} {
		for count := shape.rows * len(b.last); len(rest) >= count; rest = rest[count:] {
			b.missed = b.conn.execShape(shape, rest[:count]) != int64(shape.rows) || b.missed
		}
	}
	b.cells, b.bytes = b.cells[:0], 0
	return !b.missed
}
