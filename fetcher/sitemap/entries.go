package sitemap

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"crawld/fetcher/weburl"
)

// maxPresumed is the most XML files that pass for the parts of an index. More are a site's documents.
const maxPresumed = 100

// entries resolves, counts and hands on what a reader finds.
type entries struct {
	base           *weburl.Base
	visit          func(Entry)
	listed, usable int
	bytes          int
	unusable       error // why the last skipped URL was skipped
	// held are the pages so far, while every one is an XML file.
	held     []Entry
	hasPages bool
}

func (e *entries) add(ref string, isSitemap bool) error {
	if e.listed++; e.listed > MaxURLs {
		return fmt.Errorf("%w: more than %d URLs; split it and list the parts in an index", ErrTooLarge, MaxURLs)
	}
	if !utf8.ValidString(ref) {
		ref, _ = charmap.Windows1252.NewDecoder().String(ref) // every byte has a meaning
	}
	if ref = weburl.Trim(ref); ref == "" {
		e.unusable = errors.New("an entry is empty")
		return nil
	}
	u, err := e.base.Resolve(ref)
	if err != nil {
		e.unusable = err
		return nil
	}
	// Short relative entries under a long address could otherwise grow without bound.
	if e.bytes += len(u.Text); e.bytes > MaxBytes {
		return fmt.Errorf("%w: its URLs come to more than %d MB", ErrTooLarge, MaxBytes>>20)
	}
	e.usable++
	e.hand(Entry{URL: u, Sitemap: isSitemap})
	return nil
}

// hand visits an entry. Some indexes list their parts as if they were pages, so an
// XML file counts as a sitemap if its name says so, or if few such files are all that is listed.
func (e *entries) hand(entry Entry) {
	address, _, _ := strings.Cut(strings.ToLower(entry.URL.Text), "?")
	isXML := strings.HasSuffix(strings.TrimSuffix(address, ".gz"), ".xml")
	switch {
	case entry.Sitemap:
	case isXML && strings.Contains(address[len(entry.URL.Origin()):], "sitemap"):
		entry.Sitemap, entry.Presumed = true, true
	case isXML && !e.hasPages && len(e.held) < maxPresumed:
		e.held = append(e.held, entry)
		return
	default:
		e.hasPages = true
		e.release(false)
	}
	e.visit(entry)
}

func (e *entries) release(asSitemaps bool) {
	for _, entry := range e.held {
		entry.Sitemap, entry.Presumed = asSitemaps, asSitemaps
		e.visit(entry)
	}
	e.held = nil
}
