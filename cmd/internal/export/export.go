// Package export writes results as JSON Lines, CSV, WARC or a folder of files or Markdown,
// in order of seq and in bounded memory.
package export

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"

	"crawld/store/report"

	"github.com/klauspost/compress/gzip"
)

// Format is a kind of export.
type Format string

// The formats.
const (
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
	WARC      Format = "warc"
	Files     Format = "files"
	Markdown  Format = "markdown"
)

// IsFolder reports whether the format is a folder of files, rather than one stream.
func (f Format) IsFolder() bool { return f == Files || f == Markdown }

// Export is one run of an export.
type Export struct {
	Results report.ExportRange
	// Changes, unless it is nil, are the rows of JSON Lines or CSV in place of Results.
	Changes *report.ChangeRange
	Format  Format
	// Text adds each page's text to JSON Lines and CSV.
	Text bool
	// Items names a field whose records are the rows of JSON Lines or CSV, in place of the results.
	Items string
	// BOM starts CSV with a byte-order mark.
	BOM bool
	// Software is named in a WARC.
	Software string
	// Database is the path of the main file, which an export must not replace.
	Database string

	// Written is how many results, or records, were written.
	Written int64

	withoutBody, notDone, notPages, withoutContent int64
	tooManyFields                                  bool
}

// Notes says what a finished export left out.
func (e *Export) Notes() (notes []string) {
	if unfinished := e.Results.Unfinished(); unfinished > 0 {
		notes = append(notes, fmt.Sprintf("Left out, as the batch has unfinished jobs: %d. crawld wait waits for them.", unfinished))
	}
	if e.notDone > 0 {
		notes = append(notes, fmt.Sprintf("Left out, as failed or cancelled: %d.", e.notDone))
	}
	if e.withoutBody > 0 {
		notes = append(notes, fmt.Sprintf("Left out, as no body is stored: %d.", e.withoutBody))
	}
	if e.notPages > 0 {
		notes = append(notes, fmt.Sprintf("Left out, as neither HTML nor plain text: %d.", e.notPages))
	}
	if e.withoutContent > 0 {
		notes = append(notes, fmt.Sprintf("Left out, as empty or too large to read: %d.", e.withoutContent))
	}
	if e.tooManyFields {
		notes = append(notes, fmt.Sprintf("Only the first %d fields have columns; all are in the columns that hold JSON.", maxFields))
	}
	return notes
}

// ToStream writes any format but a folder to w.
func (e *Export) ToStream(ctx context.Context, w io.Writer) error { return e.stream(ctx, w, false) }

func (e *Export) stream(ctx context.Context, w io.Writer, compress bool) error {
	out := bufio.NewWriterSize(w, 256<<10)
	var err error
	switch {
	case e.Format == WARC:
		err = e.writeWARC(ctx, out, compress)
	case compress:
		zipped := gzip.NewWriter(out)
		err = cmp.Or(e.writeTable(ctx, zipped), zipped.Close())
	default:
		err = e.writeTable(ctx, out)
	}
	return cmp.Or(err, out.Flush())
}

// each visits the results without their secrets.
func (e *Export) each(ctx context.Context, part report.ExportPart, visit func(*report.ExportRow) error) error {
	return e.Results.Each(ctx, part, func(r *report.ExportRow) error {
		redact(r)
		return visit(r)
	})
}
