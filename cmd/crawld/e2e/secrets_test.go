package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestSecretsStayOutOfEverythingThatIsShown(t *testing.T) {
	t.Parallel()
	const header, urlPassword, proxyPassword, exitPassword, cookie = "HeaderSecret1", "UrlSecret2", "ProxySecret3", "ExitSecret4", "CookieSecret5"
	basic := func(password string) string { return base64.RawStdEncoding.EncodeToString([]byte("user:" + password)) }
	secrets := []string{apiKey, header, urlPassword, proxyPassword, exitPassword, cookie, basic(urlPassword), basic(proxyPassword)}

	// The site is also the proxy for direct calls, so it sees whether each secret was used.
	r := newRig(t, nil)
	withLogin := func(password string) string { return strings.Replace(r.site.URL, "//", "//user:"+password+"@", 1) }
	r.configure(settings{"direct.proxy": strconv.Quote(withLogin(proxyPassword))})
	r.site.routes.HandleFunc("/login", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "id", Value: cookie})
	})
	r.site.routes.HandleFunc("/account", func(w http.ResponseWriter, r *http.Request) {
		sent := fmt.Sprint(r.Header)
		for _, secret := range []string{header, cookie, basic(urlPassword), basic(proxyPassword)} {
			if !strings.Contains(sent, secret) {
				t.Errorf("%s was not sent: %s", secret, sent)
			}
		}
		if strings.Contains(sent, apiKey) {
			t.Errorf("the key went to a site: %s", sent)
		}
	})
	r.site.routes.Handle("/moved", http.RedirectHandler("/missing", http.StatusFound))
	r.site.routes.HandleFunc("/reset", sendRaw(""))
	r.site.routes.HandleFunc("/api/browser/", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "<html>bad request from "+r.Header.Get("X-API-Key"), http.StatusBadRequest)
	})

	daemon := r.start("--log-level", "debug")
	r.sqlOn(r.inbox, `INSERT INTO jobs (url, session) VALUES ('`+r.site.URL+`/login', 'me')`)
	r.awaitDone(1)
	exit := `{"proxy": "http://user:` + exitPassword + `@exit.example:8080"}`
	shop := "https://user:" + urlPassword + "@"
	jobs := [][4]string{
		{withLogin(urlPassword) + "/account", "direct", "me"}, {withLogin(urlPassword) + "/moved", "direct"},
		{withLogin(urlPassword) + "/reset", "direct"}, {shop + "bad host/", "direct"},
		{shop + "shop.example/product/1", "single"}, {shop + "shop.example/status/500", "single", "", exit},
		{shop + "blocks-all.example/", "proxy"}, {shop + "no-such-host.example/", "proxy"},
		{shop + "blocks-all.example/", "auto"}, {shop + "shop.example/", "browser", "", exit},
	}
	for _, job := range jobs {
		r.sqlOn(r.inbox, fmt.Sprintf(`INSERT INTO jobs (url, endpoint, session, options, headers, max_attempts)
			VALUES ('%s', '%s', '%s', '%s', '{"X-Token": "%s"}', 1)`, job[0], job[1], job[2], job[3], header))
	}
	r.await(`SELECT count(*) FROM jobs WHERE state = 'failed' OR id IN (SELECT job_id FROM attempts)`, fmt.Sprint(1+len(jobs)))
	r.expect(`SELECT state FROM jobs WHERE url LIKE '%/account'`, "done")

	shown := map[string]string{
		"errors": r.sql(`SELECT error FROM results; SELECT error, raw_answer FROM attempts; SELECT * FROM events;
			SELECT * FROM refusals; SELECT * FROM holds; SELECT * FROM pools`),
	}
	paths := []string{"/", "/api/status", "/api/activity", "/metrics", "/healthz"}
	for id := range 1 + len(jobs) {
		paths = append(paths, fmt.Sprint("/api/jobs/", id+1))
	}
	for _, path := range paths {
		var status int
		if status, shown[path] = daemon.get(path); status != http.StatusOK {
			t.Errorf("%s: %d", path, status)
		}
	}
	for _, command := range []string{"status", "status --json", "activity", "activity --json", "check",
		"export --format jsonl --text", "export --format csv", "export --format warc", "export --format files --out exported"} {
		shown[command] = r.crawld(strings.Fields(command)...)
	}
	daemon.signal(syscall.SIGHUP)
	daemon.awaitLog("reloaded")
	daemon.kill() // leaves the logs of both files to be searched
	shown["the log"] = daemon.output()
	mustContain(t, shown["the log"], "/account")

	must(t, filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		if strings.Contains(path, "exported") {
			shown[path] = path + string(data)
		} else if strings.Contains(string(data), apiKey) {
			t.Errorf("the key is in %s", path)
		}
		return err
	}))
	for where, text := range shown {
		for _, secret := range secrets {
			if at := strings.Index(text, secret); at >= 0 {
				t.Errorf("%s shows %s: %s", where, secret, text[max(at-200, 0):at+len(secret)])
			}
		}
	}
}
