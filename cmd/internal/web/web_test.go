package web

import (
	"database/sql"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"crawld/store"
)

// Whatever must never be shown holds the word s3cret.
const rows = `
	INSERT INTO jobs (url, batch, headers, body, options, session) VALUES
		('https://ann:s3cret@shop.example/<img src=x>', '<b>prices</b>', '{"Authorization": "s3cret"}', 's3cret', '{"proxy": "s3cret"}', 's3cret'),
		('https://shop.example/2', 'other', NULL, NULL, NULL, NULL);
	INSERT INTO daemon_writing VALUES (1); UPDATE jobs SET pool = 'single'; UPDATE job_counts SET endpoint = 'single'; DELETE FROM daemon_writing;
	INSERT INTO holds (key, reason) VALUES ('session:s3cret', 's3cret failed'), ('feature:proxy:s3cret', 'no s3cret');
	UPDATE jobs SET hold = 'session:s3cret' WHERE id = 1;
	INSERT INTO events (at, kind, reason) VALUES (datetime('now'), 'hold', 'session:s3cret: s3cret failed');
	INSERT INTO attempts (job_id, endpoint, started_at, duration_ms, outcome, error, bytes, credits, credits_billed, raw_answer)
	VALUES (1, 'single', datetime('now'), 5, 'rate_limit', 'Too many calls (plan_limit_rate)', 0, 0, 0, NULL),
		(1, 'single', datetime('now'), NULL, 'service_error', '<img src=x> via http://u:s3cret@exit.example', 0, 0, 0, 's3cret');
	INSERT INTO refusals (attempt_id, source, reason, retry_after_seconds, cooldown, detail) VALUES (1, 'plan', 'plan_limit_rate', 1.5, 0, 's3cret');
	WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 58)
	INSERT INTO attempts (job_id, endpoint, started_at, duration_ms, outcome, status, bytes, credits, credits_billed)
	SELECT 2, 'single', datetime('now'), 100, 'success', 200, 2000, 2, 2 FROM n;
	INSERT INTO minute_calls SELECT strftime('%Y-%m-%d %H:%M:00.000', started_at), endpoint, outcome,
		count(*), sum(credits), sum(credits_billed), sum(bytes) FROM attempts GROUP BY 1, 2, 3;
	INSERT INTO lanes (endpoint, host) VALUES ('single', 'shop.example');
	INSERT INTO schedules (name, cron, url, notify, headers)
	VALUES ('a/b <img src=x>', '@daily', 'https://ann:s3cret@shop.example/', 'https://chat.example/s3cret', '{"Cookie": "s3cret"}');
	INSERT INTO schedule_runs (schedule_id, schedule, batch, started_at, ended_at, state, reason, changed) VALUES
		(1, 'a', 'other', datetime('now'), datetime('now'), 'incomplete', 'https://ann:s3cret@shop.example/ failed', 1),
		(1, 'a', NULL, datetime('now'), datetime('now'), 'skipped', 'its last run has not ended', 0);
	INSERT INTO run_changes (run_id, url, kind, field, old, new) VALUES (1, 'https://ann:s3cret@shop.example/', 'changed', 'price', '9.5', '"<img src=x>"');
	UPDATE pool_states SET concurrency = 50, per_minute = 1200 WHERE endpoint = 'single'`

// serve returns a handler on those rows, and a way to change them.
func serve(t *testing.T, options Options) (http.Handler, func(statements string)) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "crawl.db")
	must(t, store.Init(path))
	db, err := store.Open(path)
	must(t, err)
	writer, err := sql.Open("sqlite", path)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(writer.Close(), db.Close())) })
	write := func(statements string) {
		_, err := writer.Exec(statements)
		must(t, err)
	}
	write(rows)
	options.Listen = "127.0.0.1:0"
	handler, err := New(db, options)
	must(t, err)
	return handler, write
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect calls the handler itself, with no network, and checks its answer.
func expect(t *testing.T, h http.Handler, method, url, authorization string, status int, text string) *httptest.ResponseRecorder {
	t.Helper()
	request, answer := httptest.NewRequest(method, url, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", authorization)
	h.ServeHTTP(answer, request)
	if answer.Code != status || !strings.Contains(answer.Body.String(), text) {
		t.Errorf("%s %s = %d %s; want %d with %q", method, url, answer.Code, answer.Body, status, text)
	}
	return answer
}

func TestListeningOffLoopbackNeedsAToken(t *testing.T) {
	for listen, local := range map[string]bool{
		"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true, ":1": false, "0.0.0.0:1": false, "crawl.example:1": false,
	} {
		if _, err := New(nil, Options{Listen: listen}); (err == nil) != local {
			t.Errorf("%s without a token: %v", listen, err)
		}
		if _, err := New(nil, Options{Listen: listen, Token: "t"}); err != nil {
			t.Errorf("%s with a token: %v", listen, err)
		}
	}
}

func TestWithoutATokenOnlyLoopbackNamesAreServed(t *testing.T) {
	h, _ := serve(t, Options{})
	for host, status := range map[string]int{
		"localhost:8460": 200, "127.0.0.1": 200, "[::1]:8460": 200, "other.example": 421, "localhost.example:8460": 421,
	} {
		expect(t, h, "GET", "http://"+host+"/api/status", "", status, "")
	}
}

func TestTokenGuardsAllButHealth(t *testing.T) {
	h, _ := serve(t, Options{Token: "open", Health: func() error { return errors.New("the disk is full") }})
	for _, path := range []string{"/", "/api/status", "/api/activity", "/api/jobs/1", "/api/jobs", "/api/names", "/api/batches", "/api/schedules", "/metrics"} {
		for authorization, status := range map[string]int{
			"": 401, "Bearer ": 401, "Bearer ope": 401, "Basic b3Blbjp4": 401, "Bearer open": 200, "Basic eDpvcGVu": 200,
		} {
			expect(t, h, "GET", "http://crawl.example"+path, authorization, status, "")
		}
	}
	expect(t, h, "GET", "/healthz", "", 503, "unhealthy")
	expect(t, h, "GET", "/healthz", "Bearer open", 503, "the disk is full")
}

func TestAnswers(t *testing.T) {
	h, _ := serve(t, Options{})
	for _, c := range []struct {
		path   string
		status int
		text   string
	}{
		{"/healthz", 200, "ok"},
		{"/", 200, "Activity log"},
		{"/api/status", 200, "Holding 1 job until their session is ready"},
		{"/api/activity?before=3", 200, `via http://exit.example`},
		{"/api/activity?after=60", 200, `{"calls":[],"newest":60}`},
		{"/api/activity?since=soon", 400, "since takes a duration"},
		{"/api/activity?before=x", 400, "before takes a whole number"},
		{"/api/jobs/1", 200, `"retry_after_seconds":1.5`},
		{"/api/jobs?q=SHOP.example/2", 200, `"id":2,`},
		{"/api/jobs?q=https://shop.example/%3C", 200, `"id":1,`},
		{"/api/jobs?q=https://bob:other@shop.example/%3C", 200, `"id":1,`},
		{"/api/jobs?q=ann:s3", 200, `{"jobs":[],"before":0,`},
		{"/api/jobs?q=%25", 200, `{"jobs":[],"before":0,`},
		{"/api/jobs?state=lost", 400, "state takes queued"},
		{"/api/jobs?q=" + strings.Repeat("a", 9000), 400, "at most 8000 bytes"},
		{"/api/names?q=2", 200, `{"job":{"id":2,`},
		{"/api/names?q=OTH", 200, `"batches":[{"batch":"other"`},
		{"/api/names?q=example", 200, `"hosts":[{"host":"shop.example"`},
		{"/api/batches?from=o", 200, `{"rows":[{"batch":"other"`},
		{"/api/schedules", 200, `"url":"https://shop.example/"`},
		{"/api/schedule?name=a/b+%3Cimg+src=x%3E", 200, `"kind":"changed","field":"price","old":"9.5"`},
		{"/api/schedule?name=a/b+%3Cimg+src=x%3E&before=1", 200, `"changes":[]`},
		{"/api/status", 200, "UTC: its last run has not ended."},
		{"/api/schedule?name=a", 404, "there is no schedule"},
		{"/api/jobs/9", 404, "there is no job 9"},
	} {
		answer := expect(t, h, "GET", "http://localhost"+c.path, "", c.status, c.text)
		if strings.Contains(answer.Body.String(), "s3cret") {
			t.Errorf("%s shows a secret: %s", c.path, answer.Body)
		}
		if !strings.HasPrefix(answer.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s has no content policy", c.path)
		}
	}
	expect(t, h, "POST", "http://localhost/api/status", "", 405, "")
}

func TestMetrics(t *testing.T) {
	h, write := serve(t, Options{})
	for _, line := range []string{
		`crawld_calls_total{endpoint="single",outcome="success"} 58`, `crawld_calls_total{endpoint="direct",outcome="blocked"} 0`,
		`crawld_credits_today 116`, `crawld_jobs{state="queued"} 2`, `crawld_pool_backlog{endpoint="single"} 1`,
		`crawld_pool_per_minute{endpoint="single"} 1200`, `crawld_notices{kind="hold"} 1`, `crawld_healthy 1`,
	} {
		expect(t, h, "GET", "http://localhost/metrics", "", 200, "\n"+line+"\n")
	}
	problems, err := promlint.New(expect(t, h, "GET", "http://localhost/metrics", "", 200, "").Body).Lint()
	must(t, err)
	for _, problem := range problems {
		if !strings.Contains(problem.Text, "use base unit") { // a plan's ceilings go by the minute and the day
			t.Errorf("%+v", problem)
		}
	}
	write(`DROP VIEW usage`)
	expect(t, h, "GET", "http://localhost/metrics", "", 500, "no such table: usage")
}
