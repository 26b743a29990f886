package foura

import (
	"errors"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/go-faster/jx"
	"golang.org/x/net/http/httpguts"

	"crawld/fetcher"
	"crawld/fetcher/internal/jar"
)

// answer is the JSON that FourA sends back, from any endpoint and with any
// HTTP status. Every field is optional, and one of an unforeseen type counts as absent.
type answer struct {
	status               int
	failure, code        string
	hops                 []answerHop
	page                 []byte
	hasPage              bool
	pageIsText           bool
	unsolved             bool
	solved               bool
	vendor               string
	rung                 string
	subCalls             int
	metaCredits          int
	report               attemptReport
	exit, agent, profile string
	cookies              []jar.Cookie
	refusal              fetcher.Refusal
	platformLimits       struct{ concurrency, perMinute, running int }
	// waits are retry_after_seconds and retryAfter, or NaN.
	waits [2]float64
}

// answerHop is the target's answer to one request of a redirect chain.
type answerHop struct {
	status int
	header http.Header
}

// attemptReport says how a proxy call's tries failed.
type attemptReport struct {
	total, noResponse, defense      int
	contentRejected, statusRejected int
	summary                         string
}

const maxAnswerHops = 64

func newAnswer() *answer { return &answer{waits: [2]float64{math.NaN(), math.NaN()}} }

// parseAnswer reads an answer, and appends its page to room. wantBuffer tells
// FourA's Buffer object from a page that is itself such JSON.
func parseAnswer(data, room []byte, wantBuffer bool) (*answer, error) {
	var lifted []byte
	if wantBuffer {
		data, lifted = liftBuffer(data)
	}
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(data)
	a := newAnswer()
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		if string(name) == "data" || string(name) == "body" {
			return a.readPage(d, room, wantBuffer, lifted)
		}
		return a.readField(d, name)
	})
	if err == nil && d.Next() != jx.Invalid {
		err = errors.New("more follows the JSON object")
	}
	return a, err
}

func (a *answer) readField(d *jx.Decoder, name []byte) error {
	switch string(name) {
	case "status":
		return readInt(d, &a.status)
	case "error":
		return a.readFailure(d)
	case "code":
		return readString(d, &a.code)
	case "profile":
		return readString(d, &a.profile)
	case "headers":
		if d.Next() == jx.Array {
			return d.Arr(a.readHop)
		}
		return a.readHop(d)
	case "defense":
		return readObject(d, a.readDefense)
	case "meta":
		return readObject(d, a.readMeta)
	case "attempts":
		return readInt(d, &a.subCalls)
	case "attemptReport":
		return readObject(d, a.report.readField)
	case "session":
		return readObject(d, a.readSession)
	case "proxy", "userAgent", "cookies":
		return a.readSession(d, name)
	}
	return a.readRefusal(d, name)
}

func (a *answer) readPage(d *jx.Decoder, room []byte, wantBuffer bool, lifted []byte) (err error) {
	kind := d.Next()
	if kind == jx.Null || len(a.page) > 0 {
		return d.Skip()
	}
	a.hasPage, a.pageIsText = true, kind != jx.Object || !wantBuffer
	switch {
	case kind == jx.String:
		a.page, err = d.StrAppend(room)
	case a.pageIsText:
		a.page, err = d.RawAppend(room)
	default:
		a.page, err = appendBuffer(room, d, lifted)
	}
	return err
}

// readFailure keeps an error that is an object or a list as its JSON, so that it cannot pass for none.
func (a *answer) readFailure(d *jx.Decoder) error {
	if d.Next() == jx.String {
		return readString(d, &a.failure)
	}
	raw, err := d.Raw()
	if text := strings.TrimSpace(string(raw)); text != "null" && text != "false" {
		a.failure = text
	}
	return err
}

func (a *answer) readHop(d *jx.Decoder) error {
	if d.Next() != jx.Object {
		return d.Skip()
	}
	if len(a.hops) == maxAnswerHops {
		return errors.New("too many redirect hops")
	}
	hop := answerHop{header: make(http.Header)}
	err := d.Obj(func(d *jx.Decoder, name string) error {
		if name == "result" && d.Next() == jx.Object {
			return readMember(d, "code", &hop.status)
		}
		if !httpguts.ValidHeaderFieldName(name) {
			return d.Skip()
		}
		if d.Next() == jx.Array {
			return d.Arr(func(d *jx.Decoder) error { return hop.readValue(d, name) })
		}
		return hop.readValue(d, name)
	})
	a.hops = append(a.hops, hop)
	return err
}

func (h *answerHop) readValue(d *jx.Decoder, name string) error {
	var value string
	if d.Next() != jx.String {
		return d.Skip()
	}
	err := readString(d, &value)
	// A browser joins repeated headers with line breaks.
	for line := range strings.SplitSeq(value, "\n") {
		if line = strings.TrimSuffix(line, "\r"); httpguts.ValidHeaderFieldValue(line) {
			h.header.Add(name, line)
		}
	}
	return err
}

func (a *answer) readDefense(d *jx.Decoder, name []byte) (err error) {
	switch {
	case string(name) == "solved" && d.Next() == jx.Bool:
		a.solved, err = d.Bool()
		a.unsolved = !a.solved
		return err
	case string(name) == "vendor":
		return readString(d, &a.vendor)
	}
	return d.Skip()
}

func (a *answer) readMeta(d *jx.Decoder, name []byte) error {
	switch string(name) {
	case "rung":
		return readString(d, &a.rung)
	case "attempts":
		return readInt(d, &a.subCalls)
	case "credits":
		return readInt(d, &a.metaCredits)
	case "solved": // false here only means that there was nothing to solve
		return readBool(d, &a.solved)
	}
	return d.Skip()
}

func (r *attemptReport) readField(d *jx.Decoder, name []byte) error {
	switch string(name) {
	case "total":
		return readInt(d, &r.total)
	case "noResponse":
		return readInt(d, &r.noResponse)
	case "defense":
		return readInt(d, &r.defense)
	case "contentRejected":
		return readInt(d, &r.contentRejected)
	case "statusRejected":
		return readInt(d, &r.statusRejected)
	case "summary":
		return readString(d, &r.summary)
	}
	return d.Skip()
}

func (a *answer) readSession(d *jx.Decoder, name []byte) error {
	switch {
	case string(name) == "proxy":
		return readString(d, &a.exit)
	case string(name) == "userAgent":
		return readString(d, &a.agent)
	case string(name) == "cookies" && d.Next() == jx.Array:
		return d.Arr(a.readCookie)
	}
	return d.Skip()
}

// readCookie reads a DevTools cookie, whose domain has a leading dot just as the jar's.
func (a *answer) readCookie(d *jx.Decoder) error {
	var cookie jar.Cookie
	var expires float64
	err := readObject(d, func(d *jx.Decoder, name []byte) error {
		switch string(name) {
		case "name":
			return readString(d, &cookie.Name)
		case "value":
			return readString(d, &cookie.Value)
		case "domain":
			return readString(d, &cookie.Domain)
		case "path":
			return readString(d, &cookie.Path)
		case "secure":
			return readBool(d, &cookie.Secure)
		case "expires":
			return readFloat(d, &expires)
		}
		return d.Skip()
	})
	const farFuture = 1 << 40
	cookie.Expires = int64(min(max(expires, 0), farFuture)) // -1 is a cookie for the session
	if cookie.Name != "" {
		a.cookies = append(a.cookies, cookie)
	}
	return err
}

func (a *answer) readRefusal(d *jx.Decoder, name []byte) error {
	switch string(name) {
	case "reason":
		return readString(d, (*string)(&a.refusal.Reason))
	case "limit":
		return readInt(d, &a.refusal.Ceiling)
	case "in_flight":
		return readInt(d, &a.refusal.InFlight)
	case "cooldown":
		return readBool(d, &a.refusal.Cooldown)
	case "service":
		return readString(d, &a.refusal.Service)
	case "retry_after_seconds":
		return readFloat(d, &a.waits[0])
	case "retryAfter":
		return readFloat(d, &a.waits[1])
	case "resets_at":
		var text string
		err := readString(d, &text)
		a.refusal.ResetsAt, _ = time.Parse(time.RFC3339, text) // zero if unreadable
		return err
	case "current":
		return readMember(d, "concurrency", &a.platformLimits.running)
	case "limits":
		return readObject(d, func(d *jx.Decoder, name []byte) error {
			switch string(name) {
			case "maxConcurrency":
				return readInt(d, &a.platformLimits.concurrency)
			case "maxRpm":
				return readInt(d, &a.platformLimits.perMinute)
			}
			return d.Skip()
		})
	}
	return d.Skip()
}
