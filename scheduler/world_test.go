package scheduler

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jmoiron/sqlx"

	"crawld/fetcher"
	"crawld/fetcher/client"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/limit"
	"crawld/store"
	"crawld/store/queue"
	"crawld/store/report"
)

// emptyDB is a migrated database that each test copies.
var emptyDB string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "scheduler")
	if err == nil {
		emptyDB = filepath.Join(dir, "crawl.db")
		err = errors.Join(store.Init(emptyDB), flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30"),
			flag.Set("rapid.nofailfile", "true"))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Cleanup(func())
	Errorf(string, ...any)
	Fatalf(string, ...any)
}

// world is a daemon on real files, with a user at the SQL prompt.
type world struct {
	t    tester
	cfg  Config
	path string
	user *sqlx.DB
	// client makes real calls, on the real clock. Without one, answer stands in for the web.
	client *client.Client
	answer func(*visit) fetcher.Result

	*daemon
	commits atomic.Int64
	mu      sync.Mutex
	visits  []*visit
}

// daemon is one run of the scheduler.
type daemon struct {
	s       *Scheduler
	writer  *queue.Writer
	askStop context.CancelFunc
	ended   chan error
	// killed is closed at a crash.
	killed chan struct{}
}

// epoch is where the fake clock starts: later than the real one, which the views read.
var epoch = time.Date(2090, 3, 1, 12, 0, 0, 0, time.UTC)

// simulate runs a test on the fake clock.
func simulate(t *testing.T, test func(*world)) { simulateFrom(t, epoch, test) }

func simulateFrom(t *testing.T, start time.Time, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(start))
		test(newWorld(t))
	})
}

func newWorld(t tester) *world {
	w := &world{t: t, answer: func(*visit) fetcher.Result { return ok("page") }}
	w.cfg = Config{Seed: 1, DefaultEndpoint: fetcher.Direct, UserAgent: "crawld", Config: dispatch.Config{
		HasKey: true, DirectHost: dispatch.HostLimit{Concurrency: 2},
		Limits: limit.Config{Plans: map[fetcher.Endpoint]limit.Plan{fetcher.Direct: {Concurrency: 16}}},
	}}
	for _, endpoint := range []fetcher.Endpoint{fetcher.Single, fetcher.Proxy, fetcher.Browser} {
		w.slots(endpoint, 8)
	}
	w.moveTo(w.copyOf(emptyDB))
	t.Cleanup(func() {
		if w.daemon != nil {
			w.stop()
		}
		w.audit()
		w.must(w.user.Close())
		w.must(os.RemoveAll(filepath.Dir(w.path)))
	})
	return w
}

func (w *world) slots(endpoint fetcher.Endpoint, n int) {
	plan := limit.Plan{Concurrency: n}
	if endpoint == fetcher.Single || endpoint == fetcher.Proxy {
		plan.PerMinute = 60_000
	}
	w.cfg.Limits.Plans[endpoint] = plan
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

// copyOf copies a database as it is on disk into a new folder.
func (w *world) copyOf(path string) string {
	dir, err := os.MkdirTemp(filepath.Dir(emptyDB), "")
	w.must(err)
	for _, name := range []string{path, path + "-wal", store.InboxPath(path), store.InboxPath(path) + "-wal"} {
		if data, err := os.ReadFile(name); !errors.Is(err, fs.ErrNotExist) {
			w.must(errors.Join(err, os.WriteFile(filepath.Join(dir, filepath.Base(name)), data, 0o600)))
		}
	}
	return filepath.Join(dir, filepath.Base(path))
}

func (w *world) moveTo(path string) { w.path, w.user = path, w.connect(path) }

func (w *world) connect(path string) *sqlx.DB {
	db, err := sqlx.Open("sqlite", "file:"+path+"?_pragma=busy_timeout(30000)&_pragma=synchronous(OFF)")
	w.must(err)
	db.SetMaxOpenConns(1)
	return db
}

func (w *world) start() {
	writer, err := queue.OpenWriter(w.path)
	w.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	d := &daemon{writer: writer, askStop: cancel, ended: make(chan error, 1), killed: make(chan struct{})}
	log := slog.New(slog.NewTextHandler(commitCounter{&w.commits}, &slog.HandlerOptions{Level: slog.LevelDebug}))
	if w.client != nil {
		d.s = New(writer, w.client, w.cfg, log)
	} else {
		cfg := w.cfg
		cfg.IdlePoll = time.Minute // hours pass quickly, and no poll can cover up a missing timer
		d.s = New(writer, fakeWeb{w, d.killed}, cfg, log)
	}
	w.daemon = d
	ready := make(chan struct{})
	go func() { d.ended <- d.s.Run(ctx, func() { close(ready) }) }()
	<-ready
}

type commitCounter struct{ commits *atomic.Int64 }

func (c commitCounter) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "msg=commit") {
		c.commits.Add(1)
	}
	return len(line), nil
}

func (w *world) stop() {
	d := w.daemon
	w.daemon = nil
	d.askStop()
	w.must(errors.Join(<-d.ended, d.writer.Close()))
}

func (w *world) restart() {
	w.stop()
	w.start()
}

// crash goes on with the files as they are now, as if the daemon had been killed.
func (w *world) crash() {
	synctest.Wait()
	survivor := w.copyOf(w.path)
	close(w.killed)
	w.stop()
	w.must(errors.Join(w.user.Close(), os.RemoveAll(filepath.Dir(w.path))))
	w.moveTo(survivor)
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	if w.client == nil {
		synctest.Wait()
	}
}

func (w *world) exec(query string, args ...any) {
	w.t.Helper()
	w.pass(0)
	_, err := w.user.Exec(query, args...)
	w.must(err)
	if w.daemon != nil {
		w.s.Nudge()
	}
}

// add inserts n jobs. values is SQL, in which i counts from 1.
func (w *world) add(n int, columns, values string) {
	w.t.Helper()
	w.exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO jobs (`+columns+`) SELECT `+values+` FROM n`, n)
}

// ask returns a query's rows as the shell would print them, on one line.
func (w *world) ask(query string, args ...any) string {
	w.t.Helper()
	rows, err := w.user.Queryx(query, args...)
	w.must(err)
	defer rows.Close()
	var lines []string
	for rows.Next() {
		values, err := rows.SliceScan()
		w.must(err)
		fields := make([]string, len(values))
		for i, value := range values {
			if value != nil {
				fields[i] = fmt.Sprint(value)
			}
		}
		lines = append(lines, strings.Join(fields, "|"))
	}
	w.must(rows.Err())
	return strings.Join(lines, " ")
}

func (w *world) expect(query, want string) {
	w.t.Helper()
	w.equal(query, w.ask(query), want)
}

const countLeases = `SELECT count(*) FROM leases, json_each(leases.jobs)`

func (w *world) expectStates(want string) {
	w.t.Helper()
	w.expect(`SELECT iif(state = 'leased', 'queued', state), count(*) FROM jobs GROUP BY 1`, want)
}

func (w *world) equal(what string, got, want any) {
	w.t.Helper()
	if got != want {
		w.t.Errorf("%s\n got: %v\nwant: %v", what, got, want)
	}
}

func (w *world) check(holds bool, format string, args ...any) {
	w.t.Helper()
	if !holds {
		w.t.Errorf(format, args...)
	}
}

func (w *world) moving() bool {
	outlook, err := report.ReadOutlook(w.writer.DB, "", time.Now())
	w.must(err)
	return outlook.Moving
}

// drain waits as --drain does, so every test that uses it also tests the outlook.
func (w *world) drain() {
	w.t.Helper()
	if w.daemon == nil {
		w.start()
	}
	pause, longest, patience := 200*time.Millisecond, 10*time.Minute, 6*time.Hour
	if w.client != nil {
		pause, longest, patience = 20*time.Millisecond, 100*time.Millisecond, time.Minute
	}
	for began := time.Now(); ; pause = min(2*pause, longest) {
		if w.pass(pause); !w.moving() {
			return
		}
		if time.Since(began) > patience {
			w.t.Fatalf("still moving after %v: %s", patience, w.ask(`SELECT * FROM waiting LIMIT 5`))
		}
	}
}

// audit compares the counters with a recount, once the daemon has stopped.
func (w *world) audit() {
	w.t.Helper()
	for _, pair := range [][2]string{
		{`SELECT batch, endpoint, state, jobs FROM job_counts WHERE jobs <> 0 AND state <> 'skipped' ORDER BY 1, 2, 3`,
			`SELECT ifnull(batch, ''), ifnull(pool, ''), state, count(*) FROM jobs GROUP BY 1, 2, 3`},
		{`SELECT endpoint, sum(calls), sum(refusals), sum(credits_billed), sum(bytes) FROM usage WHERE calls > 0 GROUP BY 1`,
			`SELECT endpoint, count(*), count(attempt_id), sum(credits_billed), sum(bytes)
				FROM attempts LEFT JOIN refusals ON attempt_id = id GROUP BY 1`},
		{`SELECT total(calls), total(credits_billed) FROM batch_calls`, `SELECT count(*), total(credits_billed) FROM attempts`},
		{`SELECT total(queued), total(in_flight) FROM pools`, `SELECT count(pool), 0 FROM jobs WHERE state = 'queued'`},
		{`SELECT count(*) FROM leases`, `SELECT 0`},
		{`SELECT count(*), total(job_id), 0 FROM endings`,
			`SELECT count(*), total(id), total(state = 'leased') FROM jobs WHERE state <> 'queued'`},
	} {
		if w.cfg.KeepAttempts == 0 || !strings.Contains(pair[1], "attempts") {
			w.expect(pair[0], w.ask(pair[1]))
		}
	}
}

// seen returns the calls so far whose endpoint and URL contain text.
func (w *world) seen(text string) []*visit {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.visits), func(v *visit) bool {
		return !strings.Contains(string(v.Endpoint)+" "+v.URL, text)
	})
}

func (w *world) expectCalls(text string, want int) {
	w.t.Helper()
	w.equal("calls to "+text, len(w.seen(text)), want)
}

// trail lists the calls so far in order, without their scheme.
func (w *world) trail(text string) string {
	var urls []string
	for _, v := range w.seen(text) {
		_, rest, _ := strings.Cut(v.URL, "://")
		urls = append(urls, rest)
	}
	return strings.Join(urls, " ")
}

func (w *world) expectSpacing(text string, least time.Duration) {
	w.t.Helper()
	visits := w.seen(text)
	for i := 1; i < len(visits); i++ {
		gap := visits[i].at.Sub(visits[i-1].at)
		w.check(gap >= least, "%s came %v after %s, want at least %v", visits[i].URL, gap, visits[i-1].URL, least)
	}
}

// peak is the most calls that were under way at once.
func (w *world) peak(text string) (most int) {
	visits := w.seen(text)
	for _, v := range visits {
		running := 0
		for _, other := range visits {
			if !other.at.After(v.at) && other.at.Add(other.takes).After(v.at) {
				running++
			}
		}
		most = max(most, running)
	}
	return most
}
