package export

import (
	"cmp"
	"context"
	"crypto/sha1" // the digest that archive tools index by; it guards nothing
	"encoding/base32"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/net/http/httpguts"

	"crawld/cmd/internal/plain"
	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/report"
)

// warcWriter writes WARC 1.1 records, each as a gzip member if zipped is set.
type warcWriter struct {
	out    io.Writer
	zipped *gzip.Writer
}

func (e *Export) writeWARC(ctx context.Context, out io.Writer, compress bool) error {
	w := warcWriter{out: out}
	if compress {
		w.zipped = gzip.NewWriter(nil)
	}
	info := "software: " + e.Software + "\r\nformat: WARC File Format 1.1\r\n" +
		"description: Bodies are stored without content or transfer encoding; HTTP headers are rebuilt to match.\r\n"
	if err := w.record("warcinfo", time.Now(), "Content-Type: application/warc-fields\r\n", nil, []byte(info)); err != nil {
		return err
	}
	return e.each(ctx, report.ExportBody, func(r *report.ExportRow) error {
		if r.Content == nil {
			e.withoutBody++
			return nil
		}
		e.Written++
		return w.result(r)
	})
}

func (w warcWriter) result(r *report.ExportRow) error {
	body := r.Content
	r.ContentType = fittingType(r)
	var fetched store.Time
	if err := fetched.Scan(cmp.Or(r.FetchedAt, r.EndedAt)); err != nil {
		return fmt.Errorf("job %d: %w", r.JobID, err)
	}
	target := cmp.Or(r.FinalURL, r.URL)
	fields := fmt.Sprintf("WARC-Target-URI: %s\r\nCrawld-Job-ID: %d\r\n", warcURI(target), r.JobID)
	if target != r.URL {
		fields += "Crawld-Requested-URI: " + warcURI(r.URL) + "\r\n"
	}
	fields += "WARC-Payload-Digest: " + digest(nil, body) + "\r\n"
	// After a 304 the body is an earlier answer's, so no response ever held both.
	if r.Status == http.StatusNotModified || r.Status < 200 || r.Status > 999 {
		fields += "Content-Type: " + plain.Line(cmp.Or(r.ContentType, "application/octet-stream")) + "\r\n"
		return w.record("resource", fetched.Time, fields, nil, body)
	}
	fields += "Content-Type: application/http;msgtype=response\r\n"
	return w.record("response", fetched.Time, fields, responseHead(r, len(body)), body)
}

var charsetParameter = regexp.MustCompile(`(?i);\s*charset\s*=[^;]*`)

// fittingType is the content type of the stored bytes. FourA delivers text as UTF-8,
// whichever charset the site's header or the page itself names.
func fittingType(r *report.ExportRow) string {
	if r.Endpoint == string(fetcher.Direct) || !r.IsUTF8 || r.ContentType == "" {
		return r.ContentType
	}
	return charsetParameter.ReplaceAllString(r.ContentType, "") + "; charset=utf-8"
}

// warcURI is a URL in the ASCII that a URI allows.
func warcURI(url string) string {
	if settled, err := weburl.Resolve(url, url); err == nil {
		url = settled.Text
	}
	var uri strings.Builder
	for i, c := range []byte(url) {
		strayPercent := c == '%' && (i+2 >= len(url) || strings.Trim(url[i+1:i+3], "0123456789abcdefABCDEF") != "")
		if strayPercent || c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}", c) >= 0 {
			fmt.Fprintf(&uri, "%%%02X", c)
		} else {
			uri.WriteByte(c)
		}
	}
	return uri.String()
}

// responseHead rebuilds a status line and headers that fit the stored body.
func responseHead(r *report.ExportRow, size int) []byte {
	headers := parseHeaders(r.Headers)
	delete(headers, "content-encoding")
	delete(headers, "transfer-encoding")
	headers["content-length"] = fmt.Sprint(size)
	if r.ContentType != "" {
		headers["content-type"] = r.ContentType
	}
	head := fmt.Appendf(nil, "HTTP/1.1 %d %s\r\n", r.Status, cmp.Or(http.StatusText(int(r.Status)), "Unknown"))
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !httpguts.ValidHeaderFieldName(name) {
			continue
		}
		for value := range strings.SplitSeq(headers[name], "\n") {
			if httpguts.ValidHeaderFieldValue(value) {
				head = append(head, http.CanonicalHeaderKey(name)+": "+value+"\r\n"...)
			}
		}
	}
	return append(head, "\r\n"...)
}

func digest(head, body []byte) string {
	hash := sha1.New()
	hash.Write(head)
	hash.Write(body)
	return "sha1:" + base32.StdEncoding.EncodeToString(hash.Sum(nil))
}

// record writes a record whose block is head and then body.
func (w warcWriter) record(kind string, date time.Time, fields string, head, body []byte) error {
	header := fmt.Appendf(nil, "WARC/1.1\r\nWARC-Type: %s\r\nWARC-Record-ID: <%s>\r\nWARC-Date: %s\r\n%s"+
		"WARC-Block-Digest: %s\r\nContent-Length: %d\r\n\r\n",
		kind, uuid.New().URN(), date.UTC().Format(time.RFC3339Nano), fields, digest(head, body), len(head)+len(body))
	out := w.out
	if w.zipped != nil {
		w.zipped.Reset(w.out)
		out = w.zipped
	}
	for _, part := range [][]byte{header, head, body, []byte("\r\n\r\n")} {
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	if w.zipped != nil {
		return w.zipped.Close()
	}
	return nil
}
