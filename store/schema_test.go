package store_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"crawld/store"
	"crawld/store/internal/storetest"
	"crawld/store/queue"

	"github.com/jmoiron/sqlx"
)

// createAt makes the file as it was at a schema version.
func createAt(t *testing.T, kind store.FileKind, path string, version int64) *sqlx.DB {
	t.Helper()
	storetest.Require(t, store.CreateFile(path, 0o600))
	db, err := store.Connect(path, "rw")
	storetest.Require(t, err)
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1)
	db.MustExec(kind.Layout() + "; PRAGMA journal_mode = WAL")
	provider, err := kind.Provider(db)
	storetest.Require(t, err)
	_, err = provider.UpTo(context.Background(), version)
	storetest.Require(t, err)
	return db
}

func names(t *testing.T, db *sqlx.DB, query string, args ...any) (values []string) {
	t.Helper()
	storetest.Require(t, db.Select(&values, query, args...))
	return values
}

// sampleRows holds what the tables that a job passes through must carry over.
var sampleRows = map[string]string{
	"jobs": `INSERT INTO jobs (url, batch, meta, priority) VALUES
		('https://a.example/1', 'old', '{"sku": 1}', 2), ('https://a.example/2', 'old', NULL, NULL)`,
	"attempts": `INSERT INTO attempts (job_id, endpoint, started_at, outcome, bytes, credits, credits_billed)
		VALUES (1, 'single', '2027-01-02 01:00:00.000', 'rate_limit', 0, 0, 0)`,
	"refusals":  `INSERT INTO refusals (attempt_id, source, reason, cooldown) VALUES (1, 'plan', 'plan_limit_rate', 0)`,
	"bodies":    `INSERT INTO bodies (hash, size, is_text, data) VALUES (x'01', 4, 1, CAST('page' AS BLOB))`,
	"endings":   `INSERT INTO endings (job_id, ended_at, attempts, credits_billed, body_id, kept) VALUES (9, '2027-01-02', 1, 2, 1, 1)`,
	"events":    `INSERT INTO events (at, kind) VALUES ('2027-01-02 01:00:00.000', 'start')`,
	"schedules": `INSERT INTO schedules (name, cron, url) VALUES ('nightly', '@daily', 'https://a.example/')`,
	"sessions":  `INSERT INTO sessions (name, ready, saved) VALUES ('me', 1, x'7b7d')`,
	"holds":     `INSERT INTO holds (key) VALUES ('batch:other')`,
}

const usersObjects = `CREATE TABLE my_notes (job_id, note); INSERT INTO my_notes VALUES (1, 'mine');`

const usersObjectsOnJobs = `CREATE INDEX my_urls ON jobs (url); CREATE VIEW my_jobs AS SELECT url FROM jobs;
	CREATE TRIGGER my_log AFTER DELETE ON jobs BEGIN DELETE FROM my_notes WHERE job_id = OLD.id; END;`

// populate fills the tables that exist. It returns, for each table and for the
// user's objects, a query and what that gives now.
func populate(t *testing.T, db *sqlx.DB, kind store.FileKind) map[string][]string {
	const ownTables = `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> ?`
	db.MustExec(usersObjects)
	tables := names(t, db, ownTables, kind.VersionTable())
	for _, table := range tables {
		if rows := sampleRows[table]; rows != "" {
			db.MustExec(rows)
		}
	}
	if slices.Contains(tables, "jobs") {
		db.MustExec(usersObjectsOnJobs)
	}
	queries := []string{`SELECT sql FROM sqlite_schema WHERE name GLOB 'my_*' ORDER BY name`}
	for _, table := range tables {
		columns := names(t, db, `SELECT 'quote(' || name || ')' FROM pragma_table_info(?)`, table)
		queries = append(queries, fmt.Sprintf(`SELECT %s FROM %s ORDER BY 1`, strings.Join(columns, " || ',' || "), table))
	}
	contents := map[string][]string{}
	for _, query := range queries {
		contents[query] = names(t, db, query)
	}
	return contents
}

const selectSchema = `SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT GLOB 'my_*' ORDER BY name`

// The test walks the list of migrations, so it covers each new one by itself.
func TestEveryVersionUpgradesWhole(t *testing.T) {
	fresh := storetest.Open(t)
	for kind, freshFile := range map[store.FileKind]*sqlx.DB{store.MainFile: fresh.Main, store.InboxFile: fresh.Inbox} {
		provider, err := kind.Provider(freshFile)
		storetest.Require(t, err)
		for _, source := range provider.ListSources() {
			t.Run(fmt.Sprint(kind.VersionTable(), source.Version), func(t *testing.T) {
				t.Parallel()
				path := filepath.Join(t.TempDir(), "crawl.db")
				old := createAt(t, kind, map[store.FileKind]string{store.MainFile: path, store.InboxFile: store.InboxPath(path)}[kind], source.Version)
				contents := populate(t, old, kind)
				jobs := 0
				_ = old.Get(&jobs, `SELECT count(*) FROM jobs`) // none before the table exists

				w, err := queue.OpenWriter(path)
				storetest.Require(t, err)
				defer w.Close()
				contents[selectSchema], contents[`PRAGMA integrity_check`] = names(t, freshFile, selectSchema), []string{"ok"}
				for query, want := range contents {
					if got := names(t, old, query); !slices.Equal(got, want) {
						t.Errorf("%s\ngives %q\nwant  %q", query, got, want)
					}
				}
				var leases []*queue.Lease
				_, err = w.Write(time.Now(), admitAll, func(tx *queue.Tx) {
					tx.Advance()
					leases = tx.Leases.Take("direct", &queue.Demand{Jobs: 10, Most: 10, NewHost: queue.Room{Jobs: 10}},
						func(*queue.Job) (queue.HoldKey, bool) { return queue.HoldKey{}, false })
				})
				storetest.Require(t, err)
				if len(leases) != jobs {
					t.Errorf("%d of the %d old jobs can run", len(leases), jobs)
				}
			})
		}
	}
}

func TestAFailedMigrationChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "crawl.db")
	db := createAt(t, store.MainFile, path, 1)
	// The next migration makes a table of this name last of all.
	db.MustExec(`CREATE TABLE mine (n); CREATE INDEX daemon_writing ON mine (n)`)
	before := names(t, db, selectSchema)
	if err := store.Init(path); err == nil || !strings.Contains(err.Error(), "already an index named daemon_writing") {
		t.Fatalf("Init = %v, want the clash to be named", err)
	}
	if after := names(t, db, selectSchema); !slices.Equal(before, after) {
		t.Errorf("the schema has become %q", after)
	}
	db.MustExec(`DROP TABLE mine`)
	storetest.Require(t, store.Init(path))
}

func admitAll(job *queue.Job) (*queue.Hold, error) {
	job.Endpoint, job.Pool, job.Host = "direct", "direct", "a.example"
	return nil, nil
}

func TestRowsThatAUsersIndexTurnsAwayAreNotCounted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "crawl.db")
	db := createAt(t, store.MainFile, path, 5)
	const repeats = `INSERT OR IGNORE INTO jobs (url, batch) VALUES ('a', 'b'), ('a', 'b'), ('a', 'c');
		INSERT INTO jobs (url, batch) VALUES ('a', 'b') ON CONFLICT DO NOTHING;`
	db.MustExec(`CREATE UNIQUE INDEX my_urls ON jobs (url);` + repeats)
	storetest.Require(t, store.Init(path))
	db.MustExec(repeats + `INSERT INTO jobs (url, batch, dedupe_key) VALUES ('d', 'b', 'key'), ('e', 'b', 'key')`)
	got := names(t, db, `SELECT format('%s %s %d', batch, state, jobs) FROM job_counts WHERE jobs <> 0`)
	if want := []string{"b queued 2", "b skipped 1"}; !slices.Equal(got, want) {
		t.Errorf("the counters are %q, want %q", got, want)
	}
}

// One statement that sqlite3 3.37 cannot parse makes the whole file unreadable to it.
func TestTheSchemaHasNoJSONOperators(t *testing.T) {
	db := storetest.Open(t)
	for _, file := range []*sqlx.DB{db.Main, db.Inbox} {
		if found := names(t, file, `SELECT name FROM sqlite_schema WHERE sql LIKE '%->%'`); len(found) > 0 {
			t.Errorf("%q must use json_extract", found)
		}
	}
}

func TestANewInboxIsNoWiderThanItsDatabase(t *testing.T) {
	path := filepath.Join(t.TempDir(), "crawl.db")
	storetest.Require(t, store.CreateFile(path, 0o600))
	storetest.Require(t, store.Init(path))
	info, err := os.Stat(store.InboxPath(path))
	storetest.Require(t, err)
	if info.Mode() != 0o600 {
		t.Errorf("the inbox has mode %v", info.Mode())
	}
}

func TestAnUpgradeMakesWayForItsNewNames(t *testing.T) {
	path := filepath.Join(t.TempDir(), "crawl.db")
	db := createAt(t, store.MainFile, path, 5)
	db.MustExec(`CREATE TABLE Links (target); INSERT INTO links VALUES ('a'); CREATE INDEX by_target ON links (target);
		CREATE TABLE my_links (taken);
		CREATE VIEW "items" (name) AS SELECT target || '!' FROM links;
		CREATE VIEW report AS SELECT name FROM items`)
	storetest.Require(t, store.Init(path))
	got := names(t, db, `SELECT target FROM my_my_links UNION ALL SELECT name FROM my_items UNION ALL SELECT name FROM report
		UNION ALL SELECT count(why_not) FROM links UNION ALL SELECT count(field) FROM items`)
	if want := []string{"a", "a!", "a!", "0", "0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
