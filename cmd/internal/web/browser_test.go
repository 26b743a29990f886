package web

import (
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// tab is a page in headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) tab {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("the status page is tested in chromium, which is not on PATH: apt install chromium")
	}
	must(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// await waits until a JavaScript condition holds.
func (b tab) await(condition string) {
	b.t.Helper()
	const helpers = `const all = (s) => document.querySelectorAll(s), text = (s) => all(s)[0]?.textContent ?? "";`
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`{`+helpers+`Boolean(`+condition+`)}`))
		must(b.t, err)
		if holds {
			return
		}
		if time.Now().After(deadline) {
			shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.body.innerText`))
			b.t.Fatalf("never true: %s\nThe page shows:\n%s", condition, shown)
		}
	}
}

// run runs JavaScript.
func (b tab) run(statements string) {
	b.t.Helper()
	b.await(`(() => {` + statements + `; return true })()`)
}

// open serves the test rows, and opens the page on them at a width.
func open(t *testing.T, width int64, hash string, options ...chromedp.EmulateViewportOption) (tab, *httptest.Server, func(string)) {
	b := newTab(t)
	handler, write := serve(t, Options{Token: "open"})
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	b.do(chromedp.EmulateViewport(width, 2000, options...), chromedp.Navigate(strings.Replace(server.URL, "//", "//me:open@", 1)+hash))
	return b, server, write
}

const (
	newCall = `INSERT INTO attempts (job_id, endpoint, started_at, outcome, bytes, credits, credits_billed)
		VALUES (2, 'proxy', datetime('now'), 'interrupted', 0, 0, 0)`
	onlyText = `all("img").length === 1 && !document.body.innerHTML.includes("s3cret")`
)

func TestPageInABrowser(t *testing.T) {
	b, server, write := open(t, 1280, "")
	click := func(selector string) { b.do(chromedp.Click(chromedp.CSS(selector))) }
	b.await(`text("#pool-single").includes("of 1,200") && text("#daemon") === "not running"`)
	b.await(`text("#chart").includes("58 succeeded, 1 failed, 1 refused")`)
	write(`UPDATE pools SET state = 'paused' WHERE endpoint = 'single'`)
	b.await(`text("#pool-single .why").startsWith("Paused by you") && text("#trouble").includes("single: Paused by you")`)

	click(`nav a[href="#/activity"]`)
	b.await(`all("#calls tbody tr").length === 50`)
	write(newCall)
	b.await(`text("#calls tbody tr").includes("interrupted")`)
	click("#calls .pager a")
	b.await(`all("#calls tbody tr").length === 11`)

	// A filter outlasts a reload, and Back and clearing a box both apply.
	b.do(chromedp.SendKeys(chromedp.CSS("#call-filters [name=batch]"), "<b>prices</b>\r"))
	b.await(`all("#calls tbody tr").length === 2`)
	b.do(chromedp.SendKeys(chromedp.CSS("[name=outcome]"), "r"))
	b.await(`all("#calls tbody tr").length === 1 && text("#calls").includes("Too many calls (plan_limit_rate), wait 2s")`)
	b.do(chromedp.Reload())
	b.await(`all("#calls tbody tr").length === 1 && all("[name=outcome]")[0].value === "rate_limit"`)
	b.run(`history.back()`)
	b.await(`all("#calls tbody tr").length === 2 && all("[name=outcome]")[0].value === ""`)
	b.run(`const box = all("#call-filters [name=batch]")[0]; box.value = ""; box.dispatchEvent(new Event("input", {bubbles: true}))`)
	b.await(`all("#calls tbody tr").length === 50`)

	b.do(chromedp.SendKeys(chromedp.CSS("#find input"), "https://shop.example/<IMG\r"))
	b.await(`all("#jobs tbody tr").length === 1`)
	click("#jobs .url a")
	b.await(`all("#page tbody tr").length === 2 && text("#page .url") === "https://shop.example/<img src=x>"`)
	write(`INSERT INTO daemon_writing VALUES (1); UPDATE jobs SET state = 'done' WHERE id = 1; DELETE FROM daemon_writing;
		INSERT INTO endings (job_id, ended_at, attempts, credits_billed, extracted, redirects) VALUES (1, datetime('now'), 2, 0,
			'{"<img src=x>": 12345678901234567}', '[{"url": "https://u:s3cret@shop.example/old", "status": 301}]')`)
	b.await(`text("#page").includes("301https://shop.example/old")`)
	b.await(`text("#page .pill") === "done" && text("#page .value") === "12345678901234567" && ` + onlyText)

	click(`nav a[href="#/schedules"]`)
	click("#page .title a")
	b.await(`text("#page h2") === "a/b <img src=x>" && text("#page").includes("skipped") && text("#page .value") === "price: 9.5 → <img src=x>" && ` + onlyText)

	for scheme, background := range map[string]string{"dark": "rgb(13, 18, 23)", "light": "rgb(244, 246, 248)"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		must(t, err)
		b.await(`getComputedStyle(document.body).backgroundColor === "` + background + `"`)
	}

	server.Close()
	b.await(`text("#daemon") === "no answer"`)
}

func TestPageOnAPhone(t *testing.T) {
	b, _, write := open(t, 360, "#/activity", chromedp.EmulateTouch)
	b.await(`all("#calls tbody tr").length === 50`)
	write(newCall)
	b.await(`text("#newer") === "Show 1 new" && !text("#calls").includes("interrupted")`)
	b.run(`all("#newer")[0].click()`)
	b.await(`text("#calls tbody tr").includes("interrupted")`)

	long := strings.Repeat("long", 40)
	write(`UPDATE jobs SET url = url || '` + long + `', batch = '` + long + `' WHERE id = 2;
		UPDATE schedules SET url = url || '` + long + `';
		INSERT INTO events (at, kind, reason) VALUES (datetime('now'), 'crawl', '` + long + `')`)
	for _, view := range []string{"", "activity?batch=" + long, "jobs?q=long", "jobs/2", "batches", "schedules", "schedules/a%2Fb%20%3Cimg%20src=x%3E"} {
		b.run(`location.hash = "#/` + view + `"`)
		b.await(`document.title.includes("` + strings.FieldsFunc(view+"/overview", unicode.IsPunct)[0] + `") && all("main")[0].innerText.includes("` + long + `")`)
		b.await(`document.documentElement.scrollWidth <= 360 && [...all("main :not(svg *, select, input)")].every((e) => e.scrollWidth <= e.clientWidth + 1)`)
	}
}
