package sqlconn

import (
	"strings"

	"crawld/store"
)

// BulkStatement is SQL that takes many rows at a time, since starting a statement
// that has triggers and indexes costs more than a row does. $rows in query stands
// for a SELECT of them, and $columns, in an INSERT, for the names of its columns.
type BulkStatement struct {
	columns []string
	query   string
}

// NewBulkStatement takes the names of the columns with commas between them.
func NewBulkStatement(columns, query string) *BulkStatement {
	return &BulkStatement{strings.Fields(strings.ReplaceAll(columns, ",", " ")), query}
}

const (
	bulkRows = 64
	// SQLite copies a statement's values, so large ones go a few at a time.
	bulkBytes = 512 << 10
)

// Bulk runs a statement over rows that it is given one cell at a time, in the order
// of the statement's columns. It may run it at the end of any row; Flush runs the rest.
type Bulk struct {
	conn      *Conn
	statement *BulkStatement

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

// Bulk starts a run of statement.
func (c *Conn) Bulk(statement *BulkStatement) *Bulk {
	return &Bulk{conn: c, statement: statement, last: make([]any, len(statement.columns))}
}

// Text adds NULL for an empty text.
func (b *Bulk) Text(value string) *Bulk {
	if value == "" {
		return b.null()
	}
	b.bytes += len(value)
	return addCell(b, value)
}

// Verbatim adds a text, even an empty one.
func (b *Bulk) Verbatim(value string) *Bulk { return addCell(b, value) }

// Integer adds a number.
func (b *Bulk) Integer(value int64) *Bulk { return addCell(b, value) }

// Nonzero adds NULL for 0.
func (b *Bulk) Nonzero(value int64) *Bulk { return b.IntegerIf(value != 0, value) }

// IntegerIf adds NULL unless known.
func (b *Bulk) IntegerIf(known bool, value int64) *Bulk {
	if !known {
		return b.null()
	}
	return addCell(b, value)
}

// Blob adds NULL for nil. value must stay as it is until the flush.
func (b *Bulk) Blob(value []byte) *Bulk {
	if value == nil {
		return b.null()
	}
	b.bytes += len(value)
	return b.change(value)
}

// Time adds NULL for the zero time.
func (b *Bulk) Time(value store.Time) *Bulk {
	if value.IsZero() {
		return b.null()
	}
	if milli := value.UnixMilli(); milli != b.lastMilli || b.lastTime == "" {
		b.lastMilli, b.lastTime = milli, value.String()
	}
	return b.Text(b.lastTime)
}

// Scanned adds a value as the driver read it.
func (b *Bulk) Scanned(value any) *Bulk {
	if value == nil {
		return b.null()
	}
	return b.change(value)
}

func (b *Bulk) null() *Bulk {
	if b.last[b.column] != nil {
		return b.change(nil)
	}
	return b.repeat()
}

func addCell[T string | int64](b *Bulk, value T) *Bulk {
	if last, ok := b.last[b.column].(T); ok && last == value {
		return b.repeat()
	}
	return b.change(value)
}

// Rows returns how many rows were added.
func (b *Bulk) Rows() int { return b.rows }

// Filled returns the names of the first column and of those that were ever not NULL.
func (b *Bulk) Filled() []string { return (b.filled | 1).of(b.statement.columns) }

// change adds a cell that is not the one above it.
func (b *Bulk) change(cell any) *Bulk {
	b.last[b.column] = cell
	b.filled |= 1 << b.column
	if b.rows > 0 {
		b.varying |= 1 << b.column
	}
	return b.repeat()
}

func (b *Bulk) repeat() *Bulk {
	b.cells = append(b.cells, b.last[b.column])
	if b.column++; b.column == len(b.last) {
		b.column = 0
		if b.rows++; len(b.cells) == bulkRows*len(b.last) || b.bytes >= bulkBytes {
			b.Flush()
		}
	}
	return b
}

// Flush runs the rows that are left, and reports whether every row so far changed
// one in the table.
func (b *Bulk) Flush() (all bool) {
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

// Bit is how SQLite stores a truth value.
func Bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
