package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// settings holds a config's TOML values by their dotted keys.
type settings map[string]string

// rig is one database with its config, and a site to fetch.
type rig struct {
	t              *testing.T
	dir, db, inbox string
	site           *site
	settings       settings
	env            []string
	// user, if set, is who crawld runs as.
	user *syscall.Credential
}

func newRig(t *testing.T, changes settings) *rig {
	dependOnSources()
	dir, err := publicDir()
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	r := &rig{t: t, dir: dir, site: newSite(t), env: []string{"FOURA_API_KEY=" + apiKey}}
	r.storeIn(dir)
	r.settings = settings{
		"listen": `"127.0.0.1:0"`, "default_endpoint": `"direct"`, "min_free_disk": `"0"`,
		"direct.allow_private": "true", "direct.robots": "false", "direct.host_delay": `"0s"`, "direct.host_concurrency": "16",
		"foura.base_url": strconv.Quote(r.site.URL + "/api"),
		// So many that the slots which a crash leaves taken hold nothing up.
		"foura.single.concurrency": "100000", "foura.single.per_minute": "1000000",
	}
	r.configure(changes)
	return r
}

func (r *rig) storeIn(dir string) {
	r.db, r.inbox = filepath.Join(dir, "crawl.db"), filepath.Join(dir, "crawl-inbox.db")
}

func (r *rig) configure(changes settings) {
	maps.Copy(r.settings, changes)
	var text bytes.Buffer
	for key, value := range r.settings {
		fmt.Fprintf(&text, "%s = %s\n", key, value)
	}
	must(r.t, os.WriteFile(filepath.Join(r.dir, "crawld.toml"), text.Bytes(), 0o644))
}

// process is a crawld that is running, or has ended.
type process struct {
	t     *testing.T
	cmd   *exec.Cmd
	ended chan struct{}

	mu  sync.Mutex
	out bytes.Buffer
}

func (r *rig) spawn(args ...string) *process {
	p := &process{t: r.t, cmd: exec.Command(*binary, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = r.dir, p, p
	p.cmd.Env = append([]string{"CRAWLD_DB=" + r.db, "CRAWLD_CONFIG=crawld.toml"}, r.env...)
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: r.user}
	must(r.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.ended)
	}()
	r.t.Cleanup(func() {
		select {
		case <-p.ended:
		default:
			if p.kill(); r.t.Failed() {
				r.t.Logf("crawld %s said:\n%.4000s", args, p.output())
			}
		}
		if out := p.output(); strings.Contains(out, "panic") || strings.Contains(out, "DATA RACE") {
			r.t.Errorf("crawld %s said:\n%s", args, out)
		}
	})
	return p
}

// start returns a daemon that has opened its files.
func (r *rig) start(args ...string) *process {
	r.t.Helper()
	p := r.spawn(append([]string{"run"}, args...)...)
	p.awaitLog("started")
	return p
}

// crawld runs a command that must succeed, and returns all that it printed.
func (r *rig) crawld(args ...string) string {
	r.t.Helper()
	return r.spawn(args...).exits(0)
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(text)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	p.exits(0)
}

// exits waits for the process to end with status, and returns all that it printed.
func (p *process) exits(status int) string {
	p.t.Helper()
	eventually(p.t, "crawld to exit", func() bool { return !p.running() })
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%s: exit status %d, want %d:\n%s", p.cmd.Args, got, status, p.output())
	}
	return p.output()
}

func (p *process) awaitLog(text string) {
	p.t.Helper()
	eventually(p.t, "the log to say "+text, func() bool {
		running, said := p.running(), strings.Contains(p.output(), text)
		if !running && !said {
			p.t.Fatalf("crawld ended without saying %q:\n%s", text, p.output())
		}
		return said
	})
}

var pageAddress = regexp.MustCompile(`status page url=(\S+)`)

// get reads a path of the daemon's status page.
func (p *process) get(path string) (status int, body string) {
	p.t.Helper()
	response, err := http.Get(pageAddress.FindStringSubmatch(p.output())[1] + path)
	must(p.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(p.t, err)
	return response.StatusCode, string(text)
}

// awaitHealth waits for /healthz to give status and to say why.
func (p *process) awaitHealth(status int, why string) {
	p.t.Helper()
	eventually(p.t, "/healthz to say "+why, func() bool {
		got, body := p.get("/healthz")
		return got == status && strings.Contains(body, why)
	})
}

// metrics returns the series of /metrics that have no labels.
func (p *process) metrics() map[string]float64 {
	_, body := p.get("/metrics")
	values := map[string]float64{}
	for line := range strings.Lines(body) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			values[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	return values
}

// shell runs sqlite3 with arguments, and no timeout unless they set one.
func shell(args ...string) (string, error) {
	out, err := exec.Command("sqlite3", append([]string{"-init", os.DevNull, "-batch", "-bail"}, args...)...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("sqlite3 %.300s: %w: %s", args[len(args)-1], err, out)
	}
	return strings.TrimSpace(string(out)), err
}

// patiently runs statements as the docs tell people to.
func patiently(path, statements string) (string, error) {
	return shell("-cmd", ".timeout 60000", path, statements)
}

func (r *rig) sqlOn(path, statements string) string {
	r.t.Helper()
	out, err := patiently(path, statements)
	must(r.t, err)
	return out
}

func (r *rig) sql(statements string) string {
	r.t.Helper()
	return r.sqlOn(r.db, statements)
}

func (r *rig) count(query string) int {
	r.t.Helper()
	count, err := strconv.Atoi(r.sql(query))
	must(r.t, err)
	return count
}

func (r *rig) expect(query, want string) {
	r.t.Helper()
	if got := r.sql(query); got != want {
		r.t.Errorf("%s\ngot:\n%.2000s\nwant:\n%s", query, got, want)
	}
}

func (r *rig) await(query, want string) {
	r.t.Helper()
	var got string
	defer func() {
		if got != want {
			r.t.Logf("it gives:\n%.2000s", got)
		}
	}()
	eventually(r.t, query+" to give "+want, func() bool {
		got = r.sql(query)
		return got == want
	})
}

// insertURLs is a statement that queues the URLs prefix1 to prefixN.
func insertURLs(prefix string, n int) string {
	return fmt.Sprintf(`INSERT INTO jobs (url) SELECT '%s' || value FROM generate_series(1, %d);`, prefix, n)
}

// feed puts n of the site's URLs that begin with path into the inbox.
func (r *rig) feed(path string, n int) {
	r.t.Helper()
	r.sqlOn(r.inbox, insertURLs(r.site.URL+path, n))
}

// awaitDone waits until there are n jobs with n URLs, all done.
func (r *rig) awaitDone(n int) {
	r.t.Helper()
	r.await(`SELECT count(*), count(DISTINCT url), total(state <> 'done') FROM jobs`, fmt.Sprintf("%d|%[1]d|0.0", n))
}

// hold opens a transaction in a shell that stays until release is called.
func (r *rig) hold(path, begin string) (release func()) {
	cmd := exec.Command("sqlite3", "-init", os.DevNull, "-batch", "-bail", "-cmd", ".timeout 60000", path)
	in, err := cmd.StdinPipe()
	must(r.t, err)
	out, err := cmd.StdoutPipe()
	must(r.t, err)
	must(r.t, cmd.Start())
	release = sync.OnceFunc(func() {
		in.Close()
		_ = cmd.Wait()
	})
	r.t.Cleanup(release)
	fmt.Fprintln(in, begin+"; SELECT count(*) FROM jobs;")
	_, err = bufio.NewReader(out).ReadString('\n')
	must(r.t, err)
	return release
}

// audit checks what must hold of any database, whatever it has been through.
func (r *rig) audit() {
	r.t.Helper()
	r.expect(`PRAGMA integrity_check`, "ok")
	r.expect(`SELECT 'counter', batch, endpoint, state, sum(jobs) FROM (
			SELECT batch, endpoint, state, jobs FROM job_counts WHERE state <> 'skipped'
			UNION ALL SELECT ifnull(batch, ''), ifnull(pool, ''), iif(state = 'leased', 'queued', state), -1 FROM jobs)
		GROUP BY 2, 3, 4 HAVING sum(jobs) <> 0`, "")
	r.expect(`SELECT 'results of', id, state FROM jobs
		WHERE (SELECT count(*) FROM results WHERE job_id = jobs.id) <> (state NOT IN ('queued', 'leased'))`, "")
	r.expect(`SELECT 'wrong page for', url FROM pages WHERE url LIKE 'http://127.0.0.1:%/page/%'
		AND instr(text, '<h1>' || substr(url, instr(url, '/page/')) || '</h1>') = 0`, "")
	calls := r.sql(`SELECT count(*), total(credits_billed), total(bytes) FROM attempts`)
	r.expect(`SELECT ifnull(sum(calls), 0), total(credits_billed), total(bytes) FROM usage`, calls)
	r.expect(`SELECT ifnull(sum(calls), 0), total(credits_billed), total(bytes) FROM batch_calls`, calls)
}

// sizeOf is 0 for a file that is not there.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
