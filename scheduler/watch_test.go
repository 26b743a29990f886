package scheduler

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/store/report"
)

// runNow starts a run of every schedule, and waits for it.
func (w *world) runNow() {
	w.t.Helper()
	w.pass(time.Minute)
	w.exec(`UPDATE schedules SET next_run_at = '2000-01-01'`)
	w.drain()
}

// expectRun runs the schedule, and checks the run's state and changes.
func (w *world) expectRun(want string) {
	w.t.Helper()
	w.runNow()
	const last = `(SELECT max(id) FROM runs)`
	w.equal("the run", strings.TrimSpace(w.ask(`SELECT state FROM runs WHERE id = `+last)+" "+
		w.ask(`SELECT kind, ifnull(key, replace(url, 'https://a.test', '')) || iif(kind = 'changed', ':' || ifnull(old, '') || '>' || ifnull(new, ''), '')
			FROM changes WHERE run_id = `+last+` ORDER BY 1, 2`)), want)
}

// watching starts with one schedule, whose site is the map that it returns.
func (w *world) watching(columns, values string) map[string]fetcher.Result {
	pages := map[string]fetcher.Result{}
	w.answer = site(pages)
	w.exec(`INSERT INTO schedules (name, cron, ` + columns + `) VALUES ('s', '@yearly', ` + values + `)`)
	return pages
}

func TestPagesBehindWhatTheBaselineMissedAreNotNew(t *testing.T) {
	simulate(t, func(w *world) {
		pages := w.watching("url, depth, extract", `'a.test/', 5, '{"h": "h1"}'`)
		pages["a.test/"], pages["a.test/list"], pages["a.test/1"] = links("/list"), status(403), ok("<h1>1</h1>")
		w.expectRun("incomplete")
		pages["a.test/"], pages["a.test/list"], pages["a.test/2"] = links("/list", "/2"), links("/1"), status(403)
		w.expectRun("incomplete")
		pages["a.test/2"] = ok("<h1>2</h1>")
		w.expectRun("complete new|/2")
	})
}

func TestOnlyACompleteRunOfTheSameCrawlFindsAPageGone(t *testing.T) {
	simulate(t, func(w *world) {
		pages := w.watching("url, depth, max_pages, extract", `'a.test/', 1, 5, '{"h": "h1"}'`)
		for i := range 9 {
			pages[fmt.Sprint("a.test/", i)] = ok("<h1>same</h1>")
		}
		pages["a.test/"] = links("/1", "/2", "/3")
		w.expectRun("complete")
		pages["a.test/"] = links("/2", "/4", "/5", "/6", "/3")
		w.expectRun("incomplete new|/4 new|/5 new|/6")
		pages["a.test/"] = status(404)
		w.expectRun("incomplete")
		pages["a.test/"], pages["a.test/2"] = links("/2", "/3", "/4", "/5"), status(410)
		w.expectRun("complete gone|/1 gone|/2 gone|/6")
		w.exec(`UPDATE schedules SET exclude = '/3'`)
		w.expectRun("complete")

		w.pass(time.Minute)
		w.exec(`UPDATE schedules SET next_run_at = '2000-01-01'`)
		w.pass(50 * time.Millisecond)
		w.exec(`UPDATE jobs SET state = 'cancelled'`)
		w.drain()
		w.expect(`SELECT state, gone, reason LIKE '%cancelled' FROM runs ORDER BY id DESC LIMIT 1`, "incomplete|0|1")
	})
}

func TestALinkThatNeverWorkedStopsBeingTrouble(t *testing.T) {
	simulate(t, func(w *world) {
		pages := w.watching("url, depth", `'a.test/', 1`)
		pages["a.test/"], pages["a.test/admin"], pages["a.test/odd"] = links("/admin", "/odd", "/missing"), status(403), status(400)
		for _, want := range []string{"incomplete", "incomplete", "complete"} {
			w.expectRun(want)
		}
	})
}

func TestAListedPageIsWatchedWhereItFirstLed(t *testing.T) {
	simulate(t, func(w *world) {
		w.add(1, "url, batch", `'a.test/go', 'list'`)
		pages := w.watching("repeat_batch, extract", `'list', '{"price": "b"}'`)
		pages["a.test/go"], pages["a.test/p?t=1"], pages["a.test/all"] = redirect("/p?t=1"), ok("<b>9</b>"), ok("<b>1</b>")
		w.expectRun("complete")
		pages["a.test/go"], pages["a.test/p?t=2"] = redirect("/p?t=2"), ok("<b>8</b>")
		w.expectRun("complete changed|/go:9>8")
		pages["a.test/go"] = redirect("/all")
		w.expectRun("complete moved|/go")
		w.expectRun("complete")
		pages["a.test/go"] = redirect("/p?t=1")
		w.expectRun("complete changed|/go:8>9 moved|/go")
		w.exec(`UPDATE jobs SET url = 'a.test/all' WHERE batch = 'list'`)
		w.expectRun("complete new|/all")
	})
}

func TestOneURLInTwoLanguagesIsTwoPages(t *testing.T) {
	simulate(t, func(w *world) {
		w.add(2, "url, batch, headers", `'a.test/', 'list', json_object('Accept-Language', iif(i = 1, 'de', 'en'))`)
		w.watching("repeat_batch", `'list'`)
		words := map[string]string{"de": "Tee", "en": "tea"}
		w.answer = func(v *visit) fetcher.Result { return ok(words[v.Headers.Get("Accept-Language")]) }
		w.expectRun("complete")
		w.expectRun("complete")
		w.exec(`UPDATE jobs SET headers = json_set(headers, '$.Token', 'rotated') WHERE batch = 'list'`)
		words["en"] = "coffee"
		w.expectRun("complete changed|/:tea>coffee")
	})
}

func TestASpotCheckHidesNoChangeBehindA304(t *testing.T) {
	for _, keep := range []string{"all", "none"} {
		t.Run(keep, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.watching("url, keep", `'a.test/', '`+keep+`'`)
				text := "one"
				w.answer = func(v *visit) fetcher.Result {
					r := ok(text)
					r.Header.Set("Etag", text)
					if v.Condition.ETag == text {
						r.Status, r.Body = 304, nil
					}
					return r
				}
				w.expectRun("complete")
				w.expectRun("complete")
				text = "two"
				w.add(1, "url, keep", `'a.test/', '`+keep+`'`)
				w.drain()
				w.expectRun("complete changed|/:one>two")
				w.expectRun("complete")
				w.expect(`SELECT changed FROM results WHERE batch LIKE 's@%' ORDER BY seq`, " 0 1 0")
				w.expect(`SELECT status FROM results ORDER BY seq DESC LIMIT 1`, "304")
			})
		})
	}
}

func TestRecordsOnSeveralPagesAndInSeveralSteps(t *testing.T) {
	simulate(t, func(w *world) {
		const extract = `'{"all": {"each": "p", "key": "id", "fields": {"id": "@id", "price": "b"}}}'`
		pages := w.watching("url, depth, extract", `'a.test/', 1, `+extract)
		var many strings.Builder
		for i := range 1000 {
			fmt.Fprintf(&many, `<p id="%d"><b>1</b></p>`, i)
		}
		show := func(home, list string) {
			pages["a.test/"], pages["a.test/list"] = ok(home+`<a href="/list">all</a>`), ok(list)
		}
		show(`<p id="x"><b>5</b></p>`, many.String()+`<p id="x"><b>5</b></p>`)
		w.expectRun("complete")
		show(`<p id="x"><b>6</b></p>`, many.String()+`<p id="x"><b>6</b></p>`)
		w.expectRun("complete changed|x:5>6")
		show("", many.String()+`<p id="x"><b>6</b></p>`)
		w.expectRun("complete")
		w.exec(`UPDATE schedules SET extract = json_set(extract, '$.all.each', 'p:not(#x)')`)
		w.expectRun("complete")
		show("", strings.ReplaceAll(many.String(), "<b>1", "<b>2"))
		w.runNow()
		pages["a.test/list"] = status(404)
		w.runNow()
		w.expect(`SELECT kind, count(*), count(DISTINCT key) FROM changes WHERE key <> 'x' GROUP BY 1`, "changed|1000|1000 gone|1000|1000")
	})
}

func TestAPagedListMayShrinkButNotBreakOff(t *testing.T) {
	simulate(t, func(w *world) {
		pages := w.watching("url, next, extract", `'a.test/1', '$.next', '{"all": {"each": "$.items[*]", "key": "id", "fields": {"id": "$.id"}}}'`)
		serve := func(path, next, items string) {
			r := ok(fmt.Sprintf(`{"next": %s, "items": [%s]}`, next, items))
			r.Header.Set("Content-Type", "application/json")
			pages["a.test"+path] = r
		}
		serve("/1", `"/2"`, `{"id": 1}`)
		serve("/2", `"/3"`, `{"id": 2}`)
		serve("/3", `null`, `{"id": 3}`)
		w.expectRun("complete")
		pages["a.test/2"] = ok(`<a href="/1">Sorry, try again</a>`)
		w.expectRun("incomplete")
		serve("/2", `null`, ``)
		w.expectRun("complete gone|2 gone|3")
		serve("/1", `null`, `{"id": 1}`)
		w.expectRun("complete")
	})
}

func TestAWaitIsForADueRunThatStartsLate(t *testing.T) {
	simulate(t, func(w *world) {
		w.watching("url, next_run_at", `'a.test/', '2000-01-01'`)
		began := time.Now()
		w.pass(time.Minute)
		w.start()
		outlook, err := report.ReadOutlook(w.writer.DB, "", began)
		w.must(err)
		w.check(outlook.Moving, "the run is not waited for")
	})
}

func TestAnEditedExtractNeitherHidesNorInvents(t *testing.T) {
	simulate(t, func(w *world) {
		pages := w.watching("url, extract", `'a.test/', '{"a": "h1", "b": "h2", "all": {"each": "p", "key": "id", "fields": {"id": "@id", "price": "b"}}}'`)
		pages["a.test/"] = ok(`<h1>1</h1><h2>x</h2><h3>y</h3><p id="k"><b>5</b></p><p id="old"></p>`)
		w.expectRun("complete")
		w.exec(`UPDATE schedules SET extract = json_set(extract, '$.a', 'body h1', '$.b', 'h3', '$.all.each', 'body p', '$.all.fields.price', 'b:first-child')`)
		pages["a.test/"] = ok(`<h1>2</h1><h2>x</h2><h3>y</h3><p id="k"><b>6</b></p><p id="fresh"></p>`)
		w.expectRun("complete changed|/:1>2 changed|k:5>6 gone|old new|fresh")
		w.expectRun("complete")
	})
}

func TestRunsShowsSkippedTicks(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(50 * time.Second)
		w.exec(`INSERT INTO schedules (name, cron, url) VALUES ('s', '@every 30s', 'a.test/')`)
		w.start()
		w.pass(100 * time.Second)
		w.expect(`SELECT state, reason FROM runs`, "complete| skipped|its last run has not ended running|")
	})
}

func TestANightlyCrawlLevelsOffUnderRetention(t *testing.T) {
	simulate(t, func(w *world) {
		const day = 24 * time.Hour
		w.cfg.KeepJobs, w.cfg.KeepBodies, w.cfg.KeepAttempts, w.cfg.Robots = 3*day, 2*day, 3*day, true
		s := newShop(40)
		w.answer = s.answer
		w.add(3, "url, batch", `'shop.test/p/' || i, 'products'`)
		w.exec(`INSERT INTO schedules (name, cron, url, depth, extract, repeat_batch, batch) VALUES
			('site', '@daily', 'shop.test/', 20, ?, NULL, NULL), ('list', '@daily', NULL, NULL, NULL, 'products', 'products')`, pageExtract)
		var tables []string
		w.must(w.user.Select(&tables, `SELECT name FROM sqlite_schema WHERE type = 'table'
			AND name NOT IN ('batch_calls', 'job_counts', 'minute_calls', 'minute_loads', 'second_calls')`))
		measure := func() map[string]int {
			sizes := map[string]int{}
			count := func(name, query string) {
				var size int
				w.must(w.user.Get(&size, query))
				sizes[name] = size
			}
			count("the file", `PRAGMA page_count`)
			for _, table := range tables {
				count(table, `SELECT count(*) FROM `+table)
			}
			return sizes
		}
		var early map[string]int
		for night := 1; night <= 24; night++ {
			s.shuffle()
			w.add(1, "url", fmt.Sprintf(`'once%d.test/'`, night))
			w.start()
			w.drain()
			w.pass(20 * time.Minute)
			w.stop()
			w.pass(day - 10*time.Minute)
			if night == 8 {
				early = measure()
			}
		}
		for table, size := range measure() {
			w.check(size <= early[table]+early[table]/5+2, "%s has grown from %d to %d", table, early[table], size)
		}
		w.expect(`SELECT count(*) FROM jobs WHERE batch = 'products' AND schedule_id IS NULL`, "3")
		w.expect(`SELECT (SELECT count(*) FROM changes), sum(calls) > 1000 FROM batches`, "0|1")
		s.products[1].price++
		w.drain()
		w.expect(`SELECT schedule, kind FROM changes ORDER BY 1`, "list|changed site|changed")
	})
}

func TestNoBodyOutlivesItsDays(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.KeepBodies = time.Hour
		w.add(2, "url", `'a.test/' || i`)
		w.drain()
		w.pass(50 * time.Minute)
		w.add(1, "url", `'a.test/2'`)
		w.drain()
		w.pass(25 * time.Minute)
		w.exec(`DELETE FROM jobs WHERE id = 3`)
		w.add(1, "url", `'a.test/3'`)
		w.drain()
		w.exec(`UPDATE jobs SET state = 'queued', run_at = '2099-01-01' WHERE id = 4`)
		w.pass(75 * time.Minute)
		w.expect(`SELECT count(data) FROM bodies`, "0")
	})
}

func TestDeletingByHandFreesWhatHungOnIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.watching("url, depth, extract", `'shop.test/', 20, '`+tilesExtract+`'`)
		w.answer = newShop(12).answer
		w.runNow()
		w.exec(`DELETE FROM jobs; DELETE FROM schedules`)
		w.pass(time.Minute)
		for _, table := range strings.Fields(`endings bodies stray_bodies crawls crawl_urls page_links lookups lookup_log
			watched_scopes watched_pages watched_readings watched_records record_places sightings`) {
			w.expect(`SELECT count(*) FROM `+table, "0")
		}
	})
}
