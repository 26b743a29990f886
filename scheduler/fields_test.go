package scheduler

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
)

func TestEmptyFieldsAreNoticed(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			if v.has("scripted") && v.Endpoint == fetcher.Browser || v.has("start") {
				return ok(`<h1>Tea</h1><a href="/bare">more</a>`)
			}
			return ok("<p>Wait")
		}
		w.exec(`INSERT INTO jobs (url, fallback, extract, method, depth, endpoint, keep) SELECT *, 'single', 'failed' FROM (VALUES
			('a.test/scripted', 'browser', '{"h!":"h1","p":"p"}', NULL, 0),
			('b.test/scripted', 'browser', '{"h":"h1"}', NULL, 0),
			('c.test/scripted', 'browser', '{"h":"h1","p":"p"}', NULL, 0),
			('d.test/bare', 'browser', '{"h!":"h1"}', NULL, 0),
			('e.test/bare', 'browser', '{"h":"h1"}', NULL, 0),
			('f.test/bare', 'proxy', '{"h":"h1"}', 'POST', 0),
			('g.test/start', 'browser', '{"h":"h1"}', NULL, 1))`)
		w.drain()
		for url, want := range map[string]string{
			"a.test/scripted": `done|browser|2|success||{"h":"Tea","p":null}|0`,
			"b.test/scripted": `done|browser|2|success||{"h":"Tea"}|0`,
			"c.test/scripted": `done|single|1|success||{"h":null,"p":"Wait"}|0`,
			"d.test/bare":     `failed|browser|2|application_error|the required field h is empty||1`,
			"e.test/bare":     `done|browser|2|success||{"h":null}|1`,
			"f.test/bare":     `done|single|1|success||{"h":null}|1`,
			"g.test/bare":     `done|single|1|success||{"h":null}|0`,
		} {
			w.expect(`SELECT state, endpoint, attempts, outcome, error, extracted, job_id IN (SELECT job_id FROM stored_pages)
				FROM results WHERE url = 'https://`+url+`'`, want)
		}
	})
}

func TestFieldsAreStoredOnceThoughThePageChanges(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return ok(fmt.Sprintf("<h1>%d</h1>token %d", v.nth/5, v.nth)) }
		for range 6 {
			w.exec(`INSERT INTO jobs (url, extract, keep) VALUES ('a.test', '{"h":"h1 | number"}', 'none')`)
			w.drain()
		}
		const fields, held = `SELECT extracted ->> 'h' FROM results ORDER BY job_id`, `SELECT job_id FROM endings WHERE extracted IS NOT NULL ORDER BY 1`
		w.expect(fields, "0 0 0 0 1 1")
		w.expect(held, "1 5")
		w.exec(`DELETE FROM jobs WHERE id IN (1, 6)`)
		w.expect(fields, "0 0 0 1")
		w.expect(held, "4 5")
		w.exec(`UPDATE jobs SET state = 'queued' WHERE id = 4`)
		w.expect(fields, "0 0 1")
	})
}

func TestNotModifiedUsesTheStoredFields(t *testing.T) {
	w := onLoopback(t)
	s := serve(t, map[string]http.HandlerFunc{"/": func(out http.ResponseWriter, r *http.Request) {
		http.ServeContent(out, r, "", time.Unix(1e9, 0), strings.NewReader("<h1>Tea</h1>"))
	}})
	fetch := func(extract string) {
		w.exec(`INSERT INTO jobs (url, extract) VALUES (?, ?)`, s.URL+"/", extract)
		w.drain()
	}
	fetch(`{"h":"h1"}`)
	// Only a job that reads the body again can see this.
	w.exec(`UPDATE bodies SET data = CAST('<h1>Pot</h1>' AS BLOB)`)
	fetch(`{"h":"h1"}`)
	fetch(`{"name":"h1"}`)
	fetch(`{"p!":"p"}`)
	w.expect(`SELECT status, state, extracted, size FROM results JOIN stored_pages USING (job_id) ORDER BY seq`,
		`200|done|{"h":"Tea"}|12 304|done|{"h":"Tea"}|12 304|done|{"name":"Pot"}|12 304|failed||12`)
}
