package scheduler

import (
	"fmt"
	"testing"

	"crawld/fetcher"
)

const (
	tileRecords = `'{"all": {"each": "p", "key": "url", "fields": {"url": "a@href | url", "image": "img@src"}}}'`
	siteMenu    = `<nav><a href="/a">a</a><a href="/b">b</a><a href="/c">c</a></nav>`
)

func TestTrackingInAKeyOrAFieldIsNoChange(t *testing.T) {
	simulate(t, func(w *world) {
		pages := w.watching("url, extract", `'a.test/', `+tileRecords)
		show := func(visit, size int) {
			pages["a.test/"] = ok(fmt.Sprintf(`<p><a href="/p;jsessionid=%d?id=1&utm_source=%[1]d">x</a><img src="i?s=%d&gclid=%[1]d"></p>`, visit, size))
		}
		for visit := range 2 {
			show(visit, 1)
			w.expectRun("complete")
		}
		show(2, 2)
		w.expectRun("complete changed|https://a.test/p?id=1:i?s=1>i?s=2")
	})
}

func TestAListingThatBreaksOffIsBelievedTheSecondTime(t *testing.T) {
	for name, fault := range map[string]fetcher.Result{"404": status(404), "redirect": redirect("/1"), "empty": ok(siteMenu + "Nichts gefunden")} {
		for broken, gone := range map[string]string{"2": "gone|https://a.test/p2 gone|https://a.test/p3", "3": "gone|https://a.test/p3"} {
			t.Run(name+" on page "+broken, func(t *testing.T) {
				simulate(t, func(w *world) {
					pages := w.watching("url, next, extract", `'a.test/1', 'link', `+tileRecords)
					for i, next := range []string{`<a rel="next" href="/2">more</a>`, `<a rel="next" href="/3">more</a>`, ""} {
						pages[fmt.Sprint("a.test/", i+1)] = ok(fmt.Sprintf(`%s<p><a href="/p%d">x</a></p>%s`, siteMenu, i+1, next))
					}
					sound := pages["a.test/"+broken]
					for range 2 {
						pages["a.test/"+broken] = sound
						w.expectRun("complete")
						pages["a.test/"+broken] = fault
						w.expectRun("incomplete")
					}
					w.expectRun("complete " + gone)
					w.expectRun("complete")
				})
			})
		}
	}
}

func TestAPageThatStandsInForOnePageIsNoChange(t *testing.T) {
	for name, standIn := range map[string]string{
		"a challenge":    siteMenu + "<h1>Checking your browser</h1>",
		"an outage":      siteMenu + "<h1>We are down for maintenance</h1>",
		"no link at all": "<h1>Einen Augenblick</h1>",
	} {
		for _, extract := range []string{"NULL", `'{"name": "h1", "price": "b"}'`} {
			t.Run(name+", "+extract, func(t *testing.T) {
				simulate(t, func(w *world) {
					pages := w.watching("url, extract", `'a.test/', `+extract)
					sound := ok(siteMenu + "<h1>Low maintenance fern</h1><p><b>Temporarily unavailable</b></p>")
					pages["a.test/"] = sound
					w.expectRun("complete")
					pages["a.test/"] = ok(standIn)
					for range 3 {
						w.expectRun("incomplete")
					}
					pages["a.test/"] = sound
					w.expectRun("complete")
				})
			})
		}
	}
}

func TestTrackingInMarkdownIsNoChange(t *testing.T) {
	simulate(t, func(w *world) {
		pages := w.watching("url, extract", `'a.test/', '{"body": "p | markdown"}'`)
		for visit := range 2 {
			pages["a.test/"] = ok(fmt.Sprintf(`<p>See <a href="/x?utm_source=%d">this</a>.</p>`, visit))
			w.expectRun("complete")
		}
	})
}

func TestWhichRedirectsAreMoves(t *testing.T) {
	for name, c := range map[string]struct {
		status     int
		to         string
		first, end string
	}{
		"another site, for good": {301, "https://b.test/", "complete gone|/1 moved|/list", "complete"},
		"another site, for now":  {302, "https://b.test/", "incomplete", "incomplete"},
		"a sign-in form":         {302, "/login?to=list", "incomplete", "incomplete"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				pages := w.watching("url, depth, extract", `'a.test/', 2, '{"h": "h1"}'`)
				pages["a.test/"], pages["a.test/list"], pages["a.test/1"] = links("/list"), links("/1"), ok("<h1>1</h1>")
				pages["a.test/login?to=list"] = links("/")
				w.expectRun("complete")
				away := redirect(c.to)
				away.Status = c.status
				pages["a.test/list"] = away
				w.expectRun(c.first)
				w.expectRun(c.end)
			})
		})
	}
}

func TestAPageThatIsCutShortIsDoubtedTwice(t *testing.T) {
	simulate(t, func(w *world) {
		pages := w.watching("url, extract", `'a.test/', `+tileRecords)
		const start = `<html><p><a href="/1">x</a></p>`
		pages["a.test/"] = ok(start + `<p><a href="/2">x</a></p></html>`)
		w.expectRun("complete")
		pages["a.test/"] = ok(start)
		for _, want := range []string{"incomplete", "incomplete", "complete gone|https://a.test/2", "complete"} {
			w.expectRun(want)
		}
	})
}

func TestAPageMayMoveToOneWithoutAMenu(t *testing.T) {
	simulate(t, func(w *world) {
		pages := w.watching("url", `'a.test/p'`)
		pages["a.test/p"], pages["a.test/all"] = ok(siteMenu+"<h1>Tea</h1>"), ok("<h1>All</h1>")
		w.expectRun("complete")
		pages["a.test/p"] = redirect("/all")
		w.expectRun("complete moved|/p")
	})
}

func TestASiteThatIgnoresPagingForANightLosesNothing(t *testing.T) {
	simulate(t, func(w *world) {
		pages := w.watching("url, next, extract", `'a.test/1', 'link', `+tileRecords)
		first, second := ok(`<p><a href="/p1">x</a></p><a rel="next" href="/2">more</a>`), ok(`<p><a href="/p2">x</a></p>`)
		pages["a.test/1"], pages["a.test/2"] = first, second
		w.expectRun("complete")
		pages["a.test/2"] = first
		w.expectRun("incomplete")
		pages["a.test/2"] = second
		w.expectRun("complete")
	})
}
