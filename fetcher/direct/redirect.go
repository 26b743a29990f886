package direct

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"crawld/fetcher"
	"crawld/fetcher/internal/call"
	"crawld/fetcher/page"
)

// maxDrain is the largest redirect body worth reading to keep its connection.
const maxDrain = 16 << 10

func drain(response *http.Response) {
	if 0 < response.ContentLength && response.ContentLength <= maxDrain {
		_, _ = io.Copy(io.Discard, response.Body) // a failure costs only the connection
	}
}

// refresh gives the page that an answer only forwards to, or "". An error page stays an
// error, and a request that may be cut short is not for a page.
func (h hop) refresh() string {
	r, result := h.Request, &h.Result
	if result.Body == nil || result.Status >= http.StatusBadRequest || r.Truncate {
		return ""
	}
	location := page.Forward(result.Body, result.Header, r.URL)
	if location == "" || r.MaxRedirects() == 0 || call.ChallengeIn(result.Status, result.Header, result.Body) != "" {
		return ""
	}
	return location
}

// redirect settles a call whose answer leads to location. sentCookie is what the request had.
func (h hop) redirect(location, sentCookie string) {
	r, result := h.Request, &h.Result
	next := *r
	chain := &next.Chain
	if jarOf(r) == nil {
		chain.Cookies = new(fetcher.Session)
	}
	jarOf(&next).Receive(h.Target, result.Header["Set-Cookie"])
	to, err := h.Redirect(result.Status, location)
	if err != nil {
		h.Fail(fetcher.ApplicationFail, fetcher.BadPage, "the redirect leads to an unusable URL: "+err.Error())
		return
	}
	chain.Redirects = result.Redirects
	chain.Sent = append(slices.Clip(chain.Sent), identity(r.Method, h.Target, sentCookie))
	if r.Options.Validation != nil {
		chain.Answers = append(slices.Clip(chain.Answers), result.Header.Clone())
	}
	next.URL, next.Condition.URL = result.FinalURL, cmp.Or(r.Condition.URL, r.URL)
	h.reduce(&next, to)

	switch limit := r.MaxRedirects(); {
	case slices.Contains(chain.Sent, identity(next.Method, to, cookieHeader(&next, to))):
		h.Fail(fetcher.ApplicationFail, fetcher.BadPage, "redirect loop: sent back to "+next.URL)
	case len(chain.Sent) > limit:
		h.Fail(fetcher.ApplicationFail, fetcher.BadPage, fmt.Sprintf("more than %d redirects: a redirect loop, or followRedirects is too low", limit))
	default:
		h.Fail(fetcher.ApplicationFail, fetcher.Redirected, call.StatusText(result.Status))
		result.Next = &next
	}
}

// identity is equal for two requests that the server cannot tell apart.
func identity(method string, target *url.URL, cookie string) string {
	return method + " " + target.String() + " " + cookie
}

// reduce applies a browser's rules for the method and body, and stricter ones for credentials.
func (h hop) reduce(next *fetcher.Request, to *url.URL) {
	status := h.Result.Status
	toGet := !call.IsRedirect(status) || status == http.StatusSeeOther && next.Method != http.MethodHead ||
		status <= http.StatusFound && next.Method == http.MethodPost
	if toGet {
		next.Method, next.Body = http.MethodGet, nil
		next.Headers = next.Headers.Without(func(f fetcher.HeaderField) bool { return strings.HasPrefix(strings.ToLower(f.Name), "content-") })
	}
	next.Chain.User = h.user()
	if to.Host != h.Target.Host || h.Target.Scheme == "https" && to.Scheme != "https" {
		next.Chain.User = nil
		next.Headers = next.Headers.Without(func(f fetcher.HeaderField) bool { return !f.Harmless() })
	}
}
