package sqlconn

import (
	"database/sql"
	"fmt"

	"crawld/store"
)

// Users may write anything into a column, and no row may wedge the daemon. These
// scanners read NULL, and a value of the wrong type, as the zero value.

// Text scans any value as text.
type Text string

func (t *Text) Scan(src any) error {
	switch value := src.(type) {
	case nil:
		*t = ""
	case string:
		*t = Text(value)
	case []byte:
		*t = Text(value)
	default:
		*t = Text(fmt.Sprint(value))
	}
	return nil
}

type integerTarget[T int | int64] struct{ into *T }

// Integer scans a whole number.
func Integer[T int | int64](into *T) sql.Scanner { return integerTarget[T]{into} }

func (i integerTarget[T]) Scan(src any) error {
	value, _ := src.(int64)
	*i.into = T(value)
	return nil
}

// Flag scans a truth value.
type Flag bool

func (f *Flag) Scan(src any) error {
	value, _ := src.(int64)
	*f = value != 0
	return nil
}

// LooseTime scans a time in the stored form.
type LooseTime store.Time

func (t *LooseTime) Scan(src any) error {
	if (*store.Time)(t).Scan(src) != nil {
		*t = LooseTime{}
	}
	return nil
}

// SQLTime is SQL that gives column, in any form that an INSERT accepts, in the
// stored form; NULL if it is empty or unreadable.
func SQLTime(column string) string {
	return fmt.Sprintf(`iif(%[1]s <> '', iif(%[1]s GLOB '*[^0-9.]*', strftime('%%Y-%%m-%%d %%H:%%M:%%f', %[1]s),
		strftime('%%Y-%%m-%%d %%H:%%M:%%f', %[1]s + 0, 'unixepoch')), NULL)`, column)
}

// OrNull binds a zero value as NULL.
func OrNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}
