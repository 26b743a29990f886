package store

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
)

// createAt makes the file as it was at a schema version.
func createAt(t *testing.T, kind fileKind, path string, version int64) *sqlx.DB {
	t.Helper()
	require(t, createFile(path))
	db, err := connect(path, "rw")
	require(t, err)
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1)
	db.MustExec(kind.layout + "; PRAGMA journal_mode = WAL")
	provider, err := kind.provider(db)
	require(t, err)
	_, err = provider.UpTo(context.Background(), version)
	require(t, err)
	return db
}

func require(t interface {
	Helper()
	Fatal(...any)
}, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func names(t *testing.T, db *sqlx.DB, query string, args ...any) (values []string) {
	t.Helper()
	require(t, db.Select(&values, query, args...))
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
func populate(t *testing.T, db *sqlx.DB, kind fileKind) map[string][]string {
	const ownTables = `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> ?`
	db.MustExec(usersObjects)
	tables := names(t, db, ownTables, kind.versionTable())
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
	fresh := openWriter(t, filepath.Join(t.TempDir(), "crawl.db"))
	for kind, freshFile := range map[fileKind]*sqlx.DB{mainFile: fresh.main, inboxFile: fresh.inbox} {
		provider, err := kind.provider(freshFile)
		require(t, err)
		for _, source := range provider.ListSources() {
			t.Run(fmt.Sprint(kind.name, source.Version), func(t *testing.T) {
				t.Parallel()
				path := filepath.Join(t.TempDir(), "crawl.db")
				old := createAt(t, kind, map[fileKind]string{mainFile: path, inboxFile: InboxPath(path)}[kind], source.Version)
				contents := populate(t, old, kind)
				jobs := 0
				_ = old.Get(&jobs, `SELECT count(*) FROM jobs`) // none before the table exists

				w := openWriter(t, path)
				contents[selectSchema], contents[`PRAGMA integrity_check`] = names(t, freshFile, selectSchema), []string{"ok"}
				for query, want := range contents {
					if got := names(t, old, query); !slices.Equal(got, want) {
						t.Errorf("%s\ngives %q\nwant  %q", query, got, want)
					}
				}
				var leases []*Lease
				require(t, w.Write(time.Now(), admitAll, func(tx *Tx) {
					tx.Advance()
					leases = tx.Lease("direct", wants(10))
				}))
				if len(leases) != jobs {
					t.Errorf("%d of the %d old jobs can run", len(leases), jobs)
				}
			})
		}
	}
}

func TestAFailedMigrationChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "crawl.db")
	db := createAt(t, mainFile, path, 1)
	// The next migration makes this table last of all.
	db.MustExec(`CREATE TABLE daemon_writing (mine)`)
	before := names(t, db, selectSchema)
	if err := Init(path); err == nil || !strings.Contains(err.Error(), "daemon_writing already exists") {
		t.Fatalf("Init = %v, want the clash to be named", err)
	}
	if after := names(t, db, selectSchema); !slices.Equal(before, after) {
		t.Errorf("the schema has become %q", after)
	}
	db.MustExec(`DROP TABLE daemon_writing`)
	require(t, Init(path))
}
