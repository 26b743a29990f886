package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"crawld/fetcher/foura/sandbox"
)

// reportRun is a database that real runs fill, through a sandbox with two single
// slots that the config takes for six.
type reportRun struct {
	t          *testing.T
	db, config string
}

func newReportRun(t *testing.T) reportRun {
	gateway := httptest.NewServer(sandbox.New(sandbox.Options{SingleSlots: 2, SingleLatency: 40 * time.Millisecond, PageSize: 2000}))
	t.Cleanup(gateway.Close)
	t.Setenv("FOURA_API_KEY", "key")
	dir := t.TempDir()
	r := reportRun{t, filepath.Join(dir, "crawl.db"), filepath.Join(dir, "crawld.toml")}
	config := fmt.Sprintf("[foura]\nbase_url = %q\n[foura.single]\nconcurrency = 6\n"+
		"[direct]\nallow_private = true\nhost_delay = \"0s\"\n", gateway.URL+"/api")
	if err := os.WriteFile(r.config, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	r.crawld(0, "init")
	return r
}

func (r reportRun) start(ctx context.Context, stdout, stderr io.Writer, args ...string) int {
	return run(ctx, append(args, "--db", r.db, "--config", r.config), strings.NewReader(""), stdout, stderr)
}

func (r reportRun) crawld(want int, args ...string) {
	r.t.Helper()
	var said strings.Builder
	if status := r.start(r.t.Context(), io.Discard, &said, args...); status != want {
		r.t.Fatalf("crawld %v: exit status %d, want %d\n%s", args, status, want, &said)
	}
}

func (r reportRun) sqlite3(query string) string {
	r.t.Helper()
	shell := exec.Command("sqlite3", "-bail", "-list", "-noheader", "-cmd", ".timeout 30000", r.db)
	shell.Stdin = strings.NewReader(query)
	answer, err := shell.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s\n%v: %s", query, err, answer)
	}
	return string(answer)
}

// reportSite has a page with a dead link, and a price that falls after two looks.
func reportSite(t *testing.T) string {
	var looks atomic.Int32
	mux := http.NewServeMux()
	page := func(pattern string, text func() string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>", text()) })
	}
	page("/{$}", func() string { return `<a href="/kettle">Kettle</a>` })
	page("/kettle", func() string { return `Out <b>of</b>&nbsp;stock. <a href="/gone">Lid</a>` })
	page("/sale", func() string {
		if looks.Add(1) > 2 {
			return `<b class="price">7.50</b>`
		}
		return `<b class="price">9.00</b>`
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site.URL
}

func TestDocumentedReports(t *testing.T) {
	r, site := newReportRun(t), reportSite(t)
	r.sqlite3(`INSERT INTO jobs (url, endpoint, batch) VALUES
			('https://shop.example/status/404', 'proxy', 'odd'), ('https://shop.example/redirect/1', 'proxy', 'odd');
		INSERT INTO jobs (url, endpoint, batch) SELECT 'https://shop.example/product/' || value, 'single', 'shop' FROM generate_series(1, 40);
		INSERT INTO jobs (url, endpoint, batch, run_at) VALUES ('https://shop.example/', 'single', 'later', '2999-01-01');
		INSERT INTO jobs (url, endpoint, batch, depth, extract) VALUES ('` + site + `/', 'direct', 'site', 2, '{"text": "body"}');`)
	r.crawld(exitJobsFailed, "run", "--drain")
	for range 3 {
		r.sqlite3(`INSERT INTO jobs (url, endpoint, batch, extract) VALUES ('` + site + `/sale', 'direct', 'sale', '{"price": ".price"}')`)
		r.crawld(0, "run", "--drain")
	}
	durations := strings.Fields(r.sqlite3(`SELECT duration_ms FROM attempts WHERE endpoint = 'single' AND outcome = 'success' ORDER BY 1`))

	// Each pattern must match whole lines. A comma stands for the bar between columns, and TIME for any time.
	answers := map[string]string{
		"Did this run throttle itself?":                `single,slots,[\d.]+,TIME,TIME`,
		"Minute by minute":                             `TIME,single,\d+,\d+,[2-6],(slots|paused)`,
		"Refusals by reason and hour":                  `TIME,single,plan,plan_limit_concurrency,\d+,2,[\d.]*`,
		"Pauses, stops and learned limits":             `TIME,single,(learned|narrowed),.*2.*`,
		"Why are jobs waiting?":                        `\Alater,single,run_at,1,2999-01-01 00:00:00.000\n\z`,
		"Credits by batch":                             `shop,ended,40,40,0,100.0,80,80`,
		"Credits by host":                              `\Ashop.example,single,\d+,40,80\nshop.example,proxy,2,1,4\n\z`,
		"Credits by day":                               `TIME,proxy,2,1,0.0,4`,
		"Latency percentiles":                          strings.Join([]string{"single,40", durations[19], durations[35], durations[39], durations[39]}, ","),
		"Hosts that take the most time":                `\Ashop.example,42,[\d.]+,\d+,2.0`,
		"What failed, and why":                         `shop.example,application_fail,404,.*,1,https://shop.example/status/404`,
		"One job's calls":                              `\ATIME,proxy,application_fail,404,.*,\S+\n\z`,
		"Broken links, and the page each was found on": `\A` + site + `/gone,404,` + site + `/kettle,.*\n\z`,
		"Redirects":                                    `\Ahttps://shop.example/redirect/1,https://shop.example/product/1\n\z`,
		"What changed":                                 `\A` + site + `/sale,sale,TIME\n\z`,
		"Price history":                                `\A` + site + `/sale,TIME,9.00,7.50\n\z`,
		"New results since the last look":              `\A1,.*\n(.*\n){46}48,\d+,` + site + `/sale,done,200,,\{"price":"7.50"\}\n\z`,
		"Pages that contain a text":                    `\A\d+,` + site + `/kettle\n\z`,
	}
	page, err := os.ReadFile("../../docs/reports.md")
	if err != nil {
		t.Fatal(err)
	}
	reports := regexp.MustCompile("(?s)\n### ([^\n]+).*?```sql\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if queries := strings.Count(string(page), "```sql"); len(reports) != len(answers) || queries != len(answers) {
		t.Errorf("the page has %d queries under %d headings, and this test %d answers", queries, len(reports), len(answers))
	}
	for _, report := range reports {
		pattern, known := answers[report[1]]
		pattern = strings.NewReplacer(",", `\|`, "TIME", `20[-\d :.]+`).Replace(pattern)
		if got := r.sqlite3(report[2]); !known || !regexp.MustCompile(`(?m)^`+pattern+`$`).MatchString(got) {
			t.Errorf("%s gave\n%swant %s", report[1], got, pattern)
		}
	}
}

// watch starts a command that never ends, and returns a way to read up to its next line with some text.
func (r reportRun) watch(args ...string) (readTo func(text string) (lines int)) {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	output, stdout := io.Pipe()
	ended := make(chan struct{})
	go func() {
		r.start(ctx, stdout, stdout, args...)
		stdout.Close()
		close(ended)
	}()
	r.t.Cleanup(func() {
		cancel()
		output.Close()
		<-ended
	})
	scanner := bufio.NewScanner(output)
	return func(text string) int {
		r.t.Helper()
		for lines := 1; scanner.Scan(); lines++ {
			if strings.Contains(scanner.Text(), text) {
				return lines
			}
		}
		r.t.Fatalf("crawld %v never printed %s", args, text)
		return 0
	}
}

func TestFollowPrintsEachMatchingCallOnce(t *testing.T) {
	r := newReportRun(t)
	log := func(calls int) {
		r.sqlite3(fmt.Sprintf(`INSERT INTO attempts (endpoint, started_at, outcome, bytes, credits, credits_billed)
			SELECT iif(value %% 2, 'proxy', 'single'), datetime('now'), 'success', 0, 0, 0 FROM generate_series(1, %d)`, calls))
	}
	log(10)
	readTo := r.watch("activity", "--follow", "--json", "--limit", "3", "--endpoint", "single")
	if lines := readTo(`"id":10,`); lines != 3 {
		t.Errorf("the newest call came on line %d, want 3", lines)
	}
	log(5000)
	if lines := readTo(`"id":5010,`); lines != 2500 {
		t.Errorf("%d lines for 2500 new calls", lines)
	}
}

func TestWatchShowsChanges(t *testing.T) {
	r := newReportRun(t)
	readTo := r.watch("status", "--watch")
	readTo("0 to do")
	r.crawld(0, "pause", "proxy")
	readTo("Paused by you. Go on with crawld resume proxy.")
}
