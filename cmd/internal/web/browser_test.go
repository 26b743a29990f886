package web

import (
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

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

func TestPageInABrowser(t *testing.T) {
	b := newTab(t)
	handler, write := serve(t, Options{Token: "open"})
	server := httptest.NewServer(handler)
	defer server.Close()
	b.do(chromedp.EmulateViewport(1280, 2000), chromedp.Navigate(strings.Replace(server.URL, "//", "//me:open@", 1)))
	b.await(`text("#pool-single").includes("of 1,200") && text("#daemon") === "not running"`)
	b.await(`text("#chart").includes("58 succeeded, 1 failed, 1 refused") && all("#calls tbody tr").length === 50`)

	write(`UPDATE pools SET state = 'paused' WHERE endpoint = 'single';
		INSERT INTO attempts (job_id, endpoint, started_at, outcome, bytes, credits, credits_billed)
		VALUES (2, 'proxy', datetime('now'), 'interrupted', 0, 0, 0)`)
	b.await(`text("#pool-single .why").startsWith("Paused by you") && text("#calls tbody tr").includes("interrupted")`)

	b.do(chromedp.Click(chromedp.CSS("#older")))
	b.await(`all("#calls tbody tr").length === 61`)
	b.do(chromedp.Click(chromedp.CSS(`#batches button[value="<b>prices</b>"]`)))
	b.await(`all("#calls tbody tr").length === 2`)
	b.do(chromedp.SendKeys(chromedp.CSS("[name=outcome]"), "r"))
	b.await(`all("#calls tbody tr").length === 1 && text("#calls").includes("plan_limit_rate, wait 1.5s")`)

	b.do(chromedp.Click(chromedp.CSS("#calls a")))
	b.await(`all("dialog[open] tbody tr").length === 2 && text("dialog .url") === "https://shop.example/<img src=x>"`)
	b.await(`all("img").length === 1 && !document.body.innerHTML.includes("s3cret")`)
	b.do(chromedp.Click(chromedp.CSS("#close")), chromedp.EmulateViewport(360, 740))
	b.await(`!all("dialog[open]").length && document.documentElement.scrollWidth <= 360`)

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
