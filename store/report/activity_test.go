package report

import (
	"slices"
	"testing"
	"time"
)

func TestActivityShortcutsAgreeWithTheView(t *testing.T) {
	// A call a second, with a gap from retention; every seventh took ten minutes.
	// The batch "old" is said to be large, which changes how it is searched.
	db := overviewDB(t, `INSERT INTO jobs (id, url, batch) VALUES (1, 'a', 'old'), (2, 'b', 'new');
		INSERT INTO job_counts VALUES ('old', '', 'done', 1000000);
		INSERT INTO batch_calls VALUES ('old', 0, 0, 0, 0, 0, '2027-01-01 00:00:00.000', '2027-01-01 05:33:19.000');`+
		forEach(90000, `INSERT INTO attempts (id, job_id, endpoint, started_at, outcome, bytes, credits, credits_billed)
			SELECT i, iif(i < 20000, 1, 2), iif(i % 30, 'direct', 'single'),
				strftime('%Y-%m-%d %H:%M:%f', '2027-01-01', (i - iif(i % 7, 0, 600)) || ' seconds'),
				iif(i % 1000, 'success', 'blocked'), 0, 0, 0
			FROM n WHERE i BETWEEN 15000 AND 24000 OR i BETWEEN 44000 AND 46000 OR i > 89000`)+`;
		UPDATE attempts SET endpoint = 'proxy' WHERE id BETWEEN 44100 AND 44120;
		INSERT INTO minute_calls SELECT strftime('%Y-%m-%d %H:%M:00.000', started_at), endpoint, outcome, count(*), 0, 0, 0
			FROM attempts GROUP BY 1, 2, 3`)
	at := func(second int) time.Time { return time.Date(2027, 1, 1, 0, 0, second, 0, time.UTC) }
	for where, filter := range map[string]ActivityFilter{
		`true`:                                {},
		`outcome = 'blocked'`:                 {Outcome: "blocked"},
		`endpoint = 'single' AND id < 45000`:  {Endpoint: "single", Before: 45000},
		`endpoint = 'proxy'`:                  {Endpoint: "proxy"},
		`batch = 'old'`:                       {Batch: "old"},
		`batch = 'new' AND id > 89990`:        {Batch: "new", After: 89990},
		`job_id = 1`:                          {JobID: 1},
		`started_at < '2027-01-01 12:30:00'`:  {Until: at(45000)},
		`started_at < '2027-01-01 06:10:00'`:  {Until: at(22200)},
		`started_at >= '2027-01-02 00:59:30'`: {Since: at(89970)},
		`started_at >= '2027-01-01 12:29:50' AND started_at < '2027-01-01 12:30:10'`: {Since: at(44990), Until: at(45010)},
	} {
		var got, want []int64
		if err := db.Main.Select(&want, `SELECT id FROM activity WHERE `+where+` LIMIT 50`); err != nil {
			t.Fatal(err)
		}
		filter.Limit = 50
		calls, newest, err := Activity(t.Context(), db, filter)
		for _, call := range calls {
			got = append(got, call.ID)
		}
		if err != nil || newest != 90000 || len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, newest %d, %v; want %v", where, got, newest, err, want)
		}
	}
	if calls, _, err := Activity(t.Context(), db, ActivityFilter{Endpoint: "auto", Limit: 50}); err != nil || len(calls) > 0 {
		t.Errorf("an endpoint that was never used has %d calls, %v", len(calls), err)
	}
}
