package sitemap

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
)

// Limits far above any real file, which keep the decoder's memory small.
const (
	maxDepth = 100
	maxWords = 100_000
)

// format says where one kind of document keeps its URLs.
type format struct {
	path    []string // the elements from below the root down to a URL
	inHref  bool     // the URL is the last element's href, not its text
	isIndex bool
}

var formatsByRoot = map[string]format{
	"urlset":       {path: []string{"url", "loc"}},
	"sitemapindex": {path: []string{"sitemap", "loc"}, isIndex: true},
	"rss":          {path: []string{"channel", "item", "link"}},
	"feed":         {path: []string{"entry", "link"}, inHref: true},
}

func readXML(content io.Reader, list *entries) error {
	guard := &attributeGuard{r: content}
	decoder := xml.NewDecoder(guard)
	decoder.Strict = false // many sitemaps leave "&" unescaped
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return r, nil // open has decoded it, or the label would not be legible
		}
		return charset.NewReaderLabel(label, r)
	}
	doc := document{list: list}
	for !doc.ended {
		// Token would invent missing end tags when not strict.
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			err = errors.New("it is cut short")
		}
		if err == nil {
			guard.seen = 0
			err = doc.take(token)
		}
		if errors.Is(err, ErrTooLarge) || errors.Is(err, ErrNotSitemap) {
			return err
		}
		if err != nil {
			line, _ := decoder.InputPos()
			return fmt.Errorf("the sitemap's XML is broken at line %d: %w", line, err)
		}
	}
	if list.listed == 0 && doc.hasChildren && doc.root.Local != "rss" && doc.root.Local != "feed" {
		return fmt.Errorf("%w: <%s> holds no <%s>", ErrNotSitemap, doc.root.Local, strings.Join(doc.path, "><"))
	}
	// Reading to the end checks the size and gzip's checksum.
	_, err := io.Copy(io.Discard, content)
	return err
}

// document follows the tokens of one XML file.
type document struct {
	format
	list        *entries
	root        xml.Name
	open        []xml.Name // the elements open below the root
	text        []byte
	hasChildren bool
	ended       bool
}

func (d *document) take(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		return d.start(token)
	case xml.EndElement:
		return d.end(token.Name)
	case xml.CharData:
		if d.atURL() {
			d.text = append(d.text, token...)
		}
	}
	return nil
}

func (d *document) start(element xml.StartElement) error {
	if d.path == nil {
		var known bool
		if d.format, known = formatsByRoot[element.Name.Local]; !known {
			return fmt.Errorf("%w: its root element is %.40q, not urlset or sitemapindex", ErrNotSitemap, element.Name.Local)
		}
		d.root = element.Name
		return nil
	}
	if len(d.open) == maxDepth {
		return fmt.Errorf("elements nest more than %d deep", maxDepth)
	}
	d.open, d.hasChildren = append(d.open, element.Name), true
	if d.inHref && d.atURL() {
		if rel := attribute(element, "rel"); rel == "" || rel == "alternate" {
			return d.list.add(attribute(element, "href"), false)
		}
	}
	return nil
}

func (d *document) end(name xml.Name) error {
	if len(d.open) == 0 && name == d.root {
		d.ended = true
		return nil
	}
	if len(d.open) == 0 || name != d.open[len(d.open)-1] {
		return fmt.Errorf("unexpected end tag %.40q", name.Local)
	}
	var err error
	if !d.inHref && d.atURL() {
		err = d.list.add(string(d.text), d.isIndex)
		d.text = d.text[:0]
	}
	d.open = d.open[:len(d.open)-1]
	return err
}

// atURL compares prefixes too, which tells loc from image:loc and link from atom:link.
func (d *document) atURL() bool {
	return d.path != nil && slices.EqualFunc(d.open, d.path, func(name xml.Name, local string) bool {
		return name.Local == local && name.Space == d.open[0].Space
	})
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}

// attributeGuard stops a tag with millions of attributes, which the decoder
// would gather at twenty times their size.
type attributeGuard struct {
	r      io.Reader
	seen   int // words since the last token
	inWord bool
}

func (g *attributeGuard) Read(p []byte) (int, error) {
	n, err := g.r.Read(p)
	for _, c := range p[:n] {
		isWord := c > ' ' && c != '"' && c != '\''
		if isWord && !g.inWord {
			g.seen++
		}
		g.inWord = isWord
	}
	if g.seen > maxWords {
		return 0, fmt.Errorf("%w: one tag or text has more than %d words", ErrTooLarge, maxWords)
	}
	return n, err
}
