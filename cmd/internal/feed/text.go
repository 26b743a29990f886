package feed

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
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
	errEncoding = errors.New("the text is not UTF-8: name its encoding with --encoding NAME, " +
		`such as windows-1252 for Excel's "CSV" in western Europe and the Americas, or save it as "CSV UTF-8"`)
	jsonArray = regexp.MustCompile(`^\[\s*[\]{"]`)
)

func trim(text string) string { return weburl.Trim(text) }

// ParseEncoding finds an encoding by one of the names that browsers know; "" is UTF-8. That
// is passed through, so that invalid bytes are refused and not replaced.
func ParseEncoding(name string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("--encoding: %q is not an encoding such as windows-1252, shift_jis or utf-16le", name)
	}
	if found == unicode.UTF8 {
		return encoding.Nop, nil
	}
	return found, nil
}

// readText tells a file's format from its start, and reads it.
func (f *Feed) readText(file io.Reader) error {
	name := f.sources[len(f.sources)-1].name
	decoder := unicode.BOMOverride(cmp.Or(f.Encoding, encoding.Nop).NewDecoder())
	in := bufio.NewReaderSize(transform.NewReader(file, decoder), headSize)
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
		return fmt.Errorf("%s is not UTF-8 text: unpack it if it is compressed, save it as \"CSV UTF-8\", "+
			"or give --encoding NAME, such as utf-16le", name)
	case strings.HasPrefix(start, "{"):
		return f.readJSONLines(in)
	case jsonArray.MatchString(start):
		return fmt.Errorf("%s is a JSON array, not JSON Lines: pipe it through jq -cr '.[]'", name)
	case strings.HasPrefix(start, "<"):
		return fmt.Errorf("%s is XML or HTML, not a list: for a sitemap, give --sitemap and its URL", name)
	}
	extension := strings.ToLower(filepath.Ext(name))
	namedAsTable := extension == ".csv" || extension == ".tsv"
	header, found := f.findHeader(head)
	if !found {
		if holdsJSONLines(head) {
			return f.readJSONLines(in)
		}
		if f.URLColumn != "" {
			return fmt.Errorf("%s has no column %q", name, f.URLColumn)
		}
		return f.readList(in, list{namedAsTable: namedAsTable})
	}
	if _, err := in.Discard(header.end); err != nil {
		return err
	}
	if header.belowTitle {
		f.Note(fmt.Sprintf("%s: line %d is the header; the lines above it are left out.", name, header.line))
	}
	if len(header.names) == 1 {
		return f.readList(in, list{header.line, namedAsTable})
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
