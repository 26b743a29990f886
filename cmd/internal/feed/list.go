package feed

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
)

// hashValue matches a first cell that a spreadsheet writes with a leading #: a
// number such as #1002, or an error such as #N/A or #REF! in any language.
var hashValue = regexp.MustCompile(`^#(\d+|N/\p{Lu}|NV|[¡¿\p{Lu}][\p{Lu}/0]*[!?])([,;\t]|$)`)

// isComment tells a remark, or a URL that was commented out, from a row whose
// first cell starts with #.
func isComment(cells []string) bool {
	first := trim(cells[0])
	rest, marked := strings.CutPrefix(first, "#")
	if !marked || hashValue.MatchString(first) {
		return false
	}
	rest = strings.TrimLeft(rest, "#")
	return len(cells) == 1 || rest != strings.TrimSpace(rest) || strings.Contains(rest, "/") && isURL(rest)
}

// list is a file with one URL on each line.
type list struct {
	// headerLine is the line that says url, or 0.
	headerLine int
	// namedAsTable is set for a .csv or .tsv file.
	namedAsTable bool
}

// checkAlone refuses an unquoted line that may hold more than its URL. A comma
// can be part of a URL or end it, so it is refused where the file looks like a table.
func (l list) checkAlone(text string) error {
	beforeQuery, _, _ := strings.Cut(text, "?")
	hasCells := l.namedAsTable && strings.ContainsAny(text, ",;\t")
	switch {
	case hasCells && l.headerLine == 0:
		return errors.New("there are several columns but none is called url: add a header line, " +
			"or name the column with --url-column")
	case hasCells, l.headerLine > 0 && strings.Contains(beforeQuery, ","):
		return errors.New("the row has several cells but the header one: name each column in the header, " +
			"or put the URL in double quotes if the comma or semicolon is part of it")
	case strings.ContainsFunc(text, unicode.IsSpace):
		return errors.New("a list has one URL on each line, and nothing else: remove the text after the space, " +
			"or write the space as %20 if it is part of the URL")
	}
	return nil
}

func (f *Feed) readList(in io.Reader, l list) error {
	row, mayBeHeader := NewRow(nil), l.headerLine == 0
	return f.eachLine(in, l.headerLine, func(line int, text string) error {
		quoted := false
		if text[0] == '"' {
			if cells, err := splitLine(text, ','); err == nil && len(cells) == 1 {
				text, quoted = trim(cells[0]), true
			}
		}
		if text == "" || isComment([]string{text}) || len(text) < 64 && f.isURLColumn(text) {
			return nil
		}
		var crowded error
		if !quoted {
			crowded = l.checkAlone(text)
		}
		if mayBeHeader && !strings.Contains(text, "://") {
			if _, err := settleCell(text); err != nil {
				return f.errorAt(line, fmt.Errorf("%w; if this is a header, name the column of URLs with --url-column", err))
			}
		}
		mayBeHeader = false
		if crowded != nil {
			return f.errorAt(line, crowded)
		}
		clear(row)
		row[urlColumn] = text
		return f.add(line, row, nil)
	})
}
