package feed

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"crawld/fetcher/weburl"
	"crawld/store"
)

// header is the line that names a table's columns.
type header struct {
	names     []string
	separator rune
	line      int
	// end is the offset of the first row.
	end        int
	belowTitle bool
}

// findHeader looks for a line with a url column, above the first URL.
func (f *Feed) findHeader(head string) (h header, found bool) {
	for text := range strings.Lines(head) {
		if h.line++; h.line > maxLinesBefore {
			break
		}
		start := h.end
		h.end += len(text)
		for _, h.separator = range ",;\t|" {
			reader := newCSVReader(strings.NewReader(head[start:]), h.separator)
			names, err := reader.Read()
			if err != nil || trim(text) == "" || !slices.ContainsFunc(names, f.isURLColumn) ||
				strings.Contains(names[0], "/") && isURL(names[0]) {
				continue
			}
			// A name may hold a line break.
			h.names, h.end = names, start+int(reader.InputOffset())
			h.line += strings.Count(strings.TrimSuffix(head[start:h.end], "\n"), "\n")
			return h, true
		}
		if isURL(text) {
			break
		}
		h.belowTitle = h.belowTitle || trim(text) != ""
	}
	return header{}, false
}

func isURL(text string) bool {
	_, err := weburl.Settle(text)
	return err == nil
}

func newCSVReader(in io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(in)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// splitLine splits one row, and takes a quote inside an unquoted cell as text.
func splitLine(text string, separator rune) ([]string, error) {
	reader := newCSVReader(strings.NewReader(text+"\n"), separator)
	reader.LazyQuotes = true
	cells, err := reader.Read()
	if err == nil && strings.HasSuffix(cells[len(cells)-1], "\n") {
		return nil, csv.ErrQuote
	}
	return cells, err
}

// tableColumn is where the cells of one column go.
type tableColumn struct {
	destination int
	metaName    string
}

func (f *Feed) mapColumns(h header) ([]tableColumn, error) {
	columns := make([]tableColumn, len(h.names))
	taken, uses := make([]bool, len(store.InputColumns)), map[string]int{}
	for i, name := range h.names {
		if !utf8.ValidString(name) {
			return nil, f.errorAt(h.line, errEncoding)
		}
		to := f.destination(name)
		if to != toMeta {
			if taken[to] {
				return nil, f.errorAt(h.line, fmt.Errorf("two columns are called %s: rename one", store.InputColumns[to]))
			}
			taken[to] = true
		}
		if name = trim(name); name == "" {
			name = fmt.Sprintf("column_%d", i+1)
		}
		for uses[name]++; uses[name] > 1; uses[name]++ {
			name = fmt.Sprintf("%s_%d", name, uses[name])
		}
		columns[i] = tableColumn{to, name}
	}
	f.noteSettings(taken)
	return columns, nil
}

// readTable reads the rows below a header.
func (f *Feed) readTable(in io.Reader, h header) error {
	columns, err := f.mapColumns(h)
	if err != nil {
		return err
	}
	var (
		rows   = newRowReader(in, h)
		row    = NewRow(nil)
		extras []member
		values jx.Writer
	)
	for {
		cells, line, err := rows.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return f.errorAt(line, err)
		}
		clear(row)
		values.Reset()
		extras = extras[:0]
		blank := true
		for i, cell := range cells {
			text := trim(cell)
			switch {
			case text == "" || text == endOfFileMark:
				continue
			case !utf8.ValidString(text):
				return f.errorAt(line, errEncoding)
			case i >= len(columns):
				return f.errorAt(line, fmt.Errorf("the row has %d cells but the header %d: "+
					"put a cell that contains %q in double quotes", len(cells), len(columns), h.separator))
			case columns[i].destination == toMeta:
				start := len(values.Buf)
				values.Str(text)
				extras = append(extras, member{columns[i].metaName, values.Buf[start:]})
			case columns[i].destination == bodyColumn:
				row[bodyColumn] = cell
			default:
				row[columns[i].destination] = text
			}
			blank = false
		}
		switch url := row[urlColumn]; {
		case blank || f.isURLColumn(url): // joined files repeat their header
		case isComment(cells) && !isURL(url):
		case url == "":
			return f.errorAt(line, fmt.Errorf("the cell under %s is empty: fill it, or delete the row", f.urlName()))
		default:
			if err := f.add(line, row, extras); err != nil {
				return err
			}
		}
	}
}

// rowReader reads CSV strictly, since an unclosed quote would otherwise swallow
// rows without a word. It keeps the text of the current row to bound its size,
// and to forgive a bare quote, as in 27" monitor.
type rowReader struct {
	in     io.Reader
	csv    *csv.Reader
	header header
	unread bytes.Buffer // from the end of the last row
	line   int          // the last line that was read
}

func newRowReader(in io.Reader, h header) *rowReader {
	r := &rowReader{in: in, header: h, line: h.line}
	r.csv = newCSVReader(r, h.separator)
	return r
}

func (r *rowReader) Read(p []byte) (int, error) {
	if r.unread.Len() > maxRowSize {
		return 0, fmt.Errorf("%w: is a quote left open?", errRowSize)
	}
	n, err := r.in.Read(p)
	r.unread.Write(p[:n])
	return n, err
}

// next returns a row and the line on which it starts.
func (r *rowReader) next() (cells []string, line int, err error) {
	start := r.csv.InputOffset()
	cells, err = r.csv.Read()
	consumed := r.unread.Next(int(r.csv.InputOffset() - start))
	text := bytes.TrimLeft(consumed, "\r\n")
	line = r.line + 1 + bytes.Count(consumed[:len(consumed)-len(text)], []byte("\n"))
	r.line += bytes.Count(consumed, []byte("\n"))
	if errors.Is(err, csv.ErrBareQuote) {
		cells, err = splitLine(string(text), r.header.separator)
	}
	if errors.Is(err, csv.ErrQuote) {
		err = errors.New(`a quoted cell is not closed, or has text after its closing quote: write a quote inside it as ""`)
	}
	return cells, line, err
}
