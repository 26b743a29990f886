package sandbox

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"crawld/fetcher/foura/sandbox/web"
)

const defenseVendor = "sandbox"

// answer is the HTTP 200 body of any endpoint.
type answer struct {
	Status    *int     `json:"status,omitempty"`
	Headers   any      `json:"headers,omitempty"` // a hop list; on browser, one flat object
	Error     string   `json:"error,omitempty"`
	TotalTime any      `json:"total_time,omitempty"` // a number, a string or null
	Defense   *defense `json:"defense,omitempty"`

	Total         *float64            `json:"total,omitempty"`
	Proxy         string              `json:"proxy,omitempty"`
	Profile       string              `json:"profile,omitempty"`
	ExitCountry   string              `json:"exitCountry,omitempty"`
	ExitClass     string              `json:"exitClass,omitempty"`
	Request       json.RawMessage     `json:"request,omitempty"`
	AttemptReport *attemptReport      `json:"attemptReport,omitempty"`
	Code          string              `json:"code,omitempty"`
	Details       map[string][]string `json:"details,omitempty"`

	Cookies   []cookie `json:"cookies,omitzero"`
	UserAgent string   `json:"userAgent,omitempty"`

	Attempts int      `json:"attempts,omitempty"`
	Meta     *meta    `json:"meta,omitempty"`
	Session  *session `json:"session,omitempty"`

	exitClassHeader string
	pageField       string // "data" or "body"; empty when there is no page
	page            web.Body
	encoding        encoding
}

type defense struct {
	Solved bool   `json:"solved"`
	Vendor string `json:"vendor"`
}

type encoding int

const (
	asText   encoding = iota // bytes that are not UTF-8 become U+FFFD
	asJSON                   // or as text, if the page is not JSON
	asBuffer                 // an array of integers
)

// parsedIfJSON is how browser and auto encode a page, unasked.
func parsedIfJSON(got *loaded) encoding {
	if strings.Contains(got.Header.Get("Content-Type"), "json") {
		return asJSON
	}
	return asText
}

type statusLine struct {
	Version string `json:"version"`
	Code    int    `json:"code"`
	Reason  string `json:"reason"`
}

func hopList(hops []web.Page) []map[string]any {
	list := make([]map[string]any, len(hops))
	for i, hop := range hops {
		list[i] = map[string]any{"result": statusLine{Version: "HTTP/2", Code: hop.Status}}
		for name, values := range hop.Header {
			if name = strings.ToLower(name); len(values) == 1 {
				list[i][name] = values[0]
			} else {
				list[i][name] = values
			}
		}
	}
	return list
}

// flatHeaders joins repeated headers with line feeds, as DevTools does.
func flatHeaders(header http.Header) map[string]string {
	flat := map[string]string{}
	for name, values := range header {
		flat[strings.ToLower(name)] = strings.Join(values, "\n")
	}
	return flat
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// write adds the page to the JSON by hand: a benchmark shares its cores with
// the sandbox, and the bulk of a page needs no encoding.
func (a *answer) write(w http.ResponseWriter) {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(a); err != nil {
		writeJSON(w, http.StatusInternalServerError, problem{Error: "Internal error: " + err.Error()})
		return
	}
	if a.pageField != "" {
		buffer.Truncate(buffer.Len() - len("}\n"))
		buffer.WriteString(`,"` + a.pageField + `":`)
		a.appendPage(buffer, encoder)
		buffer.WriteByte('}')
	}
	if a.exitClassHeader != "" {
		w.Header().Set("X-FourA-Exit-Class", a.exitClassHeader)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(buffer.Len()))
	_, _ = w.Write(buffer.Bytes()) // fails only when the caller has gone
}

func (a *answer) appendPage(buffer *bytes.Buffer, encoder *json.Encoder) {
	switch {
	case a.encoding == asBuffer:
		buffer.WriteString(`{"type":"Buffer","data":[`)
		for i, b := range []byte(a.page.String()) {
			if i > 0 {
				buffer.WriteByte(',')
			}
			buffer.Write(strconv.AppendUint(buffer.AvailableBuffer(), uint64(b), 10))
		}
		buffer.WriteString("]}")
	case a.encoding == asJSON && json.Compact(buffer, []byte(a.page.String())) == nil:
	default:
		_ = encoder.Encode(a.page.Head) // a string always encodes
		buffer.Truncate(buffer.Len() - len("\"\n"))
		buffer.WriteString(a.page.Filler)
		buffer.WriteString(a.page.Tail)
		buffer.WriteByte('"')
	}
}
