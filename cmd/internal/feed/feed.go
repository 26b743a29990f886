// Package feed turns URLs, lists, CSV and JSON Lines into checked rows for the inbox.
package feed

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
	"golang.org/x/text/encoding"

	"crawld/fetcher/weburl"
	"crawld/scheduler/rules"
	"crawld/store"
)

// Row holds a value for each of store.InputColumns; "" is the default.
type Row []string

// NewRow builds a row from values by column name.
func NewRow(values map[string]string) Row {
	row := make(Row, len(store.InputColumns))
	for name, value := range values {
		row[column(name)] = value
	}
	return row
}

// Batch is the row's batch.
func (r Row) Batch() string { return r[batchColumn] }

// column is the place of an input column in a Row, or -1.
func column(name string) int { return slices.Index(store.InputColumns, name) }

var (
	urlColumn         = column("url")
	endpointColumn    = column("endpoint")
	methodColumn      = column("method")
	headersColumn     = column("headers")
	bodyColumn        = column("body")
	optionsColumn     = column("options")
	runAtColumn       = column("run_at")
	expiresAtColumn   = column("expires_at")
	batchColumn       = column("batch")
	dedupeKeyColumn   = column("dedupe_key")
	metaColumn        = column("meta")
	fallbackColumn    = column("fallback")
	extractColumn     = column("extract")
	sitemapColumn     = column("sitemap")
	assetsColumn      = column("assets")
	includeColumn     = column("include")
	excludeColumn     = column("exclude")
	nextColumn        = column("next")
	followColumn      = column("follow")
	maxAttemptsColumn = column("max_attempts")
)

// Feed reads one command's arguments, in bounded memory.
type Feed struct {
	// Defaults fills the columns that a row leaves empty.
	Defaults Row
	// URLColumn names the column of URLs, where that is not url.
	URLColumn string
	// AsMeta names columns that go into meta though they are called like input
	// columns. "all" stands for every one but the URL's.
	AsMeta []string
	// Encoding is that of files without a byte-order mark; nil is UTF-8.
	Encoding encoding.Encoding
	Stdin    io.Reader
	// Add takes each row, and must copy it. Where explains place.
	Add func(place int64, row []string) error
	// Note is told how a file was understood.
	Note func(text string)

	sources    []source
	forms      rules.Forms
	keyedByAll bool // a row has used the default dedupe_key
}

type source struct {
	name   string
	isFile bool
}

// A place is a source's index, and below that a line number.
const lineBits = 40

// Where names the argument, or the file and line, of a place.
func (f *Feed) Where(place int64) string {
	from := f.sources[place>>lineBits]
	if !from.isFile {
		return from.name
	}
	return fmt.Sprintf("%s, line %d", from.name, place&(1<<lineBits-1))
}

// place is that of a line of the source being read.
func (f *Feed) place(line int) int64 { return int64(len(f.sources)-1)<<lineBits | int64(line) }

func (f *Feed) errorAt(line int, err error) error {
	return fmt.Errorf("%s: %w", f.Where(f.place(line)), err)
}

// Read takes the next argument: a URL, a file, or - for standard input.
func (f *Feed) Read(arg string) error {
	if arg == "-" {
		f.sources = append(f.sources, source{"standard input", true})
		return f.readText(f.Stdin)
	}
	if !strings.Contains(arg, "://") {
		info, err := os.Stat(arg)
		switch {
		case err == nil && !info.IsDir():
			return f.readFile(arg)
		case namesSite(arg):
		case err == nil:
			return fmt.Errorf("%s is a folder: name the files in it", arg)
		case strings.Contains(arg, "@"): // not quoted, as it may hold a password
			return fmt.Errorf("argument %d is no file, and a URL with a user name starts with https://", len(f.sources)+1)
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("there is no file %s; if that is a URL, start it with https://", arg)
		default:
			return err
		}
	}
	// Errors name a URL by its position, as it may hold a password.
	f.sources = append(f.sources, source{name: fmt.Sprintf("argument %d", len(f.sources)+1)})
	return f.add(0, NewRow(map[string]string{"url": arg}), nil)
}

func (f *Feed) readFile(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	f.sources = append(f.sources, source{name, true})
	return f.readText(file)
}

// namesSite tells example.com/a from a mistyped urls.txt by its top-level domain.
func namesSite(arg string) bool {
	settled, err := weburl.Settle(arg)
	if err != nil || strings.HasPrefix(arg, ".") {
		return false
	}
	if strings.Contains(settled.Host, ":") {
		return true
	}
	if _, err := netip.ParseAddr(settled.Host); err == nil {
		return strings.Contains(arg, settled.Host) // not 12.50, which a browser reads as 12.0.0.50
	}
	switch top := strings.TrimPrefix(path.Ext("."+settled.Host), "."); top {
	case "localhost", "example", "test":
		return true
	case "zip", "md", "sh", "py", "new", "data", "tab": // domains, but more often the end of a file's name
		return strings.Contains(arg, "/")
	default:
		_, icann := publicsuffix.PublicSuffix("site." + top)
		return icann
	}
}

// add completes, checks and hands on a row. extras are its other columns.
func (f *Feed) add(line int, row Row, extras []member) error {
	if err := f.complete(row, extras); err != nil {
		return f.errorAt(line, err)
	}
	return f.Add(f.place(line), row)
}
