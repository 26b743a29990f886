package store

import (
	"database/sql/driver"
	"fmt"
	"time"
)

const timeLayout = "2006-01-02 15:04:05.000"

// Time is an instant as the schema stores it: UTC text, and NULL for the zero
// time. The driver's own format for time.Time does not compare with SQLite's.
type Time struct{ time.Time }

// At wraps t for use in a query or a row.
func At(t time.Time) Time { return Time{t} }

// String returns the stored form, or "" for the zero time.
func (t Time) String() string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(timeLayout)
}

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) {
	if t.IsZero() {
		return nil, nil
	}
	return t.String(), nil
}

// Scan implements sql.Scanner. It takes text with or without milliseconds.
func (t *Time) Scan(src any) (err error) {
	switch text := src.(type) {
	case nil:
		*t = Time{}
	case string:
		t.Time, err = time.Parse(time.DateTime, text)
	default:
		err = fmt.Errorf("a time is stored as text, not as %T", src)
	}
	return err
}

// MarshalJSON writes RFC 3339, or null for the zero time.
func (t Time) MarshalJSON() ([]byte, error) {
	if t.IsZero() {
		return []byte("null"), nil
	}
	return t.UTC().MarshalJSON()
}
