package foura

import (
	"encoding/json"
	"errors"

	"github.com/go-faster/jx"
)

// answer is the JSON that FourA sends back, from any endpoint and with any
// HTTP status. Every field is optional, and one of an unforeseen type counts as absent.
type answer struct {
	// Status is the target's, except when auto gives up.
	Status  count     `json:"status"`
	Error   errorText `json:"error"`
	Code    string    `json:"code"`
	Hops    hopList   `json:"headers"`
	Defense defense   `json:"defense"`
	// page is "data", or browser's "body". It is nil if there is none.
	page *page

	// Proxy and browser say at the top level how they appeared to the target.
	session
	Profile string        `json:"profile"`
	Report  attemptReport `json:"attemptReport"`

	// These are auto's.
	Session  session `json:"session"`
	Attempts count   `json:"attempts"`
	Meta     struct {
		Rung     string `json:"rung"`
		Solved   bool   `json:"solved"` // false may mean that there was nothing to solve
		Attempts count  `json:"attempts"`
		Credits  count  `json:"credits"`
	} `json:"meta"`

	planRefusal
	platformRefusal
}

// defense is the bot check that a call met, if any.
type defense struct {
	Solved json.RawMessage `json:"solved"` // true, false or absent
	Vendor string          `json:"vendor"`
}

func (d defense) solved() bool   { return string(d.Solved) == "true" }
func (d defense) unsolved() bool { return string(d.Solved) == "false" }

type session struct {
	Exit      string   `json:"proxy"`
	UserAgent string   `json:"userAgent"`
	Cookies   []cookie `json:"cookies"`
}

// cookie is a DevTools cookie, whose domain has a leading dot just as the jar's.
type cookie struct {
	Name    string `json:"name"`
	Value   string `json:"value"`
	Domain  string `json:"domain"`
	Path    string `json:"path"`
	Secure  bool   `json:"secure"`
	Expires number `json:"expires"` // Unix seconds, or -1 for none
}

// attemptReport says how a proxy call's tries failed.
type attemptReport struct {
	Total           count  `json:"total"`
	NoResponse      count  `json:"noResponse"`
	Defense         count  `json:"defense"`
	ContentRejected count  `json:"contentRejected"`
	StatusRejected  count  `json:"statusRejected"`
	Summary         string `json:"summary"`
}

type planRefusal struct {
	Reason            string `json:"reason"`
	Limit             count  `json:"limit"`
	InFlight          count  `json:"in_flight"`
	Cooldown          bool   `json:"cooldown"`
	RetryAfterSeconds number `json:"retry_after_seconds"`
	ResetsAt          string `json:"resets_at"`
}

type platformRefusal struct {
	Service    string `json:"service"`
	RetryAfter number `json:"retryAfter"`
	Current    struct {
		Concurrency count `json:"concurrency"`
	} `json:"current"`
	Limits struct {
		MaxConcurrency count `json:"maxConcurrency"`
		MaxRPM         count `json:"maxRpm"`
	} `json:"limits"`
}

// page is the target's body. isText is false if it came as a Buffer of bytes.
type page struct {
	body   []byte
	isText bool
}

// parseAnswer reads an answer, and appends its page to room. wantBuffer tells
// FourA's Buffer object from a page that is itself such JSON.
//
// The page is nearly all of an answer. It is decoded in one pass into memory
// from the budget, and encoding/json sees only the rest.
func parseAnswer(data, room []byte, wantBuffer bool) (*answer, error) {
	var lifted []byte
	if wantBuffer {
		data, lifted = liftBuffer(data)
	}
	d, rest := jx.GetDecoder(), jx.GetEncoder()
	defer jx.PutDecoder(d)
	defer jx.PutEncoder(rest)
	d.ResetBytes(data)
	a := new(answer)
	rest.ObjStart()
	err := d.Obj(func(d *jx.Decoder, name string) (err error) {
		isPage := name == "data" || name == "body"
		switch {
		case name == "request", d.Next() == jx.Null, isPage && a.page != nil && len(a.page.body) > 0:
			return d.Skip()
		case isPage:
			a.page, err = readPage(d, room, wantBuffer, lifted)
			return err
		}
		value, err := d.Raw()
		rest.FieldStart(name)
		rest.Raw(value)
		return err
	})
	rest.ObjEnd()
	if err != nil {
		return nil, err
	}
	if d.Next() != jx.Invalid {
		return nil, errors.New("more follows the JSON object")
	}
	return a, unmarshalLeniently(rest.Bytes(), a)
}

func readPage(d *jx.Decoder, room []byte, wantBuffer bool, lifted []byte) (p *page, err error) {
	p = &page{isText: d.Next() != jx.Object || !wantBuffer}
	switch {
	case d.Next() == jx.String:
		p.body, err = d.StrAppend(room)
	case p.isText:
		p.body, err = d.RawAppend(room)
	default:
		p.body, err = appendBuffer(room, d, lifted)
	}
	return p, err
}
