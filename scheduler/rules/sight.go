package rules

import (
	"cmp"
	"net/http"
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
	case t.onlyChecks(r):
		return watch.Sight{Outcome: watch.Redirected}
	case t.SawBefore(end.Body, r.FinalURL):
		return watch.Sight{Outcome: watch.Read, Digest: t.Lease.Last.Digest}
	}

	links, hasNext := linksToFollow(end.Found)
	sight := watch.Sight{Outcome: watch.Read, Links: links}
	content, read := t.content(got, document, r, end)
	sight.Digest = watch.Hash(content, r.FinalURL, strconv.Itoa(links), strconv.FormatBool(hasNext))
	if sight.Digest == t.Lease.Last.Digest {
		return sight
	}
	page := read()
	filled := page.Filled()
	if hasNext {
		filled[reading.HasNext] = 1
	}
	if strings.Contains(got.ContentType, "json") {
		filled[reading.IsJSON] = 1
	}
	sight.Filled, sight.Reading = string(reading.JSON(filled)), page.Pack()
	return sight
}

// content returns what is compared of a page, and a way to its reading, which takes longer.
func (t *Task) content(got Page, document *extract.Document, r *fetcher.Result, end *queue.Ending) (string, func() reading.Reading) {
	if t.Lease.Sitemap {
		return "", func() reading.Reading { return reading.Reading{} }
	}
	if end.Extracted != "" {
		return end.Extracted, func() reading.Reading { return t.readingOf(end.Extracted, got, document) }
	}
	if document == nil {
		document = extract.Read(got.Text, got.ContentType, r.FinalURL)
	}
	text, err := document.MainText()
	if err != nil || !got.IsText {
		text = reading.Fingerprint(got.Body)
	}
	return text, func() reading.Reading { return reading.OfText(text) }
}

// readingOf gives the reading of a page's fields. After an edit of the extract, it reads the
// page the old way too, to tell which fields still mean the same.
func (t *Task) readingOf(fields string, got Page, document *extract.Document) reading.Reading {
	page, former := t.form.plan().Read(fields), t.Lease.Last.Extract
	if former == "" || !got.IsText || document == nil {
		return page
	}
	if spec, err := extract.Parse(former); err == nil {
		page.Continue(reading.NewPlan(former).Read(spec.Extract(document).JSON))
	}
	return page
}

// linksToFollow counts a page's links to other pages of its crawl, apart from the one to its following page.
func linksToFollow(found *queue.Found) (links int, hasNext bool) {
	if found == nil {
		return 0, false
	}
	for _, link := range found.Links {
		switch {
		case link.WhyNot != 0, link.Way.Kind() == queue.AssetLink, link.Way&queue.Check != 0:
		case link.Way.Kind() == queue.NextLink:
			hasNext = true
		default:
			links++
		}
	}
	return links, hasNext
}
