package e2e

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// releaseFixture holds both files as release 0.1.0 left them when it was killed. To make it again:
//
//	go test ./cmd/crawld/e2e -run MakeReleaseFixture -make-fixture -crawld /path/to/crawld-0.1.0
const releaseFixture = "testdata/release-0.1.0.zip"

var makeFixture = flag.Bool("make-fixture", false, "write "+releaseFixture+" with the binary that -crawld names")

// newReleaseRig serves http://old.test/ as an outbound proxy, so that the fixture's URLs name no port.
func newReleaseRig(t *testing.T) *rig {
	r := newRig(t, nil)
	r.configure(settings{"direct.proxy": strconv.Quote(r.site.URL)})
	r.site.routes.HandleFunc("/chain/{n}", func(w http.ResponseWriter, req *http.Request) {
		n, _ := strconv.Atoi(req.PathValue("n"))
		writePage(w, req, n+1)
		if n == 1 {
			fmt.Fprint(w, `<a href="/gate/crawl">slow</a>`)
		}
	})
	r.site.routes.HandleFunc("/latin", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
		fmt.Fprint(w, "<h1>caf\xe9</h1>"+strings.Repeat("<p>long enough to be compressed</p>", 100))
	})
	r.site.routes.HandleFunc("/login", func(w http.ResponseWriter, req *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "user", Value: "ann"})
		writePage(w, req)
	})
	r.site.routes.HandleFunc("/account", func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintf(w, "<h1>%s</h1>", req.Header.Get("Cookie"))
	})
	return r
}

func TestMakeReleaseFixture(t *testing.T) {
	if !*makeFixture {
		t.Skip("needs -make-fixture")
	}
	r := newReleaseRig(t)
	daemon := r.start()
	r.sqlOn(r.inbox, `INSERT INTO jobs (url, endpoint, batch, meta, extract, session) VALUES
		('http://old.test/page/kettle', NULL, 'list', '{"sku":"K-1"}', '{"title":"h1"}', NULL),
		('http://old.test/latin', NULL, 'list', NULL, '{"title":"h1"}', NULL),
		('http://old.test/missing', NULL, 'other', NULL, NULL, NULL),
		('https://shop.example/product/1', 'single', 'other', NULL, NULL, NULL),
		('http://old.test/login', NULL, 'account', NULL, NULL, 'ann')`)
	r.await(`SELECT count(*) FROM results`, "5")
	r.sql(`INSERT INTO schedules (name, cron, repeat_batch, batch) VALUES ('nightly', '@yearly', 'list', 'again');
		CREATE TABLE my_notes (job_id, note); INSERT INTO my_notes VALUES (1, 'mine');
		CREATE INDEX my_urls ON jobs (url);
		CREATE VIEW my_titles AS SELECT note, json_extract(extracted, '$.title') FROM my_notes JOIN results USING (job_id)`)
	r.sqlOn(r.inbox, `INSERT INTO jobs (url, batch, depth) VALUES ('http://old.test/chain/1', 'crawl', 5)`)
	r.await(`SELECT count(hold), sum(state = 'leased'), (SELECT count(next_run_at) FROM schedules) FROM jobs`, "1|1|1")
	daemon.kill()
	r.sqlOn(r.inbox, `INSERT INTO jobs (url, batch, session) VALUES
		('http://old.test/account', 'account', 'ann'), ('http://old.test/page/late', 'other', NULL)`)

	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	for _, path := range []string{r.db, r.db + "-wal", r.inbox} {
		data, err := os.ReadFile(path)
		must(t, err)
		file, err := archive.Create(filepath.Base(path))
		must(t, err)
		_, err = file.Write(data)
		must(t, err)
	}
	must(t, archive.Close())
	must(t, os.WriteFile(releaseFixture, zipped.Bytes(), 0o644))
}

func (r *rig) unpackRelease() {
	archive, err := zip.OpenReader(releaseFixture)
	must(r.t, err)
	defer archive.Close()
	must(r.t, os.CopyFS(r.dir, archive))
}

func TestAnUpgradeShowsProgressAndExtendsSystemdsTimeout(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t)
	r.unpackRelease()
	r.site.open()
	await := r.listenAsSystemd()
	daemon := r.spawn("run")
	mustContain(t, await(), "EXTEND_TIMEOUT_USEC=", "STATUS=migrating", "step 1 of ")
	mustContain(t, await("step 2 of "), "EXTEND_TIMEOUT_USEC=")
	await("READY=1")
	daemon.stop()
	mustContain(t, daemon.output(), "migration=0006_tables_crawl.sql took=")
	if again := r.crawld("init"); strings.Contains(again, "migrat") {
		t.Errorf("an up-to-date database was migrated:\n%s", again)
	}
}

func TestADatabaseOfTheFirstReleaseOpensWholeAndFinishes(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t)
	r.unpackRelease()
	mustContain(t, r.crawld("init"), "migrating", `step="1 of `)

	stillThere := func() {
		t.Helper()
		r.expect(`SELECT job_id, url, batch, state, status, meta, extracted, attempts, credits_billed FROM results WHERE job_id <= 5 ORDER BY 1`,
			`1|http://old.test/page/kettle|list|done|200|{"sku":"K-1"}|{"title":"/page/kettle"}|1|0
2|http://old.test/latin|list|done|200||{"title":"café"}|1|0
3|http://old.test/missing|other|failed|404|||1|0
4|https://shop.example/product/1|other|done|200|||1|2
5|http://old.test/login|account|done|200|||1|0`)
		r.expect(`SELECT substr(text, 1, 13), hex(substr(body, 8, 1)), length(body) FROM pages WHERE job_id = 2`, "<h1>café</h1>|E9|3513")
		r.expect(`SELECT * FROM my_titles; SELECT id FROM jobs INDEXED BY my_urls WHERE url LIKE '%/login'`, "mine|/page/kettle\n5")
		r.expect(`SELECT name, cron, repeat_batch, error FROM schedules`, "nightly|@yearly|list|")
		r.audit()
	}
	stillThere()
	r.expect(`SELECT substr(url, 16), state FROM waiting ORDER BY 1`, "/chain/4|queued\n/gate/crawl|leased")

	r.site.open()
	r.sql(`UPDATE schedules SET next_run_at = datetime('now')`)
	r.crawld("run", "--drain")
	stillThere()
	r.expect(`SELECT batch, jobs, done FROM batches ORDER BY 1`, "account|2|2\nagain|2|2\ncrawl|7|7\nlist|2|2\nother|3|2")
	r.expect(`SELECT text FROM pages WHERE url LIKE '%/account'`, "<h1>user=ann</h1>")
	r.expect(`SELECT changed FROM results WHERE batch = 'again'`, "0\n0")
	r.expect(`SELECT url FROM activity WHERE outcome = 'interrupted'`, "http://old.test/gate/crawl")
	// Only what was left: four pages of the crawl, two rows of the inbox and the schedule's two copies.
	r.expectCalls(8)
}
