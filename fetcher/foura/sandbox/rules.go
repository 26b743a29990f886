package sandbox

import (
	"net/http"
	"slices"
	"strings"

	"crawld/fetcher/foura/sandbox/web"
)

// rules is a request's validate object.
type rules struct {
	Status  rule[[]int]             `json:"status"`
	Headers rule[map[string]string] `json:"headers"`
	Data    rule[[]string]          `json:"data"`
}

type rule[T any] struct {
	Accept T `json:"accept"`
	Fail   T `json:"fail"`
}

const (
	statusRejected  = "Response rejected by validate.status"
	headersRejected = "Response rejected by validate.headers"
	dataRejected    = "Response rejected by validate.data"
)

// objection returns the error that the answer must carry, if any.
func (r *rules) objection(got *loaded) string {
	switch {
	case got.Failure != "":
		return got.Failure
	case slices.Contains(r.Status.Fail, got.Status),
		len(r.Status.Accept) > 0 && !slices.Contains(r.Status.Accept, got.Status):
		return statusRejected
	case anyHeader(got.hops, r.Headers.Fail),
		len(r.Headers.Accept) > 0 && !anyHeader(got.hops, r.Headers.Accept):
		return headersRejected
	case anyText(got.Body, r.Data.Fail),
		len(r.Data.Accept) > 0 && !anyText(got.Body, r.Data.Accept):
		return dataRejected
	}
	return ""
}

func (r *rules) wantsStatus(status int) bool {
	return status == http.StatusOK || slices.Contains(r.Status.Accept, status)
}

// success reports whether got is the one outcome that is billed. A challenge
// page is not, unless the caller's own rule accepts its text.
func (r *rules) success(got *loaded) bool {
	return r.wantsStatus(got.Status) && !r.challenged(got) && r.objection(got) == ""
}

func (r *rules) challenged(got *loaded) bool {
	return got.Defense == web.Unsolved && !anyText(got.Body, r.Data.Accept)
}

// worthRetrying reports whether another exit or step might do better. A status
// such as 404 is the target's last word, and is passed on.
func (r *rules) worthRetrying(got *loaded) bool {
	blocked := got.Status == http.StatusForbidden || got.Status == http.StatusTooManyRequests || got.Status >= 500
	return r.objection(got) != "" || blocked && !r.wantsStatus(got.Status)
}

func anyText(body web.Body, texts []string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(body.String(), text) })
}

func anyHeader(hops []web.Page, wanted map[string]string) bool {
	holds := func(text, part string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(part)) }
	for wantedName, wantedValue := range wanted {
		for _, hop := range hops {
			for name, values := range hop.Header {
				if holds(name, wantedName) && holds(strings.Join(values, "\n"), wantedValue) {
					return true
				}
			}
		}
	}
	return false
}
