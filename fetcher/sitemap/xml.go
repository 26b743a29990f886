package sitemap

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"crawld/fetcher/weburl"
)

// format says which elements one kind of document keeps its URLs in.
type format struct {
	entries []string
	// address holds an entry's URL. The spares are used where an entry has none.
	address string
	spares  []string
	// asides hold other things' addresses.
	asides []string
}

var (
	sitemapFormat = &format{
		entries: []string{"url", "sitemap"},
		address: "loc", spares: []string{"url", "sitemap", "link", "location"},
		asides: []string{"image", "video", "news"},
	}
	feedFormat = &format{
		entries: []string{"item", "entry"},
		address: "link", spares: []string{"guid", "id"},
		asides: []string{"source", "author", "content", "description", "summary", "image"},
	}
	formatsByRoot = map[string]*format{
		"urlset": sitemapFormat, "sitemapindex": sitemapFormat, "rss": feedFormat, "rdf": feedFormat, "feed": feedFormat,
	}
)

// readXML needs no more order than a reader would: the root may follow a server's
// warnings, and only the root's own end tag must be there, to show that nothing was cut.
func readXML(content *bufio.Reader, list *entries) error {
	doc := document{tags: tags{source: content}, list: list}
	var err error
	for err == nil {
		if err = doc.next(); err == nil {
			err = doc.take()
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case doc.root == "":
		return fmt.Errorf("%w: its root element is %.40q, not urlset or sitemapindex", ErrNotSitemap, doc.first)
	case doc.format != nil:
		return fmt.Errorf("the sitemap is cut short: its <%s> never ends", doc.root)
	case list.listed == 0 && doc.hasChildren:
		return fmt.Errorf("%w: <%s> holds no URL", ErrNotSitemap, doc.root)
	}
	return nil
}

// document follows the tags of one XML file.
type document struct {
	tags
	list *entries
	// format is nil outside the root.
	format                  *format
	first, root, rootPrefix string
	// base is the root's xml:base.
	base        string
	hasChildren bool
	entry       entry
	// textIs says what the text before the next tag is.
	textIs role
}

// entry is what is known of the open entry. Its name is "" if there is none.
type entry struct {
	prefix, name, base string
	// aside is the element that is being skipped.
	aside      string
	spare      string
	hasAddress bool
}

type role uint8

const (
	nothing role = iota
	theAddress
	aSpare
	looseURLs
)

func (d *document) take() error {
	if err := d.takeText(); err != nil {
		return err
	}
	d.textIs = nothing
	if d.opens {
		if err := d.start(); err != nil {
			return err
		}
	}
	if d.closes && d.format != nil {
		return d.end()
	}
	return nil
}

func (d *document) takeText() error {
	switch {
	case d.textIs == theAddress && len(d.text) > 0:
		return d.add(string(d.text))
	case d.textIs == aSpare && isAbsolute(d.text):
		d.entry.spare = cmp.Or(d.entry.spare, string(d.text))
	case d.textIs == looseURLs:
		for word := range bytes.FieldsSeq(d.text) {
			if !isAbsolute(word) {
				continue
			}
			if err := d.add(string(word)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *document) start() error {
	if d.format == nil {
		d.startRoot()
		return nil
	}
	isEntry := slices.Contains(d.format.entries, d.name)
	d.hasChildren = d.hasChildren || isEntry || d.format == sitemapFormat
	// An entry that was left open ends where the next begins.
	if isEntry && (d.entry.name == "" || d.isEntryTag()) {
		err := d.endEntry()
		d.entry = entry{prefix: d.prefix, name: d.name, base: d.attribute("xml:base"), spare: d.attribute("rdf:about")}
		d.textIs = aSpare
		return err
	}
	own := d.prefix == "" || d.prefix == d.entry.prefix || d.prefix == d.rootPrefix
	switch {
	case d.entry.aside != "", d.entry.name == "" && d.format == feedFormat:
	case slices.Contains(d.format.asides, d.name) && d.entry.name != "":
		d.entry.aside = d.name
	case d.name == d.format.address:
		return d.startAddress(own)
	case own && slices.Contains(d.format.spares, d.name) && !strings.EqualFold(d.attribute("isPermaLink"), "false"):
		d.textIs = aSpare
	}
	return nil
}

func (d *document) startRoot() {
	d.first = cmp.Or(d.first, d.name)
	if d.format = formatsByRoot[d.name]; d.format != nil {
		d.root, d.rootPrefix, d.base, d.textIs = d.name, d.prefix, d.attribute("xml:base"), looseURLs
	}
}

// startAddress takes an address element. One that is not the entry's own, such as atom:link in RSS, is a spare.
func (d *document) startAddress(own bool) error {
	href := d.attribute("href")
	switch rel := d.attribute("rel"); {
	case rel != "" && rel != "alternate":
	case !own:
		d.entry.spare = cmp.Or(d.entry.spare, href)
	case href != "":
		return d.add(href)
	default:
		d.textIs = theAddress
	}
	return nil
}

func (d *document) isEntryTag() bool { return d.name == d.entry.name && d.prefix == d.entry.prefix }

func (d *document) end() (err error) {
	d.textIs = nothing
	switch {
	case formatsByRoot[d.name] == d.format:
		err = d.endEntry()
		d.format = nil
	case d.isEntryTag():
		err = d.endEntry()
	case d.name == d.entry.aside:
		d.entry.aside = ""
	}
	return err
}

func (d *document) endEntry() (err error) {
	if !d.entry.hasAddress && d.entry.spare != "" {
		err = d.add(d.entry.spare)
	}
	d.entry = entry{}
	return err
}

func (d *document) add(ref string) error {
	d.entry.hasAddress = true
	return d.list.add(d.underBase(ref), d.root == "sitemapindex" || d.entry.name == "sitemap")
}

// underBase applies xml:base, where there is a usable one.
func (d *document) underBase(ref string) string {
	declared := cmp.Or(d.entry.base, d.base)
	if declared == "" {
		return ref
	}
	base, _ := d.list.base.Resolve(declared)
	u, _ := weburl.Resolve(base.Text, ref)
	return cmp.Or(u.Text, ref)
}
