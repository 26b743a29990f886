package scheduler

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
)

const jobURLs = `SELECT replace(url, 'https://', '') FROM jobs ORDER BY 1`

func TestLinksStayInTheSiteAndComeOnce(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = site(map[string]fetcher.Result{
			"a.test/": links("/P/ABC", "/p/abc", "HTTPS://A.TEST:443/x#f", "https://a.test/x", "/", "//other.test/", "//sub.a.test/",
				"mailto:a@a.test", `/no" rel="nofollow`, "/away"),
			"a.test/x":     links("/p/abc", "/deep"),
			"a.test/deep":  links("/too-deep"),
			"a.test/p/abc": ok(`<meta name="robots" content="nofollow"><a href="/hidden">x</a><h1> Title </h1>`),
			"a.test/away":  redirect("//other.test/"),
			"other.test/":  links("/more"),
		})
		w.exec(`INSERT INTO jobs (url, depth, batch, meta, extract, options, priority, dedupe_key)
			VALUES ('a.test/', 2, 'b', '{"n":1}', '{"title":"h1"}', '{"timeout_ms":900}', 3, 'k')`)
		w.drain()
		w.expect(jobURLs, "a.test/ a.test/P/ABC a.test/away a.test/deep a.test/p/abc a.test/x")
		w.expect(`SELECT DISTINCT endpoint, batch, meta, extract, options, priority FROM jobs`,
			`direct|b|{"n":1}|{"title":"h1"}|{"timeout_ms":900}|3`)
		w.expect(`SELECT extracted FROM results WHERE url = 'https://a.test/p/abc'`, `{"title":"Title"}`)
		w.expect(`SELECT r.url, r.outcome, p.url FROM results r JOIN jobs p ON p.id = r.parent_id WHERE r.state = 'failed' ORDER BY 1`,
			"https://a.test/P/ABC|application_fail|https://a.test/ https://a.test/away|blocked|https://a.test/")
		w.expectCalls("other.test", 0)
	})
}

func TestStartThatRedirectsCrawlsOnlyItsTwin(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = site(map[string]fetcher.Result{
			"a.test/": redirect("https://www.a.test/"), "www.a.test/": links("/", "/1", "http://a.test/"), "www.a.test/1": ok("page"),
			"b.test/": redirect("https://c.test/"), "c.test/": links("/1"),
		})
		w.exec(`INSERT INTO jobs (url, depth) VALUES ('http://a.test/', 3), ('http://b.test/', 3)`)
		w.drain()
		w.expect(jobURLs, "http://a.test/ http://b.test/ www.a.test/1")
		w.expect(`SELECT count(*) FROM events WHERE reason LIKE 'job 2 was redirected%https://c.test/ instead'`, "1")
	})
}

func TestIncludeExcludeAndAssets(t *testing.T) {
	simulate(t, func(w *world) {
		css := ok(`@import "more.css"; p { background: url(/bg.png) }`)
		css.Header = http.Header{"Content-Type": {"text/css"}}
		w.answer = site(map[string]fetcher.Result{
			"a.test/":       links("/docs/1", "/docs/old/1", "/blog/1"),
			"a.test/docs/1": ok(`<link rel="stylesheet" href="/s.css"><img src="/old/x.png"><img src="//cdn.test/x.png"><a href="2">2</a>`),
			"a.test/s.css":  css,
		})
		w.exec(`INSERT INTO jobs (url, depth, assets, include, exclude) VALUES ('a.test/', 1, 1, '/docs/', '/old/')`)
		w.drain()
		w.expect(jobURLs, "a.test/ a.test/bg.png a.test/docs/1 a.test/more.css a.test/s.css")
	})
}

func TestExcludeDoesNotApplyToTheStart(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = site(map[string]fetcher.Result{"a.test/list": links("/1", "/list/2")})
		w.exec(`INSERT INTO jobs (url, depth, exclude) VALUES ('a.test/list', 1, 'list')`)
		w.drain()
		w.expect(jobURLs, "a.test/1 a.test/list")
	})
}

func TestNofollowHeaderHoldsOnARefetch(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(*visit) fetcher.Result {
			page := links("/hidden")
			page.Header = http.Header{"Content-Type": {"text/html"}, "Etag": {`"a"`}, "X-Robots-Tag": {"nofollow"}}
			return page
		}
		w.add(1, "url, depth", `'a.test/', 1`)
		w.drain()
		w.expect(`SELECT count(*), count(etag) FROM bodies`, "1|0")
	})
}

func TestMaxPagesEndsAnEndlessCalendar(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			return links("/1a", fmt.Sprint("/", v.n, "a"), fmt.Sprint("/", v.n, "b"))
		}
		w.add(1, "url, depth, max_pages", `'a.test/', 1000, 12`)
		w.start()
		w.pass(250 * time.Millisecond)
		w.restart()
		w.drain()
		w.expectStates("done|12")
		w.expect(`SELECT count(DISTINCT url) FROM jobs`, "12")
		w.expect(`SELECT pages, cut_at IS NOT NULL, (SELECT count(*) FROM events WHERE reason LIKE '%max_pages (12)%') FROM crawls`, "12|1|1")
	})
}

func TestDepthCountsTheShortestPath(t *testing.T) {
	for name, edit := range map[string]string{"slow": "", "cancelled": `UPDATE jobs SET state = 'cancelled' WHERE url LIKE '%/slow'`} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				site := map[string][]string{"": {"/slow", "/b"}, "slow": {"/x"}, "b": {"/c"}, "c": {"/x"}, "x": {"/y"}, "y": {"/z"}}
				w.answer = func(v *visit) fetcher.Result {
					if v.has("slow") {
						v.takes = 20 * time.Second
					}
					return links(site[strings.TrimPrefix(v.URL, "https://a.test/")]...)
				}
				w.add(1, "url, depth", `'a.test/', 3`)
				w.start()
				w.pass(10 * time.Second)
				want := "/ /b /c /slow /x /y"
				if edit != "" {
					w.exec(edit)
					want = "/ /b /c /x"
				}
				w.pass(time.Minute)
				w.expect(`SELECT substr(url, 15) FROM jobs WHERE state = 'done' ORDER BY 1`, want)
				w.expect(`SELECT count(*) FROM holds`, "0")
			})
		})
	}
}

func TestNoBodyOutlivesItsRequeuedJob(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			if v.nth > 1 {
				return status(404)
			}
			return ok(v.URL)
		}
		w.add(3, "url, keep", `'a.test/' || i, 'all'`)
		w.drain()
		w.exec(`UPDATE jobs SET state = 'queued', run_at = iif(id = 1, NULL, '2999-01-01')`)
		w.exec(`UPDATE jobs SET state = 'cancelled' WHERE id = 2; DELETE FROM jobs WHERE id = 3`)
		w.pass(time.Minute)
		w.expect(`SELECT CAST(data AS TEXT) FROM bodies`, "sorry")
	})
}

func TestFilesThatABrowserCannotBringAreNotSentToIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			switch {
			case v.has(".pdf"):
				return status(403)
			case v.has("map.txt"):
				return ok("https://a.test/page")
			}
			return ok("page")
		}
		w.cfg.Robots = false
		w.add(1, "url, endpoint, sitemap", `'a.test/map.txt', 'browser', 1`)
		w.add(1, "url, endpoint, fallback", `'b.test/a.pdf', 'single', 'browser,proxy'`)
		w.drain()
		w.expect(`SELECT job_id, endpoint FROM attempts ORDER BY job_id, id`, "1|single 2|single 2|proxy 3|browser")
	})
}

func gzipped(text string) string {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	_, _ = zip.Write([]byte(text))
	_ = zip.Close()
	return out.String()
}

func TestSitemapsThroughRobotsAndAnIndex(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Robots = true
		w.answer = site(map[string]fetcher.Result{
			"a.test/robots.txt": ok("User-agent: *\nDisallow: /private\nSitemap: https://a.test/index.xml"),
			"a.test/index.xml": ok(`<sitemapindex><sitemap><loc>https://a.test/1.xml.gz</loc></sitemap>
				<sitemap><loc>https://a.test/2.txt</loc></sitemap><sitemap><loc>https://a.test/index.xml</loc></sitemap></sitemapindex>`),
			"a.test/1.xml.gz": ok(gzipped(`<urlset><url><loc>https://a.test/1</loc></url><url><loc>https://a.test/private</loc></url></urlset>`)),
			"a.test/2.txt":    ok("https://a.test/1\nhttps://a.test/2\nhttps://a.test/skip"),
			"a.test/1":        ok(`<h1>One</h1><a href="/unlisted">x</a>`), "a.test/2": ok("<h1>Two</h1>"),
			"a.test/page": ok("<html><body>no sitemap"),
		})
		w.exec(`INSERT INTO jobs (url, sitemap, exclude, extract) VALUES ('a.test', 1, 'skip', '{"h":"h1"}'), ('a.test/page', 1, NULL, NULL)`)
		w.drain()
		w.expect(`SELECT substr(url, 16), state, extracted FROM results ORDER BY 1`,
			`1|done|{"h":"One"} 1.xml.gz|done| 2|done|{"h":"Two"} 2.txt|done| index.xml|done| page|failed| private|failed| robots.txt|done|`)
	})
}

func TestListedXMLFilesAreReadAsWhatTheyAre(t *testing.T) {
	simulate(t, func(w *world) {
		document := ok(`<?xml version="1.0"?><law><h1>Act</h1></law>`)
		document.Header.Set("Content-Type", "application/xml")
		w.answer = site(map[string]fetcher.Result{
			"a.test/map":      ok(`<urlset><loc>/part.xml</loc><loc>/law.xml</loc><loc>/skip.xml</loc><loc>/soft404.xml</loc></urlset>`),
			"a.test/part.xml": ok(`<urlset><loc>/1</loc></urlset>`), "a.test/1": ok("<h1>One</h1>"),
			"a.test/law.xml": document, "a.test/soft404.xml": ok(`<?xml version="1.0"?><html><h1>Sorry</h1></html>`),
		})
		w.exec(`INSERT INTO jobs (url, sitemap, exclude, extract) VALUES ('a.test/map', 1, 'skip', '{"h":"h1"}')`)
		w.drain()
		w.expect(`SELECT substr(url, 16), state, extracted FROM results ORDER BY 1`,
			`1|done|{"h":"One"} law.xml|done|{"h":"Act"} map|done| part.xml|done| soft404.xml|failed|`)
	})
}

func TestASiteGivenForItsSitemapPaysForRobotsOnce(t *testing.T) {
	simulate(t, func(w *world) {
		w.cfg.Robots = true
		w.answer = site(map[string]fetcher.Result{
			"a.test/robots.txt": ok("User-agent: *\nDisallow: /private\nSitemap: https://a.test/map"),
			"a.test/map":        ok("https://a.test/1\nhttps://a.test/private"), "a.test/1": ok("page"),
			"b.test/sitemap.xml": ok("https://b.test/1"), "b.test/1": ok("page"),
		})
		w.exec(`INSERT INTO jobs (url, sitemap, endpoint) VALUES ('a.test', 1, 'single'), ('b.test', 1, 'single')`)
		w.drain()
		w.expect(`SELECT url, outcome FROM results WHERE state <> 'done'`, "https://a.test/private|blocked")
		w.expectCalls("/1", 2)
		w.expectCalls("robots.txt", 2)
	})
}

func TestSiteThatNamesNoSitemapIsTriedAtTheUsualPlace(t *testing.T) {
	simulate(t, func(w *world) {
		pages := map[string]fetcher.Result{"b.test/robots.txt": ok("User-agent: *\nAllow: /"), "c.test/robots.txt": ok("<html>home"), "d.test/robots.txt": ok("")}
		for _, host := range []string{"a.test", "b.test", "c.test", "d.test"} {
			pages[host+"/sitemap.xml"], pages[host+"/1"] = ok("https://"+host+"/1"), ok("page")
		}
		w.answer = site(pages)
		w.add(5, "url, sitemap", `char(96 + i) || '.test', 1`)
		w.drain()
		w.expectStates("done|13 failed|1")
		w.expect(`SELECT url, status FROM results WHERE state = 'failed'`, "https://e.test/sitemap.xml|404")
	})
}

func TestHeadersAndCookiesStayOnTheirSite(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = site(map[string]fetcher.Result{"a.test/map": ok("https://a.test/1\nhttp://a.test/plain\nhttps://other.test/")})
		w.exec(`INSERT INTO jobs (url, endpoint, fallback, sitemap, headers, options) VALUES
			('a.test/map', 'single', 'browser', 1, '{"Authorization":"secret"}', '{"cookies":[{"name":"a","value":"secret"}],"timeout_ms":900}')`)
		w.drain()
		w.expect(`SELECT url, headers IS NOT NULL, options LIKE '%secret%', options ->> 'timeout_ms' FROM jobs WHERE parent_id`,
			"https://a.test/1|1|1|900 http://a.test/plain|0|0|900 https://other.test/|0|0|900")
	})
}

func TestChangedIsNullThenZeroOrOne(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			return []fetcher.Result{ok("one"), ok("one"), status(404), ok("two"), ok("two"), ok("three")}[v.n-1]
		}
		for range 4 {
			w.add(1, "url, endpoint", `'a.test/', 'single'`)
			w.drain()
		}
		w.expect(`SELECT changed, CAST(data AS TEXT) FROM results JOIN stored_pages USING (job_id)`, "|one 0|one |sorry 1|two")
		w.expect(`SELECT count(*) FROM bodies`, "3")
		for _, want := range []string{"0|two|5|3", "1|three|6|3"} {
			w.exec(`UPDATE jobs SET state = 'queued' WHERE id = 4`)
			w.drain()
			w.expect(`SELECT changed, CAST(data AS TEXT), seq, (SELECT count(*) FROM bodies)
				FROM results JOIN stored_pages USING (job_id) WHERE job_id = 4`, want)
		}
	})
}
