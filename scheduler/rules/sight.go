package rules

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"crawld/fetcher"
	"crawld/fetcher/extract"
	"crawld/scheduler/reading"
	"crawld/store"
	"crawld/store/queue"
	"crawld/store/watch"
)

// WatchesText is whether a schedule compares the job's page by its text.
func (t *Task) WatchesText() bool { return t.Lease.Watched() && !t.WantsFields() && !t.Lease.Sitemap }

// SawBefore is whether the job's schedule has compared this very body from this URL, so
// that it need not be read again.
func (t *Task) SawBefore(body *queue.Body, finalURL string) bool {
	last := t.Lease.Last
	return last.Digest != 0 && last.BodyHash == t.Lease.HashOf(body) && cmp.Or(last.ReadAt, t.Lease.URL) == cmp.Or(finalURL, t.Lease.URL)
}

// sight says what the job's schedule learns from its ending. document may be nil.
func (t *Task) sight(got Page, document *extract.Document, r *fetcher.Result, end *queue.Ending) watch.Sight {
	isMissing := r.Status == http.StatusNotFound || r.Status == http.StatusGone
	switch {
	case isMissing && !t.Lease.Sitemap:
		return watch.Sight{Outcome: watch.Missing}
	case end.State != store.Done && (r.Cause == fetcher.BadPage || r.Cause == fetcher.Guarded):
		return watch.Sight{Outcome: watch.Refused}
	case end.State != store.Done:
		return watch.Sight{Outcome: watch.Failed}
	case t.Crawl.onlyChecks(r):
		return watch.Sight{Outcome: watch.Redirected}
	case t.SawBefore(end.Body, r.FinalURL):
		return watch.Sight{Outcome: watch.Read, Digest: t.Lease.Last.Digest}
	}

	if document == nil {
		document = extract.Read(got.Text, got.ContentType, r.FinalURL)
	}
	links, next := linksToFollow(end.Found)
	sight := watch.Sight{Outcome: watch.Read, Links: links}
	content, read := t.content(got, document, end)
	sight.Digest = watch.Hash(content, r.FinalURL, strconv.Itoa(links), strconv.FormatBool(next != ""))
	if sight.Digest == t.Lease.Last.Digest {
		return sight
	}
	page := read()
	sight.Filled, sight.Reading = string(reading.JSON(t.filled(page, got, document, next))), page.Pack()
	return sight
}

var anchor = regexp.MustCompile(`<[aA]\s`)

// filled counts a page's values, and adds the marks by which a page that stands in for it is told.
func (t *Task) filled(page reading.Reading, got Page, document *extract.Document, next string) reading.Filled {
	filled := page.Filled()
	for mark, holds := range map[string]bool{
		reading.HasNext:  next != "",
		reading.Loops:    next == t.Lease.URL,
		reading.Follows:  t.Lease.ParentID != 0 && t.Lease.Next != "" && (next != "" || len(page.Values) == 0),
		reading.IsJSON:   strings.Contains(got.ContentType, "json"),
		reading.Unclosed: bytes.Contains(got.Text, []byte("<html")) && !bytes.Contains(got.Text, []byte("</html")),
		reading.Notice:   !t.Lease.Sitemap && filled.Values() <= 1 && reading.IsNotice(mainText(got, document)),
	} {
		if holds {
			filled[mark] = 1
		}
	}
	if anchors := anchor.FindAllIndex(got.Text, reading.ManyAnchors); len(anchors) > 0 && strings.Contains(got.ContentType, "html") {
		filled[reading.Anchors] = len(anchors)
	}
	return filled
}

// mainText is what a reader sees of a page, or a fingerprint of a body that has no text.
func mainText(got Page, document *extract.Document) string {
	text, err := document.MainText()
	if err != nil || !got.IsText {
		return reading.Fingerprint(got.Body)
	}
	return text
}

// content returns what is compared of a page, and a way to its reading, which takes longer.
func (t *Task) content(got Page, document *extract.Document, end *queue.Ending) (string, func() reading.Reading) {
	if t.Lease.Sitemap {
		return "", func() reading.Reading { return reading.Reading{} }
	}
	if end.Extracted != "" {
		return end.Extracted, func() reading.Reading { return t.readingOf(end.Extracted, got, document) }
	}
	text := mainText(got, document)
	return text, func() reading.Reading { return reading.OfText(text) }
}

// readingOf gives the reading of a page's fields. After an edit of the extract, it reads the
// page the old way too, to tell which fields still mean the same.
func (t *Task) readingOf(fields string, got Page, document *extract.Document) reading.Reading {
	page, former := t.form.plan().Read(fields), t.Lease.Last.Extract
	if former == "" || !got.IsText {
		return page
	}
	if spec, err := extract.Parse(former); err == nil {
		page.Continue(reading.NewPlan(former).Read(spec.Extract(document).JSON))
	}
	return page
}

// linksToFollow counts a page's links to other pages of its crawl, apart from the one to its following page, which it gives.
func linksToFollow(found *queue.Found) (links int, next string) {
	if found == nil {
		return 0, ""
	}
	for _, link := range found.Links {
		switch {
		case link.WhyNot != 0, link.Way.Kind() == queue.AssetLink, link.Way&queue.Check != 0:
		case link.Way.Kind() == queue.NextLink:
			next = link.URL
		default:
			links++
		}
	}
	return links, next
}
