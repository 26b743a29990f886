package web

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// Defense says what became of a host's bot check.
type Defense int

// A page met no bot check, or one that was or was not cleared.
const (
	NoDefense Defense = iota
	Unsolved
	Solved
)

// ClearanceCookie lets its bearer past a host's bot check, from the exit and
// with the user agent that cleared it.
const ClearanceCookie = "clearance"

// guard applies whatever the host's name asks of a visitor. A name may ask for
// several things.
func (s *Site) guard(v *Visit) Page {
	host := strings.ToLower(v.URL.Hostname())
	named := func(word string) bool { return strings.Contains(host, word) }
	switch {
	case v.Trusted:
	case named("no-such-host"):
		return Page{Failure: "Could not resolve host: " + host}
	case named("blocks-all") && v.Browser:
		return Challenge(http.StatusOK)
	case named("blocks-all"), named("needs-proxy") && v.Exit == "":
		return statusPage(http.StatusForbidden)
	case named("needs-profile") && !v.Browser && !strings.Contains(strings.ToLower(v.Profile), "firefox"):
		return statusPage(http.StatusForbidden)
	case named("needs-js") && !v.Browser:
		return Stub()
	case named("needs-browser"):
		return s.checkForBots(v, host, http.StatusForbidden)
	case named("challenge"):
		return s.checkForBots(v, host, http.StatusOK)
	}
	return s.route(v)
}

func (s *Site) checkForBots(v *Visit, host string, challengeStatus int) Page {
	token := strconv.FormatUint(xxh3.HashString(host+" "+v.Exit+" "+v.Header.Get("User-Agent")), 36)
	if v.cookies()[ClearanceCookie] == token {
		return s.route(v)
	}
	if !v.Solver {
		return Challenge(challengeStatus)
	}
	page := s.route(v)
	page.Defense = Solved
	page.Header.Add("Set-Cookie", ClearanceCookie+"="+token+"; Path=/")
	return page
}

// Stub is a page that has no content until its script has run.
func Stub() Page {
	return htmlPage(http.StatusOK, `<!doctype html><title>Shop</title><div id="app"></div><script src="/app.js"></script>`)
}

// WAFChallenge is the page of a defence that FourA does not recognise.
func WAFChallenge() Page {
	page := htmlPage(http.StatusAccepted, `<!doctype html><title></title><div id="challenge-container"></div><script src="/awswaf/challenge.js"></script>`)
	page.Header.Set("X-Amzn-Waf-Action", "challenge")
	return page
}

// Challenge is the page of a bot check that was not cleared.
func Challenge(status int) Page {
	page := htmlPage(status, `<!doctype html><title>One moment</title><p id="challenge">Checking your browser.</p>`)
	page.Defense = Unsolved
	return page
}

func (v *Visit) cookies() map[string]string {
	cookies := map[string]string{}
	for _, cookie := range (&http.Request{Header: v.Header}).Cookies() {
		cookies[cookie.Name] = cookie.Value
	}
	return cookies
}
