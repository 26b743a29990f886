package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var kills = flag.Int("kills", 12, "how many times TestCrashes kills the daemon")

// killsPerDatabase is how often the trial begins again, to meet the first migration anew.
const killsPerDatabase = 25

const exitJobsFailed = 4

// crashes counts what happened over all databases.
type crashes struct {
	random  *rand.Rand
	moments map[string]int
	figures map[string]int
}

func TestCrashes(t *testing.T) {
	t.Parallel()
	c := &crashes{random: newRandom(1), moments: map[string]int{}, figures: map[string]int{}}
	for left := *kills; left > 0; left -= killsPerDatabase {
		t.Run("database", func(t *testing.T) { c.life(t, min(left, killsPerDatabase)) })
	}
	t.Logf("seed %d; kills by moment: %v; %v", *seed, c.moments, c.figures)
	if c.figures["interrupted attempts"] == 0 {
		t.Error("no kill met a call in flight, so nothing was proven")
	}
}

// life takes one database from before its creation to its last result.
func (c *crashes) life(t *testing.T, kills int) {
	r := newRig(t, nil)
	for _, file := range []string{r.db + "-wal", r.inbox}[:min(kills, 2)] {
		daemon := r.spawn("run")
		awaitWrite(file)
		time.Sleep(upTo(c.random, 15*time.Millisecond))
		c.kill(daemon, "first migration")
		kills--
	}

	ledger := &ledger{r: r}
	daemon := r.start()
	stopInbox := repeat(t, 60*time.Millisecond, func(n int) { ledger.insert(r.inbox, fmt.Sprint("a", n), 20) })
	stopMain := repeat(t, 300*time.Millisecond, func(n int) { ledger.insert(r.db, fmt.Sprint("b", n), 10) })
	r.sqlOn(r.inbox, `INSERT INTO jobs (url, depth, batch) VALUES ('`+r.site.URL+`/tree/a/1', 20, 'tree')`)
	moments := []string{"start-up", "intake", "commit", "checkpoint", "shutdown", "any"}
	c.random.Shuffle(len(moments), func(i, j int) { moments[i], moments[j] = moments[j], moments[i] })
	for n := range kills {
		moment := "call"
		if n > 0 {
			moment, daemon = moments[n%len(moments)], r.spawn("run")
		}
		if !c.reach(moment, r, daemon, func() { ledger.insert(r.inbox, fmt.Sprint("c", n), 400) }) {
			moment = "any"
		}
		c.kill(daemon, moment)
	}
	stopInbox()
	stopMain()

	last := r.spawn("run", "--drain")
	eventually(t, "the last run to end", func() bool { return !last.running() })
	if !last.cmd.ProcessState.Success() {
		last.exits(exitJobsFailed) // a POST that was interrupted
	}
	r.audit()
	ledger.check()
	c.checkCalls(r)
	for name, query := range map[string]string{
		"jobs":                 `SELECT count(*) FROM jobs`,
		"interrupted attempts": `SELECT count(*) FROM attempts WHERE outcome = 'interrupted'`,
		"POSTs":                `SELECT count(*) FROM jobs WHERE method = 'POST'`,
		"POSTs not sent again": `SELECT count(*) FROM jobs WHERE method = 'POST' AND state = 'failed'`,
		"set aside":            `SELECT count(*) FROM results WHERE error LIKE '%set aside%'`,
	} {
		c.figures[name] += r.count(query)
	}
}

// reach returns at about the named moment of a daemon's life, or false if that did not come.
func (c *crashes) reach(moment string, r *rig, daemon *process, insertMany func()) bool {
	if moment == "start-up" {
		time.Sleep(upTo(c.random, 30*time.Millisecond))
		return true
	}
	daemon.awaitLog("started")
	time.Sleep(upTo(c.random, 300*time.Millisecond))
	switch moment {
	case "call":
		r.sqlOn(r.inbox, `INSERT INTO jobs (url, batch) VALUES ('`+r.site.URL+`/gate/1', 'gate')`)
		eventually(r.t, "the call", func() bool { return r.site.seen()[r.site.URL+"/gate/1"] > 0 })
		daemon.signal(syscall.SIGSTOP)
		r.site.open()
	case "intake":
		insertMany()
		time.Sleep(upTo(c.random, 15*time.Millisecond))
	case "commit":
		return awaitWrite(r.db + "-wal")
	case "checkpoint":
		return awaitWrite(r.db) // nothing else writes the main file
	case "shutdown":
		daemon.signal(syscall.SIGTERM)
		time.Sleep(upTo(c.random, 25*time.Millisecond))
	}
	return true
}

func (c *crashes) kill(daemon *process, moment string) {
	daemon.kill()
	switch daemon.cmd.ProcessState.ExitCode() {
	case -1:
		c.moments[moment]++
	case 0:
		c.moments["after a clean stop"]++
	default:
		daemon.t.Fatalf("the daemon failed by itself:\n%s", daemon.output())
	}
}

// awaitWrite returns as soon as it can after a file is next written, or false after some seconds.
func awaitWrite(path string) bool {
	modified := func() (at time.Time) {
		if info, err := os.Stat(path); err == nil {
			at = info.ModTime()
		}
		return at
	}
	for before, start := modified(), time.Now(); modified().Equal(before); time.Sleep(200 * time.Microsecond) {
		if time.Since(start) > 5*time.Second {
			return false
		}
	}
	return true
}

// ledger knows how many rows of each batch sqlite3 has accepted.
type ledger struct {
	r       *rig
	batches sync.Map
}

// insert queues a batch: a fifth of it through FourA, and a POST in every seven.
func (l *ledger) insert(path, batch string, n int) {
	_, err := patiently(path, fmt.Sprintf(`INSERT INTO jobs (url, endpoint, method, batch)
		SELECT iif(value %% 5, '%s/page/slow/', 'https://shop.example/item/') || '%s-' || value,
			iif(value %% 5, 'direct', 'single'), iif(value %% 7 = 3, 'POST', NULL), '%[2]s'
		FROM generate_series(1, %d)`, l.r.site.URL, batch, n))
	if err != nil {
		l.r.t.Error(err)
		return
	}
	l.batches.Store(batch, n)
}

func (l *ledger) check() {
	r := l.r
	stored := r.tally(`SELECT batch, count(*) FROM results GROUP BY batch`)
	for batch, n := range l.batches.Range {
		if got := stored[batch.(string)]; got != n {
			r.t.Errorf("batch %s has %d results of %d rows", batch, got, n)
		}
	}
	r.expect(`SELECT 'doubled', url FROM jobs GROUP BY url HAVING count(*) > 1`, "")
	r.expect(`SELECT j.url, error FROM jobs j LEFT JOIN results ON job_id = id WHERE j.state <> 'done' AND NOT ifnull(
		outcome = 'interrupted' AND (method IS 'POST' OR error LIKE '%set aside%'), 0)`, "")
	r.expect(`SELECT 'stored twice', job_id FROM attempts WHERE outcome = 'success' GROUP BY job_id HAVING count(*) > 1`, "")
	r.expect(`SELECT 'no page', id FROM jobs WHERE state = 'done' AND id NOT IN (SELECT job_id FROM pages)`, "")
	r.expect(fmt.Sprintf(`WITH tree AS (SELECT replace(url, '%s/tree/a/', '') + 0 AS n, state FROM jobs WHERE batch = 'tree')
		SELECT 'page without its links', n FROM tree WHERE state = 'done'
			AND (min(2 * n, %d) NOT IN (SELECT n FROM tree) OR min(2 * n + 1, %[2]d) NOT IN (SELECT n FROM tree))`,
		r.site.URL, treePages), "")
}

// checkCalls compares what the servers saw with the activity log.
func (c *crashes) checkCalls(r *rig) {
	logged := r.tally(`SELECT url, count(*) FROM activity GROUP BY url`)
	posts := r.tally(`SELECT url, 1 FROM jobs WHERE method = 'POST'`)
	for url, calls := range r.site.seen() {
		c.figures["calls seen"] += calls
		c.figures["calls repeated"] += calls - 1
		if calls > logged[url] {
			r.t.Errorf("%s was called %d times but has %d attempts", url, calls, logged[url])
		}
		if calls > 1 && posts[url] > 0 {
			r.t.Errorf("the POST to %s was sent %d times", url, calls)
		}
	}
}

// tally reads a query of names and numbers.
func (r *rig) tally(query string) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(r.sql(query)) {
		name, count, _ := strings.Cut(strings.TrimSpace(line), "|")
		counts[name], _ = strconv.Atoi(count)
	}
	return counts
}

func TestAJobThatKillsTheDaemonIsSetAsideAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	var victim atomic.Pointer[process]
	r.site.routes.HandleFunc("/poison", func(http.ResponseWriter, *http.Request) {
		for victim.Load() == nil {
			time.Sleep(time.Millisecond)
		}
		victim.Swap(nil).kill()
	})
	r.crawld("init")
	r.feed("/page/slow/before", 8)
	r.sqlOn(r.inbox, `INSERT INTO jobs (url) VALUES ('`+r.site.URL+`/poison')`)
	r.feed("/page/slow/after", 40)

	deaths := 0
	for ; ; deaths++ {
		daemon := r.spawn("run", "--drain")
		victim.Store(daemon)
		eventually(t, "the daemon to end", func() bool { return !daemon.running() })
		if daemon.cmd.ProcessState.Exited() || deaths > 6 {
			daemon.exits(exitJobsFailed)
			break
		}
	}
	if deaths != 6 {
		t.Errorf("the job killed the daemon %d times, want 6", deaths)
	}
	r.expect(`SELECT url, outcome, error LIKE '%set aside%' FROM results WHERE state <> 'done'`, r.site.URL+"/poison|interrupted|1")
	r.expect(`SELECT count(*) FROM results`, "49")
	r.expect(`SELECT 'not left alone', job_id FROM attempts WHERE outcome = 'interrupted' AND job_id <> 9
		GROUP BY job_id HAVING count(*) > 3`, "")
	r.audit()
}
