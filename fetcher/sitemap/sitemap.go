// Package sitemap reads the URLs out of a sitemap in any of its forms.
package sitemap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"crawld/fetcher/internal/body"
	"crawld/fetcher/page"
	"crawld/fetcher/robots"
	"crawld/fetcher/weburl"
)

// The sitemap protocol's limits for one file. MaxBytes counts bytes once unzipped.
const (
	MaxBytes = 50 << 20
	MaxURLs  = 50_000
)

var (
	// ErrNotSitemap means that the body is something else, such as an HTML page.
	ErrNotSitemap = errors.New("not a sitemap")
	// ErrTooLarge means that the sitemap goes past MaxBytes or MaxURLs.
	ErrTooLarge = errors.New("the sitemap is too large")
)

// Entry is one URL of a sitemap, in canonical form.
type Entry struct {
	URL weburl.URL
	// Sitemap is set if the URL comes from an index or robots.txt, and so is itself a sitemap.
	Sitemap bool
	// Presumed means that it is listed as a page, and only its name suggests a sitemap.
	Presumed bool
}

// Read visits the entries of an XML sitemap or index, an RSS or Atom feed or a
// text list, gzipped or not, or the Sitemap lines of a robots.txt. Entries that
// come before an error have been visited. Unusable URLs are skipped, unless there
// are no others. Only a whole XML file can succeed with no entries. sitemapURL is
// where the file came from, after any redirect.
func Read(file []byte, sitemapURL string, visit func(Entry)) error {
	base, err := weburl.NewBase(sitemapURL)
	if err != nil {
		return fmt.Errorf("the sitemap's address: %w", err)
	}
	content, err := open(file)
	if err != nil {
		return err
	}
	list := &entries{base: base, visit: visit}
	first, err := firstByte(content)
	switch {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: the body is empty", ErrNotSitemap)
	case err != nil:
		return err
	case first == '<' || rootTag.Match(startOf(content)):
		err = readXML(content, list)
	case isRobotsFile(sitemapURL):
		err = readRobots(content, list)
	default:
		err = readText(content, list)
	}
	list.release(true)
	if err == nil && list.usable == 0 && list.unusable != nil {
		return fmt.Errorf("the sitemap lists no usable URL: %w", list.unusable)
	}
	return err
}

// IsOtherXML reports whether text is an XML document in its own right: not a sitemap, a feed or an error page.
func IsOtherXML(text []byte) bool {
	start := text[:min(len(text), 4<<10)]
	first := tags{source: bufio.NewReader(bytes.NewReader(start))}
	if first.next() != nil || len(first.text) > 0 || rootTag.Match(start) {
		return false
	}
	return formatsByRoot[first.name] == nil && first.name != "error" && first.name != "html"
}

// rootTag finds XML that follows a server's warnings.
var rootTag = regexp.MustCompile(`<(urlset|sitemapindex|rss|rdf:RDF|feed)[\s>]`)

// startOf gives as much as content can show unread. A failure comes again with the next read.
func startOf(content *bufio.Reader) []byte {
	start, _ := content.Peek(content.Size())
	return start
}

func isRobotsFile(address string) bool {
	u, err := weburl.Wire(address)
	return err == nil && u.Path == "/robots.txt"
}

// open unzips file as it is read, and decodes it by its byte-order mark or XML declaration.
func open(file []byte) (*bufio.Reader, error) {
	content := bufio.NewReader(&capped{r: bytes.NewReader(file)})
	// Servers sometimes gzip a .gz file a second time.
	for range 2 {
		if !bytes.HasPrefix(startOf(content), []byte(body.GzipMagic)) {
			break
		}
		unzipped := new(body.GzipReader)
		if err := unzipped.Reset(content); err != nil {
			return nil, fmt.Errorf("unzip the sitemap: %w", err)
		}
		content = bufio.NewReader(&capped{r: unzipped})
	}
	var decoder transform.Transformer = transform.Nop
	if declared := page.Declared(startOf(content)); declared != nil && declared != unicode.UTF8 {
		decoder = declared.NewDecoder()
	}
	return bufio.NewReader(transform.NewReader(content, unicode.BOMOverride(decoder))), nil
}

// capped fails after MaxBytes, where io.LimitReader would feign the end.
type capped struct {
	r    io.Reader
	read int
}

func (c *capped) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.read += n; c.read > MaxBytes {
		return 0, fmt.Errorf("%w: more than %d MB; split it and list the parts in an index", ErrTooLarge, MaxBytes>>20)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("unzip the sitemap: %w", err)
	}
	return n, err
}

// firstByte skips white space and gives the next byte, leaving it unread.
func firstByte(content *bufio.Reader) (byte, error) {
	for {
		c, err := content.ReadByte()
		if err != nil {
			return 0, err
		}
		if c > ' ' {
			return c, content.UnreadByte()
		}
	}
}

func readRobots(content io.Reader, list *entries) error {
	file, err := io.ReadAll(io.LimitReader(content, robots.MaxBytes+1))
	if err != nil {
		return err
	}
	for _, ref := range robots.Parse(file, "").Sitemaps() {
		if err := list.add(ref, true); err != nil {
			return err
		}
	}
	if list.listed == 0 {
		return errors.New("robots.txt has no Sitemap line: give the sitemap's own URL")
	}
	return nil
}

// readText takes the lines that are absolute URLs, as any text would pass for a relative one.
func readText(content *bufio.Reader, list *entries) error {
	for {
		line, err := content.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		for ref := range bytes.SplitSeq(line, []byte("\r")) {
			if err := readLine(bytes.TrimSpace(ref), list); err != nil {
				return err
			}
		}
		if _, err := firstByte(content); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	if list.listed == 0 {
		return fmt.Errorf("%w: the body is neither XML nor a list of http or https URLs", ErrNotSitemap)
	}
	return nil
}

// readLine also takes a Sitemap line, since a robots.txt may have been redirected to any name.
func readLine(line []byte, list *entries) error {
	const field = "sitemap:"
	isSitemap := hasPrefixFold(line, field)
	if isSitemap {
		line = bytes.TrimSpace(line[len(field):])
	}
	if !isAbsolute(line) {
		return nil
	}
	ref, _, _ := bytes.Cut(line, []byte("\t"))
	return list.add(string(ref), isSitemap)
}

func isAbsolute(ref []byte) bool {
	return hasPrefixFold(ref, "http://") || hasPrefixFold(ref, "https://")
}

func hasPrefixFold(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && bytes.EqualFold(text[:len(prefix)], []byte(prefix))
}
