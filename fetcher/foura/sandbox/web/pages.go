package web

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
)

func newPage(status int, contentType, body string) Page {
	return Page{Status: status, Header: http.Header{"Content-Type": {contentType}}, Body: Body{Head: body}}
}

func htmlPage(status int, body string) Page {
	return newPage(status, "text/html; charset=utf-8", body)
}

// jsonPage is indented, so that an endpoint that parses it visibly loses the bytes.
func jsonPage[T item | Echo](value T) Page {
	text, _ := json.MarshalIndent(value, "", "  ") // both types hold only strings and a bool
	return newPage(http.StatusOK, "application/json", string(text)+"\n")
}

func statusPage(status int) Page {
	switch {
	case status < 200 || status > 599:
		status = http.StatusNotFound
	case status == http.StatusNoContent || status == http.StatusNotModified:
		return htmlPage(status, "")
	}
	return htmlPage(status, fmt.Sprintf("<!doctype html><h1>%d %s</h1>", status, http.StatusText(status)))
}

func redirect(location string) Page {
	page := statusPage(http.StatusFound)
	page.Header.Set("Location", location)
	return page
}

func setCookies(v *Visit) Page {
	page := htmlPage(http.StatusOK, "<!doctype html><h1>Cookies set</h1>")
	query := v.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		cookie := http.Cookie{Name: name, Value: query.Get(name), Path: "/"}
		if cookie.Valid() == nil {
			page.Header.Add("Set-Cookie", cookie.String())
		}
	}
	return page
}

// Echo is the JSON that /echo serves: the request as it reached the host.
type Echo struct {
	Method    string            `json:"method"`
	URL       string            `json:"url"`
	Headers   map[string]string `json:"headers"` // names in lower case
	Cookies   map[string]string `json:"cookies"`
	Body      string            `json:"body"`
	Exit      string            `json:"exit"`
	UserAgent string            `json:"userAgent"`
	Browser   bool              `json:"browser"`
}

func echo(v *Visit) Page {
	headers := map[string]string{}
	for name, values := range v.Header {
		headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	return jsonPage(Echo{
		Method: v.Method, URL: v.URL.String(), Headers: headers, Cookies: v.cookies(), Body: v.Body,
		Exit: v.Exit, UserAgent: v.Header.Get("User-Agent"), Browser: v.Browser,
	})
}

type fileKind struct{ contentType, signature string }

var fileKinds = map[string]fileKind{
	".png": {"image/png", "\x89PNG\r\n\x1a\n"},
	".jpg": {"image/jpeg", "\xff\xd8\xff\xe0"},
	".pdf": {"application/pdf", "%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"},
	".zip": {"application/zip", "PK\x03\x04"},
}

// file is a format's signature followed by noise, which no text decoding survives.
func file(v *Visit, kind fileKind) Page {
	random := rand.NewPCG(seedOf(v), 0)
	noise := make([]byte, 4096)
	for i := range noise {
		noise[i] = byte(random.Uint64())
	}
	return newPage(http.StatusOK, kind.contentType, kind.signature+string(noise))
}
