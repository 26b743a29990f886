package fetcher

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// FourA gives the cause of a failed fetch only in words.
var (
	aboutProfile  = regexp.MustCompile(`(?i)\bprofiles?\b`)
	aboutTransfer = regexp.MustCompile(`(?i)time(d )?out|connection|transfer|reset by|closed`)
	aboutRule     = regexp.MustCompile(`(?i)validat|check`)
	aboutLasting  = regexp.MustCompile(`(?i)certificate|redirects`)
)

// judgeAnswer settles a call that FourA ran, from what it says of the target.
func (c *call) judgeAnswer(got *answer) {
	r, result := c.request, &c.result
	// When auto gives up, the status is FourA's own.
	if got.status >= 100 && got.status <= 999 && (got.rung != "fail" || got.failure == "") {
		result.Status = got.status
	}
	final := c.readHops(got.hops)
	if got.hasPage && result.Status != 0 && hasBody(r.Method, result.Status) {
		result.Body, result.Decoded = got.page, got.pageIsText
	}

	billed := got.failure == "" && (result.Status == http.StatusOK || r.Endpoint != Browser && r.options.validate.accepts(result.Status))
	if billed {
		result.CreditsBilled = result.Credits
	}
	if got.failure != "" {
		c.judgeFailure(got)
	} else {
		c.judgePage(billed || r.options.validate.accepts(result.Status) || c.passesCheckStatus(), c.challenge(got), c.violation(got))
	}
	c.checkPage(got)
	if r.Session != nil {
		c.updateSession(got, final)
	}
}

// passesCheckStatus reports whether a browser job asked for just this status.
func (c *call) passesCheckStatus() bool {
	return c.request.Endpoint == Browser && c.request.options.number("checkStatus", 0) == c.result.Status
}

// readHops notes the final headers and URL, and gives each hop's cookies to the
// session. It returns the final URL, or nil if a Location was unreadable.
func (c *call) readHops(hops []answerHop) *url.URL {
	at := c.target
	for i, hop := range hops {
		c.result.Header = hop.header
		// A browser's flat headers may come from any URL, and its cookies come in a list of their own.
		if session := c.request.Session; session != nil && at != nil && c.request.Endpoint != Browser {
			session.receive(at, hop.header["Set-Cookie"])
		}
		location := hop.header.Get("Location")
		if i == len(hops)-1 || location == "" || at == nil || hop.status != 0 && !isRedirect(hop.status) {
			continue
		}
		next, wire, err := resolveLocation(c.result.FinalURL, location)
		if at = wire; err == nil {
			c.result.FinalURL = next.Text
		}
	}
	return at
}

func (c *call) challenge(got *answer) string {
	header := c.result.Header
	if got.solved || c.request.Endpoint == Browser {
		header = nil // it may be that of a challenge since cleared
	}
	known := challengeIn(header, c.result.Body)
	if got.unsolved {
		return cmp.Or(got.vendor, known, "reported by FourA")
	}
	return known
}

// violation applies validate for browser, which has none of its own.
func (c *call) violation(got *answer) string {
	if c.request.Endpoint != Browser {
		return ""
	}
	return c.request.options.validate.violation(got.status, []http.Header{c.result.Header}, c.result.Body)
}

// judgeFailure settles an answer that has an error in it.
func (c *call) judgeFailure(got *answer) {
	result, cause := &c.result, got.failure
	// A host's name, such as profile.example, says nothing about the cause.
	words := strings.ReplaceAll(cause, c.target.Hostname(), "")
	if result.Status != 0 {
		broken := aboutTransfer.MatchString(words) && !aboutRule.MatchString(words)
		cause = statusText(result.Status) + ": " + cause
		if !broken && (got.unsolved || c.request.hasChecks()) {
			if c.challenge(got) != "" {
				c.reject(cause)
			} else {
				c.failCheck(cause)
			}
			return
		}
		c.failAnswer(cause)
		result.Transient = result.Transient || result.Status/100 == 2
		if broken {
			result.Body = nil // it may be only a part
		}
		return
	}

	c.fail(ApplicationFail, cause)
	report := got.report
	switch {
	case c.request.sessionExit() != "" && aboutExit.MatchString(words) && aboutStaleness.MatchString(words):
		result.Outcome, result.SessionStale, result.Unsent = ClientError, true, true
	case got.code == "no_eligible_proxy":
		result.Transient, result.Unsent = true, true
	case report.total > 0:
		if report.summary != "" {
			result.Error += ": " + report.summary
		}
		result.Rejected = report.defense > 0 || report.contentRejected > 0 || report.statusRejected > 0
		result.Transient = report.contentRejected < report.total // a rejected status may have been a 429 or 5xx
		result.Unreachable = report.noResponse >= report.total
	case got.rung == "fail" || c.request.Endpoint == Proxy:
		// Every step or try failed, and FourA does not say how.
		result.Transient, result.Rejected = true, true
	case aboutProfile.MatchString(words):
		result.Outcome, result.Unsent = ClientError, true
	default:
		result.Transient, result.Unreachable = !aboutLasting.MatchString(words), true
	}
}

// hasChecks reports whether FourA was given rules by which to fail the page.
func (r *Request) hasChecks() bool {
	if r.Endpoint == Browser {
		return r.options.get("checkStatus") != nil || r.options.get("checkText") != nil
	}
	return r.options.validate != nil
}

// checkPage keeps a body that is too large or damaged from passing as the page.
func (c *call) checkPage(got *answer) {
	r, result := c.request, &c.result
	oversize := len(result.Body) > c.maxBody
	switch {
	case r.Truncate:
		result.Body = cutBytes(result.Body, c.maxBody)
	case oversize && result.Outcome == Success:
		result.Body = nil
		c.fail(ApplicationError, c.tooLarge())
	case oversize:
		result.Body = nil
	case result.Outcome == Success && got.pageIsText && len(result.Body) > 0 && isDamaged(result.Header, result.Body):
		result.Body, result.Damaged = nil, true
		result.Transient = (r.Endpoint == Single || r.Endpoint == Proxy) && !c.wantsBuffer()
		c.fail(ApplicationError, "FourA sent the body as text, which damaged it: it is binary or not UTF-8, and needs returnBuffer on single or proxy")
	}
	result.Decoded = result.Decoded && result.Body != nil
}

// updateSession adds the answer's cookies, and the exit and user agent that got through.
func (c *call) updateSession(got *answer, final *url.URL) {
	session := c.request.Session
	for _, cookie := range got.cookies {
		if cookie.Domain == "" && final != nil {
			cookie.Domain = final.Hostname()
		}
		cookie.Domain, cookie.Path = strings.ToLower(cookie.Domain), cmp.Or(cookie.Path, "/")
		session.put(cookie)
	}
	if got.failure == "" && c.result.Status != 0 && !c.result.Rejected && c.result.Status != http.StatusTooManyRequests {
		session.adopt(got.exit, got.agent)
	}
}
