package export

import (
	"context"
	"fmt"
	"io"

	"github.com/go-faster/jx"

	"crawld/store/report"
)

// itemColumns are those of the view items.
var itemColumns = []string{"job_id", "batch", "url", "field", "n", "data"}

// writeItems writes a row for each record of the field Items.
func (e *Export) writeItems(ctx context.Context, out io.Writer) error {
	members, err := e.findRecordFields(ctx)
	if err != nil {
		return err
	}
	table, err := e.newTable(out, columnNames(itemColumns, nil, members))
	if err != nil {
		return err
	}
	var cells []cell
	err = e.each(ctx, report.ExportColumns, func(r *report.ExportRow) error {
		records, _ := recordsIn(r.Extracted, e.Items)
		for i, record := range records {
			cells = append(cells[:0], numberCell(r.JobID), textCell(r.Batch), textCell(r.URL), textCell(e.Items),
				numberCell(int64(i+1)), cell{record, isJSON})
			cells = members.appendCells(cells, record)
			e.Written++
			if err := table.write(cells); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return table.flush()
}

// findRecordFields goes through the results once for the names in their records.
func (e *Export) findRecordFields(ctx context.Context) (*fieldSet, error) {
	members := newFieldSet("data.")
	var anyFields, anyList bool
	err := e.Results.Each(ctx, report.ExportFields, func(r *report.ExportRow) error {
		records, isList := recordsIn(r.Extracted, e.Items)
		anyFields, anyList = anyFields || r.Extracted != "", anyList || isList
		for _, record := range records {
			e.learnFields(members, record, maxFields)
		}
		return nil
	})
	if err == nil && anyFields && !anyList {
		err = fmt.Errorf("none of these results has a list of records called %q: --items takes the name of a field with \"each\"", e.Items)
	}
	return members, err
}

// recordsIn gives the objects in a field's list, and whether it is a list that holds nothing else.
func recordsIn(fields, field string) (records []string, isList bool) {
	eachMember(fields, func(name []byte, value *jx.Decoder) error {
		if string(name) != field || value.Next() != jx.Array {
			return value.Skip()
		}
		isList = true
		return value.Arr(func(item *jx.Decoder) error {
			raw, err := item.Raw()
			if raw.Type() == jx.Object {
				records = append(records, string(raw))
			} else {
				isList = false
			}
			return err
		})
	})
	return records, isList
}
