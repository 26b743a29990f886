package scheduler

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"crawld/fetcher"
	"crawld/fetcher/extract"
	"crawld/fetcher/page"
	"crawld/store"
	"crawld/store/queue"
)

// harvest is what came of reading a page.
type harvest struct {
	// bytes is the memory that the report holds.
	bytes int
	// empty means that the job wanted fields and got none.
	empty bool
	// note is something that the operator should know about a crawl.
	note string
}

// content is a page as its readers need it.
type content struct {
	body, text  []byte
	isText      bool
	contentType string
}

// describe completes the report of a job that has ended: its answer, its body
// ready to store, its fields and its links. This is the slow part of a call, and
// runs without the mutex.
func (s *Scheduler) describe(t *ticket, r *fetcher.Result, report *queue.Report) (yield harvest) {
	end := report.Ending
	end.Outcome, end.Status, end.FetchedAt = string(r.Outcome), r.Status, store.At(time.Now())
	end.Headers, end.ContentType = headersJSON(r.Header), r.Header.Get("Content-Type")
	if r.Status != 0 {
		end.FinalURL = r.FinalURL
	}
	got := content{body: r.Body, contentType: end.ContentType}
	switch {
	case t.seeksSitemap() && r.Status/100 == 4 && !r.Cause.Transient():
		end.State, end.Error = store.Done, ""
		t.follow(content{}, r, end)
		return yield
	case r.NotModified():
		got.contentType = t.lease.Previous.ContentType
		end.ContentType = got.contentType
		if t.readsPage() {
			var err error
			if got.body, got.text, err = s.store.Content(t.lease.Previous); err != nil {
				// Someone deleted it meanwhile, so the next call will ask for the whole page.
				report.Ending, report.WakeAt = nil, time.Now().Add(firstBackoff)
				return yield
			}
			got.isText = got.text != nil
		}
	case r.Body == nil && end.State != store.Done:
		return yield
	default:
		got.text, got.isText = page.Text(r.Body, got.contentType, r.Decoded)
	}

	if end.State == store.Done {
		if t.form.extractor != nil && !t.lease.Sitemap {
			if yield.empty = true; got.isText {
				fields := t.form.extractor.Extract(extract.Read(got.text, got.contentType, r.FinalURL))
				end.Extracted, yield.empty = fields.JSON, fields.Empty()
			}
		}
		if crawls(t.lease.Job) {
			yield.note = t.follow(got, r, end)
		}
	}

	keep := keeps(t.lease.Job, end.State)
	if r.NotModified() && end.State == store.Done {
		end.Body = &queue.Body{Keep: keep, NotModified: true}
	} else {
		end.Body = queue.NewBody(got.body, got.text, got.isText, keep)
	}
	// A 304 need not repeat nofollow, so such a page is always asked for whole.
	if !page.NoFollow(r.Header) {
		end.Body.ETag, end.Body.LastModified = r.Header.Get("Etag"), r.Header.Get("Last-Modified")
	}
	yield.bytes = end.Body.Size() + len(end.Headers) + len(end.Extracted)
	if end.Found != nil {
		for _, link := range end.Found.Links {
			yield.bytes += len(link.URL) + 32
		}
	}
	return yield
}

// headersJSON gives an object of lower-case names. Repeated values are joined as
// HTTP allows, and cookies, which it does not, by line breaks.
func headersJSON(header http.Header) string {
	if len(header) == 0 {
		return ""
	}
	out := jx.GetWriter()
	defer jx.PutWriter(out)
	out.ObjStart()
	names := make([]string, 0, 32)
	for name := range header {
		names = append(names, name)
	}
	slices.Sort(names)
	for i, name := range names {
		separator := ", "
		if name == "Set-Cookie" {
			separator = "\n"
		}
		if i > 0 {
			out.Comma()
		}
		out.FieldStart(strings.ToLower(name))
		out.Str(strings.ToValidUTF8(strings.Join(header[name], separator), "\ufffd"))
	}
	out.ObjEnd()
	return string(out.Buf)
}
