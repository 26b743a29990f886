package compare

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"crawld/fetcher/weburl"
	"crawld/store/queue"
	"crawld/store/watch"
)

// identify gives the key of a page, and the form that tells apart several jobs for it,
// such as one for each language.
func identify(scheduleID int64, address string, ask watch.Ask) (key, form int64) {
	address = weburl.URL{Text: address}.Identity("")
	path, query := place(address)
	return watch.Hash(strconv.FormatInt(scheduleID, 10), path, query) ^ ask.Request, watch.Hash(address) ^ ask.Settings
}

// place leaves out of a URL what a site may redirect to add: https, www and a last slash.
func place(address string) (path, query string) {
	address, _, _ = strings.Cut(address, "#")
	path, query, _ = strings.Cut(address, "?")
	_, path, _ = strings.Cut(path, "//")
	return strings.TrimSuffix(strings.TrimPrefix(path, "www."), "/"), query
}

// samePage reports whether two URLs to which asked has led are one page. Parameters that
// asked does not have were added by the site, and do not count.
func samePage(asked, a, b string) bool {
	parts := func(address string) (string, url.Values) {
		path, query := place(weburl.URL{Text: weburl.RedactText(address)}.Identity(""))
		values, _ := url.ParseQuery(query) // as much as can be read
		return path, values
	}
	_, own := parts(asked)
	pathA, queryA := parts(a)
	pathB, queryB := parts(b)
	for name := range own {
		if !slices.Equal(queryA[name], queryB[name]) {
			return false
		}
	}
	return pathA == pathB
}

// Recall tells each lease of a schedule what that schedule last saw of its page.
func Recall(runs watch.Runs, leases []*queue.Lease) {
	var (
		watched     []*queue.Lease
		keys, forms []int64
	)
	for _, lease := range leases {
		if lease.Watched() {
			key, form := identify(lease.ScheduleID, lease.URL, watch.AskOf(&lease.Input))
			watched, keys, forms = append(watched, lease), append(keys, key), append(forms, form)
		}
	}
	if len(watched) == 0 {
		return
	}
	known := runs.Variants(keys)
	for i, lease := range watched {
		variants := known[keys[i]]
		if exact := slices.IndexFunc(variants, func(v watch.Variant) bool { return v.Form == forms[i] }); exact >= 0 {
			lease.Last = variants[exact].Last
		} else if len(variants) == 1 {
			lease.Last = watch.Last{BodyHash: variants[0].BodyHash, Extract: runs.FormerExtract(variants[0].PageID, lease.Extract)}
		}
	}
}

// pageOf returns the schedule's row for a sighting's page at a URL, which may be a new one.
// A job that asks in a new way takes over the first row to which no other job has come.
func (s *step) pageOf(seen *watch.Sighting, address string) *watch.Page {
	key, form := identify(s.run.ScheduleID, address, seen.Ask)
	pages := s.run.PagesWith(key)
	s.spend(1)
	found := slices.IndexFunc(pages, func(p *watch.Page) bool { return p.Form == form })
	if found < 0 {
		found = slices.IndexFunc(pages, func(p *watch.Page) bool { return p.JobID <= s.run.AfterJob })
	}
	page := &watch.Page{Key: key, State: watch.Unseen}
	if found >= 0 {
		page = pages[found]
	}
	page.Form, page.URL, page.JobID, page.Scope, page.Digest = form, weburl.RedactText(address), seen.JobID, seen.Scope, 0
	return page
}
