package rules

import (
	"net/http"

	"crawld/fetcher"
	"crawld/fetcher/extract"
)

// fields is what a job's extract made of an answer. The zero value is for a job that asked for none.
type fields struct {
	extract.Result
	wanted bool
	// suspect means that none was found on a page that the user listed, so that
	// it may be a stand-in for the real one. A crawl finds many such pages by right.
	suspect bool
}

// WantsFields is whether the job extracts from its page.
func (t *Task) WantsFields() bool { return t.form.extractor != nil && !t.Lease.Sitemap }

func (t *Task) wantsFieldsOf(got Page) bool {
	return t.form.extractor != nil && !t.Crawl.readsSitemap(got)
}

func (t *Task) readFields(got Page, document *extract.Document, r *fetcher.Result) fields {
	if !t.wantsFieldsOf(got) || r.Cause != fetcher.NoFault {
		return fields{}
	}
	f := fields{wanted: true}
	if got.Fields != "" {
		f.Result = t.form.extractor.Judge(got.Fields)
	} else {
		f.Result = t.form.extractor.Extract(document)
	}
	isPage := got.IsText || got.Fields != ""
	if !isPage && len(f.Missing) == 0 {
		f.JSON = "" // a binary file has no fields
	}
	hasContent := t.Request.Method != http.MethodHead && r.Status != http.StatusNoContent
	f.suspect = f.Empty() && !f.Refused && isPage && hasContent && t.Lease.ParentID == 0
	return f
}

// blockIfEmpty turns an answer that lacks its fields into a block, as a failed
// validate rule is. Without required fields, that is only done to try a fallback.
func (t *Task) blockIfEmpty(f fields, r *fetcher.Result) {
	why := f.Lack()
	if why == "" && f.suspect && t.NextEndpoint() != "" && t.MayResend() {
		why = "every field is empty"
	}
	if why != "" {
		r.Cause, r.Outcome, r.Error = fetcher.TurnedAway, fetcher.ApplicationError, why
	}
}
