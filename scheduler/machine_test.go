package scheduler

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
)

// anyAnswer is what a call may come to. Those from fourAOnly on do not occur on direct.
var anyAnswer = []fetcher.Result{
	ok(""), ok(""), status(404), status(403), status(500), busy(429, 20*time.Second), timeout, redirect("//elsewhere.test/"),
	fourAFault, fourADown, keyRejected, {Outcome: fetcher.ClientError, Cause: fetcher.ExitGone, Unsent: true},
	refusal(fetcher.PlanRate, fetcher.Refusal{Cooldown: true}), refusal(fetcher.PlanConcurrency, fetcher.Refusal{}),
	refusal(fetcher.PlanCredits, fetcher.Refusal{}), refusal(fetcher.PlanFeature, fetcher.Refusal{}),
}

const fourAOnly = 8

// anyEdit is what a user may do to the job ?1, or to everything.
var anyEdit = []string{
	`UPDATE jobs SET state = 'cancelled' WHERE id = ?1`,
	`UPDATE jobs SET state = 'queued' WHERE id = ?1`,
	`UPDATE jobs SET state = 'queued' WHERE id >= ?1`,
	`DELETE FROM jobs WHERE id = ?1`,
	`UPDATE jobs SET url = url || 'x' WHERE id = ?1 AND state IN ('queued', 'leased')`,
	`UPDATE jobs SET endpoint = 'proxy' WHERE id = ?1`,
	`UPDATE jobs SET batch = 'moved', priority = 5 WHERE id >= ?1`,
	`UPDATE jobs SET run_at = '2090-03-01 12:02' WHERE id = ?1`,
	`UPDATE jobs SET expires_at = '2090-03-01 12:00:30' WHERE id = ?1`,
	`UPDATE pools SET state = iif(?1 % 2, 'paused', 'running')`,
	`UPDATE batches SET state = iif(?1 % 2, 'paused', 'running')`,
	`DELETE FROM sessions WHERE ?1`,
}

// TestJobsSurviveAnything runs random answers, edits, restarts and crashes. For a longer
// search: go test ./scheduler -run Anything -rapid.checks 2000 -rapid.seed 0
func TestJobsSurviveAnything(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			time.Sleep(time.Until(epoch))
			m := &machine{world: newWorld(t), t: t, edited: map[int]bool{}}
			m.begin()
			for range rapid.IntRange(4, 12).Draw(t, "steps") {
				m.step()
			}
			m.finish()
		})
	})
}

type machine struct {
	*world
	t       *rapid.T
	jobs    int
	edited  map[int]bool
	crashed bool
	calm    bool
}

func (m *machine) begin() {
	script := rapid.SliceOfN(rapid.IntRange(0, len(anyAnswer)-1), 5, 30).Draw(m.t, "answers")
	m.answer = func(v *visit) fetcher.Result {
		v.takes = time.Duration(1+v.n%4) * time.Second
		if v.n > len(script) || m.calm || v.has("elsewhere") || v.has("robots.txt") {
			return ok(v.URL)
		}
		pick := script[v.n-1]
		if v.Endpoint == fetcher.Direct {
			pick %= fourAOnly
		} else if pick == fourAOnly-1 {
			pick = 0 // FourA follows redirects itself
		}
		if anyAnswer[pick].Outcome == fetcher.Success {
			return ok(v.URL)
		}
		return anyAnswer[pick]
	}
	m.slots(fetcher.Single, 2)
	m.cfg.Robots = rapid.Bool().Draw(m.t, "robots")
	m.cfg.DirectHost.Delay = rapid.SampledFrom([]time.Duration{0, 300 * time.Millisecond, 12 * time.Second}).Draw(m.t, "delay")
	m.insert()
	m.start()
}

func (m *machine) insert() {
	pick := func(label string, values ...string) string { return rapid.SampledFrom(values).Draw(m.t, label) }
	for range rapid.IntRange(2, 5).Draw(m.t, "jobs") {
		m.jobs++
		m.exec(`INSERT INTO jobs (url, endpoint, fallback, method, session, batch) VALUES (?, ?, ?, ?, ?, ?)`,
			fmt.Sprintf("https://%s.test/%d/", pick("host", "a", "b"), m.jobs), pick("endpoint", "direct", "single", "auto"),
			pick("fallback", "", "proxy"), pick("method", "", "", "POST"), pick("session", "", "", "s"), pick("batch", "", "b"))
	}
}

func (m *machine) step() {
	m.pass(rapid.SampledFrom([]time.Duration{0, 3 * time.Millisecond, time.Second, 3 * time.Second, 40 * time.Second}).Draw(m.t, "wait"))
	switch rapid.SampledFrom([]string{"edit", "edit", "edit", "edit", "insert", "reload", "restart", "crash"}).Draw(m.t, "action") {
	case "edit":
		id := rapid.IntRange(1, m.jobs).Draw(m.t, "job")
		m.exec(rapid.SampledFrom(anyEdit).Draw(m.t, "edit"), id)
		for ; id <= m.jobs; id++ {
			m.edited[id] = true
		}
	case "insert":
		m.insert()
	case "reload":
		m.s.Reload(m.cfg)
	case "restart":
		m.restart()
	case "crash":
		m.crashed = true
		m.crash()
		m.start()
	}
}

// finish removes every obstacle, and checks that each job then ends, once and truthfully.
func (m *machine) finish() {
	m.mu.Lock()
	m.calm = true
	m.mu.Unlock()
	m.pass(5 * time.Second)
	m.exec(`UPDATE pools SET state = 'running'; DELETE FROM holds WHERE reason NOT LIKE 'waiting for%'`)
	m.pass(2 * time.Minute) // for run_at
	m.drain()
	m.expect(`SELECT * FROM waiting`, "")
	m.pass(time.Minute) // for the calls of jobs that were cancelled
	m.expect(`SELECT job_id FROM results JOIN stored_pages p USING (job_id)
		WHERE state = 'done' AND CAST(data AS TEXT) NOT IN (p.url, 'https://elsewhere.test/')`, "")
	for id := 1; id <= m.jobs; id++ {
		visits := len(m.seen(fmt.Sprintf(".test/%d/", id)))
		logged, _ := strconv.Atoi(m.ask(`SELECT count(*) FROM attempts WHERE job_id = ?`, id))
		// An edit ends the lease, which is a crash's only record of the call.
		m.check(logged == visits || m.crashed && (logged > visits || m.edited[id]), "job %d made %d calls and has %d attempts", id, visits, logged)
		if !m.edited[id] {
			m.equal(fmt.Sprint("attempts in the result of job ", id), m.ask(`SELECT attempts FROM results WHERE job_id = ?`, id), strconv.Itoa(logged))
			m.check(m.ask(`SELECT count(*) <= 1 FROM attempts JOIN jobs j ON j.id = job_id WHERE job_id = ? AND method = 'POST'
				AND (outcome IN ('success', 'interrupted', 'service_error') OR status = 500 OR error = 'timed out')`, id) == "1",
				"job %d is a POST that was sent twice", id)
		}
	}
	m.s.dispatcher.ask(func(d *dispatch.Dispatcher, _ time.Time) {
		m.check(!d.Busy() && d.Leftovers() == "", "left over: %s", d.Leftovers())
	})
}
