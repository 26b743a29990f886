package store

import "fmt"

// Users may write anything into a column, and no row may wedge the daemon. These
// scanners read NULL, and a value of the wrong type, as the zero value.

type text string

func (t *text) Scan(src any) error {
	switch value := src.(type) {
	case nil:
		*t = ""
	case string:
		*t = text(value)
	case []byte:
		*t = text(value)
	default:
		*t = text(fmt.Sprint(value))
	}
	return nil
}

type integerTarget[T int | int64] struct{ into *T }

func integer[T int | int64](into *T) integerTarget[T] { return integerTarget[T]{into} }

func (i integerTarget[T]) Scan(src any) error {
	value, _ := src.(int64)
	*i.into = T(value)
	return nil
}

type flag bool

func (f *flag) Scan(src any) error {
	value, _ := src.(int64)
	*f = value != 0
	return nil
}

type looseTime Time

func (t *looseTime) Scan(src any) error {
	if (*Time)(t).Scan(src) != nil {
		*t = looseTime{}
	}
	return nil
}
