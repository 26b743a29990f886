package foura

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"crawld/fetcher"
	"crawld/fetcher/internal/call"
	"crawld/fetcher/internal/jar"
	"crawld/fetcher/internal/lenient"
)

// judgeAnswer settles a call that FourA ran, from what it says of the target.
func (c apiCall) judgeAnswer(got *answer) {
	r, result := c.Request, &c.Result
	// When auto gives up, the status is FourA's own.
	if got.Status >= 100 && got.Status <= 999 && (got.Meta.Rung != "fail" || got.Error == "") {
		result.Status = int(got.Status)
	}
	final := c.readHops(got.Hops)
	if got.page != nil && result.Status != 0 && call.HasBody(r.Method, result.Status) {
		result.Body, result.Decoded = got.page.body, got.page.isText
	}

	billed := got.Error == "" && (result.Status == http.StatusOK || r.Endpoint != fetcher.Browser && r.Options.Validation.Accepts(result.Status))
	if billed {
		result.CreditsBilled = result.Credits
	}
	if got.Error != "" {
		c.judgeFailure(got)
	} else {
		c.JudgePage(billed || r.Options.Validation.Accepts(result.Status) || c.passesCheckStatus(), c.challenge(got), c.violation())
		if result.Cause == fetcher.BadPage && (result.Status == http.StatusCreated || result.Status == http.StatusNoContent) {
			result.Cause = fetcher.NoFault // the target did as asked, though FourA counts only a 200
		}
	}
	c.checkPage()
	if r.Session != nil {
		c.updateSession(got, final)
	}
}

// passesCheckStatus reports whether a browser job asked for just this status.
func (c apiCall) passesCheckStatus() bool {
	return c.Request.Endpoint == fetcher.Browser && c.Request.Options.Number("checkStatus", 0) == c.Result.Status
}

// readHops notes the final headers and URL, and gives each hop's cookies to the
// session. It returns the final URL, or nil if a Location was unreadable.
func (c apiCall) readHops(hops hopList) *url.URL {
	at := c.Target
	for i, hop := range hops {
		lenient.SettleContentType(hop.header)
		c.Result.Header = hop.header
		// A browser's flat headers may come from any URL, and its cookies come in a list of their own.
		if session := c.Request.Session; session != nil && at != nil && c.Request.Endpoint != fetcher.Browser {
			session.Receive(at, hop.header["Set-Cookie"])
		}
		location := lenient.Location(hop.header)
		if i == len(hops)-1 || location == "" || at == nil || hop.status != 0 && !call.IsRedirect(hop.status) {
			continue
		}
		at, _ = c.Redirect(hop.status, location)
	}
	return at
}

// challenge names the bot check that the page is, or returns "".
func (c apiCall) challenge(got *answer) string {
	result := &c.Result
	recognised := c.Request.Options.Validation.Recognises(result.Body)
	header := result.Header
	if got.Meta.Solved || got.Defense.solved() || got.Defense.unsolved() && recognised || c.Request.Endpoint == fetcher.Browser && result.Status == http.StatusOK {
		header = nil // it may be that of a challenge since cleared
	}
	known := call.ChallengeIn(result.Status, header, result.Body)
	if got.Defense.unsolved() && !recognised {
		return cmp.Or(got.Defense.Vendor, known, "reported by FourA")
	}
	return known
}

// violation applies validate for browser, which has none of its own.
func (c apiCall) violation() string {
	if c.Request.Endpoint != fetcher.Browser {
		return ""
	}
	return c.Request.Options.Validation.Violation(c.Result.Status, []http.Header{c.Result.Header}, c.Result.Body)
}

// checkPage keeps a body that is too large or damaged from passing as the page.
func (c apiCall) checkPage() {
	r, result := c.Request, &c.Result
	oversize := len(result.Body) > c.MaxBody
	switch {
	case r.Truncate:
		result.Body = call.CutBytes(result.Body, c.MaxBody)
	case oversize && result.Outcome == fetcher.Success:
		result.Body = nil
		c.Fail(fetcher.ApplicationError, fetcher.BadPage, c.TooLarge())
	case oversize:
		result.Body = nil
	case result.Outcome == fetcher.Success && result.Decoded && len(result.Body) > 0 && isDamaged(result.Header, result.Body):
		cause := fetcher.BadPage
		if (r.Endpoint == fetcher.Single || r.Endpoint == fetcher.Proxy) && !c.wantsBuffer() {
			cause = fetcher.Damaged
		}
		result.Body = nil
		c.Fail(fetcher.ApplicationError, cause, "FourA sent the body as text, which damaged it: it is binary or not UTF-8, and needs returnBuffer on single or proxy")
	}
	result.Decoded = result.Decoded && result.Body != nil
}

// updateSession adds the answer's cookies, and the exit and user agent that got through.
func (c apiCall) updateSession(got *answer, final *url.URL) {
	session := c.Request.Session
	var own []jar.Cookie
	if got.Meta.Rung == "cache" && final != nil { // auto's cookies then come from some earlier call to the host
		own = session.CookiesFor(final)
	}
	for _, cookie := range slices.Concat(got.Cookies, got.Session.Cookies) {
		if slices.ContainsFunc(own, func(kept jar.Cookie) bool { return kept.Name == cookie.Name }) {
			continue
		}
		if cookie.Domain == "" && final != nil {
			cookie.Domain = final.Hostname()
		}
		const farFuture = 1 << 40
		session.Put(jar.Cookie{
			Name: cookie.Name, Value: cookie.Value, Domain: strings.ToLower(cookie.Domain), Path: cmp.Or(cookie.Path, "/"),
			Secure: cookie.Secure, Expires: int64(min(max(cookie.Expires.value, 0), farFuture)),
		})
	}
	turnedAway := c.Result.Cause == fetcher.TurnedAway || c.Result.Cause == fetcher.TurnedAwayForNow
	if got.Error == "" && c.Result.Status != 0 && !turnedAway && c.Result.Status != http.StatusTooManyRequests {
		session.Adopt(fetcher.Identity{Exit: cmp.Or(got.Session.Exit, got.Exit), UserAgent: cmp.Or(got.Session.UserAgent, got.UserAgent), Profile: got.Profile})
	}
}
