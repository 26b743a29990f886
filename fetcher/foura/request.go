package foura

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/go-faster/jx"

	"crawld/fetcher"
	"crawld/fetcher/internal/jar"
)

// encodeRequest returns the JSON that asks FourA's endpoint for the job.
func (c apiCall) encodeRequest() []byte {
	r := c.Request
	var e jx.Encoder
	e.SetBytes(make([]byte, 0, 256+len(r.URL)+len(r.Body)))
	e.ObjStart()
	if ms := r.TimeoutMS(); ms > 0 {
		e.FieldStart("timeout_ms")
		e.Int(ms)
	}
	switch r.Endpoint {
	case fetcher.Browser:
		c.encodeVisit(&e)
	case fetcher.Proxy:
		if tries := c.maxTries(); tries > 0 {
			e.FieldStart("maxTries")
			e.Int(tries)
		}
		c.encodeOptions(&e, true)
		e.FieldStart("request")
		e.ObjStart()
		if ms := r.Options.Get("attempt_timeout_ms"); ms != nil {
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

// maxTries is how many exits proxy may try, or 0 for FourA's default. Each try may reach the target.
func (c apiCall) maxTries() int {
	if c.Request.OnlyOnce() {
		return 1
	}
	return c.Request.Options.Number("maxTries", 0)
}

// encodeOptions writes the options that go out as the job gave them.
func (c apiCall) encodeOptions(e *jx.Encoder, ofRotation bool) {
	for name, value := range c.Request.Options.PassedOn(c.Request.Endpoint, ofRotation) {
		e.FieldStart(name)
		e.Raw(value)
	}
}

// encodeHTTP writes the fields that single, auto and proxy's nested request share.
func (c apiCall) encodeHTTP(e *jx.Encoder) {
	r := c.Request
	encodeString(e, "method", r.Method)
	encodeString(e, "url", c.urlForFourA())
	encodeString(e, "data", string(r.Body))
	encodeString(e, "proxy", r.SessionExit())
	encodeString(e, "profile", r.SessionProfile())
	e.FieldStart("followRedirects")
	e.Int(r.MaxRedirects())

	headers := r.Headers
	if r.Session != nil {
		userAgent := r.Session.Identity().UserAgent
		headers = headers.With("User-Agent", cmp.Or(headers.Get("User-Agent"), userAgent)).
			With("Cookie", jar.Header(headers.Get("Cookie"), r.Session.CookiesFor(c.Target)))
	}
	if len(headers) > 0 {
		e.FieldStart("headers")
		e.ArrStart()
		for _, field := range headers {
			e.ArrStart()
			e.Str(field.Name)
			e.Str(field.Value)
			e.ArrEnd()
		}
		e.ArrEnd()
	}
	if r.Options.Validation != nil {
		encodeValue(e, "validate", r.Options.Validation)
	}
	if c.wantsBuffer() {
		encodeValue(e, "returnBuffer", true)
	} else if r.Endpoint != fetcher.Auto && string(r.Options.Get("tryJsonData")) == "true" {
		encodeValue(e, "tryJsonData", true)
	}
	c.encodeOptions(e, false)
}

// encodeVisit writes browser's fields.
func (c apiCall) encodeVisit(e *jx.Encoder) {
	r := c.Request
	address := c.urlForFourA()
	if _, fragment, _ := strings.Cut(r.URL, "#"); fragment != "" {
		address += "#" + fragment // a script may route by it
	}
	encodeString(e, "url", address)
	encodeString(e, "proxy", r.SessionExit())
	if r.Options.Get("userAgent") == nil {
		userAgent := r.Session.Identity().UserAgent
		encodeString(e, "userAgent", cmp.Or(r.Headers.Get("User-Agent"), userAgent))
	}
	if len(r.Headers) > 0 {
		e.FieldStart("headers")
		e.ObjStart()
		for rest := r.Headers; len(rest) > 0; {
			name := rest[0].Name
			e.FieldStart(name)
			e.Str(rest.Get(name))
			rest = rest.Without(func(f fetcher.HeaderField) bool { return strings.EqualFold(f.Name, name) })
		}
		e.ObjEnd()
	}
	if cookies := r.BrowserCookies(c.Target); len(cookies) > 0 {
		encodeValue(e, "cookies", cookies)
	}
	c.encodeOptions(e, false)
}

// timestampMark restores FourA's placeholder, whose braces a path would escape.
var timestampMark = strings.NewReplacer("%7Bts%7D", "{ts}")

func (c apiCall) urlForFourA() string {
	address := c.Target.String()
	if c.Target.Opaque != "" && c.Target.User != nil { // String leaves the user out of an opaque URL
		address = strings.Replace(address, "//", "//"+c.Target.User.String()+"@", 1)
	}
	if strings.Contains(c.Request.URL, "{ts}") {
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

func encodeValue[T bool | *fetcher.Validation | []fetcher.BrowserCookie](e *jx.Encoder, name string, value T) {
	encoded, _ := json.Marshal(value) // these types always encode
	e.FieldStart(name)
	e.Raw(encoded)
}
