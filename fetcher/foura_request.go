package fetcher

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"crawld/fetcher/internal/jar"
)

// browserCookie is a cookie as FourA's browser takes it.
type browserCookie struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Domain string `json:"domain,omitempty"`
}

// encodeRequest returns the JSON that asks FourA's endpoint for the job.
func (c *call) encodeRequest() []byte {
	r := c.request
	var e jx.Encoder
	e.SetBytes(make([]byte, 0, 256+len(r.URL)+len(r.body)))
	e.ObjStart()
	if ms := r.timeoutMS(); ms > 0 {
		e.FieldStart("timeout_ms")
		e.Int(ms)
	}
	switch r.Endpoint {
	case Browser:
		c.encodeVisit(&e)
	case Proxy:
		c.encodeOptions(&e, rotation)
		e.FieldStart("request")
		e.ObjStart()
		if ms := r.options.get("attempt_timeout_ms"); ms != nil {
			e.FieldStart("timeout_ms")
			e.Raw(ms)
		}
		c.encodeHTTP(&e)
		e.ObjEnd()
	default:
		c.encodeHTTP(&e)
	}
	e.ObjEnd()
	return e.Bytes()
}

// encodeOptions writes the endpoint's options that go out as the job gave
// them: those of the rotation, or with level 0 the others.
func (c *call) encodeOptions(e *jx.Encoder, level traits) {
	endpoint := c.request.Endpoint
	for _, given := range c.request.options.list {
		ofRotation := given.has(rotation) && endpoint == Proxy
		if given.appliesTo(endpoint) && !given.has(computed) && ofRotation == level.has(rotation) {
			e.FieldStart(given.name)
			e.Raw(given.value)
		}
	}
}

// encodeHTTP writes the fields that single, auto and proxy's nested request share.
func (c *call) encodeHTTP(e *jx.Encoder) {
	r := c.request
	encodeString(e, "method", r.Method)
	encodeString(e, "url", c.urlForFourA())
	encodeString(e, "data", string(r.body))
	encodeString(e, "proxy", r.sessionExit())
	e.FieldStart("followRedirects")
	e.Int(r.maxRedirects())

	headers := r.headers
	if r.Session != nil {
		_, userAgent := r.Session.identity()
		headers = headers.with("User-Agent", cmp.Or(headers.get("User-Agent"), userAgent)).
			with("Cookie", jar.Header(headers.get("Cookie"), r.Session.cookiesFor(c.target)))
	}
	if len(headers) > 0 {
		e.FieldStart("headers")
		e.ArrStart()
		for _, field := range headers {
			e.ArrStart()
			e.Str(field.name)
			e.Str(field.value)
			e.ArrEnd()
		}
		e.ArrEnd()
	}
	if r.options.validate != nil {
		encodeValue(e, "validate", r.options.validate)
	}
	if c.wantsBuffer() {
		encodeValue(e, "returnBuffer", true)
	} else if r.Endpoint != Auto && string(r.options.get("tryJsonData")) == "true" {
		encodeValue(e, "tryJsonData", true)
	}
	c.encodeOptions(e, 0)
}

// encodeVisit writes browser's fields.
func (c *call) encodeVisit(e *jx.Encoder) {
	r := c.request
	address := c.urlForFourA()
	if _, fragment, _ := strings.Cut(r.URL, "#"); fragment != "" {
		address += "#" + fragment // a script may route by it
	}
	encodeString(e, "url", address)
	encodeString(e, "proxy", r.sessionExit())
	if r.options.get("userAgent") == nil {
		_, userAgent := r.Session.identity()
		encodeString(e, "userAgent", cmp.Or(r.headers.get("User-Agent"), userAgent))
	}
	if len(r.headers) > 0 {
		e.FieldStart("headers")
		e.ObjStart()
		for rest := r.headers; len(rest) > 0; {
			name := rest[0].name
			e.FieldStart(name)
			e.Str(rest.get(name))
			rest = rest.without(func(f headerField) bool { return strings.EqualFold(f.name, name) })
		}
		e.ObjEnd()
	}
	if cookies := c.browserCookies(); len(cookies) > 0 {
		encodeValue(e, "cookies", cookies)
	}
	c.encodeOptions(e, 0)
}

// browserCookies returns the job's cookies option and the session's cookies
// for its URL. Where both have a name, the session's is the newer.
func (c *call) browserCookies() []browserCookie {
	var cookies []browserCookie
	_ = json.Unmarshal(c.request.options.get("cookies"), &cookies) // absent, or checked by its rule
	if c.target == nil {
		return cookies
	}
	held := c.request.Session.cookiesFor(c.target)
	cookies = slices.DeleteFunc(cookies, func(own browserCookie) bool {
		return slices.ContainsFunc(held, func(newer jar.Cookie) bool { return newer.Name == own.Name })
	})
	for _, cookie := range held {
		cookies = append(cookies, browserCookie{Name: cookie.Name, Value: cookie.Value, Domain: cookie.Domain})
	}
	return cookies
}

// timestampMark restores FourA's placeholder, whose braces a path would escape.
var timestampMark = strings.NewReplacer("%7Bts%7D", "{ts}")

func (c *call) urlForFourA() string {
	address := c.target.String()
	if c.target.Opaque != "" && c.target.User != nil { // String leaves the user out of an opaque URL
		address = strings.Replace(address, "//", "//"+c.target.User.String()+"@", 1)
	}
	if strings.Contains(c.request.URL, "{ts}") {
		address = timestampMark.Replace(address)
	}
	return address
}

// encodeString writes a field unless its value is empty.
func encodeString(e *jx.Encoder, name, value string) {
	if value != "" {
		e.FieldStart(name)
		e.Str(value)
	}
}

func encodeValue[T bool | *validation | []browserCookie](e *jx.Encoder, name string, value T) {
	encoded, _ := json.Marshal(value) // these types always encode
	e.FieldStart(name)
	e.Raw(encoded)
}
