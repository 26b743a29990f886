package report

import (
	"fmt"
	"reflect"
	"regexp"
	"testing"
	"time"

	"crawld/store"
	"crawld/store/internal/storetest"
)

// overviewDB makes a database whose rows are written as the daemon would write them.
func overviewDB(t testing.TB, statements string) *store.DB {
	t.Helper()
	db := storetest.Open(t)
	db.Main.MustExec(`BEGIN; INSERT INTO daemon_writing VALUES (1);` + statements + `;
		INSERT INTO job_counts SELECT ifnull(batch, ''), ifnull(pool, ''), replace(state, 'leased', 'queued'), count(*)
		FROM jobs GROUP BY 1, 2, 3;
		DELETE FROM daemon_writing; COMMIT`)
	return db
}

// forEach prefixes a statement with the table n, whose column i runs from 1 to count.
func forEach(count int, statement string) string {
	return fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) %s;`, count, statement)
}

func TestOverviewLeavesParkedJobsOutOfTheBacklog(t *testing.T) {
	queue := func(count int, batch, values string) string {
		return forEach(count, `INSERT INTO jobs (url, pool, lane, batch, state, run_at, wake_at, hold)
			SELECT 'x', 'single', 1, '`+batch+`', `+values+` FROM n`)
	}
	const (
		due    = `'queued', NULL, NULL, NULL`
		leased = `'leased', NULL, NULL, NULL`
		later  = `'queued', '2999-01-01 00:00:00.000', '2999-01-01 00:00:00.000', NULL`
		retry  = `'queued', NULL, '2998-01-01 00:00:00.000', NULL`
		held   = `'queued', NULL, NULL, 'session:a'`
	)
	for name, c := range map[string]struct {
		jobs string
		want QueuedJobs
	}{
		"a retry is backlog": {
			queue(5, "b", due) + queue(2, "b", leased) + queue(3, "b", retry) + queue(40, "b", later) + queue(7, "b", held),
			QueuedJobs{"single", 57, 10, false},
		},
		"a paused batch counts once, held yet or not": {
			queue(5, "b", due) + queue(9, "p", due) + queue(4, "p", later) + queue(2, "p", `'queued', NULL, NULL, 'batch:p'`) +
				`INSERT INTO holds (key) VALUES ('batch:p')`,
			QueuedJobs{"single", 20, 5, false},
		},
		"too many dated later to count": {
			queue(5, "b", due) + queue(2, "b", leased) + queue(overviewMaxParked+100, "b", later),
			QueuedJobs{"single", overviewMaxParked + 107, 7, false},
		},
		"too many of both kinds": {
			forEach(overviewMaxLanes, `INSERT INTO lanes (endpoint, host, first_job) SELECT 'single', i, 1 FROM n`) +
				queue(5, "b", due) + queue(overviewMaxParked+100, "b", held),
			QueuedJobs{"single", overviewMaxParked + 105, 105, true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			db := overviewDB(t, `INSERT INTO lanes (id, endpoint, host, first_job) VALUES (1, 'single', 'h', 1);`+c.jobs)
			o, err := ReadOverview(t.Context(), db, time.Now())
			if err != nil || !reflect.DeepEqual(o.Queue.Pools, []QueuedJobs{c.want}) {
				t.Fatalf("pools = %+v, %v; want %+v", o.Queue.Pools, err, c.want)
			}
			if b := o.Batches[0]; b.Batch != "b" || b.Pools[0].Backlog != c.want.Backlog {
				t.Errorf("first batch = %+v, want b with the pool's backlog", b)
			}
		})
	}
}

func TestOverviewScansNoGrowingTable(t *testing.T) {
	db := overviewDB(t, "SELECT 1")
	scan := regexp.MustCompile(`^SCAN (jobs|j|lanes|schedule_runs|r|minute_calls|minute_loads|c|l|m|n)$|AUTOMATIC`)
	for query, args := range map[string][]any{
		overviewPools: {""}, overviewToday: {""}, overviewMinutes: {""}, overviewCalls: nil, overviewBatches: nil,
		overviewParked: {1}, overviewPaused: nil, overviewDue: {"single", 1, 1}, overviewHolds: nil,
		overviewHosts: {"single", 1, true}, overviewLeased: {"single"}, overviewGrows: {"single", 1}, overviewLastRetry: {"single", 1},
		overviewSkippedTicks: nil, selectStory: {1}, selectRedirects: {1}, selectRuns: {"a", 1}, selectChangedRuns: {"a", 1}, selectChanges: {1, 1, 1, 1},
		selectFields: {1, 1, 1}, selectHosts: {"a", "a", 1},
	} {
		var steps []struct {
			ID, Parent, NotUsed int
			Detail              string
		}
		if err := db.Main.Select(&steps, "EXPLAIN QUERY PLAN "+query, args...); err != nil {
			t.Fatal(err)
		}
		for _, step := range steps {
			if scan.MatchString(step.Detail) {
				t.Errorf("%s in%s", step.Detail, query)
			}
		}
	}
}

// longHistory is a year of minutes and 10,000 batches, with so many jobs and
// attempts. One job in ten is due, and one in ten is dated later.
func longHistory(jobs int) string {
	const stamp = `strftime('%Y-%m-%d %H:%M:%f', 'now', `
	return forEach(jobs, fmt.Sprintf(`INSERT INTO jobs (url, pool, lane, batch, state)
			SELECT 'https://shop.example/' || i, 'single', 1, 'b' || min(i * 12500 / %[1]d, 9999),
				iif(i > %[1]d * 0.8, 'queued', 'done') FROM n`, jobs)) +
		fmt.Sprintf(`UPDATE jobs SET run_at = '2999-01-01', wake_at = '2999-01-01' WHERE id > %d * 0.9;`, jobs) +
		forEach(jobs, `INSERT INTO attempts (job_id, endpoint, started_at, duration_ms, outcome, bytes, credits, credits_billed)
			SELECT i, 'single', `+stamp+fmt.Sprintf(`((i - %d) / 20.0) || ' seconds'), 100, 'success', 1, 2, 2 FROM n`, jobs)) +
		forEach(365*24*60, `INSERT INTO minute_calls
			SELECT strftime('%Y-%m-%d %H:%M:00.000', 'now', (i - 525600) || ' minutes'), 'single', column1, 400, 2, 2, 1
			FROM n CROSS JOIN (VALUES ('application_fail'), ('rate_limit'), ('success'))`) +
		`INSERT INTO batch_calls SELECT batch, 1, 0, 2, 2, 1, min(started_at), max(started_at)
			FROM attempts JOIN jobs ON jobs.id = job_id GROUP BY batch;
		INSERT INTO lanes (id, endpoint, host, first_job) VALUES (1, 'single', 'shop.example', 1)`
}

func BenchmarkReading(b *testing.B) {
	db := overviewDB(b, longHistory(1_000_000))
	b.Run("overview", func(b *testing.B) {
		for b.Loop() {
			if _, err := ReadOverview(b.Context(), db, time.Now()); err != nil {
				b.Fatal(err)
			}
		}
	})
	for name, filter := range map[string]ActivityFilter{
		"newest": {}, "rare outcome": {Outcome: "blocked"}, "old batch": {Batch: "b7"},
		"until": {Until: time.Now().Add(-5 * time.Hour)}, "unused endpoint": {Endpoint: "auto"},
	} {
		filter.Limit = 50
		b.Run("activity/"+name, func(b *testing.B) {
			for b.Loop() {
				if _, _, err := Activity(b.Context(), db, filter); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
