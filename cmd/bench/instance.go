package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const (
	mainDB  = "crawl.db"
	inboxDB = "crawl-inbox.db"
)

// settings is what a scenario changes in crawld's config.
type settings struct {
	top     string // keys before the first table
	gateway string // a sandbox's origin
	foura   string // keys of [foura], and any further tables
	proxy   string // the outbound proxy of direct
	robots  bool
	// released starts from the files of 0.1.0, with their page size.
	released bool
}

// instance is a folder with a config and crawld's two databases.
type instance struct {
	*bench
	dir string
	env []string
}

func (b *bench) newInstance(with settings) (*instance, error) {
	dir, err := os.MkdirTemp(b.scratch, "crawld-")
	if err != nil {
		return nil, err
	}
	return b.instanceAt(dir, with)
}

func (b *bench) instanceAt(dir string, with settings) (*instance, error) {
	c := &instance{bench: b, dir: dir}
	if err := c.configure(with); err != nil {
		return nil, err
	}
	if with.released {
		if err := c.createReleased(); err != nil {
			return nil, err
		}
	}
	return c, run(c.cli("init"))
}

// configure always sets base_url, so that no mistake can reach the real FourA.
func (c *instance) configure(with settings) error {
	c.env = []string{"CRAWLD_CONFIG=crawld.toml", "SSL_CERT_FILE=" + c.nginx.certificate}
	if with.gateway != "" {
		c.env = append(c.env, "FOURA_API_KEY="+sandboxKey)
	}
	const config = `db = %q
%s
[direct]
concurrency = 64
host_concurrency = 64
host_delay = "0s"
robots = %t
proxy = %q
[foura]
base_url = "%s/api"
%s
`
	text := fmt.Appendf(nil, config, mainDB, with.top, with.robots, with.proxy, cmp.Or(with.gateway, c.nginx.origin), with.foura)
	return os.WriteFile(c.path("crawld.toml"), text, 0o600)
}

func (c *instance) path(name string) string { return filepath.Join(c.dir, name) }

func (c *instance) remove() { _ = os.RemoveAll(c.dir) } // the scenario's end tries again

func (c *instance) cli(args ...string) *exec.Cmd {
	cmd := c.command(c.crawld, args...)
	cmd.Dir, cmd.Env = c.dir, append(cmd.Env, c.env...)
	return cmd
}

// sqlite is the real shell, running each of commands in turn.
func (c *instance) sqlite(file string, commands ...string) *exec.Cmd {
	cmd := c.command("sqlite3", append([]string{"-init", os.DevNull, "-batch", "-bail", "-cmd", ".timeout 30000", file}, commands...)...)
	cmd.Dir = c.dir
	return cmd
}

func (c *instance) query(sql string) (string, error) {
	var out strings.Builder
	cmd := c.sqlite(mainDB, sql)
	cmd.Stdout = &out
	err := run(cmd)
	return strings.TrimSpace(out.String()), err
}

func (c *instance) number(sql string) (int, error) {
	text, err := c.query(sql)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}

// holds returns a test of whether an SQL condition is true, for process.until.
func (c *instance) holds(condition string) func() (bool, error) {
	return func() (bool, error) {
		truth, err := c.query("SELECT " + condition)
		return truth == "1", err
	}
}

// importing is the shell's command that reads urls.txt into the table list, whole lines at a time, and runs insert.
func (c *instance) importing(insert string) *exec.Cmd {
	return c.sqlite(inboxDB, ".mode ascii", `.separator "\037" "\n"`,
		"CREATE TEMP TABLE list (url)", ".import urls.txt list", insert)
}

// columns are further input columns of jobs, as SQL lists.
type columns struct{ names, values string }

var direct = columns{"endpoint", "'direct'"}

func (c *instance) queue(urls []string, with columns) error {
	if err := writeURLs(c.dir, urls); err != nil {
		return err
	}
	return run(c.importing(fmt.Sprintf("INSERT INTO jobs (url, %s) SELECT url, %s FROM list", with.names, with.values)))
}

// queueSeries queues count jobs whose url, like their other values, is an SQL expression of value.
func (c *instance) queueSeries(count int, url string, with columns) error {
	return run(c.sqlite(inboxDB, fmt.Sprintf("INSERT INTO jobs (url, %s) SELECT %s, %s FROM generate_series(1, %d)",
		with.names, url, with.values, count)))
}

func writeURLs(dir string, urls []string) error {
	return os.WriteFile(filepath.Join(dir, "urls.txt"), []byte(strings.Join(urls, "\n")+"\n"), 0o600)
}

func (c *instance) drain() (cost, error) {
	syscall.Sync() // so that the run does not pay for earlier writes
	return measure(c.cli("run", "--drain", "--allow-private"))
}

func (c *instance) startDaemon() (*process, error) { return start(c.cli("run", "--allow-private")) }

// withDaemon runs work beside the daemon, and returns what the daemon cost until its clean stop.
func (c *instance) withDaemon(work func(daemon *process) error) (cost, error) {
	daemon, err := c.startDaemon()
	if err != nil {
		return cost{}, err
	}
	defer daemon.kill()
	if err := work(daemon); err != nil {
		return cost{}, err
	}
	return daemon.stop()
}

// bytesUnder adds up the files in the instance's folder that match pattern, and those below them.
func (c *instance) bytesUnder(pattern string) (total int64, err error) {
	matches, err := filepath.Glob(c.path(pattern))
	for i := 0; i < len(matches) && err == nil; i++ {
		err = filepath.Walk(matches[i], func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				total += info.Size()
			}
			return err
		})
	}
	return total, err
}
