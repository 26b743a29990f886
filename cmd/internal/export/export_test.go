package export

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nlnwa/gowarc/v3"

	"crawld/store"
	"crawld/store/report"
)

// result is an ended job to put into a database. A nil body is not stored.
type result struct {
	url, finalURL, batch, meta, extracted, headers, session, contentType string
	status                                                               int
	body                                                                 []byte
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fixture struct {
	db  *store.DB
	sql *sql.DB
}

func newFixture(t testing.TB, results ...result) fixture {
	path := filepath.Join(t.TempDir(), "crawl.db")
	check(t, store.Init(path))
	raw, err := sql.Open("sqlite", path)
	check(t, err)
	db, err := store.Open(path)
	check(t, err)
	t.Cleanup(func() { raw.Close(); db.Close() })
	tx, err := raw.Begin()
	check(t, err)
	exec := func(query string, args ...any) {
		_, err := tx.Exec(query, args...)
		check(t, err)
	}
	exec("INSERT INTO daemon_writing VALUES (1)")
	for i, r := range results {
		exec(`INSERT INTO jobs (id, state, url, batch, meta, session) VALUES (?, iif(? < 400, 'done', 'failed'), ?, ?, ?, ?)`,
			i+1, r.status, r.url, r.batch, r.meta, r.session)
		exec(`INSERT INTO endings (job_id, ended_at, status, attempts, credits_billed, body_id, kept, final_url, content_type,
			extracted, headers) VALUES (?1, '2027-01-02 03:04:05.678', ?2, 1, 2, ?1, ?3, nullif(?4, ''), ?5, ?6, ?7)`,
			i+1, cmp.Or(r.status, 200), r.body != nil, r.finalURL, cmp.Or(r.contentType, "text/html"), r.extracted, r.headers)
		blob := store.Pack(r.body)
		exec(`INSERT INTO bodies (id, hash, size, is_text, data) VALUES (?, '', ?, ?, ?)`, i+1, blob.Size, r.contentType == "", blob.Data)
	}
	exec(`INSERT INTO job_counts SELECT batch, '', state, count(*) FROM jobs GROUP BY 1, 3; DELETE FROM daemon_writing`)
	check(t, tx.Commit())
	return fixture{db, raw}
}

func (f fixture) export(t testing.TB, format Format) *Export {
	results, err := report.NewExportRange(f.db, nil, 0)
	check(t, err)
	return &Export{Results: results, Format: format, Software: "crawld/test", Database: f.db.Path()}
}

func streamed(t *testing.T, e *Export) []byte {
	var out bytes.Buffer
	check(t, e.ToStream(t.Context(), &out))
	return out.Bytes()
}

func jsonRows(t *testing.T, e *Export) (rows []map[string]any) {
	for line := range bytes.Lines(streamed(t, e)) {
		var row map[string]any
		check(t, json.Unmarshal(line, &row))
		rows = append(rows, row)
	}
	return rows
}

func TestColumnsAreThoseOfResultsAndThenFields(t *testing.T) {
	f := newFixture(t,
		result{url: "https://a.example/", meta: "{\n\"sku\": \"A\", \"URL\": 1, \"price\": 2, \"meta.price\": 3}"},
		result{url: "https://b.example/", meta: `"bare"`, extracted: `{"price": "9", "tags": ["x"], "text": null}`})
	rows, err := f.sql.Query("SELECT * FROM results")
	check(t, err)
	want, _ := rows.Columns()
	rows.Close()
	want = append(want, "sku", "meta.URL", "meta.price_", "meta.price", "extracted.price", "tags", "extracted.text")

	table, err := csv.NewReader(bytes.NewReader(streamed(t, f.export(t, CSV)))).ReadAll()
	check(t, err)
	fields := len(resultColumns)
	if !slices.Equal(table[0], want) || strings.Join(table[1][fields:], "|") != "A|1|2|3|||" ||
		strings.Join(table[2][fields:], "|") != `||||9|["x"]|` {
		t.Errorf("got %q\nwant the header %q", table, want)
	}
	objects := jsonRows(t, f.export(t, JSONLines))
	if len(objects[0]) != len(want) || objects[0]["meta.price_"] != 2.0 || objects[0]["status"] != 200.0 ||
		objects[1]["meta"] != "bare" || objects[1]["extracted.price"] != "9" {
		t.Errorf("got %v", objects)
	}
}

func TestFetchedTextStaysText(t *testing.T) {
	const page = " =1+1\x1b[2J\u009b\u202e\r\nend"
	f := newFixture(t, result{url: "https://a.example/", body: []byte(page), extracted: `{"=a": "@SUM(1)", "n": "-1.5", "m": "-1+1"}`})
	lines, table := f.export(t, JSONLines), f.export(t, CSV)
	lines.Text, table.Text = true, true
	if got := jsonRows(t, lines)[0]["text"]; got != page {
		t.Errorf("text = %q, want %q", got, page)
	}
	cells := string(streamed(t, table))
	if !strings.Contains(cells, ",'=a,n,m,text\n") || !strings.Contains(cells, `,'@SUM(1),-1.5,'-1+1,"' =1+1`) {
		t.Errorf("formulas are not disarmed:\n%s", cells)
	}
	if all := cells + string(streamed(t, lines)); strings.ContainsAny(all, "\x1b\u009b\u202e\r") {
		t.Errorf("control characters in %q", all)
	}
}

func TestSecretsStayOut(t *testing.T) {
	f := newFixture(t,
		result{url: "https://ann:secret@a.example/x@y", body: []byte("a"), session: "s",
			headers: `{"set-cookie": "id=secret", "location": "https://ann:secret@a.example/"}`},
		result{url: "https://ann:a#secret@b.example/", status: 400})
	for _, format := range []Format{JSONLines, CSV, WARC} {
		if out := string(streamed(t, f.export(t, format))); strings.Contains(out, "secret") || !strings.Contains(out, "https://a.example/x@y") {
			t.Errorf("%s:\n%s", format, out)
		}
	}
}

func TestPagesOfABatchAfterASeq(t *testing.T) {
	f := newFixture(t)
	_, err := f.sql.Exec(`INSERT INTO jobs (url, batch) WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2400)
		SELECT 'https://a.example/' || i, iif(i % 2, 'odd', 'even') FROM n; UPDATE jobs SET state = 'cancelled'`)
	check(t, err)
	results, err := report.NewExportRange(f.db, new("even"), 100)
	check(t, err)
	next := int64(102)
	check(t, results.Each(t.Context(), report.ExportColumns, func(r *report.ExportRow) error {
		if r.Seq != next || r.Batch != "even" {
			return fmt.Errorf("got seq %d of %s, want %d", r.Seq, r.Batch, next)
		}
		next += 2
		return nil
	}))
	if next != 2402 {
		t.Errorf("stopped before seq %d", next)
	}
}

func TestWARCPassesStrictValidation(t *testing.T) {
	long := bytes.Repeat([]byte("<p>compressed in the database</p>"), 100)
	results := []result{
		{url: "https://a.example/", finalURL: "https://пример.example/a b|c?q=%zz", body: long, headers: `{"content-encoding": "br",
			"transfer-encoding": "chunked", "content-length": "3", "set-cookie": "a=1\nb=2", "bad name": "x", "x": "a\r\nb"}`},
		{url: "https://a.example/x.png", contentType: "image/png", body: []byte("\x89PNG\r\n\r\n\x00\xff")},
		{url: "https://a.example/empty", status: 599, body: []byte{}},
		{url: "https://a.example/same", status: 304, body: long},
		{url: "https://a.example/not-kept"},
	}
	f := newFixture(t, results...)
	for _, name := range []string{"a.warc", "a.warc.gz"} {
		path := filepath.Join(t.TempDir(), name)
		check(t, f.export(t, WARC).ToPath(t.Context(), path))
		reader, err := gowarc.NewWarcFileReader(path, 0, gowarc.WithStrictValidation())
		check(t, err)
		var kinds []string
		var offsets []int64
		for record, err := range reader.Records() {
			check(t, err)
			findings, err := record.WarcRecord.ValidateDigest()
			if err != nil || len(findings)+len(record.Validation) > 0 || record.WarcRecord.Version() != gowarc.V1_1 {
				t.Fatalf("%v: %v %v %v", record.WarcRecord, err, findings, record.Validation)
			}
			if len(kinds) > 0 {
				if got, want := payload(t, record.WarcRecord), results[len(kinds)-1].body; !bytes.Equal(got, want) {
					t.Errorf("%v holds %q, want %q", record.WarcRecord, got, want)
				}
			}
			kinds, offsets = append(kinds, record.WarcRecord.Type().String()), append(offsets, record.Offset)
		}
		check(t, reader.Close())
		if got := strings.Join(kinds, " "); got != "warcinfo response response response resource" {
			t.Fatalf("%s has %s", name, got)
		}
		file, _ := os.ReadFile(path)
		if isMember := bytes.HasPrefix(file[offsets[2]:], []byte("\x1f\x8b")); isMember != (name == "a.warc.gz") {
			t.Errorf("%s: a record starts a gzip member: %v", name, isMember)
		}
	}
	if out := streamed(t, f.export(t, WARC)); !bytes.Contains(out, []byte("Set-Cookie: a=1\r\nSet-Cookie: b=2\r\n")) ||
		bytes.Contains(out, []byte("-Encoding")) {
		t.Errorf("wrong headers in %q", out)
	}
}

func payload(t *testing.T, record gowarc.WarcRecord) []byte {
	block, err := record.Block().RawBytes()
	check(t, err)
	if record.Type() == gowarc.Response {
		response, err := http.ReadResponse(bufio.NewReader(block), nil)
		check(t, err)
		defer response.Body.Close()
		block = response.Body
	}
	body, err := io.ReadAll(block)
	check(t, err)
	return body
}

func TestEveryURLGetsAFileOfItsOwn(t *testing.T) {
	long := strings.Repeat("é", 300)
	cases := [][2]string{
		{"https://a.example", "a.example/index.html"},
		{"http://a.example/index.html", "a.example/index~2.html"},
		{"https://a.example/index.html/x", "a.example/index.html~/x.html"},
		{"https://a.example/b.html/x", "a.example/b.html/x.html"},
		{"https://a.example/b", "a.example/b~5.html"},
		{"https://a.example/list.php?page=2#top", "a.example/list.php@page=2.html"},
		{"https://a.example:8443/img/caf%C3%A9.png", "a.example_8443/img/café.png"},
		{"https://a.example/../../%2e%2e%2f%2e%2e%2fout", "a.example/_.._.._out.html"},
		{"https://a.example/.git/-rf%00%1b", "a.example/_.git/_-rf__.html"},
		{"https://_index.csv/", "_index.csv~/index.html"},
		{"https://a.example/" + long + "1", "a.example/" + long[:maxNameSize] + ".html"},
		{"https://a.example/" + long + "2", "a.example/" + long[:maxNameSize] + "~12.html"},
		{"https://a.example/" + strings.Repeat("d/", 3000), "a.example/" + strings.Repeat("d/", maxDirsSize/2) + "index.html"},
		{"https://a.example/moved", "a.example/docs/index.html"},
	}
	var results []result
	for _, c := range cases {
		results = append(results, result{url: c[0], body: []byte(c[0] + "\xff")})
	}
	results[6].contentType, results[13].finalURL = "image/png", "https://a.example/docs/"
	results = append(results, result{url: "https://a.example/gone", status: 404, body: []byte("gone")})
	dir := filepath.Join(t.TempDir(), "new")
	check(t, newFixture(t, results...).export(t, Files).ToPath(t.Context(), dir))

	text, err := os.ReadFile(filepath.Join(dir, indexName))
	check(t, err)
	index, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil || len(index) != len(cases)+1 {
		t.Fatalf("the index has %d rows, %v", len(index), err)
	}
	for i, c := range cases {
		body, err := os.ReadFile(filepath.Join(dir, c[1]))
		if err != nil || !bytes.Equal(body, results[i].body) || index[i+1][0] != c[1] {
			t.Errorf("%.60s is at %q, want %q (%v)", c[0], index[i+1][0], c[1], err)
		}
	}
}

func TestOutNeverCostsAFile(t *testing.T) {
	f := newFixture(t, result{url: "https://a.example/", body: bytes.Repeat([]byte("a"), 5000)})
	dir := t.TempDir()
	good, link := filepath.Join(dir, "good.warc"), filepath.Join(dir, "link")
	check(t, os.WriteFile(good, []byte("good"), 0o600))
	check(t, os.Symlink(f.db.Path(), link))

	for _, path := range []string{f.db.Path(), f.db.Path() + "-wal", f.db.Path() + "-journal", link, newFixture(t).db.Path()} {
		if err := f.export(t, CSV).ToPath(t.Context(), path); err == nil || !strings.Contains(err.Error(), "is a database") {
			t.Errorf("%s: got %v", path, err)
		}
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.sql.Exec("UPDATE bodies SET data = x'0000'")
	check(t, err)
	for _, ctx := range []context.Context{interrupted, t.Context()} {
		err := f.export(t, WARC).ToPath(ctx, good)
		content, _ := os.ReadFile(good)
		if entries, _ := os.ReadDir(dir); err == nil || string(content) != "good" || len(entries) != 2 {
			t.Errorf("a failed export gave %v, and left %q among %v", err, content, entries)
		}
	}
}
