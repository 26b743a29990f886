package feed

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"crawld/fetcher/weburl"
)

const (
	// maxRowSize leaves room for the largest request body.
	maxRowSize = 16 << 20
	// The format is told from this much of the start, and a header must lie within it.
	headSize       = 256 << 10
	maxLinesBefore = 30
)

var (
	errRowSize  = fmt.Errorf("the row is longer than %d MiB", maxRowSize>>20)
	errEncoding = errors.New(`the text is not UTF-8: save the file as UTF-8 ("CSV UTF-8" in Excel), or convert it with iconv`)
	jsonArray   = regexp.MustCompile(`^\[\s*[\]{"]`)
	// textAfterURL finds a second URL, or a comment, on a line of a list.
	textAfterURL = regexp.MustCompile(`\s(#|(?i)https?://)`)
)

func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' })
}

// readText tells a file's format from its start, and reads it.
func (f *Feed) readText(file io.Reader) error {
	name := f.sources[len(f.sources)-1].name
	in := bufio.NewReaderSize(transform.NewReader(file, encoding.BOMOverride(transform.Nop)), headSize)
	peeked, err := in.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("read %s: %w", name, err)
	}
	head := string(peeked)
	if !strings.Contains(strings.TrimRight(head, "\n"), "\n") && strings.Contains(trim(head), "\r") {
		head, in = strings.ReplaceAll(head, "\r", "\n"), bufio.NewReader(returnsAsNewlines{in})
	}
	switch start := trim(head); {
	case strings.Contains(head, "\x00"):
		return fmt.Errorf("%s is not UTF-8 text: unpack it if it is compressed, or save it as \"CSV UTF-8\"", name)
	case strings.HasPrefix(start, "{"):
		return f.readJSONLines(in)
	case jsonArray.MatchString(start):
		return fmt.Errorf("%s is a JSON array, not JSON Lines: pipe it through jq -cr '.[]'", name)
	case strings.HasPrefix(start, "<"):
		return fmt.Errorf("%s is XML or HTML, not a list: for a sitemap, give --sitemap and its URL", name)
	}
	header, found := f.findHeader(head)
	if !found {
		if f.URLColumn != "" {
			return fmt.Errorf("%s has no column %q", name, f.URLColumn)
		}
		extension := strings.ToLower(filepath.Ext(name))
		return f.readList(in, 0, extension == ".csv" || extension == ".tsv")
	}
	if _, err := in.Discard(header.end); err != nil {
		return err
	}
	if header.belowTitle {
		f.Note(fmt.Sprintf("%s: line %d is the header; the lines above it are left out.", name, header.line))
	}
	if len(header.names) == 1 {
		return f.readList(in, header.line, false)
	}
	return f.readTable(in, header)
}

// returnsAsNewlines reads a file whose lines end in CR alone, as Excel's "CSV (Macintosh)" do.
type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// eachLine calls visit for the lines that are not blank, trimmed. They are
// numbered from after+1.
func (f *Feed) eachLine(in io.Reader, after int, visit func(line int, text string) error) error {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, 64<<10), maxRowSize)
	line := after + 1
	for ; scanner.Scan(); line++ {
		if !utf8.Valid(scanner.Bytes()) {
			return f.errorAt(line, errEncoding)
		}
		if text := trim(scanner.Text()); text != "" && text != endOfFileMark {
			if err := visit(line, text); err != nil {
				return err
			}
		}
	}
	switch err := scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return f.errorAt(line, errRowSize)
	case err != nil:
		return f.errorAt(line, err)
	}
	return nil
}

// endOfFileMark is what Windows' copy command leaves at the end of joined files.
const endOfFileMark = "\x1a"

// readList reads one URL a line. Where mayBeTable is set, a comma could be part
// of the URL or end it, so the line is refused.
func (f *Feed) readList(in io.Reader, after int, mayBeTable bool) error {
	row, first := NewRow(nil), after == 0
	return f.eachLine(in, after, func(line int, text string) error {
		quoted := false
		if text[0] == '"' {
			if cells, err := splitLine(text, ','); err == nil && len(cells) == 1 {
				text, quoted = trim(cells[0]), true
			}
		}
		switch {
		case text == "" || text[0] == '#' || len(text) < 64 && f.isURLColumn(text):
			return nil
		case mayBeTable && !quoted && strings.ContainsAny(text, ",;\t"):
			return f.errorAt(line, errors.New("there are several columns but none is called url: add a header line, "+
				"or name the column with --url-column"))
		case strings.ContainsAny(text, " \t") && textAfterURL.MatchString(text):
			return f.errorAt(line, errors.New("a list has one URL on each line, and nothing else"))
		}
		if first {
			first = false
			if _, err := weburl.Settle(text); err != nil {
				return f.errorAt(line, fmt.Errorf("%w; if this is a header, name the column of URLs with --url-column", err))
			}
		}
		clear(row)
		row[urlColumn] = text
		return f.add(line, row, nil)
	})
}
