package scheduler

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
)

const (
	leftOut    = `SELECT DISTINCT replace(url, 'https://', ''), why_not FROM links WHERE target_id IS NULL ORDER BY 1`
	leftCounts = `SELECT left_depth, left_outside, left_nofollow, left_include, left_exclude, left_max_pages, left_trap, left_logout FROM crawls`
)

func TestAShorterPathIsFollowedWithoutASecondFetch(t *testing.T) {
	for _, interruption := range []string{"none", "restart", "edit"} {
		t.Run(interruption, func(t *testing.T) {
			simulate(t, func(w *world) {
				site := map[string][]string{"": {"/slow", "/1"}, "1": {"/2"}, "2": {"/3"}, "3": {"/4"}, "4": {"/5?utm_source=4"},
					"5": {"/6"}, "6": {"/7"}, "slow": {"/3"}}
				w.answer = func(v *visit) fetcher.Result {
					if v.has("slow") && v.nth == 1 {
						v.takes = 20 * time.Second
						return status(500)
					}
					path, _, _ := strings.Cut(strings.TrimPrefix(v.URL, "https://a.test/"), "?")
					return links(site[path]...)
				}
				w.add(1, "url, depth", `'a.test/', 4`)
				w.start()
				w.pass(10 * time.Second)
				w.expect(leftOut, "a.test/5?utm_source=4|depth")
				switch interruption {
				case "restart":
					w.restart()
				case "edit":
					w.exec(`UPDATE jobs SET priority = 5`)
				}
				w.drain()
				w.expectCalls("slow", 2)
				w.expectCalls("", 8)
				w.expectCalls("/5?utm_source=4", 1)
				w.expect(`SELECT j.depth, p.url FROM jobs j JOIN jobs p ON p.id = j.parent_id WHERE j.url LIKE '%/3'`, "2|https://a.test/slow")
				w.expect(leftOut, "a.test/6|depth")
				w.expect(leftCounts, "1|0|0|0|0|0|0|0")
			})
		})
	}
}

func TestEveryLinkHasAJobOrAReason(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = site(map[string]fetcher.Result{
			"a.test/x/x": links("/d/1", "/d/2", "/d/3", "//b.test/", `/d/shy" rel="nofollow`, `/d/deep" rel="nofollow`, "/other", "/d/old",
				"/d/x/x/x/x/x/x", "/d/logout.php", `/d/2" rel="nofollow`),
			"a.test/d/1": links("/d/deep", "//b.test/"), "a.test/d/2": ok(""),
		})
		w.exec(`INSERT INTO jobs (url, depth, include, exclude, max_pages, session) VALUES ('a.test/x/x', 1, '/d/', 'old', 3, 's')`)
		w.drain()
		w.expect(leftOut, "a.test/d/3|max_pages a.test/d/deep|depth a.test/d/logout.php|logout a.test/d/old|exclude a.test/d/shy|nofollow "+
			"a.test/d/x/x/x/x/x/x|trap a.test/other|include b.test/|outside")
		w.expect(leftCounts, "1|1|1|1|1|1|1|1")
		w.expect(`SELECT job_id, url, target_id, why_not FROM links WHERE target_id`, "1|https://a.test/d/1|2| 1|https://a.test/d/2|3|")
		w.expect(`SELECT incomplete FROM crawls`, "it reached max_pages (3)")

		w.exec(`DELETE FROM jobs WHERE id = 2`)
		w.expect(`SELECT DISTINCT job_id FROM links`, "1")
		w.exec(`DELETE FROM jobs`)
		w.expect(`SELECT (SELECT count(*) FROM crawls), (SELECT count(*) FROM crawl_urls), (SELECT count(*) FROM page_links)`, "0|0|0")
	})
}

func TestSpellingsOfAPageAreFetchedOnceAsFound(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(*visit) fetcher.Result {
			return links("/%7eann?utm_source=a&id=1", "/~ann?id=1&fbclid=x", "/~ann?id=2", "/?utm_medium=b", "/list?sort=up&p=2", "/list?p=2&sort=down")
		}
		w.exec(`INSERT INTO jobs (url, depth, follow) VALUES ('a.test', 2, '{"drop_params": ["sort"]}')`)
		w.drain()
		w.expect(jobURLs, "a.test a.test/%7eann?utm_source=a&id=1 a.test/list?p=2 a.test/~ann?id=2")
		w.expect(`SELECT substr(url, 15), target_id FROM links WHERE job_id = 1`,
			"/%7eann?utm_source=a&id=1|2 /~ann?id=1&fbclid=x|2 /~ann?id=2|3 /?utm_medium=b|1 /list?p=2|4")
	})
}

func TestRedirectsToOnePageStoreItOnce(t *testing.T) {
	for endpoint, fetches := range map[string]int{"direct": 1, "single": 3} {
		for _, first := range []string{"/post/1", "/thread"} {
			t.Run(endpoint+first, func(t *testing.T) {
				simulate(t, func(w *world) {
					w.answer = site(map[string]fetcher.Result{
						"a.test/": links(first, "/post/1", "/post/2", "/post/3"), "a.test/thread": ok(`<h1>T</h1><a href="/thread">x</a><a href="/end">x</a>`),
						"a.test/post/1": redirect("/thread"), "a.test/post/2": redirect("/post/1"), "a.test/post/3": redirect("/thread#3"),
						"a.test/end": ok(""),
					})
					w.exec(`INSERT INTO jobs (url, endpoint, depth, extract) VALUES ('a.test/', ?, 2, '{"h":"h1"}')`, endpoint)
					w.drain()
					w.expect(`SELECT count(*) FROM results WHERE state <> 'done'`, "0")
					w.expect(`SELECT count(extracted), count(*) - count(same_as), count(DISTINCT same_as), count(size)
						FROM results LEFT JOIN stored_pages USING (job_id) WHERE final_url = 'https://a.test/thread'`, "1|1|1|1")
					w.expect(`SELECT value ->> 'url' FROM results, json_each(redirects) WHERE url LIKE '%/2'`, "https://a.test/post/2 https://a.test/post/1")
					w.expectCalls("/end", 1)
					if endpoint == "direct" || first == "/post/1" {
						w.expectCalls("/thread", fetches)
					}
				})
			})
		}
	}
}

func TestARedirectThroughAStopOfOthersReachesItsOwnPage(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			switch hops := v.Chain.Redirects; {
			case v.URL == "https://a.test/":
				return links("/1", "/2", "/3")
			case len(hops) == 0:
				return redirect("/gate")
			case len(hops) == 1:
				return redirect(hops[0].URL)
			}
			return ok(v.URL)
		}
		w.add(1, "url, depth", `'a.test/', 1`)
		w.drain()
		w.expect(`SELECT CAST(data AS TEXT) FROM stored_pages WHERE job_id > 1 ORDER BY 1`, "https://a.test/1 https://a.test/2 https://a.test/3")
	})
}

func TestASignedInCrawlTakesNoLoginFormForAPage(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = site(map[string]fetcher.Result{
			"a.test/": links("/login", "/1", "/leave"), "a.test/login": ok("form"), "a.test/1": redirect("/login"), "a.test/leave": redirect("/sign_out"),
		})
		w.exec(`INSERT INTO jobs (url, depth, headers) VALUES ('a.test/', 1, '{"Cookie": "s=1"}')`)
		w.drain()
		w.expect(`SELECT substr(url, 15), outcome FROM results WHERE state = 'failed' ORDER BY 1`, "/1|blocked /leave|blocked")
		w.expectCalls("sign_out", 0)
	})
}

func TestACatchAllPageWithAMenuIsATrap(t *testing.T) {
	simulate(t, func(w *world) {
		folders := map[string]fetcher.Result{"a.test/src/": links("src/", "lib/"), "a.test/src/src/": links("a/"), "a.test/src/src/a/": links("src/")}
		w.answer = func(v *visit) fetcher.Result {
			if v.has("a.test") {
				return site(folders)(v)
			}
			return links("about/", "news/", "shop/index.html", "/")
		}
		w.exec(`INSERT INTO jobs (url, depth) VALUES ('a.test/src/', 100), ('b.test/', 100)`)
		w.drain()
		w.expect(`SELECT id, pages, left_trap FROM crawls`, "1|5|0 2|13|27")
	})
}

func TestFollowWidensACrawlButNotItsCredentials(t *testing.T) {
	pages := map[string]fetcher.Result{
		"www.a.test/":  ok(`<a href="//blog.a.test/">x</a><a href="//nota.test/" rel=nofollow>x</a><link rel=stylesheet href="//cdn.test/s.css">`),
		"blog.a.test/": links("//www.a.test/back", "//shop.a.test/"), "shop.a.test/": ok(""), "www.a.test/back": ok(""),
		"nota.test/":     links("/more"),
		"cdn.test/s.css": {Outcome: fetcher.Success, Status: 200, Header: http.Header{"Content-Type": {"text/css"}}, Body: []byte("p{src:url(f.woff)}")},
	}
	for follow, want := range map[string]string{
		`{"subdomains": true}`:   "blog.a.test/||s|1 shop.a.test/||s|1 www.a.test/back|key|s|1",
		`{"external": "check"}`:  "blog.a.test/|||0 cdn.test/s.css|||0 nota.test/|||0",
		`{"external": "assets"}`: "cdn.test/f.woff|||1 cdn.test/s.css|||1",
	} {
		t.Run(follow, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = site(pages)
				w.exec(`INSERT INTO jobs (url, depth, assets, headers, session, follow) VALUES ('www.a.test/', 2, 1, '{"X-Key": "key"}', 's', ?)`, follow)
				w.drain()
				w.expect(`SELECT substr(url, 9), headers ->> 'X-Key', session, id IN (SELECT job_id FROM stored_pages) FROM jobs WHERE id > 1 ORDER BY 1`, want)
			})
		})
	}
}

func TestValidateAppliesOnlyToPages(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = site(map[string]fetcher.Result{"a.test/map": ok("https://a.test/1"), "a.test/1": ok(`<html><img src="/i.png">`), "a.test/i.png": ok("")})
		w.exec(`INSERT INTO jobs (url, sitemap, assets, options) VALUES ('a.test/map', 1, 1, '{"validate": {"data": {"accept": ["img"]}}}')`)
		w.drain()
		w.expectStates("done|3")
		for _, v := range w.seen("") {
			w.equal("validate on "+v.URL, v.Options.Validation != nil, v.has("/1"))
		}
	})
}

func TestPaging(t *testing.T) {
	type page = fetcher.Result
	linked := func(header string) page {
		r := ok("[]")
		r.Header = http.Header{"Link": {header}}
		return r
	}
	for name, c := range map[string]struct {
		next, want, incomplete string
		pages                  map[string]page
	}{
		"header": {next: "link", want: "POST /l POST /l?ids=1,2", pages: map[string]page{
			"a.test/l": linked(`</l?p=9>; title="a, rel=next"; rel=last, </l?ids=1,2>; REL="next prefetch"`), "a.test/l?ids=1,2": linked(`</l>; rel="prev"`)}},
		"rel": {next: "link", want: "POST /l GET /2", pages: map[string]page{"a.test/l": links("/item", `/2" rel="next nofollow`), "a.test/2": links(`/l" rel="next`)}},
		"selector": {next: "a.more@href", want: "POST /l GET /b/2", pages: map[string]page{
			"a.test/l": ok(`<html><base href="/b/"><a class=more href=2>x</a>`), "a.test/b/2": ok(`<html><a class=more href="#">x</a>`)}},
		"path": {next: "$.next", want: "POST /l POST /2", pages: map[string]page{"a.test/l": ok(`{"next": "/2"}`), "a.test/2": ok(`{"next": false}`)}},
		"cursor that repeats": {next: "?after=$.last", want: "POST /l POST /l?after=7 POST /l?after=a%26b", pages: map[string]page{
			"a.test/l": ok(`{"last": 7}`), "a.test/l?after=7": ok(`{"last": "a&b"}`), "a.test/l?after=a%26b": ok(`{"last": 7}`)}},
		"an object": {next: "$.next", want: "POST /l", pages: map[string]page{"a.test/l": ok(`{"next": {"href": "/2"}}`)},
			incomplete: "paging stopped at https://a.test/l, where next cannot be read: it gives a list or an object, where one of its members is wanted"},
		"another site": {next: "$.next", want: "POST /l", pages: map[string]page{"a.test/l": ok(`{"next": "https://b.test/2"}`)},
			incomplete: "paging stopped at https://a.test/l, whose next page is on another site: https://b.test/2"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = site(c.pages)
				w.exec(`INSERT INTO schedules (name, cron, next_run_at, url, method, include, next)
					VALUES ('s', '@yearly', '2000-01-01', 'a.test/l', 'POST', 'nothing', ?)`, c.next)
				w.drain()
				var calls []string
				for _, v := range w.seen("") {
					calls = append(calls, v.Method+" "+strings.TrimPrefix(v.URL, "https://a.test"))
				}
				w.equal("calls", strings.Join(calls, " "), c.want)
				w.expect(`SELECT incomplete FROM crawls`, c.incomplete)
			})
		})
	}
}

func TestACrawlKeepsItsCookiesThroughACrashAndThenForgetsThem(t *testing.T) {
	for _, end := range []string{"finished", "cancelled"} {
		t.Run(end, func(t *testing.T) {
			simulate(t, func(w *world) {
				var without []string
				home := &url.URL{Scheme: "https", Host: "a.test", Path: "/"}
				w.answer = func(v *visit) fetcher.Result {
					if len(v.Session.CookiesFor(home)) == 0 {
						without = append(without, v.URL)
						v.Session.Receive(home, []string{fmt.Sprint("id=", v.n)})
					}
					v.takes = time.Second
					return links(fmt.Sprint(v.URL, "x"))
				}
				w.add(1, "url, depth", `'a.test/', 9`)
				w.start()
				w.pass(4 * time.Second)
				w.crash()
				w.expect(`SELECT count(*) FROM crawl_cookies`, "1")
				w.start()
				w.pass(2 * time.Second)
				if end == "cancelled" {
					w.stop()
					w.exec(`UPDATE jobs SET state = 'cancelled'`)
				}
				w.drain()
				w.expect(`SELECT count(*) FROM (SELECT 1 FROM crawl_cookies UNION ALL SELECT 1 FROM sessions)`, "0")

				w.add(1, "url, depth", `'a.test/', 1`)
				w.drain()
				w.check(slices.Equal(without, []string{"https://a.test/", "https://a.test/"}), "sent without a cookie: %v", without)
				w.expect(`SELECT changed FROM results ORDER BY seq DESC LIMIT 2`, "0 0")
			})
		})
	}
}

func TestAValidatorGoesOnlyToTheURLThatGaveIt(t *testing.T) {
	simulate(t, func(w *world) {
		file := ok("one")
		file.Header = http.Header{"Etag": {`"1"`}}
		w.answer = site(map[string]fetcher.Result{"a.test/latest": redirect("/v1"), "a.test/v1": file})
		for range 2 {
			w.add(1, "url", `'a.test/latest'`)
			w.drain()
		}
		w.equal("condition", w.seen("latest")[1].Condition, fetcher.Condition{URL: "https://a.test/v1", ETag: `"1"`})
	})
}

func TestABadNextOrFollowFailsTheInsert(t *testing.T) {
	simulate(t, func(w *world) {
		w.exec(`INSERT INTO jobs (url, next, follow) VALUES
			('a.test', '', json_object('subdomains', true, 'nofollow', json('false'), 'drop_params', json_array('a'))), ('a.test', '[rel=next]@href', '')`)
		for column, values := range map[string][]string{
			"next": {"2", "?cursor", "?=$.a", "?a=", "https://a.test/2", `{"a": 1}`},
			"follow": {"true", "[]", "{", `{"subdomain": true}`, `{"subdomains": "yes"}`, `{"nofollow": null}`, `{"external": true}`,
				`{"drop_params": "sort"}`, `{"drop_params": [1]}`},
		} {
			for _, value := range values {
				for _, statement := range []string{`INSERT OR IGNORE INTO jobs (url, %s) VALUES ('a.test', ?)`, `UPDATE jobs SET %s = ?`,
					`INSERT INTO schedules (name, url, %s) VALUES ('s', 'a.test', ?)`} {
					_, err := w.user.Exec(fmt.Sprintf(statement, column), value)
					w.check(err != nil && strings.Contains(err.Error(), column+" takes"), "%s with %s gave %v", statement, value, err)
				}
			}
		}
		w.drain()
		w.expectStates("done|2")
	})
}

func TestAPageThatNestsItsOwnURLIsATrap(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result { return links("/join?back=" + url.QueryEscape(v.URL)) }
		w.add(1, "url, depth", `'a.test/', 100`)
		w.drain()
		w.expect(`SELECT pages, left_trap FROM crawls`, "5|1")
	})
}

func TestAListedPageIsFetchedThoughALinkToItWasChecked(t *testing.T) {
	simulate(t, func(w *world) {
		pages := site(map[string]fetcher.Result{
			"a.test/index": ok(`<sitemapindex><sitemap><loc>/quick</loc></sitemap><sitemap><loc>/slow</loc></sitemap></sitemapindex>`),
			"a.test/quick": ok("https://a.test/1"), "a.test/slow": ok("https://b.test/2"), "a.test/1": links("//b.test/2"), "b.test/2": ok("two"),
		})
		w.answer = func(v *visit) fetcher.Result {
			if v.has("slow") {
				v.takes = 10 * time.Second
			}
			return pages(v)
		}
		w.add(1, "url, sitemap, follow", `'a.test/index', 1, '{"external": "check"}'`)
		w.drain()
		w.expect(`SELECT DISTINCT CAST(data AS TEXT) FROM links l LEFT JOIN stored_pages p ON p.job_id = target_id WHERE l.url LIKE '%/2'`, "two")
	})
}

func TestASitemapThatGivesNothingToCrawlSaysSo(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = site(map[string]fetcher.Result{"a.test/empty": ok(`<urlset></urlset>`), "a.test/map": ok("https://a.test/1")})
		w.exec(`INSERT INTO jobs (url, sitemap, depth, include) VALUES ('a.test/empty', 1, 0, ''), ('a.test/empty', 1, 5, ''), ('a.test/map', 1, 0, 'shop')`)
		w.drain()
		w.expect(`SELECT id, incomplete FROM crawls`,
			"1| 2|the sitemap https://a.test/empty lists no page to follow links from 3|include matches no link on https://a.test/map")
	})
}

func TestALongPathIsATrapOnlyIfItGrows(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(v *visit) fetcher.Result {
			if v.has("/grow") {
				return links(v.URL + "&a=1")
			}
			return links("/t/0/0/0/0/0/0/1", "/t/0/0/0/0/0/0/2", "/f?c=&c=&c=&c=", "/w?q=what??????", "/grow?a=1")
		}
		w.add(1, "url, depth", `'a.test/', 100`)
		w.drain()
		w.expect(leftOut, "a.test/grow?a=1&a=1&a=1&a=1|trap")
	})
}

func TestSignOutLinksAreToldFromPagesAboutThem(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(*visit) fetcher.Result {
			return links("/?task=user.logout", "/session/destroy", "/j_spring_security_logout", "/wiki/Special:UserLogout", "/logout.do",
				"/how-to-logout", "/search?q=logout", "/tags/logout", "/logout.png", "/catalogout")
		}
		w.add(1, "url, depth, session", `'a.test/', 1, 's'`)
		w.drain()
		w.expect(jobURLs, "a.test/ a.test/catalogout a.test/how-to-logout a.test/logout.png a.test/search?q=logout a.test/tags/logout")
	})
}

func TestALoginInTheURLGoesWithEveryLinkInItsSite(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(*visit) fetcher.Result {
			return links("/1", "https://a.test/1", "https://a.test/", "https://a.test/2", "http://a.test/3", "https://b.a.test/")
		}
		w.exec(`INSERT INTO jobs (url, depth, include, follow) VALUES ('https://ann:pw@a.test/', 1, '//(b.)?a.test', '{"subdomains": true}')`)
		w.drain()
		w.expect(`SELECT url FROM jobs WHERE id > 1`, "https://ann:pw@a.test/1 https://ann:pw@a.test/2 http://a.test/3 https://b.a.test/")
	})
}

func TestAListingsPageThatIsNotJSONFailsAndCanBeRetried(t *testing.T) {
	for _, broken := range []string{"<h1>Back soon</h1>", `{"items": [1,`} {
		t.Run(broken, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = func(v *visit) fetcher.Result {
					switch {
					case v.has("/3"):
						return ok("")
					case !v.has("/2"):
						return ok(`{"next": "/2"}`)
					case v.nth == 1:
						return ok(broken)
					}
					return ok(`{"next": "/3"}`)
				}
				w.add(1, "url, next", `'a.test/', '$.next'`)
				w.drain()
				w.expectStates("done|1 failed|1")
				w.exec(`UPDATE jobs SET state = 'queued' WHERE state = 'failed'`)
				w.drain()
				w.expectStates("done|3")
			})
		})
	}
}

func TestPagingThatIsMendedIsNoLongerIncomplete(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = site(map[string]fetcher.Result{"a.test/": ok(`{"next": {"href": "/2"}}`), "a.test/2": ok(`{}`)})
		w.add(1, "url, next", `'a.test/', '$.next'`)
		w.drain()
		w.expect(`SELECT pages, incomplete IS NULL FROM crawls`, "1|0")
		w.exec(`UPDATE jobs SET next = '$.next.href', state = 'queued'`)
		w.drain()
		w.expect(`SELECT pages, incomplete IS NULL FROM crawls`, "2|1")
	})
}

func TestRaisingMaxPagesResumesACutCrawl(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = site(map[string]fetcher.Result{
			"a.test/": links("/1", "/2", "/3"), "a.test/1": links("/4"), "a.test/2": ok(""), "a.test/3": links("/5"),
			"a.test/4": links("/deep"), "a.test/5": ok(""),
		})
		const progress = `SELECT pages, left_max_pages, left_depth, incomplete FROM crawls`
		w.add(1, "url, depth, max_pages", `'a.test/', 2, 2`)
		w.drain()
		w.expect(progress, "2|3|0|it reached max_pages (2)")
		w.exec(`UPDATE jobs SET max_pages = 4 WHERE id = 1`)
		w.drain()
		w.expect(progress, "4|2|0|it reached max_pages (4)")
		w.exec(`UPDATE jobs SET max_pages = 100 WHERE id = 1`)
		w.restart()
		w.drain()
		w.expect(progress, "6|0|1|")
		w.expectCalls("", 6)
	})
}

func TestNumberedFoldersAreATrapOnlyPastADate(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = func(*visit) fetcher.Result { return links("01/", "02/") }
		w.add(1, "url, depth", `'a.test/2020/', 100`)
		w.drain()
		w.expect(`SELECT pages, left_trap, incomplete FROM crawls`, "31|32|")
	})
}
