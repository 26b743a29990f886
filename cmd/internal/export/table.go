package export

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"crawld/cmd/internal/plain"
	"crawld/store/report"
)

// writeTable writes JSON Lines or CSV, which have the same columns.
func (e *Export) writeTable(ctx context.Context, out io.Writer) error {
	if e.Changes != nil {
		return e.writeChanges(ctx, out)
	}
	if e.Items != "" {
		return e.writeItems(ctx, out)
	}
	meta, extracted, err := e.findFields(ctx)
	if err != nil {
		return err
	}
	names, part := columnNames(resultColumns, []string{"text"}, meta, extracted), report.ExportColumns
	if e.Text {
		names, part = append(names, "text"), report.ExportText
	}
	table, err := e.newTable(out, names)
	if err != nil {
		return err
	}
	var cells []cell
	err = e.each(ctx, part, func(r *report.ExportRow) error {
		cells = extracted.appendCells(meta.appendCells(appendResult(cells[:0], r), r.Meta), r.Extracted)
		if r.Content != nil {
			cells = append(cells, cell{string(r.Content), isText})
		} else if e.Text {
			cells = append(cells, cell{})
		}
		e.Written++
		return table.write(cells)
	})
	if err != nil {
		return err
	}
	return table.flush()
}

func (e *Export) newTable(out io.Writer, names []string) (rowWriter, error) {
	if e.Format == CSV {
		return newCSVWriter(out, names, e.BOM)
	}
	return &jsonWriter{out: out, names: names}, nil
}

type rowWriter interface {
	write(cells []cell) error
	flush() error
}

type jsonWriter struct {
	out   io.Writer
	names []string
	row   jx.Encoder
	line  []byte
}

func (w *jsonWriter) write(cells []cell) error {
	w.row.Reset()
	w.row.ObjStart()
	for i, c := range cells {
		w.row.FieldStart(w.names[i])
		switch c.kind {
		case absent:
			w.row.Null()
		case isText:
			w.row.Str(c.text)
		case isJSON:
			w.row.RawStr(c.text)
		}
	}
	w.row.ObjEnd()
	w.line = append(appendInertJSON(w.line[:0], w.row.Bytes()), '\n')
	_, err := w.out.Write(w.line)
	return err
}

func (*jsonWriter) flush() error { return nil }

// appendInertJSON puts JSON on one line, and escapes what JSON allows in a string
// but a terminal or a line splitter acts on. The value stays the same, except
// that bytes which are not UTF-8 become U+FFFD.
func appendInertJSON(line, text []byte) []byte {
	start := 0
	for i := 0; i < len(text); {
		if text[i] >= ' ' && text[i] <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case r < ' ': // space between tokens, as strings have these escaped
			line, start = append(line, text[start:i]...), i+size
		case r < 0xA0 || r == utf8.RuneError || r == '\u2028' || r == '\u2029' || unicode.Is(unicode.Bidi_Control, r):
			line, start = fmt.Appendf(append(line, text[start:i]...), `\u%04x`, r), i+size
		}
		i += size
	}
	return append(line, text[start:]...)
}

type csvWriter struct {
	csv    *csv.Writer
	record []string
}

func newCSVWriter(out io.Writer, names []string, bom bool) (*csvWriter, error) {
	if bom {
		if _, err := io.WriteString(out, "\uFEFF"); err != nil {
			return nil, err
		}
	}
	header := make([]cell, len(names))
	for i, name := range names {
		header[i] = textCell(name)
	}
	w := &csvWriter{csv: csv.NewWriter(out)}
	return w, w.write(header)
}

func (w *csvWriter) write(cells []cell) error {
	w.record = w.record[:0]
	for _, c := range cells {
		w.record = append(w.record, inertCell(c.text))
	}
	return w.csv.Write(w.record)
}

func (w *csvWriter) flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

var (
	signedNumber = regexp.MustCompile(`^[-+][0-9]+([.,][0-9]+)*([eE][-+]?[0-9]+)?$`)
	// Direction marks are invisible and common in prices, so they go without a trace.
	harmlessControls = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", " ", "\u200e", "", "\u200f", "", "\u061c", "")
)

// inertCell keeps a terminal and a spreadsheet from acting on text.
func inertCell(text string) string {
	if !isPrintableASCII(text) {
		text = plain.Text(harmlessControls.Replace(text))
	}
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, unicode.IsSpace))
	if strings.ContainsRune("=+-@＝＋－＠", first) && !signedNumber.MatchString(text) {
		return "'" + text
	}
	return text
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if c := text[i]; c > '~' || c < ' ' && c != '\n' {
			return false
		}
	}
	return true
}
