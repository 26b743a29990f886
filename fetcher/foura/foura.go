// Package foura fetches through the FourA API: one request in, one result out.
package foura

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/internal/body"
	"crawld/fetcher/internal/call"
)

// A Buffer spells a byte in up to four characters, and the rest of an answer needs room too.
const (
	answerGrowth   = 4
	answerEnvelope = 1 << 20
)

var (
	aboutKey       = regexp.MustCompile(`(?i)api[ _-]?key|\bIP\b.*allow`)
	aboutExit      = regexp.MustCompile(`(?i)\b(proxy|exit)\b`)
	aboutStaleness = regexp.MustCompile(`(?i)invalid|unknown|expired|stale|not found|no longer`)
)

// Client makes calls through FourA. It is safe for concurrent use.
type Client struct {
	setup     call.Setup
	key       atomic.Pointer[string]
	transport *http.Transport
}

// New returns a client for a valid config.
func New(setup call.Setup) *Client {
	c := &Client{setup: setup, transport: newTransport(setup.Config)}
	c.SetKey(setup.Config.APIKey)
	return c
}

// SetKey changes the API key for the calls that start from now on.
func (c *Client) SetKey(key string) { c.key.Store(new(strings.TrimSpace(key))) }

// Close drops the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Fetch makes exactly one API call, on r.Endpoint, and classifies the answer.
func (c *Client) Fetch(ctx context.Context, r *fetcher.Request) fetcher.Result {
	return c.setup.Run(ctx, r, *c.key.Load(), func(shared *call.Call) { apiCall{shared, c}.fetch() })
}

// apiCall is one call through FourA.
type apiCall struct {
	*call.Call
	client *Client
}

func (c apiCall) fetch() {
	if c.Key == "" {
		c.FailUnsent(fetcher.ClientError, fetcher.KeyRejected, "no API key: set FOURA_API_KEY")
		return
	}
	response, err := c.post()
	if err != nil {
		c.loseAnswer(err)
		return
	}
	defer response.Body.Close()
	c.Result.RequestID = call.Printable(response.Header.Get("X-Foura-Request-Id"))
	c.Result.Credits = int(parseCount(response.Header.Get("X-Foura-Credits")))

	limit := c.MaxBody
	if c.Request.Truncate { // FourA sends the whole page, however little of it is wanted
		limit = max(limit, int(c.client.setup.Config.MaxBody))
	}
	data, err := c.ReadBody(response, min(limit, (math.MaxInt-answerEnvelope)/answerGrowth)*answerGrowth+answerEnvelope, false)
	if err != nil && response.StatusCode == http.StatusOK {
		c.loseAnswer(err)
		return
	}
	// Any other status speaks for itself, even if its body is lost.
	c.readAnswer(response.StatusCode, response.Header, data)
	if c.Result.Outcome == fetcher.ServiceError && c.Abandoned() {
		c.FailAbandoned()
	}
}

// post sends the call. A transport follows no redirect, so the key goes nowhere else.
func (c apiCall) post() (*http.Response, error) {
	config := &c.client.setup.Config
	path := config.AutoPath
	if c.Request.Endpoint != fetcher.Auto {
		path = "/" + string(c.Request.Endpoint) + "/"
	}
	request, err := http.NewRequest(http.MethodPost, config.BaseURL+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header["X-Api-Key"] = []string{c.Key}
	request.Header["Content-Type"] = jsonType
	request.Header["Accept"] = jsonType
	request.Header["Accept-Encoding"] = gzipOnly
	request.Header["User-Agent"] = []string{config.UserAgent}
	// The transport resends a POST only if the server turned it away unread. For
	// a job that must not be repeated, even that word is not taken.
	call.SetBody(request, c.encodeRequest(), c.Request.Repeatable())
	return c.Send(c.client.transport, request, c.Request.Deadline())
}

var jsonType, gzipOnly = []string{"application/json"}, []string{"gzip"}

// loseAnswer settles a call whose answer did not arrive whole.
func (c apiCall) loseAnswer(err error) {
	if !c.Result.Unsent {
		c.bookUnknown()
	}
	switch words, _ := c.Explain(err); {
	case errors.Is(err, body.ErrTooLarge):
		c.Fail(fetcher.ApplicationError, fetcher.BadPage, words)
	case c.Abandoned():
		c.FailAbandoned()
	default:
		c.Fail(fetcher.ServiceFail, fetcher.ServiceDown, "no answer from FourA: "+words)
	}
}

// bookUnknown books a call that FourA may have counted as a success.
func (c apiCall) bookUnknown() {
	c.Result.CreditsBilled = cmp.Or(c.Result.Credits, c.Request.Endpoint.UsualPrice())
}

var errNotPage = errors.New("the answer is not the result of a fetch")

// readAnswer settles the call from FourA's HTTP status, headers and body.
func (c apiCall) readAnswer(status int, header http.Header, data []byte) {
	// A refusal keeps its text and an unreadable answer its bytes, so only a
	// page lets go of data.
	var got *answer
	size, wantBuffer := len(data), c.wantsBuffer()
	if wantBuffer {
		size = bytes.Count(data, []byte(",")) + 1
	}
	err := c.DeriveBody(size, func(room []byte) (err error) {
		if got, err = parseAnswer(data, room, wantBuffer); err != nil {
			return err
		}
		if status != http.StatusOK || planLimit(header, got) != "" || !c.understands(got) {
			return errNotPage
		}
		return nil
	})
	readable := err == nil || errors.Is(err, errNotPage)
	if !readable {
		got = new(answer)
	}

	result := &c.Result
	result.Rung, result.SubCalls = call.Printable(got.Meta.Rung), int(cmp.Or(got.Meta.Attempts, got.Attempts))
	result.Credits = cmp.Or(result.Credits, int(got.Meta.Credits))
	if c.Request.Endpoint == fetcher.Auto {
		result.CreditsBilled = result.Credits
	}
	if err == nil {
		c.judgeAnswer(got)
		return
	}
	said := fmt.Sprintf("FourA answered %d", status)
	switch {
	case got.Error != "":
		said += ": " + string(got.Error)
	case !readable:
		said += " with a body that is not the expected JSON"
	}
	result.Refusal = refusalIn(status, header, got, time.Now())
	if got.Error == "" && len(data) > 0 && (!readable || result.Refusal == nil) {
		result.RawAnswer = data
	}
	if result.Refusal != nil {
		c.refused(said, data)
	} else {
		c.judgeStatus(status, said, got)
	}
}

// understands reports whether an answer with HTTP 200 says how the fetch went.
func (c apiCall) understands(got *answer) bool {
	if got.Status == 0 && got.Error == "" && len(got.Hops) > 0 {
		got.Status = count(got.Hops[len(got.Hops)-1].status)
	}
	pageMissing := got.page == nil && got.Status == http.StatusOK && c.Request.Method != http.MethodHead
	return got.Error != "" || got.Status >= 100 && got.Status <= 999 && !pageMissing
}

// judgeStatus settles an answer that is neither a refusal nor a fetch's result.
func (c apiCall) judgeStatus(status int, said string, got *answer) {
	result := &c.Result
	switch status / 100 {
	case 4:
		c.FailUnsent(fetcher.ClientError, c.causeOfRejection(status, string(got.Error)), said)
		return
	case 3:
		said = fmt.Sprintf("FourA answered %d, a redirect, which the API key does not follow: check base_url and the auto path", status)
		result.Unsent = true
	case 2:
		said += ", which does not say how the fetch went"
		c.bookUnknown()
	}
	c.Fail(fetcher.ServiceError, fetcher.ServiceDown, said)
}

// causeOfRejection says why FourA answered with a 4xx that is no refusal.
func (c apiCall) causeOfRejection(status int, words string) fetcher.Cause {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden && aboutKey.MatchString(words):
		return fetcher.KeyRejected
	case status == http.StatusRequestTimeout:
		return fetcher.ServiceDown
	case c.Request.SessionExit() != "" && aboutExit.MatchString(words):
		return fetcher.ExitGone
	}
	return fetcher.BadRequest
}

func (c apiCall) wantsBuffer() bool { return c.Request.WantsBytes(c.Target.Path) }
