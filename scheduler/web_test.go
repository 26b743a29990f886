package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/scheduler/internal/canned"
)

// visit is one request that reached the fake web.
type visit struct {
	fetcher.Request
	at time.Time
	// n counts all visits from 1, and nth those to this URL.
	n, nth int
	// takes is how long the answer takes; the test's answer may change it.
	takes time.Duration
}

func (v *visit) has(text string) bool { return strings.Contains(v.URL, text) }

// fakeWeb answers by the world's function, on the fake clock. As with the real
// client, only direct hands a redirect back.
type fakeWeb struct {
	w      *world
	killed chan struct{}
}

func (f fakeWeb) Fetch(ctx context.Context, request *fetcher.Request) fetcher.Result {
	r := f.exchange(*request)
	r.FinalURL = cmp.Or(r.FinalURL, request.URL)
	if r.Redirects == nil {
		r.Redirects = request.Chain.Redirects
	}
	if r.Cause != fetcher.Redirected {
		return r
	}
	to, err := weburl.Resolve(request.URL, r.Header.Get("Location"))
	if err != nil {
		return fetcher.Result{Outcome: fetcher.ApplicationFail, Cause: fetcher.BadPage, Status: r.Status, Error: err.Error()}
	}
	r.Redirects = append(slices.Clip(r.Redirects), fetcher.Redirect{URL: request.URL, Status: r.Status})
	next := *request
	next.URL, next.Chain.Redirects = to.Text, r.Redirects
	if request.Endpoint != fetcher.Direct {
		return f.Fetch(ctx, &next)
	}
	r.Next, r.FinalURL = &next, next.URL
	return r
}

func (f fakeWeb) exchange(request fetcher.Request) fetcher.Result {
	w, v := f.w, &visit{Request: request, at: time.Now(), nth: 1, takes: 100 * time.Millisecond}
	select {
	case <-f.killed:
		return fetcher.Result{Outcome: fetcher.Interrupted, Cause: fetcher.Cancelled}
	default:
	}
	w.mu.Lock()
	for _, earlier := range w.visits {
		if earlier.URL == v.URL {
			v.nth++
		}
	}
	w.visits = append(w.visits, v)
	v.n = len(w.visits)
	r := w.answer(v)
	w.mu.Unlock()
	if r.Outcome == fetcher.Success && r.Credits == 0 {
		r.Credits, r.CreditsBilled = v.Endpoint.UsualPrice(), v.Endpoint.UsualPrice()
	}
	select {
	case <-time.After(v.takes):
	case <-f.killed:
	}
	return r
}

var (
	ok, status, busy, redirect, refusal, when   = canned.OK, canned.Status, canned.Busy, canned.Redirect, canned.Refusal, canned.When
	timeout, fourAFault, fourADown, keyRejected = canned.Timeout, canned.FourAFault, canned.FourADown, canned.KeyRejected
)

// links is a page that links to each of hrefs.
func links(hrefs ...string) fetcher.Result {
	var page strings.Builder
	for _, href := range hrefs {
		fmt.Fprintf(&page, `<a href="%s">link</a>`, href)
	}
	return ok(page.String())
}

// site answers from a map of URLs without their scheme, and otherwise with 404.
func site(pages map[string]fetcher.Result) func(*visit) fetcher.Result {
	return func(v *visit) fetcher.Result {
		_, rest, _ := strings.Cut(v.URL, "://")
		if r, found := pages[rest]; found {
			return r
		}
		return status(404)
	}
}

// taking answers every call with a page after d.
func taking(d time.Duration) func(*visit) fetcher.Result {
	return func(v *visit) fetcher.Result {
		v.takes = d
		return ok("page")
	}
}
