package export

import (
	"context"
	"encoding/json"
	"io"

	"crawld/fetcher/weburl"
	"crawld/store/report"
)

// changeColumns are those of the view changes.
var changeColumns = []string{"seq", "schedule", "batch", "url", "key", "kind", "field", "old", "new", "run_id", "started_at"}

func (e *Export) writeChanges(ctx context.Context, out io.Writer) error {
	table, err := e.newTable(out, changeColumns)
	if err != nil {
		return err
	}
	err = e.Changes.Each(ctx, func(c *report.ChangeRow) error {
		e.Written++
		return table.write([]cell{
			numberCell(c.Seq), textCell(c.Schedule), textCell(c.Batch), textCell(c.URL), textCell(weburl.RedactText(c.Key)),
			textCell(string(c.Kind)), textCell(c.Field), changedValue(c.Old), changedValue(c.New), numberCell(c.RunID), textCell(c.StartedAt),
		})
	})
	if err != nil {
		return err
	}
	return table.flush()
}

// changedValue keeps a JSON value's type, and gives a string without its quotes.
func changedValue(value string) cell {
	value = weburl.RedactText(value)
	var text string
	if json.Unmarshal([]byte(value), &text) == nil {
		return textCell(text)
	}
	return jsonCell(value)
}
