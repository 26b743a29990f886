package queue

import (
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// selectInput reads store.InputColumns so that no content can fail the scan.
var selectInput = func() string {
	columns := slices.Clone(store.InputColumns)
	for i, target := range inputTargets(new(store.Input)) {
		if _, isTime := target.(*sqlconn.LooseTime); isTime {
			columns[i] = sqlconn.SQLTime(columns[i])
		}
	}
	return strings.Join(columns, ", ")
}()

// inputTargets returns where to scan selectInput.
func inputTargets(in *store.Input) (targets []any) {
	for _, field := range reflect.ValueOf(in).Elem().Fields() {
		switch field := field.Addr().Interface().(type) {
		case *string:
			targets = append(targets, (*sqlconn.Text)(field))
		case *int:
			targets = append(targets, sqlconn.Integer(field))
		case *int64:
			targets = append(targets, sqlconn.Integer(field))
		case *bool:
			targets = append(targets, (*sqlconn.Flag)(field))
		case *store.Time:
			targets = append(targets, (*sqlconn.LooseTime)(field))
		}
	}
	return targets
}

// addInput adds the cells of store.InputColumns to a row. Zero values become NULL,
// but for the URL and the priority, which jobs are found and sorted by.
func addInput(row *sqlconn.Bulk, in *store.Input) *sqlconn.Bulk {
	fields := reflect.ValueOf(in).Elem()
	for i, name := range store.InputColumns {
		switch field := fields.Field(i); {
		case name == "url":
			row.Verbatim(in.URL)
		case name == "priority":
			row.Integer(in.Priority)
		case name == "body" && !utf8.ValidString(in.Body):
			row.Blob([]byte(in.Body))
		case field.Kind() == reflect.String:
			row.Text(field.String())
		case field.Kind() == reflect.Bool:
			row.Nonzero(sqlconn.Bit(field.Bool()))
		case field.CanInt():
			row.Nonzero(field.Int())
		default:
			row.Time(*field.Addr().Interface().(*store.Time))
		}
	}
	return row
}

// inputSize is roughly the memory that the input takes.
func inputSize(in *store.Input) (bytes int) {
	fields := reflect.ValueOf(in).Elem()
	for i := range store.InputColumns {
		if field := fields.Field(i); field.Kind() == reflect.String {
			bytes += field.Len()
		}
	}
	return bytes
}
