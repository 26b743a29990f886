package fetcher

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"crawld/fetcher/internal/body"
)

// A Buffer spells a byte in up to four characters, and the rest of an answer needs room too.
const (
	answerGrowth   = 4
	answerEnvelope = 1 << 20
)

var usualPrices = map[Endpoint]int{Single: 2, Proxy: 4, Browser: 10, Auto: 41}

// UsualPrice is the highest usual number of credits for a success on e. A call
// whose answer never came is assumed to cost that.
func (e Endpoint) UsualPrice() int { return usualPrices[e] }

var (
	aboutKey       = regexp.MustCompile(`(?i)api[ _-]?key|\bIP\b.*allow`)
	aboutExit      = regexp.MustCompile(`(?i)\b(proxy|exit)\b`)
	aboutStaleness = regexp.MustCompile(`(?i)invalid|unknown|expired|stale|not found|no longer`)
)

func (c *call) fetchThroughFourA(caller context.Context) {
	if c.key == "" {
		c.fail(ClientError, "no API key: set FOURA_API_KEY")
		c.result.KeyRejected, c.result.Unsent = true, true
		return
	}
	ctx := c.startExchange(caller, c.request.Deadline())
	defer c.watch.stop()

	response, err := c.post(ctx)
	if err != nil {
		c.result.Unsent = !c.watch.connected.Load()
		c.loseAnswer(caller, err)
		return
	}
	defer response.Body.Close()
	c.result.RequestID = printable(response.Header.Get("X-Foura-Request-Id"))
	if credits, err := strconv.ParseFloat(response.Header.Get("X-Foura-Credits"), 64); err == nil {
		c.result.Credits = toCount(credits)
	}

	limit := c.maxBody
	if c.request.Truncate { // FourA sends the whole page, however little of it is wanted
		limit = max(limit, int(c.client.config.MaxBody))
	}
	data, err := c.readBody(ctx, response, min(limit, (math.MaxInt-answerEnvelope)/answerGrowth)*answerGrowth+answerEnvelope, false)
	if err != nil && response.StatusCode == http.StatusOK {
		c.loseAnswer(caller, err)
		return
	}
	// Any other status speaks for itself, even if its body is lost.
	c.readAnswer(ctx, response.StatusCode, response.Header, data)
	if c.result.Outcome == ServiceError {
		c.interrupted(caller)
	}
}

// post sends the call. A transport follows no redirect, so the key goes nowhere else.
func (c *call) post(ctx context.Context) (*http.Response, error) {
	config := &c.client.config
	path := config.AutoPath
	if c.request.Endpoint != Auto {
		path = "/" + string(c.request.Endpoint) + "/"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, config.BaseURL+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header["X-Api-Key"] = []string{c.key}
	request.Header["Content-Type"] = jsonType
	request.Header["Accept"] = jsonType
	request.Header["Accept-Encoding"] = gzipOnly
	request.Header["User-Agent"] = c.client.plainHeader["User-Agent"]
	// The transport resends a POST only if the server turned it away unread. For
	// a job that must not be repeated, even that word is not taken.
	setBody(request, c.encodeRequest(), c.request.Repeatable())
	return c.client.fourA.RoundTrip(request)
}

var jsonType, gzipOnly = []string{"application/json"}, []string{"gzip"}

// loseAnswer settles a call whose answer did not arrive whole.
func (c *call) loseAnswer(ctx context.Context, err error) {
	if !c.result.Unsent {
		c.result.CreditsBilled = cmp.Or(c.result.Credits, c.request.Endpoint.UsualPrice())
	}
	switch cause, _ := c.explain(err); {
	case errors.Is(err, body.ErrTooLarge):
		c.fail(ApplicationError, cause)
	case c.interrupted(ctx):
	default:
		c.fail(ServiceFail, "no answer from FourA: "+cause)
		c.result.Transient = true
	}
}

var errNotPage = errors.New("the answer is not the result of a fetch")

// readAnswer settles the call from FourA's HTTP status, headers and body.
func (c *call) readAnswer(ctx context.Context, status int, header http.Header, data []byte) {
	// A refusal keeps its text and an unreadable answer its bytes, so only a
	// page lets go of data.
	var got *answer
	size, wantBuffer := len(data), c.wantsBuffer()
	if wantBuffer {
		size = bytes.Count(data, []byte(",")) + 1
	}
	_, err := c.memory.Derive(ctx, size, func(room []byte) (_ []byte, err error) {
		if got, err = parseAnswer(data, room, wantBuffer); err != nil {
			return nil, err
		}
		if status != http.StatusOK || planLimit(header, got) != "" || !c.understands(got) {
			return nil, errNotPage
		}
		return got.page, nil
	})
	readable := err == nil || errors.Is(err, errNotPage)
	if !readable {
		got = newAnswer()
	}

	result := &c.result
	result.Rung, result.SubCalls = printable(got.rung), got.subCalls
	result.Credits = cmp.Or(result.Credits, got.metaCredits)
	if c.request.Endpoint == Auto {
		result.CreditsBilled = result.Credits
	}
	if err == nil {
		c.judgeAnswer(got)
		return
	}
	said := fmt.Sprintf("FourA answered %d", status)
	switch {
	case got.failure != "":
		said += ": " + got.failure
	case !readable:
		said += " with a body that is not the expected JSON"
	}
	result.Refusal = refusalIn(status, header, got, time.Now())
	if got.failure == "" && len(data) > 0 && (!readable || result.Refusal == nil) {
		result.Body, result.Raw = data, true
	}
	if result.Refusal != nil {
		c.refused(said, data)
	} else {
		c.judgeStatus(status, said, got)
	}
}

// understands reports whether an answer with HTTP 200 says how the fetch went.
func (c *call) understands(got *answer) bool {
	if got.status == 0 && got.failure == "" && len(got.hops) > 0 {
		got.status = got.hops[len(got.hops)-1].status
	}
	pageMissing := !got.hasPage && got.status == http.StatusOK && c.request.Method != http.MethodHead
	return got.failure != "" || got.status >= 100 && got.status <= 999 && !pageMissing
}

// judgeStatus settles an answer that is neither a refusal nor a fetch's result.
func (c *call) judgeStatus(status int, said string, got *answer) {
	result := &c.result
	switch status / 100 {
	case 4:
		c.fail(ClientError, said)
		result.Unsent = true
		result.Transient = status == http.StatusRequestTimeout
		result.KeyRejected = status == http.StatusUnauthorized || status == http.StatusForbidden && aboutKey.MatchString(got.failure)
		result.SessionStale = !result.KeyRejected && c.request.sessionExit() != "" && aboutExit.MatchString(got.failure)
		return
	case 3:
		said = fmt.Sprintf("FourA answered %d, a redirect, which the API key does not follow: check base_url and the auto path", status)
		result.Unsent = true
	case 2:
		said += ", which does not say how the fetch went"
		result.CreditsBilled = result.Credits
	}
	c.fail(ServiceError, said)
	result.Transient = true
}
