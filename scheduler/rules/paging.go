package rules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"crawld/fetcher/extract"
	"crawld/fetcher/page"
	"crawld/fetcher/weburl"
)

// paging is the column next. Its zero value stands for "link".
type paging struct {
	// value gives the cursor for the query parameter param, or without one a reference,
	// which asURL resolves.
	value, asURL *extract.Value
	param        string
	// inJSON is whether value is a path in the whole page.
	inJSON bool
}

// parsePaging returns nil for an empty column.
func parsePaging(text string, follow follow) (_ *paging, err error) {
	p := new(paging)
	text = strings.TrimSpace(text)
	switch query, setsParam := strings.CutPrefix(text, "?"); {
	case text == "":
		return nil, nil
	case strings.EqualFold(text, "link"):
		return p, nil
	case setsParam:
		p.param, text, _ = strings.Cut(query, "=")
		if p.param == "" || text == "" {
			return nil, errors.New("next takes ?NAME=VALUE to set a query parameter, such as ?cursor=$.next_cursor")
		}
		if slices.Contains(follow.DropParams, p.param) {
			return nil, fmt.Errorf("next sets the parameter %q, which follow drops", p.param)
		}
	}
	p.inJSON = strings.HasPrefix(strings.TrimSpace(text), "$")
	if p.value, err = extract.ParseValue(text); err == nil && p.param == "" {
		p.asURL, err = extract.ParseValue(text + " | url")
	}
	if err != nil {
		return nil, fmt.Errorf("next: %w", err)
	}
	return p, nil
}

// readsHeader is whether p, which may be nil, looks at the Link header.
func (p *paging) readsHeader() bool { return p != nil && p.value == nil }

// paramName is the query parameter that p, which may be nil, sets.
func (p *paging) paramName() string {
	if p == nil {
		return ""
	}
	return p.param
}

// lacksItsJSON is whether a page of a JSON listing holds something else, such as a notice
// of maintenance. That is not the listing's end, as an empty answer is.
func (c *Crawling) lacksItsJSON(got Page, document *extract.Document) bool {
	first := cmp.Or(c.lease.Start, &c.lease.Input)
	isListing := c.scope.next != nil && c.scope.next.inJSON && first.Depth == 0 && !first.Sitemap
	return isListing && len(bytes.TrimSpace(got.Body)) > 0 && !document.IsJSON() && document.Err() == nil
}

// find returns the page after the one that was asked for at asked and came from final,
// or the zero URL if there is none.
func (p *paging) find(asked, final weburl.URL, header http.Header, links []page.Link, document *extract.Document) (weburl.URL, error) {
	if p.readsHeader() {
		if ref := nextInHeader(header); ref != "" {
			return weburl.Resolve(final.Text, ref)
		}
		if i := slices.IndexFunc(links, func(link page.Link) bool { return link.Use&page.Following != 0 }); i >= 0 {
			return links[i].URL, nil
		}
		return weburl.URL{}, nil
	}
	text, err := p.value.Text(document)
	switch {
	case err != nil || text == "" || text == "false" || strings.HasPrefix(text, "javascript:"):
		return weburl.URL{}, err
	case p.param != "":
		return weburl.Settle(asked.With(p.param, text).Text)
	}
	if text, err = p.asURL.Text(document); err != nil {
		return weburl.URL{}, err
	}
	return weburl.Resolve(final.Text, text)
}

var (
	headerLink = regexp.MustCompile(`<([^>]*)>((?:[^,"]|"(?:[^"\\]|\\.)*")*)`)
	linkParam  = regexp.MustCompile(`;\s*([^\s=;]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s;]*))`)
)

// nextInHeader returns the target of the first rel=next in the Link headers (RFC 8288), or "".
func nextInHeader(header http.Header) string {
	for _, link := range headerLink.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		for _, param := range linkParam.FindAllStringSubmatch(strings.ToLower(link[2]), -1) {
			if param[1] == "rel" && slices.Contains(strings.Fields(param[2]+param[3]), "next") {
				return link[1]
			}
		}
	}
	return ""
}
