package simulation

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jmoiron/sqlx"

	"crawld/store/report"
)

// run plays a story: it is the user, and keeps the history.
type run struct {
	*history
	t    *testing.T
	net  *network
	path string
	user *sqlx.DB
	// daemon is nil while none runs.
	daemon *daemon
	lives  int
}

func play(t *testing.T, s *story) *history {
	r := &run{t: t, history: newHistory(s)}
	r.net = newNetwork(r.history)
	r.open(r.copyOf(emptyDB))
	r.start()
	for _, e := range s.events {
		r.watch(e.at - clock())
		r.say(e.text)
		e.do(r)
	}
	r.finish()
	r.stop()
	r.net.serving.Wait()
	r.bill = int(r.net.fourA.Stats().CreditsBilled)
	r.must(r.readBooks(r.user))
	r.must(errors.Join(r.user.Close(), os.RemoveAll(filepath.Dir(r.path))))
	return r.history
}

func (r *run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("seed %d: %v", r.seed, err)
	}
}

func (r *run) sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *run) open(path string) {
	db, err := sqlx.Open("sqlite", "file:"+path+"?_pragma=busy_timeout(30000)&_pragma=synchronous(OFF)")
	r.must(err)
	db.SetMaxOpenConns(1)
	r.path, r.user = path, db
}

// order runs a statement of the user's.
func (r *run) order(statement string, args ...any) {
	_, err := r.user.Exec(statement, args...)
	r.written(err)
}

// change runs a statement on jobs, and returns those that it changed.
func (r *run) change(statement string, args ...any) (changed []job) {
	r.written(r.user.Select(&changed, statement+` RETURNING id, batch, `+selectURL, args...))
	return changed
}

func (r *run) written(err error) {
	r.must(err)
	if r.daemon != nil {
		r.daemon.scheduler.Nudge()
	}
}

func (r *run) withdraw(statement string, args ...any) {
	r.note(r.change(statement, args...), withdrawn)
}

func (r *run) requeue(where string, args ...any) {
	r.note(r.change(`UPDATE jobs SET state = 'queued' WHERE `+where, args...), requeued)
}

func (r *run) queue(w *work) {
	var rows []string
	for _, p := range w.listed {
		runAt := either(p.runAt > 0, time.Now().Add(p.runAt).UTC().Format("'2006-01-02 15:04:05.000'"), "NULL")
		rows = append(rows, fmt.Sprintf("('%s', '%s', %d, %s)", p.url, either(p.posts, "POST", ""), p.priority, runAt))
	}
	r.order(`INSERT INTO jobs (url, method, priority, run_at, batch, endpoint, fallback, depth, next, sitemap, session, created_at)
		SELECT *, ?, ?, ?, ?, ?, ?, ?, ? FROM (VALUES `+strings.Join(rows, ", ")+`)`, w.name, w.ladder[0], strings.Join(w.ladder[1:], ","),
		w.depth, either(w.paged, "link", ""), w.kind == sitemap, either(w.kind == session, w.name, ""), time.Now().UTC().Format(timeFormat))
}

// patience is how long a wait may go on once the bad luck is over.
const patience = 3 * time.Hour

// finish waits for the work, and a few times does what the manual asks for what is left.
func (r *run) finish() {
	for round := 0; ; round++ {
		began := clock()
		for pause := time.Second; !r.glance("") && clock()-began < patience; pause = min(2*pause, 2*time.Minute) {
			r.sleep(pause)
			r.look()
		}
		if round == 2 || r.waits[len(r.waits)-1].status != 3 {
			return
		}
		r.sleep(11 * time.Minute) // past midnight, and past the longest pause
		r.logInAgain()
	}
}

// logInAgain starts the sessions afresh that are held.
func (r *run) logInAgain() {
	var names []string
	r.must(r.user.Select(&names, `SELECT substr(key, 9) FROM holds
		WHERE key GLOB 'session:*' AND NOT EXISTS (SELECT 1 FROM waiting WHERE job_id = holds.job_id)`))
	for _, name := range names {
		r.say("log in again, and resume the session " + name)
		const login = `id = (SELECT min(id) FROM jobs WHERE session = ?)`
		r.order(`UPDATE jobs SET priority = 99 WHERE `+login, name) // the user may have raised its pages
		r.requeue(login+` AND state IN ('done', 'failed', 'cancelled')`, name)
		r.order(`DELETE FROM sessions WHERE name = ?`, name)
	}
}

// glance looks at a batch, or at all work, as crawld wait does. It reports whether that would
// end now, and notes with what exit status.
func (r *run) glance(batch string) (ended bool) {
	if r.daemon == nil {
		return false
	}
	db := r.daemon.writer.DB
	w := wait{at: clock(), batch: batch, status: stillWaiting}
	if outlook, err := report.ReadOutlook(db, batch, time.Now()); err != nil || outlook.Moving {
		r.must(err)
		r.waits = append(r.waits, w)
		return false
	}
	command, err := report.NewWait(db, time.Now())
	r.must(err)
	command.ForBatch(batch)
	summary, err := command.Summarize(time.Now())
	r.must(err)
	w.status = map[report.Verdict]int{report.AllFetched: 0, report.WorkLeft: 3, report.NotFetched: 4}[summary.Verdict()]
	r.must(r.user.Select(&w.jobs, `SELECT id, batch, state, `+selectURL+`, ifnull((SELECT reason FROM waiting WHERE job_id = id), '') AS error
		FROM jobs WHERE ?1 IN ('', batch)`, batch))
	r.waits = append(r.waits, w)
	r.say(fmt.Sprintf("wait ends with status %d", w.status))
	return true
}
