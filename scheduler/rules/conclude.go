package rules

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"crawld/fetcher"
	"crawld/fetcher/extract"
	"crawld/fetcher/page"
	"crawld/store"
	"crawld/store/queue"
)

// Page is a body as its readers need it.
type Page struct {
	// Text is Body as UTF-8, unless that is binary.
	Body, Text  []byte
	IsText      bool
	ContentType string
	// Fields is what the job's extract found in this page before, or "".
	Fields string
}

// PageIn returns the page that a result brought.
func PageIn(r *fetcher.Result) Page {
	got := Page{Body: r.Body, ContentType: r.Header.Get("Content-Type")}
	got.Text, got.IsText = page.Text(r.Body, got.ContentType, r.Decoded)
	return got
}

// Conclusion is what has become of a job after a call.
type Conclusion struct {
	Report *queue.Report
	// Bytes is the memory that the report holds.
	Bytes int
	// Empty means that the job wanted fields and got none.
	Empty bool
	// Note is something that the operator should know about a crawl.
	Note string
}

// Conclude decides a job's fate. If it has ended, the report has its answer, its body
// ready to store, its fields and its links. After a 304, got is the stored page. This
// is the slow part of a call. A page that lacks its fields makes r a block.
func (t *Task) Conclude(r *fetcher.Result, got Page, facts Facts) Conclusion {
	var document *extract.Document
	if t.wantsFieldsOf(got) || t.form.next != nil {
		document = extract.Read(got.Text, got.ContentType, r.FinalURL)
	}
	t.Crawl.blockIfSignedOut(r)
	var fields fields
	checked := t.Crawl.onlyChecks(r)
	if !checked {
		fields = t.readFields(got, document, r)
	}
	t.blockIfEmpty(fields, r)
	c := Conclusion{Report: t.decide(r, facts), Empty: fields.wanted && fields.Empty()}
	c.Report.Attempt = Attempt(r, facts)
	end := c.Report.Ending
	if end == nil {
		return c
	}
	end.Outcome, end.Status, end.FetchedAt = string(r.Outcome), r.Status, store.At(facts.Now)
	end.Headers, end.ContentType = headersJSON(r.Header), got.ContentType
	end.Extracted, c.Bytes = fields.JSON, len(fields.JSON)
	if r.Status != 0 {
		end.FinalURL = r.FinalURL
	}
	end.Redirects = redirectsJSON(r.Redirects)
	if t.Crawl.seeksSitemap() && r.Status/100 == 4 && !r.Cause.Transient() {
		end.State, end.Error, got = store.Done, "", Page{}
	}
	if t.Crawl.FollowsLinks() {
		c.Note = t.Crawl.follow(got, document, r, end)
		c.Bytes += end.Found.Size()
	}
	if !checked && (got.Body != nil || end.State == store.Done && r.Cause == fetcher.NoFault) {
		end.Body = t.bodyOf(got, r, end.State, t.keeps(end.State) || fields.suspect && t.keeps(store.Failed))
		c.Bytes += end.Body.Size() + len(end.Headers)
	}
	if t.Lease.Watched() {
		end.Sight = t.sight(got, document, r, end)
		c.Bytes += len(end.Sight.Reading.Data)
	}
	return c
}

func (t *Task) bodyOf(got Page, r *fetcher.Result, state store.State, keep bool) *queue.Body {
	body := &queue.Body{Keep: keep, NotModified: true}
	if !r.NotModified() || state != store.Done {
		body = queue.NewBody(got.Body, got.Text, got.IsText, keep)
	}
	// A 304 need not repeat nofollow, so such a page is always asked for whole.
	if !page.NoFollow(r.Header) {
		body.Validators = t.validators(r)
	}
	return body
}

func (t *Task) validators(r *fetcher.Result) queue.Validators {
	given := queue.Validators{ETag: r.Header.Get("Etag"), LastModified: r.Header.Get("Last-Modified")}
	if wasRedirected(t.Lease.Job, r) && given != (queue.Validators{}) {
		given.URL = r.FinalURL
	}
	return given
}

func wasRedirected(job *queue.Job, r *fetcher.Result) bool {
	return r.Status != 0 && r.FinalURL != "" && r.FinalURL != job.URL
}

func redirectsJSON(hops []fetcher.Redirect) string {
	if len(hops) == 0 {
		return ""
	}
	out := jx.GetEncoder()
	defer jx.PutEncoder(out)
	out.ArrStart()
	for _, hop := range hops {
		out.ObjStart()
		out.FieldStart("url")
		out.Str(hop.URL)
		out.FieldStart("status")
		out.Int(hop.Status)
		out.ObjEnd()
	}
	out.ArrEnd()
	return out.String()
}

// Refetch is the conclusion of a 304 whose stored page cannot be read: the job asks
// again, for the whole page.
func (t *Task) Refetch(r *fetcher.Result, facts Facts) Conclusion {
	report := t.Unchanged()
	report.Attempt = Attempt(r, facts)
	report.Progress.Calls++
	report.Progress.Whole = true
	return Conclusion{Report: report}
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
