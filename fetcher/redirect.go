package fetcher

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"crawld/fetcher/weburl"
)

func isRedirect(status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}

func (c *call) redirectTarget(response *http.Response) string {
	if !isRedirect(response.StatusCode) || c.request.maxRedirects() == 0 {
		return ""
	}
	return response.Header.Get("Location")
}

// follow turns h into the request for location. If it may not be sent, follow
// settles the result and returns false.
func (c *call) follow(ctx context.Context, h *hop, location string) bool {
	next, wire, err := resolveLocation(c.result.FinalURL, location)
	if err != nil {
		c.fail(ApplicationFail, "the redirect leads to an unusable URL: "+err.Error())
		return false
	}
	h.redirect(c.result.Status, wire)
	if slices.Contains(h.visited, h.identity()) {
		c.fail(ApplicationFail, "redirect loop: sent back to "+next.Text)
		return false
	}
	if limit := c.request.maxRedirects(); len(h.visited) > limit {
		c.fail(ApplicationFail, fmt.Sprintf("more than %d redirects: a redirect loop, or followRedirects is too low", limit))
		return false
	}
	c.result.FinalURL = next.Text
	if c.request.BeforeHop == nil {
		return true
	}
	if err := c.request.BeforeHop(ctx, next); err != nil {
		c.fail(Blocked, err.Error())
		c.result.Stopped = err
		return false
	}
	return true
}

func resolveLocation(base, location string) (weburl.URL, *url.URL, error) {
	next, err := weburl.Resolve(base, location)
	if err != nil {
		return next, nil, err
	}
	wire, err := weburl.Wire(next.Text)
	return next, wire, err
}

// redirect applies a browser's rules for the method and body, and stricter ones for credentials.
func (h *hop) redirect(status int, to *url.URL) {
	toGet := status == http.StatusSeeOther && h.method != http.MethodHead ||
		status <= http.StatusFound && h.method == http.MethodPost
	if toGet {
		h.method, h.body = http.MethodGet, nil
		h.headers = h.headers.without(func(f headerField) bool { return strings.HasPrefix(strings.ToLower(f.name), "content-") })
	}
	if to.Host != h.url.Host || h.url.Scheme == "https" && to.Scheme != "https" {
		h.headers = h.headers.without(func(f headerField) bool { return !f.harmless() })
	} else if to.User == nil {
		to.User = h.url.User
	}
	h.url = to
	// The redirect may lead elsewhere than last time, and any older page would pass a date.
	h.condition.LastModified = ""
}
